"""Field types for the values that configs and topologies share."""

import re
from collections.abc import Callable
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from rdcommon.errors import quoted
from rdcommon.quantities import format_duration, format_rate, parse_dscp, parse_duration, parse_rate

_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"


def _parse_name(value: object) -> str:
    if type(value) in (str, int) and re.fullmatch(_NAME, str(value)):
        return str(value)
    raise ValueError(
        f"{quoted(value)} cannot be a name; "
        "use up to 63 letters, digits, '_', '.' and '-', starting with a letter or digit"
    )


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number; write one")
    return value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


def at_most(longest_s: float) -> Callable[[float], float]:
    """A check for a Duration."""

    def check(duration_s: float) -> float:
        if duration_s > longest_s:
            raise ValueError(
                f"{format_duration(duration_s)} is too long; "
                f"use at most {format_duration(longest_s)}"
            )
        return duration_s

    return check


def _spelt(*examples: str) -> WithJsonSchema:
    return WithJsonSchema(
        {"type": "string", "pattern": r"^[0-9.].*[A-Za-z]$", "examples": [*examples]}
    )


_AS_DURATION = PlainSerializer(lambda value: format_duration(value), when_used="json")

NotBoolean = BeforeValidator(_refuse_boolean)
"""For numeric fields, which would otherwise read `true` as 1."""

Port = Annotated[int, Field(ge=0, le=511), NotBoolean]
Rate = Annotated[
    float,
    BeforeValidator(lambda value: parse_rate(value)),
    PlainSerializer(lambda value: format_rate(value), when_used="json"),
    _spelt("100Mbit", "10Gbit"),
]
Duration = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(value)),
    _AS_DURATION,
    _spelt("10ms", "500us"),
]
Delay = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(value, allow_zero=True)),
    _AS_DURATION,
    _spelt("20ms", "0ms"),
]
Dscp = Annotated[
    int,
    BeforeValidator(parse_dscp),
    WithJsonSchema(
        {"anyOf": [{"type": "integer", "minimum": 0, "maximum": 63}, {"type": "string"}]}
    ),
]
ClassD = Annotated[tuple[Dscp, ...], BeforeValidator(_as_list)]
Name = Annotated[
    str, BeforeValidator(_parse_name), WithJsonSchema({"type": "string", "pattern": _NAME})
]
