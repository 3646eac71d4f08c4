"""A switch's edge for RIO: its service profiles, their rates and their counts."""

from collections.abc import Sequence
from operator import add

from rdctl.loop.counts import growth
from rdctl.loop.sampler import Sampler
from rdctl.loop.status import ProfileStatus, Traffic
from rdctl.model import Link
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.entries import Entries
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.reading import CellRead
from rdctl.policies.rio.edge import Edge, Profile
from rdctl.policies.rio.profiles import bucket_updates, profile_entries
from rdctl.targets.base import Traits

USUAL_FRAME_BYTES = 1522


def slide(rate_bps: float, window_s: float, new_bytes: float, passed_s: float) -> float:
    """The time-sliding window's estimate of a rate, with a period's bytes in place of a packet."""
    return (rate_bps * window_s + 8 * new_bytes) / (window_s + passed_s)


def in_chance(profile: Profile, rate_bps: float) -> float:
    """A token bucket leaves it all to its tokens."""
    return profile.rate / max(rate_bps, profile.rate) if profile.tagger == "tsw" else 1.0


class Tagger:
    def __init__(self, edge: Edge, pipeline: Pipeline, traits: Traits) -> None:
        self._edge = edge
        self._pipeline = pipeline
        self._profiles = list(edge.profiles.values())
        self._rates_bps = [profile.rate for profile in self._profiles]
        self._read = CellRead(
            pipeline,
            (
                [("rd_tagged.cells", 2 * n + out) for out in (0, 1)]
                for n in range(len(edge.profiles))
            ),
            whole_counters=traits.reads_whole_counters,
        )
        # For each profile: packets IN and OUT, then bytes IN and OUT.
        self._counts: list[Sequence[int]] = []
        self._totals = [[0] * 4 for _ in self._profiles]
        self._read_at_s = 0.0

    async def set_buckets(self, client: P4Client, links: Sequence[Link]) -> None:
        frame_bytes = max((link.tagged_frame_bytes for link in links), default=USUAL_FRAME_BYTES)
        if updates := bucket_updates(self._pipeline, self._edge, frame_bytes):
            await client.write(updates)

    def entries(self) -> Entries:
        return profile_entries(self._edge, list(map(in_chance, self._profiles, self._rates_bps)))

    async def measure(self, sampler: Sampler, now_s: float) -> None:
        """The first reading is only a baseline, since the cells may have served other profiles."""
        if not self._profiles:
            return
        [cells] = await sampler.call([self._read])
        both = zip(self._read.packets(cells), self._read.bytes(cells), strict=True)
        counts: list[Sequence[int]] = [(*packets, *sizes) for packets, sizes in both]
        for n, before in enumerate(self._counts):
            steps = growth(counts[n], before)
            self._totals[n] = list(map(add, self._totals[n], steps))
            self._rates_bps[n] = slide(
                self._rates_bps[n],
                self._profiles[n].window_s,
                sum(steps[2:]),
                now_s - self._read_at_s,
            )
        self._counts, self._read_at_s = counts, now_s

    def status(self) -> list[ProfileStatus]:
        return [
            ProfileStatus(name, profile, Traffic(*totals[0::2]), Traffic(*totals[1::2]))
            for (name, profile), totals in zip(
                self._edge.profiles.items(), self._totals, strict=True
            )
        ]
