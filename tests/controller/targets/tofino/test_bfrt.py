"""The whole controller on BF Runtime alone, as a process, against the test server."""

import signal
from contextlib import closing

import pytest

from rdcommon.errors import UserError
from rdctl.pipeline import counters
from rdctl.pipeline.constants import BRIDGE_BYTES
from rdctl.pipeline.placement import Placement
from rdctl.targets.tofino.bfrt import NO_PROGRAM
from tests.controller.targets.tofino.kit import (
    IDLE_FACTOR,
    Owner,
    built_for,
    config,
    entries,
    one_chip,
    real_writes,
)
from tests.support.lab import eventually

pytestmark = pytest.mark.sde

PORTS = {port: {"speed": "10G"} for port in (0, 8, 136)}
LINKS = "links: {8: {rate: 1Gbit}, 136: {rate: 10Gbit, d: 1ms}}"
WIRE = "forwarding: {pairs: [[8, 136]]}, " + LINKS
MAC = 0x020000000001


@pytest.fixture
def configure(site, switch, install):
    def configure(body=WIRE, **tofino):
        site.config.write_text(config(switch, install, body, ports=PORTS, **tofino))

    configure()
    return configure


def run(site):
    daemon = site.start()
    daemon.reach("primary")
    return daemon


def test_it_starts_counts_and_restarts_without_a_write(site, started, configure):
    checked = site.rdctl("check", "--connect", site.config)
    assert "s1: ready; the pipeline is loaded" in checked.stdout, checked
    assert started.writes == started.syncs == []

    first = run(site)
    assert sorted(started.ports) == sorted(PORTS)
    assert len(started.tables["pipe.rd_queues"].entries) == 4
    cell = counters.traffic_cells(Placement(1, 0, 0), 136)[1, "light"]
    with started.lock:
        started.tables[f"pipe.{cell.counter}"].count(cell.position, 10, 10 * (104 + BRIDGE_BYTES))
        started.queue("tm.counter.queue", 136, 1)["drop_count_packets"] = 5

    def totals(daemon):
        d = daemon.ask("show", scope="s1:136")["links"][0]["classes"]["D"]
        return d["packets"], d["bytes"], d["drops"]["tail"]

    eventually(lambda: totals(first) == (10, 1000, 5))
    first.tick(12)  # until the burst has left the settings
    first.kill()
    started.writes.clear()

    second = run(site)
    second.tick(6)
    assert real_writes(started) == []
    assert (totals(second), second.health()["failures"]) == ((10, 1000, 5), 0)
    assert "standby" not in second.log
    assert (started.subscribers, started.bound) == ({}, None)


@one_chip
def test_it_restores_a_switch_that_restarts_and_tables_that_are_cleared(site, started, configure):
    daemon = run(site)
    daemon.tick(2)
    wanted = entries(started), started.changes()

    def restored():
        with started.lock:
            return (entries(started), started.changes()) == wanted

    started.stop()
    assert "check that bf_switchd runs" in daemon.reach("down")["error"]
    started.load({"pipe": built_for(started)})
    started.start()
    eventually(restored, 30)

    daemon.reach("primary")
    with started.lock:
        started.tables["pipe.rd_wait_buckets"].clear()
    daemon.says("the switch has lost its tables")
    eventually(restored, 30)


@one_chip
def test_a_second_client_keeps_its_binding_and_its_entries(site, started, install, configure):
    configure(LINKS, queues={"R": 2, "D": 3})
    started.queue("tm.queue.sched_cfg", 8, 0)["max_priority"] = "7"
    with closing(Owner(started, install)) as owner:
        owner.add("forward_ports", {"port": 8}, "forward_pair", entry=136)
        theirs, their_queues = owner.read("forward_ports"), started.changes()
        started.writes.clear()

        daemon = run(site)
        daemon.ask("set", d="2ms")
        owner.add("forward_ports", {"port": 136}, "forward_pair", entry=8)
        daemon.tick()
        assert owner.read("forward_ports")[:1] == theirs
        assert len(owner.read("forward_ports")) == 2
        served = [key["port"]["value"] for key, _ in owner.read("rd_queues")]
        assert sorted(served) == [8, 8, 136, 136]
        assert (started.bound, [*started.subscribers]) == (0, [0])
    assert their_queues.items() <= started.changes().items()
    written = {table for table, _ in started.writes if table.startswith("pipe.")}
    assert {table for table in written if not table.startswith("pipe.rd_")} == {
        "pipe.forward_ports"
    }
    assert daemon.health()["failures"] == 0


@one_chip
def test_a_standby_takes_over_from_a_hung_primary_which_then_stands_by(site, started, configure):
    first = run(site)
    second = site.start(socket=site.directory / "second.sock")
    second.reach("standby")
    first.tick()
    assert first.health()["failures"] == 0

    first.signal(signal.SIGSTOP)
    second.reach("primary")
    second.ask("set", d="3ms")
    first.signal(signal.SIGCONT)
    # If it was stopped between reading the epoch and writing it, it has taken its place back.
    pair = (first, second)
    eventually(lambda: {d.health()["state"] for d in pair} == {"primary", "standby"}, 30)
    standby, primary = sorted(pair, key=lambda daemon: daemon.health()["state"] == "primary")
    assert "another controller has taken over" in standby.log

    primary.kill()
    standby.reach("primary")
    assert standby.settings()["s1:8"] == (2, 3)


