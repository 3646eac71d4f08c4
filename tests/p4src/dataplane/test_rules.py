"""Generated rules on both software targets, whose absent headers hold different things."""

import math
import random

import pytest

from rdctl.loop.entries import class_entries
from rdctl.model import D_DSCPS
from rdctl.targets.base import Traits
from tests.p4src.dataplane.raw import judge, serve
from tests.support import rules
from tests.support.taps import BATCH

pytestmark = pytest.mark.live

LINK = class_entries(D_DSCPS, Traits(d_queue_id=0)) | serve(3) | judge(3)
D_QUEUE = 7


def observe(switch, config, sent):
    """The frames that leave, each rule's totals, and how many packets were in class D."""
    entries, names = rules.entries(config)
    switch.reset(LINK | entries)
    left = switch.exchange(sent)["h3"]
    totals = {names[cell]: own for cell, own in switch.counter("rd_ruled.cells").items()}
    cells = switch.counter("rd_sent.cells").items()
    return left, totals, sum(packets for cell, (packets, _) in cells if cell // 4 == D_QUEUE)


@pytest.mark.parametrize("seed", range(3))
def test_a_switch_does_what_a_plain_reading_of_the_rules_says(switch, seed):
    rng = random.Random(seed)
    config, _ = rules.some_config(rng, rules=12)
    frames = [rules.some_frame(rng, serial)._replace(ingress_port=1) for serial in range(300)]
    left, totals, in_d = observe(switch, config, [*map(bytes, frames)])
    assert left == [rules.leaving(config, frame) for frame in frames]
    frames += [rules.Frame(version=None)] * math.ceil(len(frames) / BATCH)  # which end the batches
    assert totals == rules.totals(config, frames)
    assert in_d == sum(rules.fate(config, frame).class_name == "D" for frame in frames)
    assert len(totals) > 2


def test_entries_are_read_back_as_they_were_written_so_a_new_controller_rewrites_none(switch):
    entries, _ = rules.entries(rules.some_config(random.Random(0), rules=30)[0])
    switch.reset(entries)
    assert switch.held("rd_rules") == entries


def test_an_absent_header_does_not_match_by_what_the_last_frame_left_in_it(switch):
    whole = rules.Frame(tags=((5, 0, 100), (0, 0, 7)), dscp=34, ecn=2)
    bare = [rules.Frame(protocol=1), rules.Frame(version=None)]
    frames = [frame for other in bare * 20 for frame in (whole, other)]
    for match in (
        *({"vlan": [100, 0]}, {"vlan_priority": [5, 0]}, {"inner_vlan": [7, 0]}),
        *({"either_port": [2000, 0]}, {"dscp": [34]}, {"ecn": [2]}, {"protocol": [17, 0]}),
    ):
        config = {"rules": [{"name": "only", "class": "D", **match}]}
        _, totals, _ = observe(switch, config, [*map(bytes, frames)])
        assert totals["only"][0] == 40, match


@pytest.mark.bmv2
@pytest.mark.parametrize("seed", range(3))
def test_both_targets_agree_on_damaged_frames(embedded, bmv2, seed):
    rng = random.Random(100 + seed)
    config, _ = rules.some_config(rng, rules=12)
    sent = []
    for serial in range(300):
        frame = bytearray(bytes(rules.some_frame(rng, serial)))
        for _ in range(rng.choice([0, 1, 4])):
            frame[rng.randrange(12, 64)] = rng.randrange(256)
        # Linux itself drops a tagged frame that ends within two bytes of its tag.
        sent.append(bytes(frame[: rng.choice([len(frame), rng.randrange(24, 70)])]))
    left, totals, in_d = observe(bmv2, config, sent)
    assert observe(embedded, config, sent) == (left, totals, in_d)
    assert len(left) == len(sent)
    assert len(totals) > 2
