"""What one host sends and receives. Times count from the start of the run."""

import json
from dataclasses import dataclass, field
from typing import Literal, Self

Protocol = Literal["tcp", "udp", "mcp"]

NOT_ECT, ECT1, ECT0 = 0, 1, 2


@dataclass(frozen=True)
class Source:
    address: str
    port: int
    dscp: int
    packet_bytes: int
    """The size of a full IP packet."""
    start_s: float
    stop_s: float


@dataclass(frozen=True)
class Transfer(Source):
    """A TCP connection that sends `size_bytes`, or as much as it can."""

    congestion_control: str
    ecn: int
    size_bytes: int | None = None
    renew_s: float | None = None
    """How long a connection lasts before a new one replaces it."""


@dataclass(frozen=True, kw_only=True)
class Datagrams(Source):
    """A UDP flow. Flows that share a 5-tuple name their source port, and differ in `lane`."""

    ecn: int = NOT_ECT
    source_port: int = 0
    lane: int = 0
    renew_s: float | None = None
    """How long it keeps a source port."""


@dataclass(frozen=True, kw_only=True)
class Stream(Datagrams):
    """Full packets at a constant rate."""

    interval_s: float


@dataclass(frozen=True, kw_only=True)
class Video(Datagrams):
    """Pictures of varying size, each cut into paced packets."""

    rate_bps: float
    """Counted in Ethernet frames. An adaptive call starts at this rate, and never exceeds it."""
    fps: float
    keyframe_s: float
    """The time between keyframes, or 0 for none."""
    report_port: int
    """Where an adaptive call listens for its receiver's reports, or 0 for a fixed rate."""
    seed: int


@dataclass(frozen=True)
class Sink:
    address: str
    port: int
    protocol: Protocol
    dscp: int
    """The DSCP of its acknowledgements."""
    congestion_control: str | None = None
    """For a control that changes how the receiver echoes marks."""
    adaptive_lanes: list[int] = field(default_factory=list)
    """The lanes whose senders want reports."""


@dataclass(frozen=True)
class Plan:
    duration_s: float
    transfers: list[Transfer] = field(default_factory=list)
    streams: list[Stream] = field(default_factory=list)
    videos: list[Video] = field(default_factory=list)
    sinks: list[Sink] = field(default_factory=list)
    mcp: list[Source] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    @classmethod
    def from_json(cls, text: str) -> Self:
        data = json.loads(text)
        return cls(
            data["duration_s"],
            [Transfer(**item) for item in data["transfers"]],
            [Stream(**item) for item in data["streams"]],
            [Video(**item) for item in data["videos"]],
            [Sink(**item) for item in data["sinks"]],
            [Source(**item) for item in data["mcp"]],
        )


@dataclass
class Outcome:
    """The results that only the sender can measure."""

    completions: list[tuple[int, float, float, int]] = field(default_factory=list)
    """The port, start, duration and size of each sized transfer that finished."""
    failed_connections: int = 0
    datagrams: int = 0
    late_datagrams: int = 0
