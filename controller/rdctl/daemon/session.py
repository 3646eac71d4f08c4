"""Keeps one switch under control: connects, stands by or leads, and starts again on any failure."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from finsy.proto import U128, p4r, rpc_code

from rdcommon.errors import UserError
from rdcommon.quantities import counted
from rdctl.config.diff import differences
from rdctl.daemon.attach import loaded_pipeline
from rdctl.daemon.election import Bid, Candidate, is_rdctl
from rdctl.daemon.health import FIRST_RETRY_S, Monitor
from rdctl.daemon.pace import Pace
from rdctl.daemon.turns import LEAST_SILENCE_S, WATCH_S, Tenure, Turns, silence_s
from rdctl.daemon.watches import Watches
from rdctl.loop import capacity
from rdctl.loop.status import LinkStatus
from rdctl.loop.switch import ControlLoop
from rdctl.loop.watch import Watcher
from rdctl.model import SwitchPlan
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.tables import read_epoch
from rdctl.policies.extension import Json
from rdctl.targets.base import QueueDriver
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.guest import Guest
from rdctl.targets.p4runtime import CallError, Connection
from rdctl.targets.ports import PortStates

log = logging.getLogger("rdctl")


_CHECK_S = 2.0
_SURE_S = LEAST_SILENCE_S / 2
_CALLS_A_STEP = 15


class Session:
    """Runs from its creation until `close`."""

    def __init__(
        self,
        endpoint: Endpoint,
        plan: SwitchPlan,
        candidate: Candidate,
        pace: Pace,
        on_takeover: Callable[[], Awaitable[None]],
        *,
        replace_pipeline: bool,
    ) -> None:
        self.endpoint = endpoint
        self.plan = plan
        self._monitor = Monitor(endpoint.name)
        self.health = self._monitor.health
        self.watches = Watches(endpoint.name)
        self.replace_pipeline = replace_pipeline
        self._candidate = candidate
        self._on_takeover = on_takeover
        self._pipeline = endpoint.program.pipeline if endpoint.program else None
        self._loop: ControlLoop | None = None
        self._driver: QueueDriver | None = None
        self._turn = asyncio.Lock()
        self._pace = pace
        self._replanned = asyncio.Event()
        self._replan_at = math.inf
        self._in_force = asyncio.Event()
        self._primary_id = 0
        self._has_predecessor = True
        """Whether another controller may have led since this one did, and changed the config."""
        self._turns = Turns()
        self._patience = 1
        self._accepted_at = 0.0
        self._task = asyncio.create_task(self._run())

    def status(self) -> list[LinkStatus]:
        """Its links, while this controller runs them."""
        return self._loop.status() if self._loop else []

    def ports(self) -> PortStates:
        """What the target reports of its ports, while this controller runs them."""
        return self._loop.ports if self._loop else {}

    def extension_status(self) -> dict[str, list[Json]]:
        """What policies have to show of the whole switch, while this controller runs it."""
        return self._loop.extension_status() if self._loop else {}

    @property
    def watcher(self) -> Watcher | None:
        """While this controller runs the switch."""
        return self._loop.watcher if self._loop else None

    @property
    def is_surely_primary(self) -> bool:
        """Its state is not proof: a process that wakes from a hang may have been unseated."""
        return self._loop is not None and time.monotonic() - self._accepted_at < _SURE_S

    def check(self, plan: SwitchPlan) -> None:
        """Raise UserError if the switch, as far as it is known, cannot serve the plan."""
        driver = self._driver or self.endpoint.new_driver()
        if self._pipeline:
            capacity.check(self._pipeline, plan, driver)
        for link in plan.links:
            if link.configured_bps and (fault := driver.link_fault(link)):
                raise UserError(f"{plan.name}:{link.port}: {fault}")

    async def check_new_ports(self, plan: SwitchPlan) -> None:
        """Raise UserError if the switch lacks a port that the plan adds, and so would fail."""
        known = {link.port for link in self.plan.links}
        if self._loop is None or known.issuperset(link.port for link in plan.links):
            return
        driver = self.endpoint.new_driver()
        try:
            with suppress(ConnectionError, TimeoutError):
                if problems := await asyncio.wait_for(driver.check(plan.links), _CHECK_S):
                    raise UserError(f"{plan.name}: {problems[0]}")
        finally:
            await driver.close()

    def replan(self, plan: SwitchPlan, reason: str, delay_s: float = 0.0) -> None:
        """Follow a new plan: after the delay if primary, otherwise on becoming so."""
        if plan != self.plan:
            for line in differences(self.plan, plan):
                log.info("%s (%s)", line, reason)
            self.plan = plan
            self._in_force.clear()
            self._replan_at = min(self._replan_at, time.monotonic() + delay_s)
            self._replanned.set()

    @property
    def in_force(self) -> bool:
        """Whether the switch follows the plan."""
        return self._loop is not None and self._in_force.is_set()

    async def settle(self, timeout_s: float) -> None:
        """Wait for the plan to be in force, unless the switch is not ours to program."""
        if self._loop:
            await _wait(self._in_force, timeout_s)

    async def close(self) -> None:
        """Let go of the switch, which keeps its settings."""
        await self.watches.finish()
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        while True:
            try:
                await self._connect()
            except Exception as error:
                # A failure while a task group unwinds takes the place of its cancellation.
                if self._task.cancelling():
                    raise asyncio.CancelledError from error
                await asyncio.sleep(self._failed(error))

    def _failed(self, error: Exception) -> float:
        """Record a failure, and return how long to wait before the next attempt."""
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, CallError) and error.is_election_id_used:
            self._candidate.step_aside()
            return FIRST_RETRY_S
        if isinstance(error, CallError) and error.code.name == "PERMISSION_DENIED":
            self._has_predecessor = True
        return self._monitor.failed(error)

    async def _connect(self) -> None:
        if api := self.endpoint.shared_api:
            await self._visit(api.connect(self.endpoint))
            return
        async with Connection(self.endpoint) as connection:
            # Before the bid, which would unseat the controller of a program that is not ours.
            await loaded_pipeline(connection, replace=self.replace_pipeline)
            bid = Bid(self._candidate)
            await connection.bid(bid.election_id)
            async with asyncio.TaskGroup() as group:
                await self._follow_stream(connection, bid, group)

    async def _visit(self, guest: Guest) -> None:
        """Take turns with other controllers, on a switch that holds no election."""

        async def learn() -> None:
            async for digests in guest.digests():
                await self._learn(digests)

        async with guest, asyncio.TaskGroup() as group:
            await self._turns.wait(await guest.attach(), guest, self.plan.period_s, self._give_way)
            group.create_task(learn())
            # The program may have been replaced during the wait.
            await self._lead(guest, guest.attach, self._turns)

    def _give_way(self) -> None:
        """Rates that were set go to the primary from now on, so ours would grow stale."""
        self._has_predecessor = True
        self._monitor.become("standby", "as another controller is primary")
        self.replan(self.plan.configured, "standing by")

    async def _follow_stream(
        self, connection: Connection, bid: Bid, group: asyncio.TaskGroup
    ) -> None:
        role: asyncio.Task[None] | None = None
        last_code = None
        async for message in connection.messages():
            if message.HasField("digest"):
                await self._learn(message.digest)
                await connection.acknowledge(message.digest)
            if not message.HasField("arbitration"):
                continue
            code = message.arbitration.status.code
            self._primary_id = U128.decode(message.arbitration.election_id)
            self._has_predecessor |= code != rpc_code.OK
            if code != last_code:
                last_code = code
                if role:
                    role.cancel()
                    await asyncio.wait([role])
                if code == rpc_code.OK:
                    load = partial(self._load, connection)
                    role = group.create_task(self._lead(connection, load, Tenure()))
                elif code != rpc_code.NOT_FOUND:
                    role = group.create_task(self._stand_by(connection, bid))
            if code == rpc_code.NOT_FOUND:
                # There is no primary. BMv2 and the SDE promote the next client themselves, but
                # the specification has it bid at least the highest ID that the switch has seen.
                bid.outbid(self._primary_id)
                await connection.bid(bid.election_id)

    async def _learn(self, digests: p4r.DigestList) -> None:
        # Samples write nothing. Were each list to wait for a tick, a busy loop would fall behind.
        if self._loop and self._loop.watcher.take(digests):
            return
        async with self._turn:
            if self._loop:
                await self._loop.learn(digests)

    async def _stand_by(self, connection: Connection, bid: Bid) -> None:
        """Watch the primary's writes: a switch does not notice that it hangs or has lost power."""
        self._give_way()
        pipeline, last_beat, since = None, None, time.monotonic()
        while True:
            pipeline = pipeline or await loaded_pipeline(connection, replace=True)
            asked = time.monotonic()
            epoch = await read_epoch(pipeline, connection) if pipeline else None
            beat = self._primary_id, epoch
            if beat != last_beat or pipeline is None or not is_rdctl(self._primary_id):
                last_beat, since = beat, time.monotonic()
            elif asked - since > self._patience * silence_s(self.plan.period_s):
                log.warning("%s: the primary has fallen silent; taking over", self.plan.name)
                bid.outbid(self._primary_id)
            if self._candidate.outranks(self._primary_id):
                bid.outbid(self._primary_id)
            # Another session may have raised the ID too, and all switches must see the same.
            if bid.election_id != connection.election_id:
                await connection.bid(bid.election_id)
            await asyncio.sleep(WATCH_S)

    async def _lead(
        self, client: P4Client, load: Callable[[], Awaitable[Pipeline]], tenure: Tenure
    ) -> None:
        if self._has_predecessor:
            await self._on_takeover()
            self._has_predecessor = False
        driver, call_s = self.endpoint.new_driver(), self.endpoint.target.call_timeout_s
        try:
            self._pipeline = await load()
            self._replan_at = math.inf
            loop = ControlLoop(self.plan, self._pipeline, client, driver)
            # Each call has its own deadline. This one is for a driver that waits on something else.
            deadline_s = _CALLS_A_STEP * call_s
            await self._start(loop, deadline_s)
            tenure.begin(loop)
            self._loop, self._driver = loop, driver
            self._monitor.become("primary", f"managing {counted(len(self.plan.links), 'link')}")
            await self._keep_time(loop, tenure, deadline_s)
        finally:
            self._loop = self._driver = None
            self.watches.abort()
            async with asyncio.timeout(call_s):
                await driver.close()

    async def _load(self, connection: Connection) -> Pipeline:
        pipeline = await loaded_pipeline(connection, replace=self.replace_pipeline)
        if pipeline is None:
            assert self.endpoint.program
            await connection.push(self.endpoint.program)
            log.info("%s: loaded the pipeline, which it did not have", self.endpoint.name)
            self.health.pipeline_pushes += 1
            pipeline = self.endpoint.program.pipeline
        # The permission was for what ran when it was given, not for whatever is loaded later.
        self.replace_pipeline = False
        return pipeline

    async def _start(self, loop: ControlLoop, deadline_s: float) -> None:
        self._accepted_at = time.monotonic()
        try:
            await asyncio.wait_for(loop.start(), deadline_s)
        except asyncio.CancelledError:
            # A slow start looks like silence, so two controllers could unseat each other for ever.
            self._patience *= 2
            raise
        self._patience = 1

    async def _keep_time(self, loop: ControlLoop, tenure: Tenure, deadline_s: float) -> None:
        self._pace.start(time.monotonic(), loop.tick_s, self.plan.period_s)
        while True:
            if self._replan_at == math.inf:
                self._in_force.set()
            await _wait(self._replanned, min(self._pace.due, self._replan_at) - time.monotonic())
            self._replanned.clear()
            async with asyncio.timeout(deadline_s), self._turn:
                if time.monotonic() >= self._replan_at:
                    self._replan_at = math.inf
                    await tenure.confirm()
                    await loop.reconfigure(self.plan)
                if time.monotonic() >= self._pace.due:
                    await self._tick(loop, tenure)

    async def _tick(self, loop: ControlLoop, tenure: Tenure) -> None:
        began = time.monotonic()
        await tenure.confirm()
        await loop.tick()
        ended = time.monotonic()
        self._accepted_at = began
        self.health.ticks += 1
        self.health.tick_seconds += ended - began
        if (late_s := ended - self._pace.due) < loop.tick_s:
            self._pace.advance(loop.tick_s)
        else:
            self._monitor.missed(late_s, self.plan.period_s)
            self._pace.start(ended, loop.tick_s, self.plan.period_s)


async def _wait(event: asyncio.Event, timeout_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await event.wait()
