"""A switch's edge for RIO: its service profiles, their rates and their counts."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from rdcommon.errors import UserError
from rdcommon.quantities import format_rate, format_size
from rdcommon.sections import Location
from rdctl.classify.classification import Classification
from rdctl.model import SwitchPlan
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.entries import Entries
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.reading import CellRead, CellReader, Counts, growth
from rdctl.policies.extension import Json, Metric, SwitchExtension
from rdctl.policies.rio import profiles
from rdctl.policies.rio.edge import Edge, Profile
from rdctl.targets.base import Traits

USUAL_FRAME_BYTES = 1522


def slide(rate_bps: float, window_s: float, new_bytes: float, passed_s: float) -> float:
    """The time-sliding window's estimate of a rate, with a period's bytes in place of a packet."""
    return (rate_bps * window_s + 8 * new_bytes) / (window_s + passed_s)


def in_probability(profile: Profile, rate_bps: float) -> float:
    """The probability of the tag IN. It is 1 for a token bucket, whose tokens alone decide."""
    return profile.rate / max(rate_bps, profile.rate) if profile.tagger == "tsw" else 1.0


def _tagged_metric(unit: str) -> Metric:
    def samples(item: Json) -> list[tuple[Sequence[str], float]]:
        return [((item["name"], tag.upper()), item[tag][unit]) for tag in profiles.TAGS]

    text = f"{unit.capitalize()} that a service profile tagged."
    return Metric(f"profile_{unit}_total", text, ("profile", "tag"), samples)


class Tagger(SwitchExtension[Edge]):
    """A switch with a RIO link has one even without `edge`, and then trusts no tag."""

    key = "edge"
    settings = Edge
    status_key = "profiles"
    headings = ("PROFILE", "TAGGER", "ENTERS", "RATE", "IN", "OUT")
    metrics = (
        Metric(
            "profile_rate_bytes_per_second",
            "A service profile's rate.",
            ("profile",),
            lambda item: [((item["name"],), item["rate_bps"] / 8)],
        ),
        _tagged_metric("packets"),
        _tagged_metric("bytes"),
    )

    def __init__(self, block: Edge, plan: SwitchPlan, pipeline: Pipeline, traits: Traits) -> None:
        self._edge, self._links, self._pipeline = block, plan.links, pipeline
        self._profiles, self._table = list(block.profiles.values()), profiles.Table(block)
        self._rates_bps = [profile.rate for profile in self._profiles]
        cells = map(profiles.tagged_cells, range(len(self._profiles)))
        self._read = CellRead(pipeline, cells, whole_counters=traits.reads_whole_counters)
        # For each profile, by tag.
        self._last: list[tuple[Counts, Counts]] = []
        self._packets = [Counter[Hashable]() for _ in self._profiles]
        self._bytes = [Counter[Hashable]() for _ in self._profiles]
        self._read_at_s = 0.0

    @staticmethod
    def ports(block: Edge) -> Iterator[tuple[Location, int]]:
        yield from ((["trusted"], port) for port in block.trusted)
        yield from ((["profiles", name], profile.port) for name, profile in block.profiles.items())

    @staticmethod
    def check(block: Edge, plan: SwitchPlan, pipeline: Pipeline) -> None:
        if len(block.profiles) > (most := pipeline.meters[profiles.BUCKETS].size):
            raise UserError(f"`edge` may list at most {most} profiles; list fewer")
        size, room = profiles.Table(block).size, pipeline.tables[profiles.TABLE].size
        if size > room:
            raise UserError(
                f"`edge` needs {size:,} table entries, and the switch holds {room:,}; use fewer "
                "profiles, or shorter lists and ranges, since those of one profile multiply"
            )
        rules = plan.block(Classification)
        if rules and (both := rules.untrusted_ports.intersection(block.trusted)):
            raise UserError(
                f"port {min(both)} is in both `untrusted` and `edge.trusted`; remove it from one"
            )

    async def start(self, client: P4Client) -> None:
        frames = (link.tagged_frame_bytes for link in self._links)
        frame_bytes = max(frames, default=USUAL_FRAME_BYTES)
        if updates := profiles.bucket_updates(self._pipeline, self._edge, frame_bytes):
            await client.write(updates)

    def entries(self) -> Entries:
        probabilities = list(map(in_probability, self._profiles, self._rates_bps, strict=True))
        return self._table.entries(probabilities)

    async def measure(self, reader: CellReader, now_s: float) -> None:
        """The first reading is only a baseline, since the cells may have served other profiles."""
        if not self._profiles:
            return
        [reading] = await reader.read(self._read)
        now = list(zip(reading.packets(), reading.bytes(), strict=True))
        for number, before in enumerate(self._last):
            new_packets, new_bytes = map(growth, now[number], before, strict=True)
            self._packets[number].update(new_packets)
            self._bytes[number].update(new_bytes)
            self._rates_bps[number] = slide(
                self._rates_bps[number],
                self._profiles[number].window_s,
                sum(new_bytes.values()),
                now_s - self._read_at_s,
            )
        self._last, self._read_at_s = now, now_s

    def status(self) -> list[Json]:
        """What each profile has tagged since this controller put it in force."""
        return [
            {
                "name": name,
                "port": profile.port,
                "rate_bps": profile.rate,
                "tagger": profile.tagger,
                **{
                    tag: {"packets": self._packets[number][tag], "bytes": self._bytes[number][tag]}
                    for tag in profiles.TAGS
                },
            }
            for number, (name, profile) in enumerate(self._edge.profiles.items())
        ]

    @staticmethod
    def row(item: Json) -> tuple[str, ...]:
        return (
            item["name"],
            item["tagger"],
            f"{item['switch']}:{item['port']}",
            format_rate(item["rate_bps"], 3),
            *(format_size(item[tag]["bytes"]) for tag in profiles.TAGS),
        )
