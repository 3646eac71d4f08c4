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
    light_bps: float = 0.0
    young_bps: float = 0.0
    greedy_bps: float = 0.0
    dropped_bps: float = 0.0
    """Dropped in egress, after it had taken its turn in the scheduler."""
    signalled_bps: float = 0.0
    """Marked or dropped early."""
    tail_loss: float = 0.0
    """The part of its packets that its full queue refused. It may be a few periods old."""

    @property
    def sent_bps(self) -> float:
        return self.light_bps + self.young_bps + self.greedy_bps


IDLE = PerClass(Load(), Load())
RD_CLASSES = PerClass("R", "D")


class FlowLimits(NamedTuple):
    """Rates of a single flow."""

    heavy_bps: float
    """Above this a flow is heavy."""
    police_bps: float
    """Above this a D flow's excess is dropped before the queue."""


class VirtualQueue(NamedTuple):
    """The rate that heavy D flows share, and the backlog at which it stops growing."""

    rate_bps: float
    depth_bytes: int
    strict: bool = True
    """All excess is dropped at that depth, with or without ECN."""


class Thresholds(NamedTuple):
    """With probability 2^-bits, a heavy D packet that meets more than this is marked or dropped."""

    bits: int
    wait_s: float
    backlog_bytes: float


Curve = tuple[Thresholds, ...]
"""At most 16 points."""


class Decision(NamedTuple):
    """The settings of a link for the next period."""

    queues: PerClass[QueueSettings]
    service_bps: PerClass[float]
    """What each class gets when both are backlogged."""
    deadline_s: float | None = None
    """The longest that a D packet may wait."""
    one_queue: bool = False
    """Whether both classes use R's queue."""
    limits: FlowLimits | None = None
    virtual_queue: VirtualQueue | None = None
    curve: Curve = ()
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
