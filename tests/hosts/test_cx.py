import pytest

from tests.hosts.rules import NO_THRESHOLD, Connection

BOTH = pytest.mark.parametrize("control", ["rd_cx", "rd_cx_hs"])


def steady(control, delay_ms, cwnd=20, ssthresh=None, **settings):
    """A sender on a 100 ms path that has seen 120 ms of queueing, and now sees `delay_ms`."""
    cx = Connection(control, cwnd, ssthresh, min_rtt_ms=100, **settings)
    for rtt_ms in (220, 100 + delay_ms):
        for _ in range(30):
            cx.sample(rtt_ms, segments=cwnd)
    return cx


def backs_off(cx, draw, rtt_ms, segments=1):
    before = cx.snd_cwnd
    cx.draw(draw)
    cx.ack(rtt_ms, segments)
    return cx.snd_cwnd < before


def assert_probability(control, delay_ms, probability, segments=1, **settings):
    for draw in (0.99 * probability, 1.01 * probability):
        cx = steady(control, delay_ms, **settings)
        assert backs_off(cx, draw, 100 + delay_ms, segments) == (draw < probability)


@BOTH
@pytest.mark.parametrize(
    ("delay_ms", "probability"),
    [(0, 0), (5, 0), (8, 0.01), (20, 0.05), (40, 0.04), (110, 0.005), (120, 0)],
)
def test_the_probability_of_backoff_rises_to_5_percent_at_20_ms_and_falls_again(
    control, delay_ms, probability
):
    assert_probability(control, delay_ms, probability)


def test_the_probability_is_for_each_segment_and_not_each_ack():
    assert_probability("rd_cx", 20, 0.10, segments=2)


def test_one_delayed_ack_hardly_moves_the_longest_delay():
    cx = steady("rd_cx", 120, cwnd=100)
    cx.sample(260)
    cx.sample(220, segments=100)
    assert not backs_off(cx, 0.001, 220)


def test_the_curve_can_be_set():
    curve = {"delta_min": "2ms", "delta_th": "10ms", "delta_max": "50ms", "p_max": "8%"}
    for delay_ms, probability in (4, 0.02), (40, 0.02), (60, 0):
        assert_probability("rd_cx", delay_ms, probability, **curve)
    assert_probability("rd_cx", 70, 0.05 / 16, fall=4)


@pytest.mark.parametrize(("cwnd", "rtt_ms"), [(20, 100), (200, 100), (20, 50)])
def test_every_flow_averages_its_delay_over_the_same_time(cwnd, rtt_ms):
    # After one time constant, the average has covered 63% of a step of 10 ms.
    for threshold, passed in ("6ms", True), ("7ms", False):
        cx = Connection("rd_cx", cwnd, min_rtt_ms=rtt_ms, delta_min=threshold)
        for _ in range(cwnd * 100 // (rtt_ms + 4) - 1):
            cx.sample(rtt_ms + 10)
        assert backs_off(cx, 0, rtt_ms + 10) == passed


@pytest.mark.parametrize(
    ("control", "cwnd", "left"),
    [("rd_cx", 1000, 500), ("rd_cx_hs", 20, 10), ("rd_cx_hs", 1000, 670)],
)
def test_a_backoff_takes_what_a_loss_takes_and_ends_slow_start(control, cwnd, left):
    cx = steady(control, 20, cwnd, NO_THRESHOLD)
    assert backs_off(cx, 0, 120)
    assert (cx.snd_cwnd, cx.snd_ssthresh, steady(control, 20, cwnd).lose()) == (left, left, left)


@pytest.mark.parametrize(("control", "after"), [("rd_cx", 1001), ("rd_cx_hs", 1007)])
def test_without_backoff_it_grows_like_its_loss_based_half(control, after):
    assert steady(control, 20, 1000).rounds(1, 120) == [after]
