"""What the operator asked for, in base units. The config file is parsed into these."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, NamedTuple, cast

from rdcommon.sections import Section

ETHERNET_HEADER_BYTES = 14
VLAN_TAG_BYTES = 4
LEAST_FRAME_BYTES = 60
D_DSCPS = (45, 46)

CLASSES = CLASS_R, CLASS_D = 0, 1

ShareBy = Literal["flow", "source", "destination"]


class PerClass[T](NamedTuple):
    """One value for each class. The position is the class's number in the data plane."""

    R: T
    D: T


def _find[Block: Section](blocks: Iterable[Section], model: type[Block]) -> Block | None:
    return next((block for block in blocks if type(block) is model), None)


@cache
def _defaults(model: type[Section]) -> Section:
    return model()


def defaults[Block: Section](model: type[Block]) -> Block:
    """The settings with none of their keys given."""
    return cast(Block, _defaults(model))


class Framing(NamedTuple):
    """How a link's rate counts an Ethernet frame, whose own length leaves out the FCS."""

    overhead_bytes: int = 0
    least_bytes: int = 0
    """With the overhead."""

    def total_bytes(self, frames: float, size_bytes: float) -> float:
        """What frames of this total length count as. Only their mean is raised to the least."""
        return max(size_bytes + frames * self.overhead_bytes, frames * self.least_bytes)

    def size(self, frame_bytes: int) -> int:
        return max(frame_bytes + self.overhead_bytes, self.least_bytes)

    @property
    def packet_overhead_bytes(self) -> int:
        """The overhead as users give it, which includes the Ethernet header."""
        return self.overhead_bytes + ETHERNET_HEADER_BYTES


@dataclass(frozen=True)
class Link:
    """An egress port whose queues the controller manages."""

    port: int
    rate_bps: float
    policy: str = "rd"
    k: float = 2.0
    d_s: float = 0.010
    buffer_s: float = 0.250
    mtu_bytes: int = 1500
    share_by: ShareBy = "flow"
    blocks: frozenset[Section] = frozenset()
    """The settings of policies, where they differ from the defaults."""
    framing: Framing | None = None
    """None leaves it to the target."""
    configured_bps: float | None = None
    """The config's rate, while `rdctl set --rate` has put another in `rate_bps`."""

    def at_rate(self, rate_bps: float) -> Link:
        """The link with a rate that is in force for now, and is not stored."""
        return replace(self, rate_bps=rate_bps, configured_bps=self.configured.rate_bps)

    @property
    def configured(self) -> Link:
        """The link as the config has it."""
        if self.configured_bps is None:
            return self
        return replace(self, rate_bps=self.configured_bps, configured_bps=None)

    def settings[Block: Section](self, model: type[Block]) -> Block:
        """A policy's own settings on this link."""
        return _find(self.blocks, model) or defaults(model)

    @property
    def frame_bytes(self) -> int:
        """The largest untagged frame, as the link's rate and its queues' limits count it."""
        size = self.mtu_bytes + ETHERNET_HEADER_BYTES
        return self.framing.size(size) if self.framing else size

    @property
    def tagged_frame_bytes(self) -> int:
        """The largest frame, which has two VLAN tags."""
        return self.frame_bytes + 2 * VLAN_TAG_BYTES

    @property
    def frame_time_s(self) -> float:
        """How long the link takes to send the largest untagged frame."""
        return self.frame_bytes * 8 / self.rate_bps


@dataclass(frozen=True)
class Forwarding:
    """Port pairs, and a learning bridge over other ports."""

    pairs: tuple[tuple[int, int], ...] = ()
    bridge_ports: tuple[int, ...] = ()
    static_macs: Mapping[int, int] = field(default_factory=dict)
    """MAC address, as an integer, to port."""

    @property
    def ports(self) -> list[int]:
        """Those of the bridge, and then those of the pairs."""
        return [*self.bridge_ports, *(port for pair in self.pairs for port in pair)]


@dataclass(frozen=True)
class SwitchPlan:
    """All that the control loop of one switch needs to know."""

    name: str
    links: tuple[Link, ...]
    forwarding: Forwarding | None = None
    """None leaves forwarding to the operator's own pipeline."""
    d_dscps: frozenset[int] = frozenset(D_DSCPS)
    period_s: float = 0.4
    blocks: tuple[Section, ...] = ()
    """The blocks that policies take in a switch's config, where they are given."""

    @property
    def configured(self) -> SwitchPlan:
        """The plan with the config's rates."""
        return replace(self, links=tuple(link.configured for link in self.links))

    def block[Block: Section](self, model: type[Block]) -> Block | None:
        return _find(self.blocks, model)
