"""What picks out traffic, in a rule or in any other block that has to."""

from typing import Self

from pydantic import model_validator

from rdcommon.sections import LocatedError, Section
from rdctl.classify.values import (
    PROTOCOLS,
    Dscps,
    Ecns,
    Prefixes,
    Priorities,
    Protocols,
    TransportPorts,
    Vlans,
    members,
)

WITH_PORTS = frozenset({PROTOCOLS["tcp"], PROTOCOLS["udp"]})


class Match(Section):
    """A frame matches if it has one of the values of each key that is given."""

    vlan: Vlans | None = None
    """The ID in the outer tag."""
    vlan_priority: Priorities | None = None
    """The priority in the outer tag."""
    inner_vlan: Vlans | None = None
    """The ID in the second tag."""
    source: Prefixes | None = None
    destination: Prefixes | None = None
    either_address: Prefixes | None = None
    """The source or the destination."""
    protocol: Protocols | None = None
    source_port: TransportPorts | None = None
    destination_port: TransportPorts | None = None
    either_port: TransportPorts | None = None
    """The source port or the destination port."""
    dscp: Dscps | None = None
    ecn: Ecns | None = None

    @property
    def names_ports(self) -> bool:
        return bool(self.source_port or self.destination_port or self.either_port)

    @property
    def names_marks(self) -> bool:
        """Whether it looks at what a sender may set to ask for a service."""
        return bool(self.dscp or self.ecn or self.vlan_priority)

    @property
    def versions(self) -> set[int] | None:
        """Those of IP that its addresses allow, or None if it names no address."""
        lists = filter(None, (self.source, self.destination, self.either_address))
        each = [{network.version for network in networks} for networks in lists]
        return set.intersection(*each) if each else None

    @model_validator(mode="after")
    def _check_match(self) -> Self:
        if self.versions == set():
            raise ValueError("one address is IPv4 and the other IPv6, so no packet has both")
        if self.names_ports and self.protocol and not members(self.protocol) <= WITH_PORTS:
            raise LocatedError(
                ["protocol"], "only tcp and udp are matched by port; remove the others or the ports"
            )
        return self
