"""The driver, through the SDE's real client, against a server that enforces the SDE's schemas."""

import asyncio
from dataclasses import replace

import pytest

from rdcommon.errors import UserError
from rdctl.model import Framing, Link, PerClass
from rdctl.targets.base import PortQueues, QueueSettings
from rdctl.targets.tofino import driver as driver_module
from rdctl.targets.tofino import manager
from rdctl.targets.tofino.driver import TofinoQueues
from rdctl.targets.tofino.settings import TofinoSettings
from tests.controller.targets.tofino.server.fixed import NEW_PORT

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

    def connect(ports=PORTS, device_id=0, **more):
        options = TofinoSettings(
            bfrt_port=switch.tcp_port, sde_install=install, ports=ports, **more
        )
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
    assert 99_800 <= switch.port("tm.port.sched_shaping", PORT)["max_rate"] <= 100_000
    assert switch.port("tm.port.sched_cfg", PORT)["max_rate_enable"]


def test_a_guarantee_is_served_first_and_can_be_taken_back(switch, connect):
    driver = serve(connect(), PortQueues(LINK, GUARANTEED))
    r, d = (switch.queue("tm.queue.sched_cfg", PORT, queue) for queue in (R, D))
    shaping = switch.queue("tm.queue.sched_shaping", PORT, D)
    assert (shaping["unit"], shaping["min_burst_size"]) == (
        "BPS",
        switch.silicon.burst_bytes(30_000),
    )
    assert 98_000 <= shaping["min_rate"] <= 98_200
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


def test_a_rate_factor_scales_the_shaper_the_guarantee_and_the_limit_of_d(switch, connect):
    def settings():
        return (
            switch.port("tm.port.sched_shaping", PORT)["max_rate"],
            switch.queue("tm.queue.sched_shaping", PORT, D)["min_rate"],
            switch.queue("tm.queue.buffer", PORT, D)["guaranteed_cells"],
        )

    driver = serve(connect(), PortQueues(LINK, GUARANTEED))
    halves = [value / 2 for value in settings()]
    run(driver.apply([PortQueues(LINK, GUARANTEED, rate_factor=0.5)]))
    assert settings() == pytest.approx(halves, rel=0.005)


@pytest.mark.parametrize(
    ("framing", "shaped"),
    [
        (Framing(24, 84), False),
        (Framing(4, 64), False),
        (Framing(32), True),
        (Framing(0, 90), True),
    ],
)
def test_at_line_rate_only_a_framing_beyond_ethernets_is_shaped(switch, connect, framing, shaped):
    serve(connect(), PortQueues(replace(FAST_LINK, framing=framing), BY_WEIGHT))
    assert switch.port("tm.port.sched_cfg", OTHER)["max_rate_enable"] == shaped


