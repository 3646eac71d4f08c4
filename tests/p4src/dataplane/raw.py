"""A switch with no controller, whose tables a test writes itself."""

import asyncio
from contextlib import closing, contextmanager

from finsy.proto import p4r

from rdctl.model import Forwarding
from rdctl.pipeline import program
from rdctl.pipeline.constants import UNLIMITED
from rdctl.pipeline.entries import action, key
from rdctl.pipeline.forwarding import Forwarder
from rdctl.pipeline.tables import Tables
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
        )
        for number in (0, 1)
    }


def all_heavy(port):
    """Any flow is heavy from its second packet in a window."""
    return {
        key("rd_admission", port=port): action(
            "rd_limit", heavy=0, police=UNLIMITED, burst=UNLIMITED
        )
    }


def congest(port, threshold_bytes, depth_bytes):
    """A virtual queue that never leaks, and a curve that does not depend on the random number."""
    return {
        key("rd_virtual_queues", port=port): action(
            "rd_set_virtual_queue", link=port, tick_mask=0, leak=0, depth=depth_bytes, strict=1
        ),
        key("rd_curves", port=port, priority=1): action(
            "rd_set_thresholds", wait_ticks=UNLIMITED, backlog_bytes=threshold_bytes
        ),
    }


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
        self._tables.want(object(), entries)
        self._run(self._tables.flush())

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
