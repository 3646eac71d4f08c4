"""Generated frames and table states give the same bytes and counters on both software targets."""

import random
from collections import Counter

import pytest

from rdctl.loop.entries import class_entries
from rdctl.pipeline.entries import action, key
from rdctl.targets.base import Traits
from tests.p4src.dataplane.raw import judge, serve
from tests.p4src.dataplane.shapes import NOT_IP, PACKETS, frames

pytestmark = [pytest.mark.live, pytest.mark.bmv2]

DESTINATIONS = [bytes.fromhex(f"0200000000{n:02x}") for n in (1, 2, 3, 3, 3, 99)] + [b"\xff" * 6]


def generate_frames(rng, dscps):
    pool = [bytes(frame) for frame in NOT_IP]
    for kind in PACKETS:
        for dscp in dscps:
            pool += frames(kind, dscp << 2 | rng.randrange(4))
    for frame in map(bytearray, rng.choices(pool, k=400)):
        frame[:6] = rng.choice(DESTINATIONS)
        for _ in range(rng.choice([0, 1, 4])):
            frame[rng.randrange(12, min(len(frame), 96))] = rng.randrange(256)
        # Linux itself drops a tagged frame that ends within two bytes of its tag.
        yield bytes(frame[: rng.choice([len(frame), len(frame), rng.randrange(20, 100)])])


def observe(switch, first_state, second_state, sent):
    switch.reset(first_state)
    switch.exchange(sent)
    switch.add(second_state)
    received = switch.exchange(sent)

    names = ("rd_verdicts.cells", "rd_sent.cells", "rd_flows.ages.cells")
    counters = {name: switch.counter(name) for name in names}
    # Waits depend on the clock, so they are added up for each queue.
    counters["waits"] = totals = Counter()
    for index, (packets, size) in switch.counter("rd_waits.cells").items():
        totals.update({(index // 64, "packets"): packets, (index // 64, "bytes"): size})
    return received, counters


@pytest.mark.parametrize(("seed", "share_by"), list(enumerate(["flow", "source", "destination"])))
def test_both_targets_agree(embedded, bmv2, seed, share_by):
    """No flow is heavy, since that depends on the clock. test_marking.py has heavy flows."""
    rng = random.Random(seed)
    dscps = rng.sample(range(1, 64), 3)
    sent = list(generate_frames(rng, dscps))
    first = class_entries(dscps[:2] + rng.sample(range(1, 64), 9), Traits(d_queue_id=0))
    first |= serve(3) | judge(3, share_by) | rng.choice([{}, serve(2)])
    first |= rng.choice([{}, {key("rd_shares", port=2): action("rd_one_queue")}])
    second = {key("rd_epoch"): action("rd_set_epoch", epoch=0x8000 + rng.randrange(8))}

    received, counters = observe(bmv2, first, second, sent)
    assert observe(embedded, first, second, sent) == (received, counters)
    assert {6, 7} <= {index // 4 for index in counters["rd_sent.cells"]}, "both classes were sent"
    assert min(map(len, received.values())) > 50
