import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts.rules import Connection


def a(w, **settings):
    """a(w), measured with one ACK of 50 windows so that the window has no time to change."""
    connection = Connection("rd_highspeed", w, **settings)
    connection.ack(100, segments=50 * w)
    return (connection.snd_cwnd - w) / 50


def b(w, **settings):
    return 1 - Connection("rd_highspeed", w, **settings).lose() / w


@pytest.mark.parametrize("w", [4, 20, 38])
def test_up_to_38_segments_it_is_reno(w):
    assert (a(w), b(w)) == (1, 0.5)


@given(st.floats(math.log(39), math.log(83000)).map(math.exp).map(round))
def test_increase_and_decrease_follow_the_formulas_of_rfc_3649(w):
    decrease = (0.1 - 0.5) * math.log(w / 38) / math.log(83000 / 38) + 0.5
    increase = w**2 * (0.078 / w**1.2) * 2 * decrease / (2 - decrease)
    assert b(w) == pytest.approx(decrease, abs=1 / w + 1e-4)
    assert a(w) == pytest.approx(increase, rel=0.03, abs=0.04)


def test_beyond_the_high_window_nothing_changes():
    assert (a(500_000), b(500_000)) == pytest.approx((72.5, 0.1), rel=0.005)


def test_the_response_function_can_be_set():
    settings = {"low_window": 100, "high_window": 1000, "high_p": 1e-5, "high_decrease": "40%"}
    assert (a(100, **settings), b(100, **settings)) == (1, 0.5)
    assert (a(1000, **settings), b(1000, **settings)) == pytest.approx((5, 0.4), rel=0.01)
