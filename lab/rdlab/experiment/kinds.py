"""The kinds of traffic. Each is one class, whose fields are its own keys in an experiment file.

To add a kind, subclass `Kind` or one of its bases in this module, give it a `name`, and implement
`send`. A group accepts the keys of all kinds, so kinds that share a key must inherit it from one
base class, as they do `rate` and `ecn`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import BeforeValidator, Field, PlainValidator

from rdcommon.errors import quoted
from rdcommon.fields import Delay, Duration, NotBoolean, Rate
from rdcommon.quantities import format_duration
from rdcommon.sections import LocatedError, Section
from rdctl.model import ETHERNET_HEADER_BYTES
from rdhost.mcp import shim
from rdhost.traffic import plan, udp, video
from rdhost.traffic.plan import ECT0, ECT1, NOT_ECT, Plan, Protocol, Sink, Source
from rdlab.values import Label

MAX_TRANSFERS = 500_000
MAX_DATAGRAMS_A_SECOND = 10**8
VOICE_INTERVAL_S = 0.020
VOICE_PAYLOAD_BYTES = 44
VIDEO_PACKET_BYTES = 1200
MIN_RENEWAL_S = 0.01

KINDS: dict[str, type[Kind]] = {}


def _control(value: Any) -> Any:
    if value is not None and not re.fullmatch(r"[A-Za-z0-9_.]{1,15}", str(value)):
        raise ValueError(f"{quoted(value)} names no congestion control; try reno or rd_vegas")
    return value


def _ecn(value: Any) -> bool | str:
    text = re.sub(r"[ ()_-]", "", str(value)).lower()
    if text in ("ect1", "l4s"):
        return "ect1"
    if text in ("true", "yes", "on", "1", "ect0"):
        return True
    if text in ("false", "no", "off", "0", "notect"):
        return False
    raise ValueError(f"{quoted(value)} is no use of ECN; write true for ECT(0), ect1, or false")


class Slot(NamedTuple):
    """The addresses and ports that the lab has allocated to one flow."""

    source: Source
    sink: Sink
    lane: int
    """The flow's index among those that share its 5-tuple."""
    source_port: int
    """The port of a shared 5-tuple, or 0 for any."""
    spare_port: int
    """A port on the sender that nothing else uses."""


class Kind(Section):
    """The base of all kinds. A subclass with a `name` can be chosen as `kind: NAME`."""

    name: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()
    """The keys that have no default."""
    protocol: ClassVar[Protocol]
    greedy: ClassVar[bool] = False
    """Whether it sends as fast as it can, and so counts in the R:D rate ratio."""
    short_transfers: ClassVar[bool] = False
    """Whether it sends finite transfers, which are measured by completion time and not by rate."""
    has_mos: ClassVar[bool] = False
    """Whether its flows are voice calls, for which a mean opinion score is computed."""
    least_payload_bytes: ClassVar[int]
    """The smallest size of a packet, without its IP header."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            KINDS[cls.name] = cls

    def packet_bytes(self, ip_header_bytes: int, mtu: int) -> int:
        """The size of a full packet, unless the group gives one."""
        return mtu

    def least_ramp_s(self) -> float:
        return 0.0

    def packets_per_s(self, packet_bytes: int) -> float | None:
        """The most that one flow sends, or None if only the network limits it."""
        return None

    def check(self, duration_s: float, packet_bytes: int) -> None:
        """Raises LocatedError for settings that cannot work."""

    def send(self, slots: Sequence[Slot], start_s: float, random: Random, sender: Plan) -> None:
        """Adds the flows of a group, which starts at `start_s`, to their host's plan."""
        raise NotImplementedError

    def sink(self, sink: Sink) -> Sink:
        return sink


class WithEcn(Kind):
    ecn: Annotated[bool | Literal["ect1"], PlainValidator(_ecn)] = False

    @property
    def codepoint(self) -> int:
        return ECT1 if self.ecn == "ect1" else ECT0 if self.ecn else NOT_ECT


class Renewing(Kind):
    renew: Delay | None = None


class OverTcp(WithEcn):
    protocol = "tcp"
    least_payload_bytes = 108

    cc: Annotated[str | None, BeforeValidator(_control)] = None
    cc_options: dict[str, Any] = Field(default={})
    flag_slow_start: bool = False

    def transfer(self, source: Source, **more: Any) -> plan.Transfer:
        assert self.cc
        return plan.Transfer(**vars(source), congestion_control=self.cc, ecn=self.codepoint, **more)

    def sink(self, sink: Sink) -> Sink:
        # DCTCP needs a receiver that echoes each mark, and not one mark a window.
        return replace(sink, congestion_control=self.cc) if self.cc == "dctcp" else sink


class Tcp(OverTcp, Renewing):
    """Long-lived TCP downloads."""

    name = "tcp"
    needs = ("cc",)
    greedy = True

    def check(self, duration_s: float, packet_bytes: int) -> None:
        if self.renew is not None and self.renew < MIN_RENEWAL_S:
            least = format_duration(MIN_RENEWAL_S)
            raise LocatedError(["renew"], f"leaves a connection no time; use {least} or more")

    def send(self, slots: Sequence[Slot], start_s: float, random: Random, sender: Plan) -> None:
        sender.transfers.extend(self.transfer(slot.source, renew_s=self.renew) for slot in slots)


def _pareto(random: Random, mean: float, shape: float) -> float:
    return mean * (shape - 1) / shape * random.paretovariate(shape)


