"""Switches that start together come to tick apart, and a change to many reaches them in turn."""

from itertools import pairwise

import pytest

from rdctl.daemon.pace import Pace
from tests.controller.rig import CONFIG
from tests.support.lab import eventually

TICK_S, PERIOD_S = 0.2, 0.4


def dues(number):
    pace = Pace(number)
    pace.start(0, TICK_S, PERIOD_S)
    for _ in range(60):
        yield pace.due
        pace.advance(TICK_S)


@pytest.mark.parametrize("switches", [2, 5, 16, 64])
def test_their_periods_end_spread_out_and_no_epoch_is_much_too_long(switches):
    courses = [[*dues(number)] for number in range(switches)]
    for course in courses:
        epochs_s = [round(late - early, 9) for early, late in pairwise(course)]
        assert TICK_S == epochs_s[-1] == min(epochs_s) <= max(epochs_s) <= 1.05 * TICK_S
    ends_s = sorted(course[-1] for course in courses)
    gaps_s = [late - early for early, late in pairwise([*ends_s, ends_s[0] + PERIOD_S])]
    assert min(gaps_s) > PERIOD_S / switches / 3


def test_a_change_that_waits_its_turn_is_not_called_in_force_before_it_is(site):
    others = [site.switch() for _ in range(3)]
    links = "{1: {rate: 20Mbit}, 2: {rate: 20Mbit}, 3: {rate: 20Mbit}}"
    text = CONFIG + "".join(
        f"  t{n}: {{target: embedded, address: '{other.address}', links: {links}}}\n"
        for n, other in enumerate(others)
    )
    _, daemon = site.running(text)
    eventually(lambda: len(daemon.settings()) == 11, 30)
    limit = others[-1].d_limit(3)
    assert daemon.ask("set", d="5ms")["applying"] == []
    assert all(other.d_limit(3) < limit for other in others)
