"""Turns a Match into ternary patterns for the key FRAME_MATCH of p4src/net/headers.p4.

A pattern holds the whole key in two integers, so patterns are cheap to combine and to compare.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import accumulate
from typing import NamedTuple

from rdctl.classify.match import WITH_PORTS, Match
from rdctl.classify.values import Network, Spans, joined, members
from rdctl.pipeline.entries import Key, key

_WIDTHS = {
    **{"port": 9, "tagged": 1, "vlan": 16, "twice_tagged": 1, "inner_vlan": 16},
    **{"ipv4": 1, "ipv6": 1, "dscp": 6, "ecn": 2, "source": 128, "destination": 128},
    **{"protocol": 8, "has_ports": 1, "ports": 32, "discovery": 1},
}
_SHIFTS = dict(zip(_WIDTHS, accumulate(_WIDTHS.values(), initial=0), strict=False))
_ADDRESS_BITS = {4: 32, 6: 128}
ALL_PORTS = frozenset(range(1 << _WIDTHS["port"]))


class Pattern(NamedTuple):
    value: int = 0
    mask: int = 0

    def key(self, table: str, priority: int) -> Key:
        fields = {
            name: (self.value >> _SHIFTS[name] & mask, mask) for name, mask in _masks(self.mask)
        }
        return key(table, priority=priority, **fields)

    @classmethod
    def of(cls, entry: Key) -> Pattern:
        fields = [(_SHIFTS[name], own) for name, own in entry.match if not isinstance(own, int)]
        return cls(*(sum(own[part] << shift for shift, own in fields) for part in (0, 1)))


@lru_cache(maxsize=1024)
def _masks(mask: int) -> list[tuple[str, int]]:
    each = ((name, mask >> _SHIFTS[name] & (1 << bits) - 1) for name, bits in _WIDTHS.items())
    return [(name, own) for name, own in each if own]


Choice = Sequence[Pattern]
"""A frame has to match one of these."""
ANYTHING: Choice = (Pattern(),)


class Product(NamedTuple):
    """A frame has to match each of these choices."""

    choices: Sequence[Choice]

    @property
    def size(self) -> int:
        """The most patterns that it expands to."""
        return math.prod(map(len, self.choices))

    def expand(self) -> Choice:
        return reduce(_both, sorted(self.choices, key=len), ANYTHING)


def _both(first: Choice, second: Choice) -> Choice:
    return [
        Pattern(one.value | other.value, one.mask | other.mask)
        for one in first
        for other in second
        if not (one.value ^ other.value) & one.mask & other.mask
    ]


def flags(**values: int) -> Choice:
    """Of one-bit fields."""
    value = sum(own << _SHIFTS[name] for name, own in values.items())
    return [Pattern(value, sum(1 << _SHIFTS[name] for name in values))]


def _blocks(spans: Spans) -> Iterator[tuple[int, int]]:
    """The fewest aligned blocks that make up the ranges, each as its start and size."""
    for low, high in spans:
        start = low
        while start <= high:
            size = 1 << (high - start + 1).bit_length() - 1
            size = min(size, start & -start or size)
            yield start, size
            start += size


def _field(
    name: str, blocks: Iterable[tuple[int, int]], bits: int = 0, at: int = 0
) -> list[Pattern]:
    """`bits` and `at` choose a part of the field."""
    shift, whole = _SHIFTS[name] + at, 1 << (bits or _WIDTHS[name])
    return [Pattern(start << shift, whole - size << shift) for start, size in blocks]


@lru_cache(maxsize=1024)
def on_ports(ports: frozenset[int], in_use: frozenset[int] = ALL_PORTS) -> Choice:
    """Frames that enter by these ports. No pattern is spent on ports that are not in use."""
    blocks = _blocks(joined((port, port) for port in ports))
    return _field("port", (b for b in blocks if not in_use.isdisjoint(range(b[0], b[0] + b[1]))))


def products(match: Match, *more: Choice, only_ip: bool = False) -> list[Product]:
    """The frames that match, and match `more` too. `only_ip` says that no others are looked up.

    An absent header's fields hold anything, so each goes with the header's valid bit. The fields
    of the IP header are copies, which are zero without one.
    """
    choices = [*more, *_tags(match), *_transport(match)]
    protocol = match.protocol
    if match.names_ports and protocol and members(protocol) == WITH_PORTS:
        protocol = None
    fields = {"dscp": match.dscp, "ecn": match.ecn, "protocol": protocol}
    given = {name: spans for name, spans in fields.items() if spans}
    choices += (_field(name, _blocks(spans)) for name, spans in given.items())

    if versions := match.versions:
        return [Product([*choices, *_addresses(match, each)]) for each in sorted(versions)]
    takes_zeros = given and all(spans[0][0] == 0 for spans in given.values())
    if takes_zeros and not (match.names_ports or only_ip):
        choices.append([*flags(ipv4=1), *flags(ipv6=1)])
    return [Product(choices)]


def _tags(match: Match) -> Iterator[Choice]:
    if match.vlan:
        yield from (flags(tagged=1), _field("vlan", _blocks(match.vlan), 12))
    if match.vlan_priority:
        yield from (flags(tagged=1), _field("vlan", _blocks(match.vlan_priority), 3, at=13))
    if match.inner_vlan:
        yield from (flags(twice_tagged=1), _field("inner_vlan", _blocks(match.inner_vlan), 12))


def _transport(match: Match) -> Iterator[Choice]:
    for ports, ends in (
        (match.source_port, [16]),
        (match.destination_port, [0]),
        (match.either_port, [16, 0]),
    ):
        if ports:
            yield flags(has_ports=1)
            yield [own for at in ends for own in _field("ports", _blocks(ports), 16, at)]


def _addresses(match: Match, version: int) -> Iterator[Choice]:
    yield flags(**{f"ipv{version}": 1})
    for networks, ends in (
        (match.source, ["source"]),
        (match.destination, ["destination"]),
        (match.either_address, ["source", "destination"]),
    ):
        if networks:
            spans = joined(_span(network) for network in networks if network.version == version)
            bits = _ADDRESS_BITS[version]
            yield [own for end in ends for own in _field(end, _blocks(spans), bits)]


def _span(network: Network) -> tuple[int, int]:
    first = int(network.network_address)
    return first, first + (1 << network.max_prefixlen - network.prefixlen) - 1


class FirstMatch[Owner]:
    """The patterns of a table so far, from the highest priority down."""

    def __init__(self) -> None:
        self._by_mask: dict[int, dict[int, Owner]] = {}
        self._wider: dict[int, tuple[list[int], int]] = {}
        """For a mask, those that leave out some of its bits, and how many have been looked at."""
        self._masks: list[int] = []

    def add(self, pattern: Pattern, owner: Owner) -> Owner | None:
        """Add the pattern, or give the owner of an earlier one that takes all of its frames."""
        if pattern.mask not in self._by_mask:
            self._by_mask[pattern.mask] = {}
            self._masks.append(pattern.mask)
        wider, seen = self._wider.get(pattern.mask, ([], 0))
        wider += [mask for mask in self._masks[seen:] if mask & pattern.mask == mask]
        self._wider[pattern.mask] = wider, len(self._masks)
        for mask in wider:
            if (earlier := self._by_mask[mask].get(pattern.value & mask)) is not None:
                return earlier
        self._by_mask[pattern.mask][pattern.value] = owner
        return None
