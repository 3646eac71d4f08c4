"""How a policy adds table entries, counters and status of its own to the control loop.

A LinkExtension serves one link. A SwitchExtension serves a block in a switch's config.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from rdcommon.sections import Location, Section
from rdctl.model import Link, PerClass, SwitchPlan
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.counters import Cells
from rdctl.pipeline.entries import Entries
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.placement import Placement
from rdctl.pipeline.reading import CellReader, Counts
from rdctl.targets.base import Traits

if TYPE_CHECKING:
    from rdctl.policies.base import Decision, Load

Json = dict[str, Any]


class Site(NamedTuple):
    """Where a link is in the data plane."""

    port: int
    """What egress tables match on."""
    entry_port: int
    """What ingress tables match on. It differs from `port` where the queues are off the switch."""
    placement: Placement
    traits: Traits
    framing_number: int = 0
    """The link's column of `rd_lengths`."""
    counts_arrivals: bool = False
    """Whether its flows are counted before the queues, rather than behind them."""


class Metric(NamedTuple):
    """A Prometheus metric, taken from an extension's status."""

    name: str
    """Without the prefix `ratedelay_`. It is a counter if it ends in _total."""
    help: str
    labels: tuple[str, ...]
    """Those that follow `switch`, and for a link `port`."""
    samples: Callable[[Json], Iterable[tuple[Sequence[str], float | None]]]
    """The values of those labels, each with the metric's value or None."""


def simple_metric(name: str, help_text: str, key: str) -> Metric:
    """One key of the status as a metric."""
    return Metric(name, help_text, (), lambda status: [((), status[key])])


class LinkExtension:
    """Each link of the policy has one. As it is, it adds nothing."""

    metrics: ClassVar[tuple[Metric, ...]] = ()

    def __init__(self, site: Site) -> None:
        self.site = site

    def cells(self) -> Cells:
        """The counter cells to read each period, under names of the extension's choosing."""
        return {}

    def advance(self, link: Link, load: PerClass[Load], new_packets: Counts) -> None:
        """A period has ended, in which the cells counted `new_packets`."""

    def entries(self, link: Link, decision: Decision) -> Entries:
        """All that the link is to have in the policy's tables. Only changes are written."""
        return {}

    def status(self, packets: Counts) -> Json:
        """What `rdctl show` adds under the policy's name, given the cells' totals."""
        return {}


class SwitchExtension[Block: Section](ABC):
    """A switch has one if its config has the block, or if one of its links runs the policy."""

    key: ClassVar[str]
    """Of the block in a switch's config."""
    settings: type[Block]
    """The block's model. All its keys need defaults."""
    status_key: ClassVar[str]
    """Of the list in the status document."""
    headings: ClassVar[tuple[str, ...]] = ()
    """Of its table in `rdctl show`, unless the command prints that by itself."""
    tables: ClassVar[tuple[str, ...]] = ()
    """Those that it writes and that no policy lists."""
    metrics: ClassVar[tuple[Metric, ...]] = ()

    @abstractmethod
    def __init__(self, block: Block, plan: SwitchPlan, pipeline: Pipeline, traits: Traits) -> None:
        """It is made anew whenever the block or the switch's links change."""

    @staticmethod
    @abstractmethod
    def ports(block: Block) -> Iterator[tuple[Location, int]]:
        """Each port that the block names, with its location in the block."""

    @staticmethod
    @abstractmethod
    def check(block: Block, plan: SwitchPlan, pipeline: Pipeline) -> None:
        """Raises UserError if the pipeline cannot hold the block."""

    def resume(self, installed: Entries, last: Self | None) -> None:  # noqa: B027 (optional)
        """Called first, with the switch's entries and the extension that this one replaces."""

    @abstractmethod
    async def start(self, client: P4Client) -> None:
        """Writes what is not a table entry."""

    @abstractmethod
    async def measure(self, reader: CellReader, now_s: float) -> None:
        """Called once at the start, and then each period."""

    @abstractmethod
    def entries(self) -> Entries: ...

    @abstractmethod
    def status(self) -> list[Json]:
        """An item may have a `port`, by which a command can select it."""

    @staticmethod
    def row(item: Json) -> tuple[str, ...]:
        """An item of the status, which by now has a `switch` too, under the headings."""
        return ()
