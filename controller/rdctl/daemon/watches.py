"""Runs a switch's watches in turn, each for as long as its client keeps asking for the result."""

import asyncio
import logging
import secrets
import time
from dataclasses import dataclass, field

from rdcommon.errors import UserError
from rdctl.api.flows import document
from rdctl.daemon.health import describe
from rdctl.loop.watch import Watcher
from rdctl.pipeline.samples import Prefix
from rdctl.policies.extension import Json

log = logging.getLogger("rdctl")

MOST_CLIENTS = 8
_ANSWER_S = 0.5
_PATIENCE_S = 3.0
_RETRY_S = 1.0
_STOP_S = 2.0


@dataclass
class _Job:
    port: int
    span_s: float
    host: Prefix | None
    asked_at: float = field(default_factory=time.monotonic)
    has_begun: bool = False
    reply: asyncio.Future[Json] = field(default_factory=asyncio.Future)

    def answer(self, reply: Json) -> None:
        if not self.reply.done():
            self.reply.set_result(reply)

    def fail(self, why: str) -> None:
        self.answer({"error": why})

    async def sleep(self, span_s: float) -> None:
        """A watch is ended here, since a write that was cancelled could still take effect."""
        await asyncio.sleep(span_s)
        if self.reply.done() or time.monotonic() - self.asked_at > _PATIENCE_S:
            raise UserError("the client stopped asking for the result")


class Watches:
    def __init__(self, switch: str) -> None:
        self._switch = switch
        self._turn = asyncio.Lock()
        self._jobs: dict[str, _Job] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def add(self, watcher: Watcher, port: int, span_s: float, host: Prefix | None) -> str:
        """Return the ticket with which to ask for the result."""
        if len(self._tasks) >= MOST_CLIENTS:
            raise UserError(
                f"{MOST_CLIENTS} clients are waiting to watch {self._switch}; try again later"
            )
        ticket = secrets.token_hex(8)
        self._jobs[ticket] = _Job(port, span_s, host)
        task = asyncio.create_task(self._run(watcher, self._jobs[ticket]))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        # A result holds addresses, so one that nobody fetches is not kept.
        task.add_done_callback(
            lambda _: task.get_loop().call_later(_PATIENCE_S, self._jobs.pop, ticket)
        )
        return ticket

    async def ask(self, ticket: str) -> Json:
        """The result, or the ticket again if it is not ready soon."""
        if not (job := self._jobs.get(ticket)):
            raise UserError("the watch has ended, or the controller has restarted; try again")
        job.asked_at = time.monotonic()
        await asyncio.wait([job.reply], timeout=_ANSWER_S)
        if not job.reply.done():
            return {"ticket": ticket, "has_begun": job.has_begun}
        if error := job.reply.result().get("error"):
            raise UserError(f"cannot watch {self._switch}:{job.port}: {error}")
        return job.reply.result()

    async def finish(self) -> None:
        """End all watches, and give them time to remove their entries."""
        for job in self._jobs.values():
            job.fail("the controller is letting go of the switch")
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_STOP_S)

    def abort(self) -> None:
        """End all watches at once. Whoever leads next removes their entries."""
        for job in self._jobs.values():
            job.fail("this controller has lost control of the switch; 'rdctl show' says why")
        for task in self._tasks:
            task.cancel()

    async def _run(self, watcher: Watcher, job: _Job) -> None:
        try:
            async with self._turn:
                await job.sleep(0)
                job.has_begun = True
                log.debug("%s:%d: watching its flows", self._switch, job.port)
                findings = await watcher.watch(job.port, job.span_s, job.host, job.sleep)
            reply = await asyncio.to_thread(document, self._switch, findings, job.host)
        except Exception as error:
            # Only the client is told more, since an error's text could hold an address.
            log.debug("%s:%d: a watch ended with %s", self._switch, job.port, type(error).__name__)
            job.fail(describe(error))
        else:
            job.answer(reply)
            return
        await self._tidy(watcher)

    async def _tidy(self, watcher: Watcher) -> None:
        while True:
            try:
                async with self._turn:
                    return await watcher.clear()
            except ConnectionError, TimeoutError, UserError:
                await asyncio.sleep(_RETRY_S)
