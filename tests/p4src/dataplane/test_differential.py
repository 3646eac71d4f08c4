"""Generated frames and table states give the same bytes and counters on both software targets."""

import random
from collections import Counter

import pytest

from rdctl.loop.entries import class_entries
from rdctl.pipeline.entries import action, key
from rdctl.targets.base import Traits
from tests.p4src.dataplane.raw import all_heavy, congest, serve
from tests.p4src.dataplane.shapes import NOT_IP, PACKETS, frames

pytestmark = [pytest.mark.live, pytest.mark.bmv2]

DESTINATIONS = [bytes.fromhex(f"0200000000{n:02x}") for n in (1, 2, 3, 3, 3, 99)] + [b"\xff" * 6]


def generate_frames(rng, dscps):
    pool = [bytes(frame) for frame in NOT_IP]
    for kind in PACKETS:
        for dscp in dscps:
            pool += frames(kind, dscp << 2 | rng.randrange(4))
    for frame in map(bytearray, rng.choices(pool, k=250)):
        frame[:6] = rng.choice(DESTINATIONS)
        for _ in range(rng.choice([0, 1, 4])):
            frame[rng.randrange(12, min(len(frame), 64))] = rng.randrange(256)
        # Linux itself drops a tagged frame that ends within two bytes of its tag.
        yield bytes(frame[: rng.choice([len(frame), len(frame), rng.randrange(20, 70)])])


def observe(switch, first_state, second_state, sent):
    """Flows are made heavy first, so that what follows does not depend on the clock."""
    switch.reset(first_state)
    switch.exchange([frame for frame in sent for _ in range(3)])
    switch.add(second_state)
    received = switch.exchange(sent)

    counters = {name: switch.counter(name) for name in ("rd_verdicts.cells", "rd_flows.ages.cells")}
    # Grades and waits do depend on it, so they are added up for each queue.
    for name, cells in (("rd_sent.cells", 4), ("rd_waits.cells", 64)):
        counters[name] = totals = Counter()
        for index, (packets, size) in switch.counter(name).items():
            totals.update({(index // cells, "packets"): packets, (index // cells, "bytes"): size})
    return received, counters


@pytest.mark.parametrize("seed", range(3))
def test_both_targets_agree(embedded, bmv2, seed):
    rng = random.Random(seed)
    dscps = rng.sample(range(1, 64), 3)
    sent = list(generate_frames(rng, dscps))
    first = class_entries(dscps[:2] + rng.sample(range(1, 64), 9), Traits(d_queue_id=0))
    first |= serve(3) | all_heavy(3) | rng.choice([{}, serve(2)])
    first |= rng.choice([{}, {key("rd_admission", port=2): action("rd_one_queue")}])
    second = congest(3, rng.randrange(2000), rng.randrange(6000, 12000))
    second[key("rd_epoch")] = action("rd_set_epoch", epoch=0x8000 + rng.randrange(8))

    received, counters = observe(bmv2, first, second, sent)
    assert observe(embedded, first, second, sent) == (received, counters)
    assert len(counters["rd_verdicts.cells"]) == 2, "both marks and drops were exercised"
    assert min(map(len, received.values())) > 50
