"""A switch with no controller, whose tables a test writes itself."""

import asyncio
from contextlib import closing, contextmanager

from finsy.proto import p4r

from rdctl.loop.entries import NO_TARGET_TICKS
from rdctl.model import Forwarding, Framing
from rdctl.pipeline import costs, program
from rdctl.pipeline.constants import UNLIMITED
from rdctl.pipeline.entries import action, key
from rdctl.pipeline.forwarding import Forwarder
from rdctl.pipeline.tables import Tables
from rdctl.policies.base import Depths
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.p4runtime import Connection
from rdctl.targets.registry import TARGETS
from tests.support.lab import exposed, one_switch
from tests.support.taps import Taps

PROGRAM = program.load(None)
BRIDGE = Forwarding(
    bridge_ports=(1, 2, 3), static_macs={0x0200_0000_0000 + port: port for port in (1, 2, 3)}
)


def serve(port, deadline=UNLIMITED):
    return {
        key("rd_queues", port=port, traffic_class=number): action(
            "rd_serve",
            queue=2 * port + number,
            base=(2 * port + number) << 12,
            mask=0xFFF,
            deadline=deadline,
            target=NO_TARGET_TICKS,
        )
        for number in (0, 1)
    }


def judge(port, share_by="flow", **rates_bps):
    """The fast queue has room for anything, and a clock whose rate is not named never leads."""
    rates = {
        f"{name}_rate": costs.RateScale(Framing(), 1e-6).log(rates_bps.get(name, 1e11))
        for name in ("r_heavy", "d_heavy", "r_tcp", "d_tcp", "r", "d", "fast")
    }
    depths = {f"{name}_depth": 1 << 24 for name in Depths._fields}
    terms = action("rd_share_0", judges=1, promotes=1, reserves=1, **rates, **depths)
    sharer = {key("rd_sharers", port=port): action(f"rd_by_{share_by}", salt=port)}
    _, lengths = costs.number_framings([Framing()], {})
    return {**lengths, **sharer, key("rd_shares", port=port): terms}


class RawSwitch:
    def __init__(self, runner, connection, taps):
        self._run, self._connection, self.exchange = runner.run, connection, taps.exchange

    def reset(self, entries):
        self._run(self._connection.push(PROGRAM))
        self._tables = Tables(PROGRAM.pipeline, self._connection)
        forwarder = Forwarder(BRIDGE, PROGRAM.pipeline, self._tables, lambda port: port)
        self._run(forwarder.sync_bridge(self._connection))
        forwarder.want_entries()
        self.add(entries)

    def add(self, entries):
        self.want(object(), entries)

    def want(self, owner, entries):
        self._tables.want(owner, entries)
        self._run(self._tables.flush())

    def held(self, table):
        tables = Tables(PROGRAM.pipeline, self._connection)
        self._run(tables.survey([table]))
        return tables.installed

    def write(self, updates):
        self._run(self._connection.write(updates))

    def counter(self, name):
        """Packets and bytes of each cell that is not zero."""
        request = p4r.ReadRequest()
        request.entities.add().counter_entry.counter_id = PROGRAM.pipeline.counters[
            name
        ].preamble.id
        cells = (entity.counter_entry for entity in self._run(self._connection.read(request)))
        return {
            cell.index.index: (cell.data.packet_count, cell.data.byte_count)
            for cell in cells
            if cell.data.packet_count
        }


@contextmanager
def raw_switch(target):
    async def connect(address):
        connection = Connection(Endpoint("s1", TARGETS[target], address, 1, PROGRAM))
        await connection.bid(1)
        await anext(connection.messages())
        return connection

    with (
        one_switch(target, hosts=3, controller=False, silent_hosts=True) as lab,
        exposed(lab, lab.addresses["s1"]) as address,
        closing(Taps(lab)) as taps,
        asyncio.Runner() as runner,
    ):
        connection = runner.run(connect(address))
        try:
            yield RawSwitch(runner, connection, taps)
        finally:
            runner.run(connection.__aexit__())
