"""The driver, through the SDE's real client, against a server that enforces the SDE's schemas."""

import asyncio
from dataclasses import replace

import pytest

from rdcommon.errors import UserError
from rdctl.model import Link, PerClass
from rdctl.targets.base import PortQueues, QueueSettings
from rdctl.targets.tofino import driver as driver_module
from rdctl.targets.tofino.driver import TofinoQueues
from rdctl.targets.tofino.settings import TofinoSettings

pytestmark = pytest.mark.sde

PORT, OTHER = 133, 0  # in different pipes
PORTS = {PORT: {"speed": "10G"}, OTHER: {"speed": "100G", "fec": "rs"}}
LINK, FAST_LINK = Link(PORT, 100e6), Link(OTHER, 100e9)
BY_WEIGHT = PerClass(QueueSettings(2 / 3, 1_760_000), QueueSettings(1 / 3, 41_666))
GUARANTEED = PerClass(QueueSettings(0.6, 1_760_000), QueueSettings(0.4, 122_500, 98e6, 30_000))
R, D = 0, 1

run = asyncio.run


@pytest.fixture
def connect(switch, install):
    drivers = []

    def connect(ports=PORTS, device_id=0):
        options = TofinoSettings(bfrt_port=switch.tcp_port, sde_install=install, ports=ports)
        drivers.append(TofinoQueues(options, "127.0.0.1:9559", device_id))
        return drivers[-1]

    yield connect
    for driver in drivers:
        run(driver.close())


def serve(driver, *ports):
    run(driver.open([port.link for port in ports]))
    run(driver.apply(ports))
    return driver


def test_weights_limits_and_the_port_rate_reach_the_right_queues(switch, connect):
    serve(connect(), PortQueues(LINK, BY_WEIGHT))

    schedulers = [switch.queue("tm.queue.sched_cfg", PORT, queue) for queue in (R, D, 2)]
    assert [row["dwrr_weight"] for row in schedulers] == [1022, 511, 1023]
    assert not any(row["min_rate_enable"] for row in schedulers)
    buffers = [switch.queue("tm.queue.buffer", PORT, queue) for queue in (R, D)]
    cells = {"tf1": [22_000, 414], "tf2": [10_000, 211]}[switch.silicon.prefix]
    assert [row["guaranteed_cells"] for row in buffers] == cells
    assert {(row["pool_max_cells"], row["dynamic_baf"]) for row in buffers} == {(0, "DISABLE")}
    assert switch.port("tm.port.sched_shaping", PORT)["max_rate"] == 100_000
    assert switch.port("tm.port.sched_cfg", PORT)["max_rate_enable"]


def test_a_guarantee_is_served_first_and_can_be_taken_back(switch, connect):
    driver = serve(connect(), PortQueues(LINK, GUARANTEED))
    r, d = (switch.queue("tm.queue.sched_cfg", PORT, queue) for queue in (R, D))
    shaping = switch.queue("tm.queue.sched_shaping", PORT, D)
    assert (shaping["unit"], shaping["min_rate"], shaping["min_burst_size"]) == ("BPS", 98e3, 30e3)
    assert (d["min_rate_enable"], d["min_priority"], r["min_rate_enable"]) == (True, "7", False)
    assert d["max_priority"] == r["max_priority"] == "LOW"
    tables = [table for table, _ in switch.writes]
    assert tables.index("tm.queue.sched_shaping") < tables.index("tm.queue.sched_cfg")

    run(driver.apply([PortQueues(LINK, BY_WEIGHT)]))
    assert not d["min_rate_enable"]


