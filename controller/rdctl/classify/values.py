"""The sets of numbers and of addresses that a match names: one value, or a list."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import GetCoreSchemaHandler, PlainSerializer, PlainValidator, WithJsonSchema
from pydantic_core import CoreSchema, core_schema

from rdcommon.errors import quoted
from rdcommon.quantities import parse_dscp

Spans = tuple[tuple[int, int], ...]
"""Ranges with both ends included, in order. No two touch."""
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

PROTOCOLS = {
    **{"icmp": 1, "igmp": 2, "tcp": 6, "udp": 17, "rsvp": 46, "gre": 47, "esp": 50, "ah": 51},
    **{"icmpv6": 58, "eigrp": 88, "ospf": 89, "pim": 103, "vrrp": 112, "l2tp": 115, "sctp": 132},
    **{"ipip": 4, "ipv6-encap": 41},
}
ECN_NAMES = {"not-ect": 0, "ect(1)": 1, "ect(0)": 2, "ce": 3, "ect1": 1, "ect0": 2}

_NUMBER = re.compile(r"[0-9]{1,9}|0x[0-9a-f]{1,8}")
_RANGE = re.compile(r"(\w+) ?[-\N{EN DASH}] ?(\w+)")


def joined(ranges: Iterable[tuple[int, int]]) -> Spans:
    spans: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if spans and low <= spans[-1][1] + 1:
            spans[-1] = spans[-1][0], max(high, spans[-1][1])
        else:
            spans.append((low, high))
    return tuple(spans)


def members(spans: Spans) -> frozenset[int]:
    return frozenset(number for low, high in spans for number in range(low, high + 1))


def _items(written: object) -> list[object]:
    """Text with commas is a list whose brackets were left out."""
    if isinstance(written, str):
        return [part.strip() for part in written.split(",")]
    items = [*written] if isinstance(written, list | tuple) else [written]
    if not items:
        raise ValueError("an empty list matches nothing; remove it to match anything")
    return items


def _one_or_many[T](items: list[T]) -> T | list[T]:
    return items[0] if len(items) == 1 else items


def _schema(*kinds: str) -> dict[str, Any]:
    one = {"type": [*kinds]}
    return {"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]}


@dataclass(frozen=True, eq=False)
class Numbers:
    """Annotates a field of Spans, which is written as numbers, names and ranges."""

    kind: str
    most: int
    example: str
    names: Mapping[str, int] | None = None
    parse_one: Callable[[object], int] | None = None

    def __get_pydantic_core_schema__(self, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            self._parse,
            serialization=core_schema.plain_serializer_function_ser_schema(self.written),
        )

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        return _schema("integer", "string")

    def written(self, spans: Spans) -> object:
        names = {number: name for name, number in (self.names or {}).items()}
        return _one_or_many(
            [names.get(low, low) if low == high else f"{low}-{high}" for low, high in spans]
        )

    def _parse(self, written: object) -> Spans:
        return joined(map(self._span, _items(written)))

    def _span(self, item: object) -> tuple[int, int]:
        ends = isinstance(item, str) and _RANGE.fullmatch(item)
        if not ends or ends[0].lower() in (self.names or ()):
            return (number := self._number(item)), number
        low, high = map(self._number, ends.groups())
        if low > high:
            raise ValueError(f"{quoted(item)} runs backwards; write {ends[2]}-{ends[1]}")
        return low, high

    def _number(self, item: object) -> int:
        if self.parse_one:
            return self.parse_one(item)
        text = str(item).lower()
        if self.names and text in self.names:
            return self.names[text]
        if (
            _NUMBER.fullmatch(text)
            and (number := int(text, 16 if "x" in text else 10)) <= self.most
        ):
            return number
        raise ValueError(
            f"{quoted(item)} is not {self.kind}; write 0 to {self.most}, {self.example}"
        )


SWITCH_PORTS = Numbers("a switch port", 511, "a range like 1-24, or a list")
SwitchPorts = Annotated[Spans, SWITCH_PORTS]
Vlans = Annotated[Spans, Numbers("a VLAN ID", 4095, "a range like 100-199, or a list")]
Priorities = Annotated[Spans, Numbers("a VLAN priority", 7, "a range like 5-7, or a list")]
TransportPorts = Annotated[
    Spans, Numbers("a TCP or UDP port", 65535, "a range like 5060-5061, or a list like [80, 443]")
]
Protocols = Annotated[
    Spans, Numbers("an IP protocol", 255, f"or one of {', '.join(PROTOCOLS)}", PROTOCOLS)
]
Dscps = Annotated[Spans, Numbers("a DSCP", 63, "or a name", parse_one=parse_dscp)]
Ecns = Annotated[Spans, Numbers("an ECN value", 3, "or not-ect, ect0, ect1 or ce", ECN_NAMES)]


def _parse_network(text: object) -> Network:
    try:
        written = ipaddress.ip_interface(str(text))
    except ValueError:
        raise ValueError(
            f"{quoted(text)} is not an address or prefix; write it like 10.0.0.1 or 10.0.0.0/24"
        ) from None
    if int(written.ip) != int(written.network.network_address):
        raise ValueError(
            f"{quoted(text)} has bits set beyond its prefix; "
            f"write {written.network}, or {written.ip} for one host"
        )
    return written.network


Prefixes = Annotated[
    tuple[Network, ...],
    PlainValidator(lambda written: tuple(map(_parse_network, _items(written)))),
    PlainSerializer(lambda networks: _one_or_many([*map(str, networks)])),
    WithJsonSchema(_schema("string")),
]
