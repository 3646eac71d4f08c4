"""The control loop of one switch: read, decide, and write what changed."""

import logging
import time
from collections.abc import Callable
from typing import Any

from finsy.proto import p4r

from rdctl.loop import capacity, entries
from rdctl.loop.link import ManagedLink
from rdctl.loop.sampler import Sampler
from rdctl.loop.status import LinkStatus
from rdctl.loop.watch import Subject, Watcher
from rdctl.model import Link, SwitchPlan, defaults
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.costs import number_framings
from rdctl.pipeline.forwarding import Forwarder
from rdctl.pipeline.histogram import bucket_entries
from rdctl.pipeline.p4info import ARRIVALS_TABLE, FORWARDING_TABLES, RD_TABLES, Pipeline
from rdctl.pipeline.placement import Placement, place_links
from rdctl.pipeline.tables import Tables
from rdctl.policies import POLICIES, SWITCH_EXTENSIONS
from rdctl.policies.extension import Json, Site, SwitchExtension
from rdctl.targets.base import PortQueues, QueueDriver
from rdctl.targets.ports import PortStates, changes

log = logging.getLogger(__name__)

EPOCHS_PER_PERIOD = 2
# Tail drops are costly to read, so they are read one period less often for each so many links.
TAIL_DROP_LINKS = 16


