"""The `forwarding:` block of a switch in the config file."""

import re
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    WithJsonSchema,
    model_validator,
)

from rdcommon.errors import quoted
from rdcommon.fields import Port
from rdcommon.sections import LocatedError, Location, Section
from rdctl.config.repeats import distinct_keys, first_repeat
from rdctl.model import Forwarding


def _parse_mac(text: object) -> int:
    if not re.fullmatch(r"[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5}", str(text)):
        raise ValueError(f"{quoted(text)} is not a MAC address; write it like 02:00:00:00:00:01")
    return int(re.sub("[:-]", "", str(text)), 16)


def _check_pair(value: object) -> object:
    if isinstance(value, list) and len(value) != 2:
        raise ValueError(f"{quoted(value)} is not two ports; write pairs like [[1, 2], [3, 4]]")
    return value


Mac = Annotated[int, BeforeValidator(_parse_mac), WithJsonSchema({"type": "string"})]


class Bridge(Section):
    """A learning bridge."""

    ports: tuple[Port, ...] = Field(min_length=1)
    """Its ports."""
    macs: Annotated[dict[Mac, Port], distinct_keys("address")] = Field(default_factory=dict)
    """Static entries: MAC address to port."""


class ForwardingConfig(Section):
    """Forwarding by the built-in controls."""

    pairs: tuple[Annotated[tuple[Port, Port], BeforeValidator(_check_pair)], ...] = ()
    """Ports joined two by two, as a bump in the wire."""
    bridge: Bridge | None = None

    def ports(self) -> Iterator[tuple[Location, int]]:
        """Each port that is listed, with its location."""
        for index, pair in enumerate(self.pairs):
            yield from ((("pairs", index), port) for port in pair)
        for index, port in enumerate(self.bridge.ports if self.bridge else ()):
            yield ("bridge", "ports", index), port

    @model_validator(mode="after")
    def _check(self) -> Self:
        if location := first_repeat(self.ports()):
            raise LocatedError(
                location[0], f"port {location[1]} is listed twice; a port has one use"
            )
        for port in self.bridge.macs.values() if self.bridge else ():
            if self.bridge and port not in self.bridge.ports:
                raise LocatedError(("bridge", "macs"), f"port {port} is not in 'ports'; add it")
        return self

    def plan(self) -> Forwarding:
        """The same, for the control loop."""
        if self.bridge is None:
            return Forwarding(self.pairs)
        return Forwarding(self.pairs, self.bridge.ports, self.bridge.macs)
