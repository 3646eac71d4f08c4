"""`rdctl tofino selftest`, against the test server with one port that carries traffic."""

import asyncio
import signal
import subprocess

import pytest

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdctl.cli.tofino import selftest
from rdctl.config.loading import prepare
from rdctl.targets.tofino.selftest import generator, rig
from rdctl.targets.tofino.selftest.rig import Choices, Clock
from tests.controller.rig import RDCTL
from tests.controller.targets.tofino.kit import config, entries, one_chip
from tests.controller.targets.tofino.server.traffic import Traffic
from tests.support.lab import eventually

pytestmark = pytest.mark.sde

SPARE, SOURCE = 16, 24
RATE_BPS = 10e6
PORTS = {port: {"speed": "10G"} for port in (0, 8)}
BODY = "forwarding: {pairs: [[0, 8]]}, links: {8: {rate: 1Gbit}}"
TEN_G = {"$SPEED": "BF_SPEED_10G", "$FEC": "BF_FEC_TYP_NONE"}


@pytest.fixture(autouse=True)
def configured(site, started, install):
    site.config.write_text(config(started, install, BODY, ports=PORTS | {SPARE: {"speed": "10G"}}))


def state(switch):
    """All that the self-test must leave as it was."""
    with switch.lock:
        counts = {
            name: {index: count for index, count in table.entries.items() if any(count)}
            for name, table in switch.tables.items()
            if table.schema.type == "Counter"
        }
        defaults = [getattr(table, "default", None) for table in switch.tables.values()]
        # The SDE cannot undo the setting up of an application, only stop it.
        fixed = {
            at: row
            for at, row in switch.changes().items()
            if at[0] != "pktgen.app_cfg" or row["app_enable"]
        }
        return entries(switch), counts, defaults, fixed


def measure(site, traffic, source_port=None, port=SPARE, rate_bps=RATE_BPS):
    """The report, and its findings."""
    deployment, lines = prepare(yamlfile.read(site.config)), []
    test = selftest(
        deployment.endpoints["s1"],
        deployment.config.plans["s1"],
        Choices(port, source_port, rate_bps),
        Clock(traffic.now, traffic.sleep),
        lines.append,
    )
    findings = asyncio.run(test)
    print("\n".join(lines))
    return "\n".join(lines), findings


def odd(findings):
    return {each.what: each.measured for each in findings if each.verdict != "ok"}


def generated(switch):
    return Traffic(switch, SPARE, switch.silicon.generator_port)


def own_streams(rate_bps):
    frames = (bytes(6) + generator.template(dscp, 1000)[:994] for dscp in generator.DSCPS)
    return [(frame, round(8000e9 / rate_bps) + number) for number, frame in enumerate(frames)]


def test_a_chip_that_is_as_assumed_passes_and_is_left_as_it_was(site, started):
    before = state(started)
    report, findings = measure(site, generated(started))
    assert (len(findings), odd(findings)) == (11, {})
    assert "port 16 at 10Gbit, shaped to 10Mbit, with traffic from the packet generator" in report
    assert "With tofino.ifg_compensation: " in report
    assert state(started) == before


@one_chip
def test_each_difference_is_found_and_a_controllers_state_is_restored(site, started):
    daemon = site.start()
    daemon.reach("primary")
    with pytest.raises(UserError, match="a controller is running s1; stop it"):
        measure(site, generated(started))
    daemon.kill()
    started.tables["pipe.rd_sent.cells"].count(0, 5, 500)
    app = started.row("pktgen.app_cfg", 0, (7,))
    app |= {"trigger": "trigger_timer_periodic", "pkt_len": 100, "timer_nanosec": 5}
    before, their_app = state(started), dict(app)

    traffic = generated(started)
    traffic.counted_bytes = traffic.shaped_bytes = 4
    traffic.heeds_weights, traffic.sync_s = False, 0.03
    report, findings = measure(site, traffic)
    found = odd(findings)
    assert found.pop("bytes that counters add to a frame") == "4.0"
    assert float(found.pop("bytes that the shaper adds to a frame")) == pytest.approx(20, abs=1)
    assert "time to read the counters of 1 link" in found
    assert {f"D's part with weights of {ratio}" for ratio in ("2:1", "10:1", "1:4")} <= {*found}
    assert "Raise `period`" in report
    assert "ifg_compensation" not in report
    assert (state(started), app) == (before, their_app)