class ControlLoop:
    """Calls must not overlap. After an exception the switch's state is unknown: make a new loop."""

    def __init__(
        self,
        plan: SwitchPlan,
        pipeline: Pipeline,
        client: P4Client,
        driver: QueueDriver,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._plan = plan
        self._pipeline = pipeline
        self._client = client
        self._driver = driver
        self._clock = clock
        self._tables = Tables(pipeline, client)
        self._sampler = Sampler(pipeline, client, driver, {}, clock)
        self._forwarder: Forwarder | None = None
        self._extensions: list[SwitchExtension[Any]] = []
        self._links: dict[int, ManagedLink] = {}
        self._applied: dict[int, PortQueues] = {}
        self._ticks = 0
        self.watcher = Watcher(pipeline, client, driver.traits, self._subject, clock)
        self.ports: PortStates = {}

    @property
    def tick_s(self) -> float:
        return self._plan.period_s / EPOCHS_PER_PERIOD

    @property
    def epoch(self) -> int:
        """What the switch holds, unless another controller has written since."""
        return self._sampler.epoch

    def placement(self, port: int) -> Placement:
        return self._links[port].site.placement

    async def start(self, *, release: bool = True) -> None:
        """Read what the switch holds, and write only what differs from the plan.

        Without `release`, ports that are no longer links keep their queue settings.
        """
        plan, tables = self._plan, self._tables
        capacity.check(self._pipeline, plan, self._driver)
        # A target shares out its buffer by the config's rates, which do not change every second.
        await self._driver.open(plan.configured.links)
        # A build holds the tables of the policies that it was asked for.
        optional = {ARRIVALS_TABLE}
        optional |= {name for policy in POLICIES.values() for name in policy.tables}
        optional |= {name for kind in SWITCH_EXTENSIONS.values() for name in kind.tables}
        held = sorted(optional & self._pipeline.tables.keys() - {*RD_TABLES})
        await tables.survey([*RD_TABLES, *held, *(FORWARDING_TABLES if plan.forwarding else ())])

        numbers = entries.link_numbers(tables.installed)
        ports = [link.port for link in plan.links]
        if release:
            # Before their entries go, which are all that tells a later controller of these ports.
            await self._driver.release(sorted(numbers.keys() - ports))
        placements = place_links(self._pipeline, self._driver.pipe, ports, numbers)
        framing = self._driver.traits.load_framing
        columns, lengths = number_framings(set(map(framing, plan.links)), tables.installed)
        self._links = {}
        for link in plan.links:
            site = self._site(link, placements[link.port], columns[framing(link)])
            self._links[link.port] = ManagedLink(link, site, self._driver, tables)
        self._applied.clear()
        tables.want("buckets", bucket_entries())
        tables.want("lengths", lengths)
        await self._want_forwarding()
        await self._start_extensions()
        # A link that an earlier controller set up keeps its settings until it has been measured.
        fresh = [link for link in self._links.values() if not link.adopt()]
        await self._write(fresh)

        await self.watcher.start()
        await self._start_sampling([port for port in ports if port not in numbers])

    async def tick(self) -> None:
        self._ticks += 1
        whole_period = self._ticks % EPOCHS_PER_PERIOD == 0
        await self._sampler.tick(self.tick_s, whole_period=whole_period)
        if whole_period:
            for port, link in self._links.items():
                link.advance(self._sampler.counts[port])
            for extension in self._extensions:
                await extension.measure(self._sampler.reader, self._clock())
                self._tables.want(extension.key, extension.entries())
            await self._write(list(self._links.values()))
        elif self._ticks // EPOCHS_PER_PERIOD % (len(self._links) // TAIL_DROP_LINKS + 1) == 0:
            await self._sampler.read_tail_drops()
            self._note_ports()

    async def reconfigure(self, plan: SwitchPlan) -> None:
        """Put a new plan in force now, with the last period's measurements."""
        capacity.check(self._pipeline, plan, self._driver)
        old, self._plan = self._plan, plan
        if _shape(plan) != _shape(old):
            await self.start()
        elif plan.blocks != old.blocks:
            for extension in await self._start_extensions(old):
                await extension.measure(self._sampler.reader, self._clock())
        unchanged = set(old.links)
        changed = [link for link in plan.links if link not in unchanged]
        for link in changed:
            self._links[link.port].change(link)
        await self._write([self._links[link.port] for link in changed])

    async def learn(self, digests: p4r.DigestList) -> None:
        if self._forwarder and digests.digest_id == self._pipeline.learn_digest_id:
            self._forwarder.learn(digests)
            await self._tables.flush()

    def status(self) -> list[LinkStatus]:
        counts = self._sampler.counts
        return [link.status(counts[port]) for port, link in self._links.items() if port in counts]

    def extension_status(self) -> dict[str, list[Json]]:
        return {extension.status_key: extension.status() for extension in self._extensions}

    def _site(self, link: Link, placement: Placement, framing_number: int) -> Site:
        return Site(
            link.port,
            self._driver.entry_port(link.port, managed=True),
            placement,
            self._driver.traits,
            framing_number,
            POLICIES[link.policy].counts_arrivals and ARRIVALS_TABLE in self._pipeline.tables,
        )

    def _subject(self, port: int) -> Subject | None:
        link = self._links.get(port)
        return Subject.of(link, self._tables.installed) if link else None

    def _note_ports(self) -> None:
        old, self.ports = self.ports, self._driver.port_states()
        for port, news in changes(old, self.ports):
            log.warning("%s:%d: %s", self._plan.name, port, news)

    async def _start_extensions(self, old: SwitchPlan | None = None) -> list[SwitchExtension[Any]]:
        """Return the new ones. One whose block is as it was in `old` goes on undisturbed."""
        plan, last = self._plan, {type(extension): extension for extension in self._extensions}
        self._extensions = []
        new: list[SwitchExtension[Any]] = []
        for policy, kind in SWITCH_EXTENSIONS.items():
            block = plan.block(kind.settings)
            if old and kind in last and block == old.block(kind.settings):
                self._extensions.append(last[kind])
            elif block or any(link.policy == policy for link in plan.links):
                block = block or defaults(kind.settings)
                new.append(kind(block, plan, self._pipeline, self._driver.traits))
                self._extensions.append(new[-1])
            else:
                self._tables.want(kind.key, {})
        for extension in new:
            extension.resume(self._tables.installed, last.get(type(extension)))
            await extension.start(self._client)
            self._tables.want(extension.key, extension.entries())
        return new

    async def _want_forwarding(self) -> None:
        self._forwarder = None
        if self._plan.forwarding:
            self._forwarder = Forwarder(
                self._plan.forwarding,
                self._pipeline,
                self._tables,
                lambda port: self._driver.entry_port(port, managed=port in self._links),
            )
            await self._forwarder.sync_bridge(self._client)
            self._forwarder.want_entries()

    async def _start_sampling(self, new_ports: list[int]) -> None:
        sampler = Sampler(self._pipeline, self._client, self._driver, self._links, self._clock)
        await sampler.start(self.tick_s, new_ports)
        for extension in self._extensions:
            await extension.measure(sampler.reader, self._clock())
        self._sampler = sampler
        self._note_ports()
        self._ticks = 0

    async def _write(self, links: list[ManagedLink]) -> None:
        classes = entries.class_entries(self._plan.d_dscps, self._driver.traits)
        self._tables.want("classes", classes)
        queues = []
        for link in links:
            link.want_entries()
            if link.queues != self._applied.get(link.link.port):
                queues.append(link.queues)
                self._applied[link.link.port] = link.queues
        if queues:
            await self._driver.apply(queues)
        written = await self._tables.flush()
        if written or queues:
            log.debug(
                "%s: wrote %d entries and %d ports' queues", self._plan.name, written, len(queues)
            )


def _shape(plan: SwitchPlan) -> object:
    """The parts of a plan that cannot change without placing the links again."""
    links = {
        (
            link.port,
            link.configured.rate_bps,
            link.buffer_s,
            link.mtu_bytes,
            link.framing,
            POLICIES[link.policy].link_extension,
            POLICIES[link.policy].counts_arrivals,
        )
        for link in plan.links
    }
    extended = {link.policy for link in plan.links} & SWITCH_EXTENSIONS.keys()
    return links, plan.forwarding, extended
