"""RIO's edge, with the real P4 program and control loop on the virtual clock."""

from dataclasses import replace
from itertools import groupby

import pytest

from rdcommon.errors import UserError
from rdctl.policies.rio.edge import Edge
from tests.support.frames import DSCP_IN, DSCP_OUT, D, R, dscp_of, flow_of, udp
from tests.support.virtual import IN, MS, SECOND, Rig, wire


def edge(trusted=(), **profiles):
    profiles = {name: {"port": IN, **profile} for name, profile in profiles.items()}
    return replace(wire(policy="rio"), blocks=(Edge(trusted=trusted, profiles=profiles),))


def tags(rig, *frames):
    for frame in frames:
        rig.send(rig.now_ns, frame)
    return [dscp_of(one.frame) for one in rig.run(rig.now_ns + 50 * MS)]


@pytest.mark.parametrize("tagger", ["token-bucket", "tsw"])
@pytest.mark.parametrize("sent_bps", [0.9e6, 3e6])
def test_a_profile_tags_up_to_its_rate_in(tagger, sent_bps):
    rig = Rig(edge(gold={"rate": "1Mbit", "tagger": tagger, "window": "250ms"}))
    sent = rig.stream(udp(R, size=500), sent_bps, 0, 4 * SECOND)
    rig.run(2 * SECOND)
    late = [dscp_of(one.frame) for one in rig.run(4 * SECOND)]
    assert set(late) <= {DSCP_IN, DSCP_OUT}
    assert late.count(DSCP_IN) * 500 * 8 / 2 == pytest.approx(min(sent_bps, 1e6), rel=0.1)
    rig.run(5 * SECOND)
    [status] = rig.loop.extension_status()["profiles"]
    assert status["in"]["packets"] + status["out"]["packets"] == sent
    assert status["in"]["bytes"] == rig.status.classes.D.bytes


def test_the_sliding_window_scatters_out_where_the_bucket_tags_it_in_runs():
    def longest_run(tagger):
        rig = Rig(edge(gold={"rate": "1Mbit", "tagger": tagger}))
        for burst in range(40):
            for _ in range(50):
                rig.send(burst * 100 * MS, udp(R, size=500))
        rig.run(3 * SECOND)
        late = (dscp_of(one.frame) for one in rig.run(4 * SECOND))
        return max(len(list(run)) for dscp, run in groupby(late) if dscp == DSCP_OUT)

    assert longest_run("tsw") < 15 < longest_run("token-bucket")


def test_only_a_trusted_port_can_claim_in():
    claims = [udp(dscp) for dscp in (DSCP_IN, DSCP_OUT, R, D)]
    assert tags(Rig(wire(policy="rio")), *claims) == [DSCP_OUT, DSCP_OUT, R, D]
    assert tags(Rig(edge(trusted=(IN,))), *claims) == [DSCP_IN, DSCP_OUT, R, D]
    assert tags(Rig(wire()), claims[0]) == [DSCP_IN], "a switch without RIO leaves tags alone"


def test_claiming_in_gains_nothing_beyond_the_profile():
    rig = Rig(edge(slow={"rate": "1kbit"}))
    assert tags(rig, *[udp(DSCP_IN, size=1500)] * 4) == [DSCP_IN] * 2 + [DSCP_OUT] * 2


def test_a_packet_belongs_to_the_first_profile_that_matches_all_it_names():
    misses = {
        "port": 2,
        "source": "10.0.0.2",
        "destination": "::/0",
        "protocol": "tcp",
        "source_port": 9,
        "destination_port": 9,
    }
    exact = {"source": "10.0.0.0/24", "protocol": "udp", "source_port": 7, "destination_port": 5000}
    profiles = {**{key: {key: value} for key, value in misses.items()}, "exact": exact, "rest": {}}
    rig = Rig(edge(**{name: {"rate": "1Mbit", **own} for name, own in profiles.items()}))
    assert tags(rig, udp(R, 7), udp(R, 7), udp(R, 8), udp(D, 7)) == [DSCP_IN] * 3 + [D]
    rig.run(SECOND)
    counts = {
        status["name"]: status["in"]["packets"]
        for status in rig.loop.extension_status()["profiles"]
    }
    assert counts == dict.fromkeys(misses, 0) | {"exact": 2, "rest": 1}


def test_profiles_follow_a_new_config_and_outlive_the_controller():
    rig = Rig(edge(one={"rate": "1Mbit", "source_port": 1}))
    rig.reconfigure(edge(two={"rate": "1Mbit", "source_port": 2}))
    for flow in (1, 2):
        rig.send(SECOND, udp(R, flow))
    left = rig.run(2 * SECOND, controller=False)
    assert {flow_of(one.frame): dscp_of(one.frame) for one in left} == {1: R, 2: DSCP_IN}
    rig.reconfigure(wire())
    assert not rig.table("rd_profiles")


def test_more_profiles_than_the_pipeline_holds_are_refused():
    Rig(edge(**{f"p{n}": {"rate": "1Mbit"} for n in range(128)}))
    with pytest.raises(UserError, match="at most 128 profiles"):
        Rig(edge(**{f"p{n}": {"rate": "1Mbit"} for n in range(129)}))