class Web(OverTcp):
    """TCP transfers of Pareto sizes or of one size, each on a random one of the group's flows."""

    name = "web"
    needs = ("cc", "per_second")
    short_transfers = True

    per_second: Annotated[float, Field(gt=0, le=2000), NotBoolean] | None = None
    arrivals: Literal["poisson", "pareto"] = "poisson"
    sizes: Literal["pareto", "fixed"] = "pareto"
    mean_bytes: Annotated[int, Field(ge=100, le=10**9)] = 30_000
    shape: Annotated[float, Field(gt=1)] = 1.3
    arrival_shape: Annotated[float, Field(gt=1)] | None = None
    """The shape of Pareto gaps between transfers, if it is not that of their sizes."""

    def check(self, duration_s: float, packet_bytes: int) -> None:
        if self.arrival_shape and self.arrivals != "pareto":
            raise LocatedError(["arrival_shape"], "needs `arrivals: pareto`; add that or remove it")
        if (self.per_second or 0) * duration_s > MAX_TRANSFERS:
            raise LocatedError(
                ["per_second"], f"makes more than {MAX_TRANSFERS} transfers; lower it"
            )

    def _arrivals(self, now_s: float, stop_s: float, random: Random) -> Iterator[float]:
        assert self.per_second
        gap_s, poisson = 1 / self.per_second, self.arrivals == "poisson"
        shape = self.arrival_shape or self.shape
        while True:
            now_s += random.expovariate(1 / gap_s) if poisson else _pareto(random, gap_s, shape)
            if now_s >= stop_s:
                return
            yield now_s

    def _size_bytes(self, random: Random) -> int:
        if self.sizes == "fixed":
            return self.mean_bytes
        return max(round(_pareto(random, self.mean_bytes, self.shape)), 1)

    def send(self, slots: Sequence[Slot], start_s: float, random: Random, sender: Plan) -> None:
        for arrival_s in list(self._arrivals(start_s, slots[0].source.stop_s, random)):
            size_bytes = self._size_bytes(random)
            source = replace(random.choice(slots).source, start_s=arrival_s)
            sender.transfers.append(self.transfer(source, size_bytes=size_bytes))


class Mcp(Kind):
    name = "mcp"
    protocol = "mcp"
    greedy = True
    least_payload_bytes = udp.UDP_HEADER_BYTES + 3 * shim.BYTES

    def send(self, slots: Sequence[Slot], start_s: float, random: Random, sender: Plan) -> None:
        sender.mcp.extend(slot.source for slot in slots)


class OverUdp(WithEcn, Renewing):
    """The base of the UDP kinds, which ignore CE marks."""

    protocol = "udp"
    least_payload_bytes = udp.UDP_HEADER_BYTES + udp.TAG_BYTES

    five_tuple: Label | None = None
    """The group whose addresses and ports it shares, flow by flow."""

    def check(self, duration_s: float, packet_bytes: int) -> None:
        if (self.packets_per_s(packet_bytes) or 0) > MAX_DATAGRAMS_A_SECOND:
            most = f"{MAX_DATAGRAMS_A_SECOND:,}"
            raise LocatedError((), f"a flow would send over {most} packets a second; slow it")

    def fields(self, slot: Slot) -> dict[str, Any]:
        """The fields that every UDP flow has in a host's plan."""
        own = {"source_port": slot.source_port, "lane": slot.lane, "renew_s": self.renew}
        return {**vars(slot.source), **own, "ecn": self.codepoint}


class Steady(OverUdp):
    def interval_s(self, packet_bytes: int) -> float:
        raise NotImplementedError

    def packets_per_s(self, packet_bytes: int) -> float:
        return 1 / self.interval_s(packet_bytes)

    def send(self, slots: Sequence[Slot], start_s: float, random: Random, sender: Plan) -> None:
        interval_s = self.interval_s(slots[0].source.packet_bytes)
        sender.streams.extend(plan.Stream(**self.fields(s), interval_s=interval_s) for s in slots)


class WithRate(Kind):
    rate: Rate | None = None
    """The rate of each flow, counted in Ethernet frames."""


class Udp(Steady, WithRate):
    """Unresponsive flows, which keep a constant rate whatever is lost."""

    name = "udp"
    needs = ("rate",)

    def interval_s(self, packet_bytes: int) -> float:
        assert self.rate
        return 8 * (packet_bytes + ETHERNET_HEADER_BYTES) / self.rate


class Voice(Steady):
    name = "voice"
    has_mos = True

    interval: Duration = VOICE_INTERVAL_S

    def packet_bytes(self, ip_header_bytes: int, mtu: int) -> int:
        return ip_header_bytes + udp.UDP_HEADER_BYTES + VOICE_PAYLOAD_BYTES

    def least_ramp_s(self) -> float:
        return self.interval

    def interval_s(self, packet_bytes: int) -> float:
        return self.interval


class Video(OverUdp, WithRate):
    name = "video"
    needs = ("rate",)
    least_payload_bytes = 108

    fps: Annotated[float, Field(ge=1, le=240), NotBoolean] = 30
    keyframes: Delay = 3.0
    """The time between keyframes, or 0s for none."""
    adaptive: bool = False

    def packet_bytes(self, ip_header_bytes: int, mtu: int) -> int:
        return min(VIDEO_PACKET_BYTES, mtu)

    def least_ramp_s(self) -> float:
        return 1 / self.fps

    def packets_per_s(self, packet_bytes: int) -> float:
        assert self.rate
        return video.PACING_GAIN * self.rate / (8 * packet_bytes) + self.fps

    def send(self, slots: Sequence[Slot], start_s: float, random: Random, sender: Plan) -> None:
        assert self.rate
        for slot in slots:
            call = plan.Video(
                **self.fields(slot),
                rate_bps=self.rate,
                fps=self.fps,
                keyframe_s=self.keyframes,
                report_port=slot.spare_port if self.adaptive else 0,
                seed=random.getrandbits(32),
            )
            sender.videos.append(call)
            if self.adaptive:
                slot.sink.adaptive_lanes.append(slot.lane)
