"""Moving lasting loss from egress to ingress, where drops in egress take the link's time."""

from dataclasses import replace

import pytest

from rdctl.model import PerClass
from rdctl.policies.base import Load
from rdctl.policies.fifo import shedding
from tests.support.frames import R, udp
from tests.support.virtual import SECOND, DirectQueues, Rig, wire

RATE_BPS = 8e6


def r_load(sent, dropped):
    return PerClass(Load(light_bps=sent * RATE_BPS, dropped_bps=dropped * RATE_BPS), Load())


def passed_after(loads):
    state = shedding.NO_SHEDDING
    for load in loads:
        state = shedding.advance(state, load, RATE_BPS)
    return state.R.passed


def test_ordinary_loss_and_one_bad_period_shed_nothing():
    assert passed_after([r_load(0.97, 0.03)] * 9) == 1
    assert passed_after([r_load(1, 0), r_load(0.5, 0.5)]) == 1
    assert passed_after([r_load(0.5, 0.5)] * 2) < 0.6


@pytest.mark.parametrize("overload", [1.2, 3, 30])
def test_an_unresponsive_flow_that_red_would_drop_whole_keeps_most_of_the_link(overload):
    state, sent = shedding.NO_SHEDDING, []
    for _ in range(60):
        admitted = overload * state.R.passed
        load = r_load(admitted, 0) if admitted <= 1 else r_load(0, 1)
        sent.append(load.R.sent_bps / RATE_BPS)
        state = shedding.advance(state, load, RATE_BPS)
    assert sum(sent[20:]) / 40 > 0.7


def test_ingress_sheds_only_the_class_at_fault_counts_it_and_stops_with_the_overload(monkeypatch):
    traits = replace(DirectQueues.traits, drops_take_link_time=True)
    monkeypatch.setattr(DirectQueues, "traits", traits)
    rig = Rig(wire(RATE_BPS, policy="red"))
    sent = rig.stream(udp(R, size=1500), 2 * RATE_BPS, 0, 3 * SECOND)
    rig.run(3 * SECOND)
    assert len(rig.table("rd_shedding")) == 1
    rig.run(5 * SECOND)
    assert not rig.table("rd_shedding")
    counted = rig.status.classes.R
    assert counted.packets + counted.drops.early + counted.drops.tail == sent
