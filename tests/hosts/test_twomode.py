import pytest

from tests.hosts.rules import Connection


def increase(control, min_rtt_ms, queue_ms, **settings):
    """The window's growth, in segments per RTT."""
    connection = Connection(control, 1000, min_rtt_ms=min_rtt_ms, **settings)
    connection.ack(min_rtt_ms + queue_ms, segments=100 * 1000)
    return pytest.approx((connection.snd_cwnd - 1000) / 100, abs=0.011)


@pytest.mark.parametrize(
    ("min_rtt_ms", "queue_ms", "libra", "alpha", "twomode"),
    [
        (40, 0, 1, 1, 1),
        (40, 60, 1, 1, 1),
        (20, 0, 0.25, 0.5, 0.25),
        (120, 0, 9, 3, 9),
        (120, 0.9, 8.74, 2.956, 8.74),
        (120, 1.1, 8.68, 2.946, 2.946),
        (120, 40, 4, 2, 2),
    ],
)
def test_the_increase_is_relative_to_a_reno_of_40_ms_in_the_same_queue(
    min_rtt_ms, queue_ms, libra, alpha, twomode
):
    expected = {"rd_libra": libra, "rd_alpha": alpha, "rd_twomode": twomode, "rd_westwood": 1}
    assert {name: increase(name, min_rtt_ms, queue_ms) for name in expected} == expected


def test_the_reference_and_the_change_of_mode_can_be_set():
    settings = {"reno_rtt": "10ms", "buffering": "15ms"}
    assert increase("rd_twomode", 50, 10, **settings) == 9
    assert increase("rd_twomode", 70, 20, **settings) == 3


@pytest.mark.parametrize(("rtt_ms", "westwood"), [(60, 1000), (80, 750), (120, 500), (500, 500)])
def test_a_loss_halves_libra_and_alpha_and_takes_the_others_queue(rtt_ms, westwood):
    expected = {"rd_libra": 500, "rd_alpha": 500, "rd_westwood": westwood, "rd_twomode": westwood}
    for control, left in expected.items():
        connection = Connection(control, 1000, min_rtt_ms=60)
        connection.sample(rtt_ms)
        assert connection.lose() == left


def test_small_decreases_add_up_without_rounding():
    westwood = Connection("rd_westwood", 100, min_rtt_ms=100)
    westwood.sample(100.1)
    assert [westwood.lose() for _ in range(25)][-1] == int(100 / 1.001**25)


def test_on_a_very_long_path_libra_is_no_faster_than_slow_start():
    libra = Connection("rd_libra", 10, reno_rtt="1us")
    assert libra.rounds(3, 10_000) == [20, 40, 80]
