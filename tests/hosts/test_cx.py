import pytest

from tests.hosts.rules import NO_THRESHOLD, Connection

BOTH = pytest.mark.parametrize("control", ["rd_cx", "rd_cx_hs"])
PUBLISHED = {"proportional": "off", "patience": "off", "fall": 1}


def steady(control, delay_ms, cwnd=20, ssthresh=None, **settings):
    """Algorithm 1 on a 100 ms path that has had 120 ms of queueing, and now has `delay_ms`."""
    cx = Connection(control, cwnd, ssthresh, min_rtt_ms=100, **PUBLISHED | settings)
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
        cx = Connection("rd_cx", cwnd, min_rtt_ms=rtt_ms, delta_min=threshold, **PUBLISHED)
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


def test_by_default_the_probability_does_not_fall():
    assert_probability("rd_cx", 110, 0.05, fall=0)
    cx = Connection("rd_cx", 10, min_rtt_ms=100)
    cx.rounds(3, 200)
    assert [backs_off(cx, draw, 200) for draw in (0.0505, 0.0495)] == [False, True]


def queued(delay_ms, cwnd, min_rtt_ms=100, control="rd_cx"):
    """A sender with the default settings whose average delay has reached `delay_ms`."""
    cx = Connection(control, cwnd, min_rtt_ms=min_rtt_ms)
    cx.ack(min_rtt_ms)
    for _ in range(1500 // (min_rtt_ms + delay_ms)):
        cx.sample(min_rtt_ms + delay_ms, segments=cwnd)
    cx.ack(min_rtt_ms + delay_ms)
    return cx


@pytest.mark.parametrize(
    ("control", "min_rtt_ms", "left", "probability"),
    [
        ("rd_cx", 92, 840, 0.01 * 0.5 / 0.16),
        ("rd_cx_hs", 92, 840, 0.01 * 0.33 / 0.16),
        ("rd_cx", 12, 500, 0.01),
    ],
)
def test_a_backoff_takes_twice_what_is_queued_and_the_mean_is_the_papers(
    control, min_rtt_ms, left, probability
):
    cx = queued(8, 1000, min_rtt_ms, control)
    assert not backs_off(cx, 1.02 * probability, min_rtt_ms + 8)
    assert backs_off(cx, 0.98 * probability, min_rtt_ms + 8)
    assert cx.snd_cwnd == pytest.approx(left, abs=1)


def test_a_large_window_waits_for_one_step_to_show_and_a_small_one_does_not():
    large, small = queued(8, 100), queued(8, 15)
    assert [backs_off(large, 0, 108) for _ in range(101)] == [True, *[False] * 99, True]
    assert [backs_off(small, 0, 108) for _ in range(2)] == [True, True]


def test_a_long_queue_halves_a_large_window_only_once_an_rtt():
    cx = queued(80, 1000)
    assert sum(backs_off(cx, 0, 180) for _ in range(900)) == 1


def test_there_is_no_backoff_once_the_queue_has_drained():
    cx = queued(15, 10)
    assert [backs_off(cx, 0, rtt_ms) for rtt_ms in (101, 115)] == [False, True]


@BOTH
def test_a_flow_that_began_in_a_queue_steps_back_once_for_each_fall_of_its_minimum_rtt(control):
    cx = Connection(control, 100, min_rtt_ms=120)
    assert [backs_off(cx, 0.99, rtt_ms) for rtt_ms in (120, 117, 108, 108)] == [0, 0, 1, 0]
    assert cx.snd_cwnd == pytest.approx(100 * (1 - 2 * 12 / 120), abs=1)
    published = Connection(control, 100, min_rtt_ms=120, **PUBLISHED)
    assert not any(backs_off(published, 0.99, rtt_ms) for rtt_ms in (120, 108))


def test_a_fall_of_the_minimum_rtt_costs_nothing_once_the_flows_patience_is_over():
    cx = Connection("rd_cx", 100, min_rtt_ms=120)
    spend(cx, 5.5, 120)
    assert not backs_off(cx, 0.99, 108)


def test_a_large_window_ignores_a_hiccup_of_one_rtt():
    cx = Connection("rd_cx", 100, min_rtt_ms=100)
    assert not any(backs_off(cx, 0, 120) for _ in range(120))
    assert any(backs_off(cx, 0, 120) for _ in range(10))


def test_slow_start_outlasts_a_burst_but_not_a_queue_of_half_an_rtt():
    cx = queued(15, 100)
    cx.snd_ssthresh = NO_THRESHOLD
    cx.sample(100)
    since_us = cx.tcp_mstamp
    while not backs_off(cx, 0, 115):
        assert cx.snd_cwnd < 1000
    assert cx.tcp_mstamp - since_us == pytest.approx(50_000, abs=1000)
    assert cx.snd_ssthresh == cx.snd_cwnd


def spend(cx, seconds, rtt_ms):
    end_us = cx.tcp_mstamp + 1e6 * seconds
    while cx.tcp_mstamp < end_us:
        cx.ack(rtt_ms)


def competing(control="rd_cx", **settings):
    """A sender on a 100 ms path, whose queue has stood at 100 ms for 5.5 s. Its window is 200."""
    cx = Connection(control, 200, min_rtt_ms=100, **settings)
    cx.ack(100)
    cx.snd_cwnd_clamp = 200
    spend(cx, 5.5, 200)
    return cx


@BOTH
def test_a_flow_stops_backing_off_when_a_long_queue_has_stayed_for_its_patience(control):
    for patience, still in ("5s", False), ("6s", True), ("off", True):
        assert backs_off(competing(control, patience=patience), 0, 200) == still


@BOTH
def test_a_probe_gives_up_the_queue_and_takes_the_window_back_if_the_queue_stays(control):
    cx = competing(control)
    spend(cx, 2.4, 200)
    assert cx.snd_cwnd == 200
    spend(cx, 0.4, 200)
    assert cx.snd_cwnd == pytest.approx(0.85 * 200 * 100 / 200, abs=1)
    spend(cx, 0.7, 200)
    assert cx.snd_cwnd == 200
    assert not backs_off(cx, 0, 200)


def test_a_loss_during_a_probe_halves_the_window_that_comes_back():
    cx = competing()
    spend(cx, 2.8, 200)
    cx.lose()
    spend(cx, 0.7, 200)
    assert cx.snd_ssthresh == 100


def test_flows_out_of_step_probe_together_after_the_same_dip():
    for lead_s in 0, 2:
        cx = competing(patience="1s", probe_interval="5s")
        spend(cx, 1.5 + lead_s, 200)
        spend(cx, 0.5, 150)
        spend(cx, 4.8, 200)
        assert cx.snd_cwnd == 200
        spend(cx, 0.4, 200)
        assert cx.snd_cwnd < 100


def test_once_the_queue_has_gone_a_flow_backs_off_again_but_keeps_its_rate_for_a_while():
    cx = competing()
    spend(cx, 2, 100)
    cx.draw(0)
    spend(cx, 5, 115)
    assert 0.85 * 200 * 100 / 120 - 1 <= cx.snd_cwnd < 150
    spend(cx, 25, 115)
    assert cx.snd_cwnd == 2
