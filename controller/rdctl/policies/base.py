"""What a policy is given and what it decides. `decide` is a pure function and does no I/O."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rdcommon.sections import Section
from rdctl.model import Link, PerClass
from rdctl.policies.extension import LinkExtension, SwitchExtension
from rdctl.targets.base import QueueSettings

__all__ = ["Decision", "Load", "Policy", "QueueSettings"]


class Load(NamedTuple):
    """What one class put on a link in the last period. Rates are in bits on the wire."""

    flows: float = 0.0
    greedy_flows: float = 0.0
    young_flows: float = 0.0
    returning_flows: float = 0.0
    """Those of any grade that have sent in more than one epoch."""
    light_bps: float = 0.0
    young_bps: float = 0.0
    greedy_bps: float = 0.0
    yielded_bps: float = 0.0
    """The part of `light_bps` that `rd` sent through R's queue."""
    opening_bps: float = 0.0
    """The first packets of flows."""
    dropped_bps: float = 0.0
    """Dropped in egress, after it had taken its turn in the scheduler."""
    refused_bps: float = 0.0
    """Dropped in ingress, because the fast queue had no room."""
    light_refused_bps: float = 0.0
    """The part of `refused_bps` that light flows sent."""
    tail_loss: float = 0.0
    """The part of its packets for which its queue had no room. It may be a few periods old."""
    span_s: float = 0.0
    """How long the period was."""

    @property
    def heavy_flows(self) -> float:
        return self.young_flows + self.greedy_flows

    @property
    def lasting_bps(self) -> float:
        """What light flows send after their first packet. No share could slow the first."""
        return max(self.light_bps - self.opening_bps, 0)

    @property
    def light_offered_bps(self) -> float:
        return self.light_bps + self.light_refused_bps

    @property
    def sent_bps(self) -> float:
        return self.light_bps + self.young_bps + self.greedy_bps


IDLE = PerClass(Load(), Load())
RD_CLASSES = PerClass("R", "D")


class Depths(NamedTuple):
    """The longest backlog that a packet may join, by precedence, as time at the queue's rate."""

    ahead: float = 0.0
    """A heavy D flow that is ahead of its share."""
    unmarked: float = 0.0
    """It is below `heavy` under overload, and otherwise above it."""
    heavy: float = 0.0
    """Any other heavy D flow, a light one in a burst, or TCP from a busy host."""
    busy_host: float = 0.0
    """Any other light D flow from a host that takes much of the queue."""
    light: float = 0.0


class FastQueue(NamedTuple):
    """D's queue, where it is served first and ingress keeps its backlog short."""

    rate_bps: float
    """The least at which it drains."""
    depths_s: Depths
    promotes: bool
    """Whether light R flows use it too."""
    reserves: bool = False
    """Whether R's queue is sure of enough of the link, should the controller stop."""


class Shares(NamedTuple):
    """Rates of a single flow, or of a host if the link is shared by host."""

    heavy_bps: PerClass[float]
    """A flow that outruns this is heavy."""
    tcp_heavy_bps: PerClass[float]
    """The same for a TCP flow."""
    due_bps: PerClass[float]
    """What a greedy flow is to get. It is only reported."""
    limit_bps: PerClass[float]
    """What a heavy flow is held to. TCP is light again under 1/32 of R's, or half of D's."""
    fast_queue: FastQueue | None = None
    """Without it, flows are graded but not held to their limits."""


class Decision(NamedTuple):
    """The settings of a link for the next period."""

    queues: PerClass[QueueSettings]
    service_bps: PerClass[float]
    """What each class gets when both are backlogged."""
    deadline_s: float | None = None
    """The longest that a D packet may wait."""
    one_queue: bool = False
    """Whether both classes use R's queue."""
    target_s: float | None = None
    """The wait past which an L4S packet is marked."""
    shares: Shares | None = None
    class_limits_bytes: PerClass[int] | None = None
    """Each class's part of the buffer, where that is not its queue's limit."""
    own: Hashable = None
    """Whatever else the policy has decided, for its LinkExtension to put into table entries."""


@dataclass(frozen=True)
class Policy[State]:
    """`decide` takes the link, its buffer in bytes, its load, and the state it last returned."""

    name: str
    decide: Callable[[Link, int, PerClass[Load], State | None], tuple[Decision, State]]
    uses_k: bool
    uses_d: bool
    settings: type[Section] | None = None
    """The model of a link's block under the policy's name. All its keys need defaults."""
    fault: Callable[[Link], str | None] = lambda link: None
    """Why the policy cannot work with a link's settings, and what would."""
    tables: tuple[str, ...] = ()
    """All that its extensions write. A pipeline that lacks one cannot run the policy."""
    class_names: PerClass[str] = RD_CLASSES
    link_extension: type[LinkExtension] = LinkExtension
    switch_extension: type[SwitchExtension[Any]] | None = None
    uses_share_by: bool = False
    counts_arrivals: bool = False
    """Whether flows are counted before their queue, on a pipeline that can."""