@one_chip
def test_the_owners_own_traffic_serves_too_if_there_is_enough(site, started, monkeypatch):
    monkeypatch.setattr(rig, "OWN_TRAFFIC_S", 1)
    started.add_port(SPARE, TEN_G | {"$PORT_ENABLE": True})
    started.cabled.add(SPARE)
    before, traffic = state(started), Traffic(started, SPARE, SOURCE)
    with pytest.raises(UserError, match="port 16 is up, so it may be carrying traffic"):
        measure(site, traffic)
    with pytest.raises(UserError, match="send DSCP 0 and DSCP 46, each at 12Mbit or more"):
        measure(site, traffic, SOURCE)

    traffic.own_streams = own_streams(1.2 * RATE_BPS)
    _, findings = measure(site, traffic, SOURCE)
    assert (len(findings), odd(findings)) == (10, {})

    traffic.own_streams = own_streams(0.05 * RATE_BPS)
    report, findings = measure(site, traffic, SOURCE)
    assert {finding.verdict for finding in findings[2:]} == {"NO OVERLOAD"}
    assert "Each class needs 12Mbit" in report
    assert state(started) == before
    assert not [table for table, _ in started.writes if table.startswith(("$PORT", "pktgen"))]


@one_chip
def test_it_refuses_what_is_not_spare_and_undoes_what_it_had_begun(site, started):
    def refusal(**choices):
        before = state(started)
        with pytest.raises(UserError) as caught:
            measure(site, traffic, **choices)
        assert state(started) == before
        return str(caught.value)

    traffic = generated(started)
    assert refusal(port=8) == "the config uses port 8; the test needs a spare one"
    assert "the config uses port 0" in refusal(source_port=0)
    assert "send from another port" in refusal(source_port=SPARE)
    assert "not a Tofino device port" in refusal(port=100)
    assert "port 32 has not been added" in refusal(port=32)
    assert "--rate must be from 10Mbit to a quarter" in refusal(rate_bps=5e9)
    assert "port 16 did not come up" in refusal(source_port=SOURCE)
    started.refuse_table = "pktgen.pkt_buffer"
    assert "cannot write pktgen.pkt_buffer" in refusal()
    started.port("pktgen.port_cfg", started.silicon.generator_port)["pktgen_enable"] = True
    assert "the packet generator of pipe 0 is in use" in refusal()


@one_chip
def test_the_command_says_what_it_needs(site, started):
    def error(spare):
        return site.rdctl("tofino", "selftest", site.config, spare).stderr

    assert "name a switch and a spare port of it; write it like s1:144" in error("16")
    site.edit("target: tofino,", "target: tofino, address: '127.0.0.1:9559',")
    assert "s1 is not a Tofino on BF Runtime" in error("s1:16")
    assert started.writes == []


@one_chip
def test_a_signal_restores_the_switch_and_the_generator_would_stop_by_itself(site, started):
    started.add_port(SPARE, TEN_G)
    before = state(started)
    app = started.row("pktgen.app_cfg", 0, (generator.APPS.D,))
    command = [*RDCTL, "tofino", "selftest", site.config, f"s1:{SPARE}"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as test:
        eventually(lambda: app["app_enable"], 60)
        frames = (app["batch_count_cfg"] + 1) * (app["packets_per_batch_cfg"] + 1)
        assert (app["trigger"], started.is_up(SPARE)) == ("trigger_timer_one_shot", True)
        assert frames * app["ipg"] < 10e9
        test.send_signal(signal.SIGTERM)
        output, errors = test.communicate(timeout=60)
    assert (test.returncode, errors) == (
        1,
        "rdctl: stopped before the end; the switch is as it was\n",
    )
    assert "shaped to 1Gbit" in output
    assert state(started) == before
