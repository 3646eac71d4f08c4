"""Service profiles, by which a switch at the edge tags packets IN or OUT for policy rio."""

import ipaddress
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)

from rdcommon.errors import quoted
from rdcommon.fields import Duration, Name, NotBoolean, Port, Rate, at_most
from rdcommon.sections import LocatedError, Section

DEFAULT_WINDOWS_S = {"token-bucket": 0.25, "tsw": 1.0}
MAX_RATE_BPS = 400e9

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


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


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


Prefix = Annotated[
    Network,
    BeforeValidator(_parse_network),
    PlainSerializer(str, when_used="json"),
    WithJsonSchema({"type": "string"}),
]
TransportPort = Annotated[int, Field(ge=1, le=65535), NotBoolean]


class Profile(Section):
    """A target rate, and the packets that share it. What is left out matches anything."""

    rate: Rate
    """The rate of Ethernet frames that are tagged IN."""
    tagger: Annotated[Literal["token-bucket", "tsw"], BeforeValidator(_lower_case)] = "token-bucket"
    """A token bucket, or a time-sliding window."""
    window: Annotated[Duration, AfterValidator(at_most(10.0))] | None = None
    """The time over which the rate is averaged. Default: 250ms, or 1s for tsw."""
    source: Prefix | None = None
    destination: Prefix | None = None
    protocol: Annotated[Literal["tcp", "udp"], BeforeValidator(_lower_case)] | None = None
    source_port: TransportPort | None = None
    destination_port: TransportPort | None = None

    @property
    def window_s(self) -> float:
        return self.window or DEFAULT_WINDOWS_S[self.tagger]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rate > MAX_RATE_BPS:
            raise LocatedError(["rate"], "is faster than any port; use at most 400Gbit")
        if self.source and self.destination and self.source.version != self.destination.version:
            raise ValueError("one address is IPv4 and the other IPv6; use a profile for each")
        return self


class PortProfile(Profile):
    """A service profile for traffic that enters by one port."""

    port: Port
    """The port by which the traffic enters."""


class Edge(Section):
    """Which packets that enter this switch are IN."""

    trusted: tuple[Port, ...] = ()
    """Ports whose packets keep their tags: those that face other tagging switches."""
    profiles: dict[Name, PortProfile] = Field(default_factory=dict)
    """By name. A packet belongs to the first that matches."""
