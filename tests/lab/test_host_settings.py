"""A case's access links and TCP settings, by their effect on packets."""

import socket
import struct

import pytest

from rdcommon.errors import UserError
from rdlab.measure import endpoints
from rdlab.network.lab import Lab
from rdlab.virtual import guest
from tests.lab.synthetic import cases
from tests.support.runs import virtual_runs

# Each transfer is 15 segments, and is over before the next one starts.
TRANSFERS = """\
topology: dumbbell
policies: [droptail]
delay: 50ms
duration: 2s
warmup: 0s
traffic:
  web: {kind: web, cc: reno, per_second: 1, arrivals: pareto, shape: 99, sizes: fixed,
        mean_bytes: 21000, from: h1, to: h3}
  web6: {kind: web, cc: reno, per_second: 0.8, arrivals: pareto, shape: 99, sizes: fixed,
         mean_bytes: 21000, from: h4, to: h2, ipv6: true}
cases:
  linux:
  simulator: {initial_window: 1, delayed_acks: false}
  shaped: {access_rate: 15Mbit}
"""
DOWNLOADS = """\
topology: dumbbell
policies: [droptail]
delay: 2ms
duration: 1.6s
warmup: 0.6s
access_rate: 2Mbit
traffic:
  v4: {kind: tcp, cc: reno, count: 2, from: h1, to: h3, ramp: 0s}
  v6: {kind: tcp, cc: reno, from: h1, to: h3, ramp: 0s, ipv6: true}
  back: {kind: voice, class: D, from: h4, to: h2, ramp: 0s}
sweep: {delayed_acks: [true, false]}
"""
TCPI_OPT_SACK = 2


@pytest.mark.virtual
def test_the_first_window_sets_the_round_trips_and_an_access_link_spreads_its_burst(tmp_path):
    linux, simulator, shaped = (run["figures"] for run in virtual_runs(tmp_path, TRANSFERS))
    for group in ("web", "web6"):
        # The handshake, then 10 + 5 segments, or 1 + 2 + 4 + 8.
        assert linux[f"{group}.completion_mean"] == pytest.approx(0.3, abs=0.02)
        assert simulator[f"{group}.completion_mean"] == pytest.approx(0.5, abs=0.02)
        assert linux[f"{group}.wait_max"] == pytest.approx(9 * 1514 * 8 / 20e6, rel=0.05)
        assert shaped[f"{group}.wait_max"] < 1514 * 8 / 20e6


@pytest.mark.virtual
def test_each_flow_has_its_own_access_link_and_every_segment_can_be_acknowledged(tmp_path):
    delayed, quick = (run["figures"] for run in virtual_runs(tmp_path, DOWNLOADS))
    for metrics in (delayed, quick):
        assert [metrics["v4.rate"], metrics["v6.rate"]] == pytest.approx([2e6, 2e6], rel=0.02)
    # On the way back, class R has only acknowledgements, and class D one call.
    acks_bps = 2e6 / 1514 * (66 + 66 + 86)
    for metrics, share in ((quick, 1), (delayed, 0.5)):
        expected = share * acks_bps / metrics["back.rate"]
        assert metrics["s2>s1.class_ratio"] == pytest.approx(expected, rel=0.05)


def new_connections(chosen):
    """For each case, whether a new connection uses SACK, and its retransmission timeout."""
    with Lab(chosen[0].topology) as lab:
        with lab.inside("h3"):
            listener = socket.create_server((lab.hosts["h3"].ip, 0))
        found = []
        for case in chosen:
            endpoints.configure_tcp(case, lab)
            with lab.inside("h1"), socket.create_connection(listener.getsockname()) as sock:
                info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 12)
            options, rto_us = struct.unpack("5xB2xI", info)
            found.append((bool(options & TCPI_OPT_SACK), rto_us / 1e6))
        return found


@pytest.mark.virtual
def test_sack_and_the_least_timeout_reach_a_connection(tmp_path):
    chosen = cases(tmp_path) + cases(tmp_path, overrides={"sack": False, "min_rto": "1s"})
    (sack, rto_s), (no_sack, long_rto_s) = guest.call(new_connections, chosen)
    assert (sack, no_sack) == (True, False)
    assert (rto_s, long_rto_s) == pytest.approx((0.26, 1.04), abs=0.04)


def test_only_settings_that_are_given_are_stored_with_a_run(tmp_path):
    [plain], [changed] = cases(tmp_path), cases(tmp_path, overrides={"sack": False})
    assert changed.settings() == plain.settings() | {"sack": False}
    assert "sack" not in plain.settings()


def test_an_inherited_access_rate_can_be_lifted(tmp_path):
    chosen = cases(tmp_path, base=DOWNLOADS, overrides={"access_rate": "unlimited"})
    assert [case.scenario.access_rate for case in chosen] == [None, None]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"initial_window": 0}, "initial_window"),
        ({"initial_window": True}, "initial_window"),
        ({"min_rto": "100us"}, "from 1ms to 60s"),
        ({"sack": "maybe"}, "sack"),
        ({"access_rate": "10kbit"}, "raise `access_rate`"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(tmp_path, overrides, words):
    with pytest.raises(UserError, match=words):
        cases(tmp_path, base=DOWNLOADS, overrides=overrides)
