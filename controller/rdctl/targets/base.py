"""What a target gives the controller: a description, and a driver for its traffic manager.

P4Runtime does not reach the traffic manager on any target.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from rdcommon.quantities import format_rate
from rdctl.model import Framing, Link, PerClass
from rdctl.targets.ports import PortStates

if TYPE_CHECKING:
    from rdctl.targets.endpoint import Endpoint
    from rdctl.targets.guest import Guest


class QueueSettings(NamedTuple):
    """One queue. It is served first within its guaranteed rate, and by weight beyond that."""

    weight: float
    """Its part of what the guarantees leave. A port's two weights add up to 1."""
    limit_bytes: int
    guaranteed_bps: float = 0.0
    burst_bytes: int = 0


class PortQueues(NamedTuple):
    """Both queues of a link."""

    link: Link
    queues: PerClass[QueueSettings]
    discard_bps: float = 0.0
    """What egress is dropping, if the target's traits say that this takes link time."""
    rate_factor: float = 1.0
    """What to multiply rates by, if the target's shaper cannot count the link's framing."""


@dataclass(frozen=True)
class Traits:
    """What the control loop must know about a target."""

    tick_s: float = 1e-6
    """The unit of the time that the target's glue hands to the shared P4 controls."""
    r_queue_id: int = 0
    d_queue_id: int = 1
    """The queues that the P4 program asks for."""
    ingress_overhead_bytes: int = 0
    """What ingress byte counters add to each frame."""
    counted_overhead_bytes: int = 0
    """What egress byte counters add to each frame, such as the bridge header."""
    egress_overhead_bytes: int = 0
    """What the length that the egress controls are told adds to each frame."""
    wire_overhead_bytes: int = 0
    """What a frame costs beyond its own length, on a link that has no framing."""
    shaper_overhead_bytes: int | None = None
    """What the shaper adds to each frame. None if it counts each link's framing."""
    drops_take_link_time: bool = False
    """The link's rate is enforced before egress, so a packet dropped there leaves a gap."""
    reads_whole_counters: bool = False
    """Reading a whole counter is quicker than reading some of its cells."""
    ports: range = range(511)
    """The port numbers that a config may use."""
    max_rate_bps: float = math.inf
    max_buffer_bytes: float = math.inf
    """For one link. A target that refused a link's settings would fail for its other links too."""

    def line_framing(self, link: Link) -> Framing:
        """How the link's rate counts a frame."""
        return link.framing or Framing(self.wire_overhead_bytes)

    def load_framing(self, link: Link) -> Framing:
        """What a link's load is measured in, and what ingress charges.

        It is no less than the shaper counts, or a backlog would be underrated and a link that the
        shaper holds back would not look full.
        """
        framing = self.line_framing(link)
        if self.shaper_overhead_bytes is None:
            return framing
        return Framing(max(framing.overhead_bytes, self.shaper_overhead_bytes), framing.least_bytes)


class Review(NamedTuple):
    """What a target has to say of some links."""

    problems: Sequence[str] = ()
    warnings: Sequence[str] = ()
    buffers_bytes: Mapping[int, int] = {}
    """What each link gets, by port."""


class QueueDriver(ABC):
    """Failures that the user can fix raise UserError, and a lost connection ConnectionError."""

    traits = Traits()

    def port_states(self) -> PortStates:
        """As `check` or `tail_drops` last saw them, if the target reports them."""
        return {}

    def entry_port(self, port: int, *, managed: bool) -> int:
        """The port to which ingress sends a frame that is to leave by `port`."""
        return port

    def pipe(self, port: int) -> int:
        """The pipe whose egress registers serve `port`."""
        return 0

    def buffer_bytes(self, link: Link) -> int:
        """The buffer that the link gets: what it asks for, or what the target can hold."""
        return round(min(link.rate_bps * link.buffer_s / 8, self.traits.max_buffer_bytes))

    def link_fault(self, link: Link) -> str | None:
        """Why the target cannot serve the link, as far as is known without asking it."""
        if link.rate_bps <= self.traits.max_rate_bps:
            return None
        return f"this target takes a rate of at most {format_rate(self.traits.max_rate_bps)}"

    def expect(self, links: Sequence[Link]) -> Review:
        """The links' buffers, without asking the target. A warning says what it is taken to be."""
        return Review(buffers_bytes={link.port: self.buffer_bytes(link) for link in links})

    async def examine(self, links: Sequence[Link]) -> Review:
        """All that `rdctl check --connect` reports of the queues. It changes nothing."""
        if problems := await self.check(links):
            return Review(problems)
        return self.expect(links)._replace(warnings=await self.warnings(links))

    async def release(self, ports: Sequence[int]) -> None:
        """After `open`, give back ports that were links, perhaps of an earlier controller."""
        return

    async def running_program(self) -> str | None:
        """The name of a loaded program of which the switch's P4Runtime server may not know."""
        return None

    async def warnings(self, links: Sequence[Link]) -> list[str]:
        """List what may surprise the operator of links that pass `check`, changing nothing."""
        return []

    @abstractmethod
    async def check(self, links: Sequence[Link]) -> list[str]:
        """List what the target lacks for these links, changing nothing."""

    @abstractmethod
    async def open(self, links: Sequence[Link]) -> None:
        """Take charge of just these links, without disturbing traffic. May be called again."""

    @abstractmethod
    async def apply(self, ports: Sequence[PortQueues]) -> None:
        """Put the settings in force. Only ports whose settings changed are given."""

    @abstractmethod
    async def tail_drops(self) -> Mapping[int, PerClass[int]]:
        """Packets that each link's full queues have refused so far, by port."""

    @abstractmethod
    async def close(self) -> None:
        """Let go of the target, leaving its settings in force."""


class OwnKey(NamedTuple):
    """A key in a switch's config that only one target has."""

    name: str
    annotation: Any
    """Its type, for pydantic."""
    description: str | None = None


class SharedApi(NamedTuple):
    """An API that a target has for its tables beside P4Runtime, and that many clients may use.

    Its functions are given the value of the target's own key, or None.
    """

    name: str
    default_address: Callable[[Any], str]
    is_at: Callable[[str, Any], bool]
    """Whether a switch's address is that of this API's server."""
    connect: Callable[[Endpoint], Guest]


@dataclass(frozen=True)
class Target:
    name: str
    new_driver: Callable[[Endpoint], QueueDriver]
    own_key: OwnKey | None = None
    shared_api: SharedApi | None = None
    default_device_id: int = 1
    default_overhead: str = "raw"
    """The name of what its links count when they give no `overhead`."""
    runs_built_in: bool = True
    """Whether the built-in v1model program runs on it. If not, the default is the loaded one."""
    device_config_suffix: str = ".json"
    """Of the file that is pushed with the P4Info."""
    call_timeout_s: float = 2.0
    tls_fault: str | None = None
    """Why it cannot have TLS."""
    push_fault: Callable[[str], str | None] = lambda address: None
    """Why no program may be pushed to the P4Runtime server at an address, and what to do."""
    check_port: Callable[[int], object] = lambda port: None
    """Raises ValueError for a number that no port of this target has."""