def test_a_link_at_line_rate_is_not_shaped_and_its_buffer_fits_the_chip(switch, connect):
    queues = PerClass(QueueSettings(0.5, 3_125_000_000), QueueSettings(0.5, 62_500_000))
    driver = serve(connect(), PortQueues(FAST_LINK, queues))
    assert not switch.port("tm.port.sched_cfg", OTHER)["max_rate_enable"]
    cells = [switch.queue("tm.queue.buffer", OTHER, q)["guaranteed_cells"] for q in (R, D)]
    assert cells == [switch.ingress_pool_cells // 4] * 2
    assert (
        driver.buffer_bytes(FAST_LINK)
        == {"tf1": 3_577_600, "tf2": 7_098_432}[switch.silicon.prefix]
    )


def test_only_what_changed_is_written(switch, connect):
    driver = serve(connect(), PortQueues(LINK, BY_WEIGHT))
    switch.writes.clear()
    serve(driver, PortQueues(LINK, BY_WEIGHT))
    assert switch.writes == []

    shorter = BY_WEIGHT._replace(D=BY_WEIGHT.D._replace(limit_bytes=20_000))
    run(driver.apply([PortQueues(LINK, shorter)]))
    assert [table for table, _ in switch.writes] == ["tm.queue.buffer"]


def test_a_restarted_controller_writes_nothing_and_keeps_its_client_id(switch, connect):
    run(serve(connect(), PortQueues(LINK, GUARANTEED)).close())
    switch.writes.clear()
    serve(connect(), PortQueues(LINK, GUARANTEED))
    assert switch.writes == []
    assert len(switch.client_ids) == 1


def test_a_new_link_takes_its_share_from_those_that_stay(switch, connect):
    greedy = PerClass(QueueSettings(0.5, 10**9), QueueSettings(0.5, 10**9))
    driver = serve(connect(), PortQueues(FAST_LINK, greedy))
    run(driver.open([FAST_LINK, Link(PORT, 10e9)]))
    cells = switch.queue("tm.queue.buffer", OTHER, R)["guaranteed_cells"]
    assert cells == switch.ingress_pool_cells // 8


def test_a_link_that_is_let_go_returns_to_the_defaults(switch, connect):
    def state():
        tables = ("tm.queue.buffer", "tm.queue.sched_cfg")
        rows = [switch.queue(table, PORT, queue) for table in tables for queue in (R, D)]
        return [dict(row) for row in (*rows, switch.port("tm.port.sched_cfg", PORT))]

    defaults = state()
    driver = serve(connect(), PortQueues(LINK, GUARANTEED))
    assert state() != defaults
    run(driver.open([]))
    assert state() == defaults


def test_tail_drops_come_by_port_and_class(switch, connect):
    driver = serve(connect(), PortQueues(LINK, BY_WEIGHT), PortQueues(FAST_LINK, BY_WEIGHT))
    switch.queue("tm.counter.queue", PORT, D)["drop_count_packets"] = 2**40
    switch.queue("tm.counter.queue", OTHER, R)["drop_count_packets"] = 7
    assert run(driver.tail_drops()) == {PORT: (0, 2**40), OTHER: (7, 0)}


def test_ports_come_up_and_only_a_changed_one_is_added_again(switch, connect):
    switch.add_port(8, {"$SPEED": "BF_SPEED_25G", "$FEC": "BF_FEC_TYP_NONE"})
    run(connect().open([]))
    assert switch.ports[OTHER]["$FEC"] == "BF_FEC_TYP_REED_SOLOMON"
    assert switch.ports[PORT]["$SPEED"] == "BF_SPEED_10G"
    assert [switch.ports[port]["$PORT_ENABLE"] for port in (PORT, OTHER, 8)] == [True, True, False]

    switch.writes.clear()
    changed = {"speed": "25G", "fec": "fc", "lanes": 1, "autoneg": False}
    run(connect(PORTS | {PORT: changed}).open([]))
    assert switch.writes == [("$PORT", (PORT,))] * 2
    assert switch.ports[PORT] == {
        "$SPEED": "BF_SPEED_25G",
        "$FEC": "BF_FEC_TYP_FC",
        "$N_LANES": 1,
        "$AUTO_NEGOTIATION": "PM_AN_FORCE_DISABLE",
        "$PORT_ENABLE": True,
    }


def test_a_port_that_someone_else_brought_up_serves_a_link(switch, connect):
    fields = {"$SPEED": "BF_SPEED_10G", "$FEC": "BF_FEC_TYP_NONE", "$PORT_ENABLE": True}
    switch.add_port(PORT, fields)
    serve(connect(ports={}), PortQueues(LINK, BY_WEIGHT))
    assert switch.port("tm.port.sched_cfg", PORT)["max_rate_enable"]
    assert "$PORT" not in dict(switch.writes)


def test_check_lists_every_lack_and_changes_nothing(switch, connect):
    switch.pipes = 2
    switch.port("tm.port.cfg", OTHER)["egress_qid_queues"] = [0] * 32
    driver = connect(PORTS | {256: {"speed": "10G"}})
    links = [replace(LINK, rate_bps=25e9), FAST_LINK, Link(8, 1e9), Link(256, 1e9)]
    too_fast, one_queue, not_enabled, no_pipe = run(driver.check(links))
    assert too_fast.startswith("port 133: rate 25Gbit is above its speed, 10Gbit")
    assert one_queue.startswith("port 0: queue IDs 0 and 1 lead to one queue")
    assert not_enabled == "port 8: it is not enabled; give its speed under tofino.ports"
    assert no_pipe.endswith("cannot read tm.port.cfg dev_port 256: no such port")
    assert run(driver.check([LINK])) == []
    with pytest.raises(UserError, match="above its speed"):
        run(driver.open(links))
    assert switch.writes == []


def test_only_tofino_2_has_400g(switch, connect):
    problems = run(connect({PORT: {"speed": "400G"}}).check([Link(PORT, 400e9)]))
    expected = {"tf1": ["port 133: Tofino 1 has no speed above 100Gbit"], "tf2": []}
    assert problems == expected[switch.silicon.prefix]


def test_a_pool_too_small_for_the_links_is_reported(switch, connect):
    switch.ingress_pool_cells = 40
    [problem] = run(connect().check([LINK]))
    assert "enlarge IG_APP_POOL_0" in problem


def test_a_wrong_device_is_named(connect):
    [problem] = run(connect(device_id=1).check([LINK]))
    assert problem.endswith("has no device 1; check device_id")


def test_a_program_that_bf_switchd_loaded_is_seen_and_a_push_is_followed(switch, connect):
    driver = connect()
    switch.program, switch.pushed_by_p4runtime = "$SHARED", False
    assert run(driver.running_program()) is None
    switch.program = "router"
    assert run(driver.running_program()) == "router"
    assert run(driver.check([LINK])) == []

    switch.program, switch.pushed_by_p4runtime = "ratedelay", True
    serve(driver, PortQueues(LINK, BY_WEIGHT))
    assert switch.port("tm.port.sched_cfg", PORT)["max_rate_enable"]


def test_a_refused_write_names_its_row_and_is_tried_again(switch, connect):
    driver = connect()
    switch.refuse_table = "tm.queue.buffer"
    with pytest.raises(
        UserError, match=r"cannot write tm\.queue\.buffer pg_id \d+ pg_queue \d+: the"
    ):
        serve(driver, PortQueues(LINK, BY_WEIGHT))
    switch.refuse_table = None
    run(driver.apply([PortQueues(LINK, BY_WEIGHT)]))
    assert switch.queue("tm.queue.buffer", PORT, D)["dynamic_baf"] == "DISABLE"


def test_a_dead_switch_is_a_lost_connection(switch, connect):
    driver = serve(connect(), PortQueues(LINK, BY_WEIGHT))
    switch.stop()
    with pytest.raises(ConnectionError, match="check that bf_switchd runs"):
        run(driver.tail_drops())


def test_a_hung_switch_stalls_no_other_task_and_times_out(switch, connect, monkeypatch):
    driver = serve(connect(), PortQueues(LINK, BY_WEIGHT))
    monkeypatch.setattr(driver_module, "PERIODIC_TIMEOUT_S", 0.5)
    switch.awake.clear()
    switch.asked.clear()

    async def scenario():
        reading = asyncio.create_task(driver.tail_drops())
        assert await asyncio.to_thread(switch.asked.wait, 10)
        with pytest.raises(ConnectionError, match="no answer"):
            await reading

    run(scenario())
    assert run(driver.running_program()) == "ratedelay"  # so the thread is free again
