"""What the operator asked for, in base units. The config file is parsed into these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

from rdctl.policies.fifo.ramps import RedOptions, RioOptions, TmdOptions
from rdctl.policies.rio.edge import Edge

T = TypeVar("T")

Target = Literal["embedded", "bmv2", "tofino"]

ETHERNET_HEADER_BYTES = 14
VLAN_TAG_BYTES = 4
D_DSCPS = (45, 46)

_RED, _RIO, _TMD = RedOptions(), RioOptions(), TmdOptions()


class PerClass(NamedTuple, Generic[T]):
    """One value for each class. The position is the class's number in the data plane."""

    R: T
    D: T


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
    red: RedOptions = _RED
    rio: RioOptions = _RIO
    tmd: TmdOptions = _TMD

    @property
    def options(self) -> RedOptions | RioOptions | TmdOptions | None:
        """The policy's own settings, if it has any."""
        own: dict[str, RedOptions | RioOptions | TmdOptions] = {
            "red": self.red,
            "rio": self.rio,
            "tmd": self.tmd,
        }
        return own.get(self.policy)

    @property
    def frame_bytes(self) -> int:
        """The largest untagged frame."""
        return self.mtu_bytes + ETHERNET_HEADER_BYTES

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


@dataclass(frozen=True)
class SwitchPlan:
    """All that the control loop of one switch needs to know."""

    name: str
    links: tuple[Link, ...]
    forwarding: Forwarding | None = None
    """None leaves forwarding to the operator's own pipeline."""
    d_dscps: frozenset[int] = frozenset(D_DSCPS)
    period_s: float = 0.4
    edge: Edge | None = None

    @property
    def tagging(self) -> Edge | None:
        """A switch with a RIO link believes no tag until it is told whom to trust."""
        return self.edge or (Edge() if any(link.policy == "rio" for link in self.links) else None)
