"""A chip's binary and the embedded switch, given the same entries and the same frames.

The real control loop runs on the embedded switch, as it would for a Tofino, and all that it writes
to a table goes to the model too.
"""

import asyncio
from dataclasses import replace

from finsy.proto import p4r

from p4src.tna.build import OUTPUT
from rdctl.loop.switch import ControlLoop
from rdctl.model import PerClass
from rdctl.pipeline.entries import decode, update
from rdctl.targets.base import QueueDriver
from rdctl.targets.tofino.driver import TofinoQueues
from rdctl.targets.tofino.settings import TofinoSettings
from tests.p4src.compiler import BUILDS, built
from tests.p4src.model import reference
from tests.p4src.model.harness import Harness
from tests.support.virtual import SECOND, DirectClient

TOFINO = TofinoQueues(TofinoSettings(), "127.0.0.1:50052", 0)  # only asked about the chip
INSERT = p4r.Update.INSERT
QUEUES = PerClass(R=2, D=5)


class NoQueues(QueueDriver):
    """The model has no scheduler to set. Neither queue is 0, the chip's default."""

    traits = replace(
        TOFINO.traits,
        r_queue_id=QUEUES.R,
        d_queue_id=QUEUES.D,
        counted_overhead_bytes=reference.OVERHEAD_BYTES,
    )

    def pipe(self, port):
        return TOFINO.pipe(port)

    async def check(self, links):
        return []

    async def open(self, links):
        pass

    async def apply(self, ports):
        pass

    async def tail_drops(self):
        return {}

    async def close(self):
        pass


class NoMeters(DirectClient):
    """The harness cannot set a meter, and one that is not set finds every frame green."""

    async def write(self, updates):
        await super().write([own for own in updates if not own.entity.HasField("meter_entry")])


class Pair:
    """Times are in ns, and frames must come in their order."""

    def __init__(self, build, plan, ports, traced=range(0), harness=Harness, start_ns=0):
        self._ports = ports
        self._model = harness(BUILDS[build][1], built(build) / OUTPUT, traced)
        [assembly] = self._model.pipeline.glob("*.bfa")
        self._reference = reference.Reference(build, assembly.read_text(), ports)
        self._client = NoMeters(self._reference.switch)
        self._runner = asyncio.Runner()
        self._now_ns = start_ns
        self._loop = ControlLoop(
            plan, self._reference.pipeline, self._client, NoQueues(), lambda: self._now_ns / SECOND
        )
        self._control(self._loop.start())
        self._tick_ns = round(self._loop.tick_s * SECOND)
        self._next_tick_ns = start_ns + self._tick_ns
        self.sent = []
        """Each frame's place here is its serial number."""

    def write(self, key, action, kind=p4r.Update.MODIFY):
        """Write an entry as a client beside the controller."""
        self._control(self._client.write([update(self._reference.pipeline, kind, key, action)]))

    def send(self, port, frame, at_ns, wait_ns=0, attended=True):
        """While the switch is idle or not `attended`, the controller misses its ticks."""
        self._now_ns = at_ns
        if attended and at_ns >= self._next_tick_ns:
            self._control(self._loop.tick())
            self._next_tick_ns = at_ns + self._tick_ns
        frame = frame[:8] + len(self.sent).to_bytes(4) + frame[12:]
        self.sent.append(frame)
        stamps = self._model.send(port, frame, at_ns, wait_ns)
        self._reference.send(port, frame, stamps, len(frame) + TOFINO.traits.egress_overhead_bytes)

    def run(self, folder):
        """What the chip did, and what it should have done."""
        self._runner.close()
        seen = self._model.run(folder, self._ports)
        expected = self._reference.result()
        for serial, left in expected.left.items():
            if serial in seen.left and seen.left[serial].queue is None:
                expected.left[serial] = left._replace(queue=None)
        for (name, index), (packets, size) in expected.counters.items():
            in_egress = name in self._model.egress_tables
            overhead = TOFINO.traits.counted_overhead_bytes if in_egress else len(reference.FCS)
            size += packets * (overhead - reference.OVERHEAD_BYTES)
            expected.counters[name, index] = packets, size
        return seen, expected

    def _control(self, call):
        self._runner.run(call)
        for written in self._client.written:
            if written.entity.HasField("table_entry"):
                self._model.write(*self._decode(written))
        self._client.written.clear()

    def _decode(self, written):
        pipeline, entry = self._reference.pipeline, written.entity.table_entry
        if written.type != p4r.Update.DELETE:
            return decode(pipeline, entry)
        entry.action.action.action_id = pipeline.actions["NoAction"].preamble.id
        return decode(pipeline, entry)[0], None
