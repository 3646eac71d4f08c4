"""The control loop over BF Runtime, in this process: what it reads, and what the tables get."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from rdcommon.errors import UserError
from rdctl.loop.switch import ControlLoop
from rdctl.pipeline import counters, program
from rdctl.pipeline.forwarding import NO_PORT, RESERVED_MACS
from rdctl.pipeline.placement import Placement
from rdctl.pipeline.reading import CellRead, CellReader, setting
from rdctl.pipeline.tables import Tables
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.tofino.target import TARGET
from tests.controller.rig import parse
from tests.controller.targets.tofino.kit import (
    IDLE_FACTOR,
    built_for,
    config,
    entries,
    one_chip,
    real_writes,
)
from tests.support.virtual import Rig

pytestmark = [pytest.mark.sde, one_chip]

PORTS = {port: {"speed": "10G"} for port in (4, 8, 12, 16, 136)}
EVERY_POLICY = """
    edge: {trusted: [8], profiles: {first: {port: 4, rate: 8Mbit, source: 10.0.0.0/8}}},
    links: {4: {rate: 1Gbit}, 8: {rate: 1Gbit, policy: rio}, 12: {rate: 1Gbit, policy: mcp},
            16: {rate: 1Gbit, policy: tmd}}"""
TWO_PIPES = "links: {8: {rate: 1Gbit}, 136: {rate: 1Gbit}}"


@pytest.fixture
def control(switch, install):
    @asynccontextmanager
    async def control(body):
        """A loop that has been started, its connection and its pipeline."""
        parsed = parse(config(switch, install, body, ports=PORTS))
        own = parsed.switches["s1"]
        endpoint = Endpoint("s1", TARGET, own.server, 0, None, own_setting=own.own_setting)
        driver = endpoint.new_driver()
        try:
            async with endpoint.shared_api.connect(endpoint) as guest:
                pipeline = await guest.attach()
                loop = ControlLoop(parsed.plans["s1"], pipeline, guest, driver)
                await loop.start()
                yield loop, guest, pipeline
        finally:
            await driver.close()

    return control


def start(control, body):
    async def scenario():
        async with control(body):
            pass

    asyncio.run(scenario())


def test_a_tick_syncs_each_counter_once_and_reads_only_the_links_cells(started, control):
    placement = Placement(0, 0, 0)
    ages = counters.age_cells(placement, 0).values()
    others = [
        *counters.traffic_cells(placement, 8).values(),
        *counters.wait_cells(placement).values(),
    ]

    async def scenario():
        async with control("links: {8: {rate: 1Gbit}}") as (loop, _, _):
            for cells in (ages, [*ages, *others]):
                started.syncs.clear()
                started.cells_read = 0
                await loop.tick()
                assert sorted(started.syncs) == sorted({f"pipe.{cell.counter}" for cell in cells})
                assert started.cells_read == len(cells)

    asyncio.run(scenario())


def test_every_policys_entries_come_back_as_p4runtime_holds_them(switch, install, control):
    """Only the v1model program is committed with every policy. Its tables have the same keys."""
    switch.load({"pipe": program.load(None).p4info})

    async def survey(pipeline, client):
        tables = Tables(pipeline, client)
        await tables.survey(name for name, table in pipeline.tables.items() if table.match_fields)
        return tables.installed

    async def scenario():
        async with control(EVERY_POLICY) as (_, guest, pipeline):
            return await survey(pipeline, guest)

    found = asyncio.run(scenario())
    reference = Rig(parse(config(switch, install, EVERY_POLICY)).plans["s1"], ports=(4, 8, 12, 16))
    # The parameters depend on the target's clock and overheads.
    expected = asyncio.run(survey(reference.pipeline, reference.client))
    unrelated = ("rd_mcp_bounds",)  # its keys are in ticks
    assert {at: call.name for at, call in found.items() if at.table not in unrelated} == {
        at: call.name for at, call in expected.items() if at.table not in unrelated
    }

    # The lowest number wins, and a profile must outrank trust.
    ranked = sorted(
        switch.tables["pipe.rd_profiles"].named(), key=lambda e: e[0]["$MATCH_PRIORITY"]
    )
    assert [action for _, action, _ in ranked][-3:] == ["rd_profile", "rd_trust", "rd_distrust"]
    bucket = switch.tables["pipe.rd_buckets.cells"].entries[0]
    assert bucket["$METER_SPEC_CIR_KBPS"] == bucket["$METER_SPEC_PIR_KBPS"] == 8000
    window_s = (
        parse(config(switch, install, EVERY_POLICY)).switches["s1"].edge.profiles["first"].window_s
    )
    assert bucket["$METER_SPEC_CBS_KBITS"] == round(8000 * window_s)


def test_rules_keep_their_order_and_their_counters_under_a_new_controller(started, control):
    sip = "{name: sip, class: D, destination_port: 5060, source: 'fd00::/8', remark: EF}"
    body = (
        "links: {8: {rate: 1Gbit}}, untrusted: 4, rules: [%s{name: udp, class: R, protocol: udp}]"
    )

    def ranked():
        held = started.tables["pipe.rd_rules"].named()
        return [own for _, _, own in sorted(held, key=lambda e: e[0]["$MATCH_PRIORITY"])]

    async def count():
        async with control(body % "") as (_, guest, pipeline):
            cell = counters.Cell("rd_ruled.cells", ranked()[0]["number"])
            await guest.write([setting(pipeline, cell, 3, 300)])

    async def restart():
        async with control(body % f"{sip}, ") as (loop, _, _):
            return [(r["name"], r["packets"], r["bytes"]) for r in loop.extension_status()["rules"]]

    asyncio.run(count())
    assert asyncio.run(restart()) == [("sip", 0, 0), ("udp", 3, 300), ("untrusted", 0, 0)]
    first, second, discovery, *rest = ranked()
    assert (first["new_dscp"], second["number"], discovery["is_control"]) == (46, 0, 1)
    assert [own["is_control"] for own in rest] == [0, 0]
    started.writes.clear()
    asyncio.run(restart())
    assert not [write for write in real_writes(started) if "rd_rule" in write[0]]


def test_rules_that_outgrow_a_tofinos_table_are_refused(started, control):
    rule = "{name: wide, class: D, source_port: 1-65534, destination_port: 1-65534, ecn: [0, 3]}"
    with pytest.raises(UserError, match="1,800 of them for wide, and the switch holds 1,024"):
        start(control, f"rules: [{rule}]")


@pytest.fixture
def two_pipelines(switch):
    switch.load(dict.fromkeys("ab", built_for(switch)), scopes={"a": [0, 2], "b": [1, 3]})
    return switch


def in_pipeline(switch, name):
    return {at[2:]: held for at, held in entries(switch).items() if at.startswith(f"{name}.")}


def test_each_pipeline_gets_every_entry_and_their_counters_are_added_up(two_pipelines, control):
    cell = counters.traffic_cells(Placement(1, 0, 0), 136)[0, "policed"]
    neighbour = cell._replace(position=cell.position + 1)

    async def scenario():
        async with control(TWO_PIPES) as (_, guest, pipeline):
            two_pipelines.tables[f"a.{cell.counter}"].count(cell.position, 1, 100)
            two_pipelines.tables[f"b.{cell.counter}"].count(cell.position, 2, 2**40)
            await guest.write([setting(pipeline, neighbour, 7, 700)])
            read = CellRead(pipeline, [{"both": cell, "set": neighbour}], whole_counters=False)
            [reading] = await CellReader(pipeline, guest).read(read)
            return reading.packets(), reading.bytes()

    assert asyncio.run(scenario()) == ([{"both": 3, "set": 7}], [{"both": 2**40 + 100, "set": 700}])
    assert in_pipeline(two_pipelines, "a") == in_pipeline(two_pipelines, "b")
    assert len(in_pipeline(two_pipelines, "b")["rd_queues"]) == 4
    assert two_pipelines.tables["a.rd_epoch"].default == two_pipelines.tables["b.rd_epoch"].default


def test_pipelines_that_a_dying_controller_left_unequal_are_mended(two_pipelines, control):
    start(control, TWO_PIPES)
    wanted = entries(two_pipelines)
    two_pipelines.writes.clear()
    start(control, TWO_PIPES)
    assert real_writes(two_pipelines) == []

    a, b = (two_pipelines.tables[f"{name}.rd_queues"].entries for name in "ab")
    b[12, 0] = b.pop((8, 0))
    a[136, 1] = a[136, 0]
    start(control, TWO_PIPES)
    assert entries(two_pipelines) == wanted


def test_a_pipeline_without_rd_is_left_alone(switch, control):
    other = built_for(switch)
    for each in (*other.tables, *other.counters):
        each.preamble.name = f"Router.{each.preamble.name}"
    switch.load({"a": other, "b": built_for(switch)}, scopes={"a": [0, 2], "b": [1, 3]})
    start(control, "links: {136: {rate: 1Gbit}}")
    assert not [name for name in (*dict(switch.writes), *switch.syncs) if name.startswith("a.")]
    with pytest.raises(
        UserError, match="pipe 0, whose pipeline does not apply RdEgress; use ports of pipe 1 or 3"
    ):
        start(control, TWO_PIPES)


def test_a_refused_entry_names_its_table(started, control):
    started.refuse_table = "pipe.rd_queues"
    with pytest.raises(UserError, match="cannot write rd_queues: the test refuses this table"):
        start(control, TWO_PIPES)


def test_a_multicast_group_of_the_owners_is_never_changed(started, control):
    started.multicast["$pre.node"][1] = {"$DEV_PORT": [40]}
    started.multicast["$pre.mgid"][9] = {"$MULTICAST_NODE_ID": [1]}
    with pytest.raises(UserError, match="needs multicast group 9, which another client has made"):
        start(control, "forwarding: {bridge: {ports: [4, 8]}}")
    assert [table for table, _ in started.writes if table.startswith("$pre")] == []


def test_framings_and_the_bridges_filter_reach_the_chip_and_survive_a_restart(started, control):
    body = """forwarding: {bridge: {ports: [4, 8, 12]}}, links: {4: {rate: 1Gbit},
        8: {rate: 1Gbit, overhead: docsis}, 12: {rate: 1Gbit, overhead: 74}}"""
    start(control, body)
    rates = [started.port("tm.port.sched_shaping", port)["max_rate"] / 1e6 for port in (4, 8, 12)]
    assert rates == pytest.approx([IDLE_FACTOR, (1514 + 35) / 1518, (60 + 35) / 120], rel=0.002)
    # The first two cost what the shaper adds, which is more than their own overheads.
    shares = {match["port"]: call for match, call, _ in started.tables["pipe.rd_shares"].named()}
    assert shares[4] == shares[8] != shares[12]
    stations = started.tables["pipe.forward_destinations"].named()
    assert {(match["mac"], params["entry"]) for match, _, params in stations} == {
        (mac, NO_PORT) for mac in RESERVED_MACS
    }
    started.writes.clear()
    start(control, body)
    assert real_writes(started) == []
