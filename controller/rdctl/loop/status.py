"""What a control loop reports about its links."""

from dataclasses import dataclass
from typing import Any

from rdctl.model import Link, PerClass
from rdctl.pipeline.histogram import Totals, Waits


@dataclass(frozen=True, slots=True)
class Drops:
    """Packets dropped, by cause."""

    tail: int
    """The queue had no room for it."""
    late: int
    """It had waited longer than d."""
    early: int
    """The policy dropped it before the queue was full, as a rule to signal congestion."""
    policed: int
    """It was the excess of a flow that takes no notice of congestion signals."""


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
    share_bps: float | None
    """What one greedy flow is due, under a policy that grades flows."""
    rate_bps: float
    limit_bytes: int
    waits: Waits | None
    """None when nothing was forwarded recently."""
    wait_totals: Totals | None = None
    """None until the link has had its turn to be read."""


@dataclass(frozen=True, slots=True)
class LinkStatus:
    """One link, with the settings that are in force."""

    link: Link
    classes: PerClass[ClassStatus]
    ratio: float | None
    """A greedy R flow's measured rate over a greedy D flow's, if both classes have one."""
    own: dict[str, Any]
    """What the policy's extension has to show."""
