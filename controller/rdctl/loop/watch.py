"""Watches one link's flows for a few seconds, beside the control loop.

Samples choose the flows and name them, and counters measure them. One table entry starts and stops
the count for all flows, in ingress, which flags each packet that it counts. Egress counts just the
flagged ones. The counters are read before the first of those arrives and after the last has left,
so the result is exact however long the reads take.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from finsy.proto import p4r

from rdcommon.errors import UserError
from rdctl.loop import entries
from rdctl.loop.link import ManagedLink
from rdctl.loop.tally import Tally, tally
from rdctl.model import CLASSES, Link, PerClass, ShareBy
from rdctl.pipeline import samples, watching
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.entries import Entries, action
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.reading import Counts, growth
from rdctl.pipeline.samples import FlowHash, Prefix, Sample
from rdctl.policies.extension import Site
from rdctl.targets.base import Traits

# It holds a second of traffic, though BMv2 may keep a sample for 0.2 s.
CHOOSING_S = 1.25
STEP_S = 0.05
# It bounds the memory, and a flood's hosts are clear long before.
MOST_SAMPLES = 50_000
# A queue that holds a packet sends one within so many frames' time, and these limits.
TURN_FRAMES, LEAST_TURN_S, LONGEST_TURN_S = 256, 0.2, 5.0

Sleep = Callable[[float], Awaitable[None]]


class Subject(NamedTuple):
    """A link, and what its table entries say of how to read its counters."""

    link: Link
    site: Site
    share_by: ShareBy
    one_queue: bool

    @classmethod
    def of(cls, managed: ManagedLink, installed: Entries) -> Subject:
        link, site = managed.link, managed.site
        sharer = installed.get(entries.sharer_key(site))
        share_by = link.share_by if sharer and sharer.name != "rd_by_flow" else "flow"
        one_queue = installed.get(entries.share_key(site)) == action("rd_one_queue")
        return cls(link, site, share_by, one_queue)


class Findings(NamedTuple):
    subject: Subject
    span_s: float
    chosen: dict[FlowHash, Tally]
    others: PerClass[Tally]
    samples_before: Counter[Sample]
    samples_during: Counter[Sample]


class Watcher:
    """One watch at a time. Its calls may overlap the loop's, since they share no table."""

    def __init__(
        self,
        pipeline: Pipeline,
        client: P4Client,
        traits: Traits,
        find: Callable[[int], Subject | None],
        clock: Callable[[], float],
    ) -> None:
        self._find = find
        self._clock = clock
        self._digest_id = pipeline.sample_digest_id
        self._tables = None
        if self._digest_id is not None and watching.LINKS in pipeline.tables:
            self._tables = watching.WatchTables(
                pipeline, client, self._digest_id, whole_counters=traits.reads_whole_counters
            )
        self._subject: Subject | None = None
        self._samples: Counter[Sample] = Counter()
        self._has_started = False

    async def start(self) -> None:
        """End an earlier controller's watch. A loop that starts again leaves its own running."""
        if not self._has_started:
            await self.clear()
            self._has_started = True

    async def clear(self) -> None:
        self._subject, self._samples = None, Counter()
        if self._tables:
            await self._tables.clear()

    def take(self, digests: p4r.DigestList) -> bool:
        """Return whether the list is one of samples."""
        are_samples = digests.digest_id == self._digest_id
        if are_samples and self._subject and len(self._samples) < MOST_SAMPLES:
            self._samples.update(samples.decode(digests, self._subject.site.entry_port))
        return are_samples

    async def watch(self, port: int, span_s: float, host: Prefix | None, sleep: Sleep) -> Findings:
        """The flows of `host` are chosen first. Call `clear` after an exception."""
        if not (tables := self._tables):
            raise UserError(
                "its pipeline cannot sample flows; that takes the built-in program, "
                "and on a Tofino a build with sampling (docs/tofino-build.md)"
            )
        await self.clear()
        if not (subject := self._find(port)):
            raise UserError("it is not a managed link at the moment; try again")
        self._subject, entry_port = subject, subject.site.entry_port

        await tables.start_sampling(entry_port)
        await self._wait(CHOOSING_S, sleep)
        chosen = choose(self._samples, host)
        await tables.choose(chosen)
        baseline = await tables.read(len(chosen))

        samples_before, self._samples = self._samples, Counter()
        began_s = await self._when(tables.start_counting(entry_port))
        await self._wait(span_s, sleep)
        ended_s = await self._when(tables.stop(entry_port))

        # Each queue sends its counted packets before any later ones. So they have all left once
        # none is missing, or once the queues have had a turn and none has come.
        classes = [*CLASSES, *(flow.class_number for flow in chosen)]
        last = None
        while True:
            tallies = _tallies(subject, classes, await tables.read(len(chosen)), baseline)
            if tallies == last or not any(each.overflow for each in tallies):
                break
            last = tallies
            turn_s = TURN_FRAMES * self._unchanged().link.frame_time_s
            await self._wait(min(max(turn_s, LEAST_TURN_S), LONGEST_TURN_S), sleep)

        others, own = PerClass(*tallies[: len(CLASSES)]), tallies[len(CLASSES) :]
        by_flow = dict(zip(chosen, own, strict=True))
        findings = Findings(
            subject, ended_s - began_s, by_flow, others, samples_before, self._samples
        )
        await self.clear()
        return findings

    async def _when(self, write: Awaitable[None]) -> float:
        """The likeliest time at which a write took effect."""
        sent_s = self._clock()
        await write
        return (sent_s + self._clock()) / 2

    async def _wait(self, span_s: float, sleep: Sleep) -> None:
        until_s = self._clock() + span_s
        while (left_s := round(until_s - self._clock(), 6)) > 0:
            await sleep(min(left_s, STEP_S))
            self._unchanged()

    def _unchanged(self) -> Subject:
        """The link as it is now. A new rate, k or d does not spoil a watch."""
        assert self._subject
        before, now = self._subject, self._find(self._subject.link.port)
        if not now or (now.link.policy, now.share_by) != (before.link.policy, before.share_by):
            raise UserError("it was removed, or its policy or share_by changed; try again")
        return now


def choose(seen: Counter[Sample], host: Prefix | None) -> list[FlowHash]:
    """The most often seen of each kind in turn, so that a flood cannot crowd out the calls."""
    kinds: dict[tuple[int, bool], Counter[FlowHash]] = defaultdict(Counter)
    for sample, times in seen.items():
        kinds[sample.hash.class_number, sample.is_heavy][sample.hash] += times
    ranks = zip_longest(*(kind.most_common() for kind in kinds.values()))
    in_turn = (flow for flow, _ in filter(None, chain.from_iterable(ranks)))
    asked = [each.hash for each, _ in seen.most_common() if each.key.involves(host)] if host else []
    return [*dict.fromkeys(chain(asked, in_turn))][: watching.ROOM]


def _tallies(
    subject: Subject,
    classes: Sequence[int],
    counts: Sequence[tuple[Counts, Counts]],
    baseline: Sequence[tuple[Counts, Counts]],
) -> list[Tally]:
    return [
        tally(
            growth(packets, old_packets),
            growth(sizes, old_sizes),
            number,
            subject.site.traits,
            one_queue=subject.one_queue,
        )
        for number, (packets, sizes), (old_packets, old_sizes) in zip(
            classes, counts, baseline, strict=True
        )
    ]
