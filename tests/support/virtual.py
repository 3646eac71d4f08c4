"""The real P4 program and the real control loop, together on the virtual clock."""

import asyncio
from bisect import bisect_left
from dataclasses import replace
from functools import cache
from importlib.resources import files
from operator import itemgetter

from finsy.proto import p4i, p4r, rpc_code
from google.protobuf import text_format

from rdctl.loop.switch import ControlLoop
from rdctl.model import Forwarding, Link, SwitchPlan
from rdctl.pipeline.client import NotFoundError, P4Client
from rdctl.pipeline.p4info import Pipeline
from rdctl.targets.embedded.driver import EmbeddedQueues
from rdswitch.p4runtime.arbitration import Arbiter
from rdswitch.p4runtime.rpcs import Rpcs
from rdswitch.p4runtime.status import StatusError
from rdswitch.virtual import Departure, VirtualSwitch

MS = 1_000_000
SECOND = 1000 * MS
IN, OUT = 1, 2
_time = itemgetter(0)
# A loop for each tick would cost as much as the tick.
_run = asyncio.new_event_loop().run_until_complete


@cache
def program():
    folder = files("rdctl") / "compiled"
    p4info = text_format.Parse((folder / "v1model.p4info.txtpb").read_text(), p4i.P4Info())
    return p4info, (folder / "v1model.json").read_bytes()


def wire(rate_bps=20e6, **settings):
    """A plan whose one link, OUT, is fed from IN."""
    return SwitchPlan("s1", (Link(OUT, rate_bps, **settings),), Forwarding(pairs=((IN, OUT),)))


class DirectClient(P4Client):
    def __init__(self, switch):
        self.switch = switch
        self.written = []
        self._rpcs = Rpcs(switch.service, Arbiter(device_id=0))

    async def read_encoded(self, request):
        try:
            return b"".join(self._rpcs.read(request))
        except StatusError as error:
            if error.code == rpc_code.NOT_FOUND:
                raise NotFoundError from error
            raise

    async def write(self, updates):
        self.written += updates
        self.switch.service.write(updates)


class DirectQueues(EmbeddedQueues):
    def __init__(self, switch):
        super().__init__("unused")
        self.switch = switch
        self.sets = 0

    async def _call(self, method, message):
        if method == "Get":
            return self.switch.get_queues()
        self.sets += 1
        return self.switch.set_queues(message)


class Rig:
    """Times are in ns since the rig was made."""

    def __init__(self, plan, ports=(IN, OUT), start_ns=10 * SECOND, seed=0):
        self.plan = plan
        self.start_ns = start_ns
        self.switch = VirtualSwitch(list(ports), seed=seed, start_ns=start_ns)
        self.switch.service.set_pipeline(*program())
        self.pipeline = Pipeline(program()[0])
        self.departures = []
        self._arrivals = []
        self._sorted = True
        self.start_controller()

    @property
    def now_ns(self):
        return self.switch.now_ns - self.start_ns

    @property
    def status(self):
        return self.loop.status()[0]

    def start_controller(self):
        self.client, self.queues = DirectClient(self.switch), DirectQueues(self.switch)
        self.loop = ControlLoop(
            self.plan, self.pipeline, self.client, self.queues, lambda: self.now_ns / SECOND
        )
        _run(self.loop.start())
        self._next_tick_ns = self.now_ns + self._tick_ns

    def reconfigure(self, plan):
        self.plan = plan
        _run(self.loop.reconfigure(plan))

    def set(self, **settings):
        links = tuple(replace(link, **settings) for link in self.plan.links)
        self.reconfigure(replace(self.plan, links=links))

    def send(self, at_ns, frame, port=IN):
        self._arrivals.append((int(at_ns), port, frame))
        self._sorted = False

    def stream(self, frame, rate_bps, start_ns, end_ns):
        """Send a frame at a steady rate, and say how many times."""
        times = range(int(start_ns), int(end_ns), int(len(frame) * 8 * SECOND / rate_bps))
        for at_ns in times:
            self.send(at_ns, frame)
        return len(times)

    def run(self, until_ns, controller=True):
        """Give what leaves meanwhile. Without the controller, its ticks are missed."""
        first = len(self.departures)
        while controller and self._next_tick_ns <= until_ns:
            self._run_switch(max(self._next_tick_ns, self.now_ns))
            _run(self._control())
            self._next_tick_ns = self.now_ns + self._tick_ns
        self._run_switch(int(until_ns))
        return self.departures[first:]

    def table(self, name):
        entity = p4r.Entity()
        entity.table_entry.table_id = self.pipeline.tables[name].preamble.id
        return self.switch.service.read([entity])

    @property
    def _tick_ns(self):
        return round(self.loop.tick_s * SECOND)

    async def _control(self):
        for digests in self.switch.service.take_digests():
            if not self.loop.watcher.take(digests):
                await self.loop.learn(digests)
        await self.loop.tick()

    def _run_switch(self, until_ns):
        if not self._sorted:
            self._arrivals.sort(key=_time)
            self._sorted = True
        start_ns, due = self.start_ns, bisect_left(self._arrivals, until_ns, key=_time)
        for at_ns, port, frame in self._arrivals[:due]:
            self.switch.inject(start_ns + at_ns, port, frame)
        del self._arrivals[:due]
        self.departures += [
            Departure(port, first_ns - start_ns, last_ns - start_ns, frame)
            for port, first_ns, last_ns, frame in self.switch.run_until(start_ns + until_ns)
        ]
