"""What a control loop reports about its links."""

from dataclasses import dataclass

from rdctl.model import Link, PerClass
from rdctl.policies.rio.edge import PortProfile


@dataclass(frozen=True, slots=True)
class Drops:
    """Packets dropped, by cause."""

    tail: int
    """The queue was full."""
    late: int
    """It had waited longer than d."""
    early: int
    """A congestion signal to a flow that does not use ECN, or the excess over a TMD partition."""
    flood: int
    """The excess of a flow that floods class D."""


@dataclass(frozen=True, slots=True)
class Waits:
    """Recent waits of forwarded packets. Each is the upper edge of a histogram bucket."""

    p50_s: float
    p99_s: float
    max_s: float


@dataclass(frozen=True, slots=True)
class ClassStatus:
    """One class of one link. Totals are the switch's own, so they outlive the controller."""

    flows: float
    greedy_flows: float
    packets: int
    bytes: int
    marks: int
    drops: Drops
    service_rate_bps: float
    rate_bps: float
    limit_bytes: int
    waits: Waits | None
    """None when nothing was forwarded recently."""


@dataclass(frozen=True, slots=True)
class Codes:
    """The utilisation that an MCP link has reported."""

    code: int | None
    """The highest of the last control period, or None if no packet ended an MCP period in it."""
    periods: tuple[int, ...]
    """How many periods have had each code."""


@dataclass(frozen=True, slots=True)
class LinkStatus:
    """One link, with the settings that are in force."""

    link: Link
    classes: PerClass[ClassStatus]
    ratio: float | None
    """A greedy R flow's measured rate over a greedy D flow's, if both classes have one."""
    mcp: Codes | None = None


@dataclass(frozen=True, slots=True)
class Traffic:
    packets: int
    bytes: int


@dataclass(frozen=True, slots=True)
class ProfileStatus:
    """What a service profile has tagged since this controller put it in force."""

    name: str
    profile: PortProfile
    tagged_in: Traffic
    tagged_out: Traffic
