"""Models of the JSON that describes ports, wires and queues."""

from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    FailFast,
    Field,
    PlainValidator,
    Strict,
    ValidationError,
    model_validator,
)

from rdcommon.errors import UserError, quoted
from rdcommon.sections import LocatedError, Section, explain

LAST_PORT = 510
"""A v1model port has nine bits, and 511 is the drop port."""
_MAX_DELAY_S = 60
_MAX_FRAMING_BYTES = 10_000


def _number(high: float, low: float = 0) -> PlainValidator:
    """Unlike pydantic's float, this keeps an integer as it is, for Queues/Get to return."""

    def check(value: object) -> float:
        if isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high:
            return value
        raise ValueError(f"must be a number from {low:g} to {high:g}, not {quoted(value)}")

    return PlainValidator(check)


def parse_port(value: object, high: int = LAST_PORT) -> int:
    """A port number, which is a string where it is a key in JSON. Raises ValueError."""
    text = str(value)
    if not (text.isdecimal() and len(text) < 10 and int(text) <= high):
        raise ValueError(f"{quoted(value)} is not a whole number from 0 to {high}")
    return int(text)


def _check_rate(rate_bps: float) -> float:
    if 0 < rate_bps < 1:
        raise ValueError("must be at least 1, or 0 for unlimited")
    return rate_bps


def _check_pair(value: object) -> object:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"expected a list of two, not {quoted(value)}")
    return value


_Port = Annotated[int, PlainValidator(lambda value: parse_port(value))]
_FlowPort = Annotated[int, PlainValidator(lambda value: parse_port(value, 65535))]
_Rate = Annotated[float, _number(1e13), AfterValidator(_check_rate)]
_Bytes = Annotated[float, _number(1e10)]
_ExtraDelay = Annotated[float, _number(_MAX_DELAY_S, -_MAX_DELAY_S)]
type _Pair[S] = Annotated[tuple[S, S], BeforeValidator(_check_pair)]


class Line(Section):
    """A rate, where 0 is unlimited, and how it counts a frame."""

    rate_bps: _Rate = 0
    overhead_bytes: Annotated[float, _number(_MAX_FRAMING_BYTES, -_MAX_FRAMING_BYTES)] = 0
    min_frame_bytes: Annotated[float, _number(_MAX_FRAMING_BYTES)] = 0


class Emulation(Line):
    """What happens to the frames that a port sends."""

    delay_s: Annotated[float, _number(_MAX_DELAY_S)] = 0
    loss: Annotated[float, _number(1)] = 0
    flow_delays_s: Annotated[dict[_FlowPort, _ExtraDelay], FailFast()] = Field(default_factory=dict)
    ring_frames: Annotated[int, _number(1 << 16), AfterValidator(lambda value: int(value))] = 0
    """How many frames the port's receive ring holds, or 0 for the default."""

    @model_validator(mode="after")
    def _no_flow_has_a_negative_delay(self) -> Self:
        for port, extra_s in self.flow_delays_s.items():
            if extra_s < -self.delay_s:
                message = (
                    f"{extra_s:g} takes away more than delay_s; use {0 - self.delay_s:g} or more"
                )
                raise LocatedError(("flow_delays_s", str(port)), message)
        return self


class WireEnd(Emulation):
    interface: Annotated[str, Strict()]


class QueueSettings(Section):
    weight: Annotated[float, _number(1e9)]
    limit_bytes: _Bytes
    guaranteed_bps: Annotated[float, _number(1e13)] = 0
    burst_bytes: _Bytes = 0


class PortQueues(Line):
    queues: _Pair[QueueSettings]


class _PortsFile(Section):
    ports: Annotated[dict[_Port, Emulation], FailFast()]


class _WiresFile(Section):
    wires: Annotated[list[_Pair[WireEnd]], Strict(), FailFast()]


class _QueuesRequest(Section):
    ports: Annotated[dict[_Port, PortQueues | None], FailFast()]


def parse_ports(document: object) -> dict[int, Emulation]:
    """{"PORT": EMULATION}"""
    return _validate(_PortsFile, {"ports": document}).ports


def parse_wires(document: object) -> list[WireEnd]:
    """{"wires": [[END, END], ...]}. Ends 2n and 2n + 1 of the result are joined."""
    return [end for wire in _validate(_WiresFile, document).wires for end in wire]


def parse_queues(document: object) -> dict[int, PortQueues | None]:
    """The request of Queues/Set. A port that is null goes back to being a FIFO."""
    return _validate(_QueuesRequest, document).ports


def _validate[S: Section](model: type[S], document: object) -> S:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        location, cause = explain(error, model)
        # For this one fault, `explain` gives advice that suits only YAML.
        if (first := error.errors()[0])["type"] in ("model_type", "dict_type"):
            location, cause = first["loc"], f"expected an object, not {quoted(first['input'])}"
    keys = [str(key) for key in location if key != "[key]"]
    path = ".".join(key if key.isprintable() and len(key) < 64 else quoted(key) for key in keys)
    raise UserError(f"{path or 'the top level'}: {cause}")
