"""The sessions of all switches, and the commands that change what they do."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdcommon.yamlfile import Document
from rdctl.config import store
from rdctl.config.change import Change, keep_rates, same_effect
from rdctl.config.loading import Deployment, prepare
from rdctl.config.schema import Config
from rdctl.daemon.election import Candidate
from rdctl.daemon.pace import Pace
from rdctl.daemon.session import Session
from rdctl.model import SwitchPlan

log = logging.getLogger("rdctl")

_SETTLE_S = 1.0
# The time that a change is given for each link. It needs a third, and the ticks fit in between.
_LINK_S = 0.001
# `rdctl set` should not keep its user waiting.
_MOST_LINKS_TO_AWAIT = 64
_NEED_RESTART = ("socket", "metrics", "priority")


class Controller:
    """Runs from its creation until `close`."""

    def __init__(self, deployment: Deployment, *, replace_pipeline: bool) -> None:
        self.path = deployment.document.path
        self.sessions: dict[str, Session] = {}
        self.config_ok = True
        """Whether the last reload worked."""
        self._started_with = deployment.config
        self._parsed = deployment.document, deployment.config
        self._candidate = Candidate(deployment.config.priority)
        self._numbers = count()
        self._changing = asyncio.Lock()
        self._takeover: asyncio.Task[None] | None = None
        for name in deployment.endpoints:
            self._start(deployment, name, replace_pipeline)

    @property
    def plans(self) -> dict[str, SwitchPlan]:
        """What each switch is to do."""
        return {name: session.plan for name, session in self.sessions.items()}

    @property
    def leads(self) -> bool:
        """Whether this controller is primary somewhere, and a standby nowhere."""
        sessions = self.sessions.values()
        stands_by = any(session.health.state == "standby" for session in sessions)
        return not stands_by and any(session.is_surely_primary for session in sessions)

    async def close(self) -> None:
        """Let go of every switch."""
        async with self._changing:
            await asyncio.gather(*(session.close() for session in self.sessions.values()))

    def _start(self, deployment: Deployment, name: str, replace_pipeline: bool) -> None:
        self.sessions[name] = Session(
            deployment.endpoints[name],
            deployment.config.plans[name],
            self._candidate,
            Pace(next(self._numbers)),
            self._before_takeover,
            replace_pipeline=replace_pipeline,
        )

    async def _before_takeover(self) -> None:
        """Read what the last primary stored. Sessions that take over together share one reload."""
        with suppress(UserError):
            if yamlfile.read_text(self.path) == self._parsed[0].text:
                return
        if self._takeover is None or self._takeover.done():
            self._takeover = asyncio.create_task(self.reload("taking over"))
        # The reload may close the very session that waits for it.
        await asyncio.shield(self._takeover)

    async def reload(self, reason: str) -> None:
        """Follow the config file as it is now. A bad one changes nothing."""
        async with self._changing:
            try:
                deployment = await asyncio.to_thread(lambda: prepare(yamlfile.read(self.path)))
                await self._check_live(deployment)
            except UserError as error:
                self.config_ok = False
                log.error("%s: keeping the running config, because %s", reason, error)
                return
            log.info("%s: read %s", reason, self.path)
            await self._adopt(deployment, reason)

    async def _check_live(self, deployment: Deployment) -> None:
        """What only the sessions know: an attached pipeline's sizes, and a switch's ports."""
        kept = [
            (session, deployment.config.plans[name])
            for name, session in self.sessions.items()
            if deployment.endpoints.get(name) == session.endpoint
        ]
        for session, plan in kept:
            session.check(plan)
        await asyncio.gather(*(session.check_new_ports(plan) for session, plan in kept))

    async def _adopt(self, deployment: Deployment, reason: str) -> None:
        self.config_ok = True
        self._parsed = deployment.document, deployment.config
        for key in _NEED_RESTART:
            if getattr(deployment.config, key) != getattr(self._started_with, key):
                log.warning("'%s' has changed, which takes effect at the next start", key)
        stale = {
            name: session
            for name, session in self.sessions.items()
            if deployment.endpoints.get(name) != session.endpoint
        }
        for name in stale:
            why = "its connection changed" if name in deployment.endpoints else "it is not listed"
            log.info("%s: letting go, as %s", name, why)
            del self.sessions[name]
        await asyncio.gather(*(session.close() for session in stale.values()))
        plans = deployment.config.plans
        self._replan((keep_rates(old, plans[name]) for name, old in self.plans.items()), reason)
        for name in plans:
            if name not in self.sessions:
                self._start(deployment, name, replace_pipeline=False)

    def _replan(self, plans: Iterable[SwitchPlan], reason: str) -> None:
        """One switch after another. No switch waits for another's answer."""
        delay_s = 0.0
        for plan in plans:
            session = self.sessions[plan.name]
            changed = {*plan.links} - {*session.plan.links}
            session.replan(plan, reason, delay_s)
            delay_s += _LINK_S * len(changed)

    async def set(self, change: Change) -> dict[str, object]:
        """Store the change, then put it in force. UserError means that neither happened."""
        async with self._changing:
            plans = change.apply(self.plans)
            counts = {
                name: number
                for name, plan in plans.items()
                if (number := sum(change.reaches(name, link) for link in plan.links))
            }
            sessions = [self.sessions[name] for name in counts]
            if all(session.health.state == "standby" for session in sessions):
                raise UserError("this controller is a standby; run the command on the primary")
            for session in sessions:
                session.check(plans[session.plan.name])
            unloaded = bool(change.values) and await asyncio.to_thread(self._store, change)
            self._replan((plans[name] for name in counts), "rdctl set")
        links = sum(counts.values())
        if links <= _MOST_LINKS_TO_AWAIT:
            await asyncio.gather(*(session.settle(_SETTLE_S) for session in sessions))
        behind = [session for session in sessions if not session.in_force]
        return {
            "set": str(change),
            "links": links,
            "config": str(self.path) if change.values else None,
            "rate_set": isinstance(change.rate, float),
            "applying": [s.plan.name for s in behind if s.health.state == "primary"],
            "pending": [s.plan.name for s in behind if s.health.state != "primary"],
            "unloaded_edits": unloaded,
        }

    def _store(self, change: Change) -> bool:
        """Write the change into the file, and say if that holds edits which are not in force."""
        before = after = self._parsed

        def edit(text: str) -> str:
            nonlocal before, after
            before = self._parse(text)
            after = change.edit(*before)
            return after[0].text

        try:
            store.rewrite(self.path, edit)
        except UserError as error:
            raise UserError(f"not applied, because it cannot be stored: {error}") from None
        self._parsed = after
        return not same_effect(before[1].plans, self.plans)

    def _parse(self, text: str) -> tuple[Document, Config]:
        if text == self._parsed[0].text:
            return self._parsed
        document = Document.parse(self.path, text)
        return document, document.validate(Config)
