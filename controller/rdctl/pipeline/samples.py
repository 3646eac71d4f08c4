"""The samples that p4src/net/watch.p4 sends. They hold addresses, so none may reach a log."""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import NamedTuple

from finsy.proto import p4r

from rdctl.pipeline.constants import P4

Address = IPv4Address | IPv6Address
Prefix = IPv4Network | IPv6Network


class FlowKey(NamedTuple):
    """A flow as the parser keys it."""

    form: int
    source: int
    destination: int
    protocol: int
    ports: int
    """Or what takes their place: a TEID, a flow label, or the kind of a frame that is not IP."""

    @property
    def addresses(self) -> tuple[Address, Address] | None:
        """The source and the destination, if it is IP."""
        if self.form & P4["RD_FORM_IPV4"]:
            return IPv4Address(self.source), IPv4Address(self.destination)
        if self.form & P4["RD_FORM_IPV6"]:
            return IPv6Address(self.source), IPv6Address(self.destination)
        return None

    def involves(self, prefix: Prefix) -> bool:
        return any(address in prefix for address in self.addresses or ())


class FlowHash(NamedTuple):
    """All that the counters know of a flow. Several flows may have the same."""

    value: int
    class_number: int


class Sample(NamedTuple):
    key: FlowKey
    hash: FlowHash
    is_heavy: bool


def decode(digests: p4r.DigestList, entry_port: int) -> Iterator[Sample]:
    """The samples of one link. Those of the last watch's link may still be on their way."""
    for data in digests.data:
        source, destination, ports, protocol, form, port, flow, grade, class_number = (
            int.from_bytes(member.bitstring) for member in data.struct.members
        )
        if port == entry_port:
            key = FlowKey(form, source, destination, protocol, ports)
            yield Sample(key, FlowHash(flow, class_number), grade == P4["RD_YOUNG"])