@pytest.mark.parametrize(("gap_bytes", "added_bytes"), [(None, 35), (9, 24), (0, 15)])
def test_the_loop_is_told_what_the_shaper_adds(connect, gap_bytes, added_bytes):
    assert connect(ifg_compensation=gap_bytes).traits.shaper_overhead_bytes == added_bytes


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
    assert switch.ports[PORT] == NEW_PORT | {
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
    too_fast, one_queue, not_added, no_pipe = run(driver.check(links))
    assert too_fast.startswith("port 133: rate 25Gbit is above its speed, 10Gbit")
    assert one_queue.startswith("port 0: queue IDs 0 and 1 lead to one queue")
    assert (
        not_added == "port 8: it has not been added; add it, or give its speed under tofino.ports"
    )
    assert no_pipe.endswith("cannot read tm.port.cfg dev_port 256: no such port")
    assert run(driver.check([LINK])) == []
    with pytest.raises(UserError, match="above its speed"):
        run(driver.open(links))
    assert switch.writes == []


def test_the_shaper_makes_up_for_drops_in_egress_up_to_the_ports_speed(switch, connect):
    driver = serve(connect(), PortQueues(LINK, BY_WEIGHT, discard_bps=5e6))
    shaper = switch.port("tm.port.sched_shaping", PORT)
    assert 104_790 <= shaper["max_rate"] <= 105_000
    serve(driver, PortQueues(replace(LINK, rate_bps=9.9e9), BY_WEIGHT, discard_bps=0.5e9))
    assert 9.98e6 <= shaper["max_rate"] <= 10e6


def test_the_gap_compensation_is_set_only_if_asked_and_only_in_the_links_pipes(switch, connect):
    def gaps():
        rows = (switch.row("tm.pipe.sched_cfg", pipe, ()) for pipe in range(4))
        return [row["packet_ifg_compensation"] for row in rows]

    serve(connect(), PortQueues(LINK, BY_WEIGHT))
    assert gaps() == [20, 20, 20, 20]
    serve(connect(ifg_compensation=9), PortQueues(LINK, BY_WEIGHT))
    assert gaps() == [20, 9, 20, 20]


def test_the_shortest_queue_outlasts_the_hysteresis_that_the_chip_really_has(switch, connect):
    serve(connect(), PortQueues(LINK, BY_WEIGHT._replace(D=QueueSettings(1 / 3, 1))))
    row, chip = switch.queue("tm.queue.buffer", PORT, D), switch.silicon
    resumes_at = row["guaranteed_cells"] - chip.hysteresis_cells(row["hysteresis_cells"])
    assert resumes_at * chip.cell_bytes >= LINK.frame_bytes


def test_the_queues_and_priorities_are_settings_and_other_queues_are_left_alone(switch, connect):
    switch.queue("tm.queue.sched_cfg", PORT, 7).update(max_priority="7", dwrr_weight=5)
    before = switch.changes()
    choice = {"R": 4, "D": 2, "priority": 3, "guarantee_priority": 5}
    driver = serve(connect(queues=choice), PortQueues(LINK, GUARANTEED))
    assert (driver.traits.r_queue_id, driver.traits.d_queue_id) == (4, 2)
    r, d = (switch.queue("tm.queue.sched_cfg", PORT, queue) for queue in (4, 2))
    assert (r["max_priority"], d["max_priority"], d["min_priority"]) == ("3", "3", "5")
    assert r["dwrr_weight"] / d["dwrr_weight"] == 1.5

    own = switch.port("tm.port.cfg", PORT)["egress_qid_queues"]
    assert {key[1] for table, key in switch.writes if ".queue." in table} == {own[4], own[2]}
    assert before.items() <= switch.changes().items()
    switch.queue("tm.counter.queue", PORT, 2)["drop_count_packets"] = 3
    assert run(driver.tail_drops()) == {PORT: (0, 3)}


def test_queues_that_cannot_be_weighed_against_each_other_are_reported(switch, connect):
    def problems(**queues):
        return "".join(run(connect(queues=queues).check([LINK])))

    on_tofino_1 = switch.silicon.prefix == "tf1"
    assert ("Tofino 1 has no queue ID 33" in problems(D=33)) == on_tofino_1
    switch.queue("tm.queue.sched_cfg", PORT, 2)["scheduling_enable"] = False
    assert "queue IDs 0 and 2 are not both served" in problems(D=2)
    switch.queue("tm.queue.sched_cfg", PORT, 3)["pg_l1_node"] = 1
    assert ("under different L1 nodes" in problems(D=3)) != on_tofino_1


def test_a_lags_members_are_links_even_while_one_is_disabled_or_added_again(
    switch, connect, caplog, monkeypatch
):
    monkeypatch.setattr(manager, "AUDIT_GAP_S", 0)
    members = {
        port: {"$SPEED": "BF_SPEED_10G", "$FEC": "BF_FEC_TYP_NONE"} for port in range(0, 24, 4)
    }
    for port, fields in members.items():
        switch.add_port(port, fields | {"$PORT_ENABLE": port != 4})
    driver = serve(connect(ports={}), *(PortQueues(Link(p, 1e9), GUARANTEED) for p in members))
    wanted = switch.changes()
    assert not switch.ports[4]["$PORT_ENABLE"]
    switch.writes.clear()

    def audit_all():
        for _ in range(2):
            run(driver.tail_drops())

    audit_all()
    assert switch.writes == []
    switch.add_port(20, switch.ports.pop(20))
    switch.queue("tm.queue.sched_cfg", 20, D)["dwrr_weight"] = 1
    audit_all()
    assert switch.changes() == wanted
    assert caplog.messages == ["port 20: something else changed its queues; restored them"]

    switch.writes.clear()
    switch.port("tm.port.cfg", 0)["egress_qid_queues"].reverse()
    with pytest.raises(ConnectionError, match="queues of port 0 have been mapped anew"):
        audit_all()
    assert switch.writes == []


def test_warnings_name_what_the_owner_has_set_up_otherwise(switch, connect):
    up = {"$SPEED": "BF_SPEED_100G", "$FEC": "BF_FEC_TYP_NONE", "$PORT_ENABLE": True}
    links = [Link(0, 1e9), Link(8, 1e9)]
    for link in links:
        switch.add_port(link.port, up)
    switch.cabled = {0, 8}
    driver = connect(ports={})
    assert run(driver.examine(links))[:2] == ((), [])

    switch.cabled = set()
    switch.ports[0] |= {"$TX_MTU": 1000, "$RX_PFC_EN_MAP": 8}
    switch.port("tm.port.sched_cfg", 8)["max_rate_enable"] = True
    switch.port("tm.port.sched_shaping", 8)["max_rate"] = 5_000_000
    switch.queue("tm.queue.sched_cfg", 8, 7)["max_priority"] = "7"
    switch.queue("tm.queue.sched_cfg", 8, 6).update(max_priority="7", min_rate_enable=True)
    starts = [
        "port 0: the buffer holds ",
        "ports 0, 8: the port is down",
        "port 0: the port sends frames of at most 1000 bytes",
        "port 0: the port obeys pause frames",
        "port 8: queue 7 has a higher priority than RD's",
        "port 8: the port is shaped to 5Gbit, which the link's rate will replace",
    ]
    found = run(driver.examine([Link(0, 100e9), Link(8, 1e9)])).warnings
    assert [line[: len(start)] for line, start in zip(found, starts, strict=True)] == starts
    assert switch.writes == []


def test_a_shaper_that_rd_has_moved_from_the_configs_rate_is_no_news(switch, connect):
    def warnings():
        return [line for line in run(connect().examine([LINK])).warnings if "shaped" in line]

    driver = serve(connect(), PortQueues(LINK.at_rate(40e6), BY_WEIGHT))
    assert switch.port("tm.port.sched_cfg", PORT)["max_rate_enable"]
    assert warnings() == []

    run(driver.release([PORT]))
    switch.port("tm.port.sched_cfg", PORT)["max_rate_enable"] = True
    assert warnings() == [
        "port 133: the port is shaped to 40Mbit, which the link's rate will replace"
    ]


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
