"""What a policy is given and what it decides. A policy is a pure function and does no I/O."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from rdctl.model import Link, PerClass
from rdctl.policies.fifo.ramps import Ramp
from rdctl.targets.base import QueueSettings

State = TypeVar("State")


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
    flood_bps: float
    """Above this a D flow's excess is dropped before the queue."""


class VirtualQueue(NamedTuple):
    """The rate that heavy D flows share, and the backlog at which it stops growing."""

    rate_bps: float
    depth_bytes: int
    strict: bool = True
    """All excess is dropped at that depth, with or without ECN."""


class Tolerance(NamedTuple):
    """With chance 2^-bits, a heavy D packet that meets more than this is marked or dropped."""

    bits: int
    wait_s: float
    backlog_bytes: float


Curve = tuple[Tolerance, ...]
"""At most 16 points."""


@dataclass(frozen=True)
class Red:
    """Marks or drops by the average queue."""

    ramps: PerClass[Ramp]
    smoothing_s: float
    by_tag: bool = False
    """The classes are RIO's OUT and IN, and IN's ramp is on the average of IN packets alone."""


@dataclass(frozen=True)
class Partitions:
    """What TMD's classes A and S may each hold of the FIFO."""

    limits_bytes: PerClass[int]


@dataclass(frozen=True)
class Feedback:
    """MCP's period, and the utilisations at which its codes 1, 2 and 3 begin."""

    period_s: float
    utilisations: tuple[float, float, float]


Fifo = Red | Partitions | Feedback
"""What the data plane does on a link with one queue, beyond dropping at its tail."""


class Decision(NamedTuple):
    """The settings of a link for the next period."""

    queues: PerClass[QueueSettings]
    service_bps: PerClass[float]
    """What each class gets when both are backlogged."""
    deadline_s: float | None = None
    one_queue: bool = False
    limits: FlowLimits | None = None
    virtual_queue: VirtualQueue | None = None
    curve: Curve = ()
    fifo: Fifo | None = None


@dataclass(frozen=True)
class Policy(Generic[State]):
    """`decide` takes the link, its buffer in bytes, its load, and the state it last returned."""

    name: str
    decide: Callable[[Link, int, PerClass[Load], State | None], tuple[Decision, State]]
    uses_k: bool
    uses_d: bool
    tables: tuple[str, ...] = ()
    """The tables that it needs and that a pipeline may be built without."""
    class_names: PerClass[str] = RD_CLASSES