@one_chip
def test_two_controllers_that_find_a_restarted_switch_settle_on_one(site, started, configure):
    pair = run(site), site.start(socket=site.directory / "second.sock")
    pair[1].reach("standby")
    wanted = entries(started)
    started.stop()
    for daemon in pair:
        daemon.reach("down")
    started.load({"pipe": built_for(started)})
    started.start()
    eventually(lambda: {d.health()["state"] for d in pair} == {"primary", "standby"}, 30)
    assert entries(started) == wanted


@one_chip
def test_the_bridge_floods_and_learns_once_no_other_client_is_bound(
    site, started, install, configure
):
    configure("forwarding: {bridge: {ports: [0, 8, 136]}}, " + LINKS)
    stations = started.tables["pipe.forward_destinations"]
    with closing(Owner(started, install)):
        daemon = run(site)
        daemon.says("the bridge floods, as it cannot get digests: Client ID 0 already owns")
    daemon.says("the bridge learns addresses again")
    started.digest(mac=MAC, port=136)
    assert eventually(lambda: stations.entries.get((MAC,)))[1]["station"] == 136

    groups, nodes = started.multicast.values()
    floods = {
        key["port"]: nodes[groups[params["group"]]["$MULTICAST_NODE_ID"][0]]["$DEV_PORT"]
        for key, _, params in started.tables["pipe.forward_ports"].named()
    }
    assert floods == {0: [8, 136], 8: [0, 136], 136: [0, 8]}

    daemon.tick(2)
    daemon.kill()
    started.writes.clear()
    run(site)
    assert real_writes(started) == []


@one_chip
def test_check_names_each_reason_why_the_program_cannot_be_used(site, switch, configure):
    def problems():
        checked = site.rdctl("check", "--connect", site.config)
        assert checked.returncode == 1
        return [line for line in checked.stdout.splitlines() if line.startswith("s1: ")]

    [pushed] = problems()
    assert "its program was loaded over P4Runtime" in pushed
    switch.load({}, name=NO_PROGRAM)
    assert "it runs no P4 program; start bf_switchd with" in problems()[0]

    switch.load({"a": built_for(switch)}, scopes={"a": [0, 2]})
    switch.multicast["$pre.mgid"][9] = {"$MULTICAST_NODE_ID": []}
    configure("forwarding: {bridge: {ports: [0, 8]}}, " + LINKS)
    unreached, group, pipe = problems()
    assert "gets no frames, as its port is not in `forwarding`" in unreached
    assert "needs multicast group 9, which another client has made" in group
    assert "a link is on pipe 1, whose pipeline does not apply RdEgress" in pipe
    assert switch.writes == []

    configure("links: {8: {rate: 1Gbit}}")
    [scheduler] = (table for table in switch.json if table["name"] == "tf1.tm.queue.sched_cfg")
    scheduler["data"][0]["singleton"]["id"] += 100
    [version] = problems()
    assert "is not the SDE that the switch runs, as tf1.tm.queue.sched_cfg differs" in version

    switch.stop()
    [down] = problems()
    assert "does not answer (UNAVAILABLE); check that bf_switchd runs" in down


@pytest.mark.parametrize("running", [True, False], ids=["reloaded", "restarted"])
def test_a_link_that_is_taken_out_gets_the_sdes_defaults_and_other_links_stay(
    site, started, install, running
):
    def write(links):
        ports = {port: {"speed": "10G"} for port in (8, 136)}
        site.config.write_text(config(started, install, f"links: {{{links}}}", ports=ports))

    def state(port):
        with started.lock:
            tables = ("tm.queue.buffer", "tm.queue.sched_cfg")
            rows = [started.queue(table, port, queue) for table in tables for queue in (0, 1)]
            return [dict(row) for row in (*rows, started.port("tm.port.sched_cfg", port))]

    defaults = state(136)
    write("8: {rate: 1Gbit, buffer: 5ms}, 136: {rate: 1Gbit, buffer: 5ms}")
    daemon = site.start()
    daemon.reach("primary")
    kept = state(8)
    assert state(136) != defaults
    write("8: {rate: 1Gbit, buffer: 5ms}")
    if running:
        daemon.signal(signal.SIGHUP)
    else:
        daemon.kill()
        site.start().reach("primary")
    eventually(lambda: len(started.tables["pipe.rd_queues"].entries) == 2)
    assert (state(136), state(8)) == (defaults, kept)


@one_chip
def test_a_rate_that_is_set_moves_the_shaper_up_to_the_ports_speed(site, started, install):
    started.add_port(8, {"$SPEED": "BF_SPEED_10G", "$FEC": "BF_FEC_TYP_NONE"})
    site.config.write_text(config(started, install, "links: {8: {rate: 1Gbit}}"))
    daemon = run(site)
    for gbit in (0.2, 5):
        daemon.ask("set", rate=f"{gbit}Gbit")
        assert started.port("tm.port.sched_shaping", 8)["max_rate"] == pytest.approx(
            gbit * 1e6 * IDLE_FACTOR, rel=0.003
        )
    with pytest.raises(UserError, match="s1:8: rate 40Gbit is above its speed, 10Gbit"):
        daemon.ask("set", rate="40Gbit")
    assert daemon.health()["failures"] == 0


@one_chip
def test_check_connect_prints_the_buffer_of_the_switchs_own_pool(site, started, configure):
    started.ingress_pool_cells = 50_000
    printed = site.rdctl("check", "--connect", site.config).stdout
    assert "1MB, 8ms" in printed
    assert "default pool" not in printed
