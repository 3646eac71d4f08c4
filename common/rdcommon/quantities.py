"""Rates, durations and DSCPs as people write them. It imports little, to load quickly."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal

from rdcommon.errors import UserError, quoted

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
_QUANTITY = re.compile(rf"({_NUMBER})\s*([^\s\d.,]*)")
_RATE_UNIT = re.compile(r"([kmgtKMGT]?)(.*)")
_BITS = re.compile(r"(?i:bits?(/s|/sec|ps)?)|b(ps|/s)?")
_BYTES = re.compile(r"B(ps|PS|/s)?|(?i:bytes?(/s)?)")

_RATE_POWERS = {"T": 12, "G": 9, "M": 6, "k": 3, "": 0}
_TIME_POWERS = {"s": 0, "ms": -3, "us": -6, "ns": -9}
_SECONDS = {
    **dict.fromkeys(("ns", "nsec"), Decimal("1e-9")),
    **dict.fromkeys(("us", "usec", "\N{GREEK SMALL LETTER MU}s"), Decimal("1e-6")),
    **dict.fromkeys(("ms", "msec"), Decimal("1e-3")),
    **dict.fromkeys(("s", "sec"), Decimal(1)),
    "min": Decimal(60),
}

DSCP_NAMES = {
    "DF": 0,
    "BE": 0,
    "LE": 1,
    "VA": 44,
    "NQB": 45,
    "EF": 46,
    **{f"CS{n}": 8 * n for n in range(8)},
    **{f"AF{n}{drop}": 8 * n + 2 * drop for n in (1, 2, 3, 4) for drop in (1, 2, 3)},
}


class QuantityError(UserError, ValueError):
    """A ValueError too, so that pydantic adds the location to it."""


def counted(number: int, noun: str) -> str:
    """`1 link`, `2 links`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _split(text: object, kind: str, example: str) -> tuple[Decimal, str]:
    match = _QUANTITY.fullmatch(str(text).strip()) if len(str(text)) <= 40 else None
    if not match:
        raise QuantityError(f"{quoted(text)} is not a {kind}; write it like {example}")
    return Decimal(match[1]), match[2]


def parse_rate(text: object) -> float:
    """Bits per second, from the likes of `100Mbit`, `100 Mbps` and `0.1gbit`."""
    number, unit = _split(text, "rate", "100Mbit or 2.5Gbit")
    if number <= 0:
        raise QuantityError(f"a rate must be above zero, not {quoted(text)}; write it like 100Mbit")
    match = _RATE_UNIT.fullmatch(unit)
    assert match
    prefix = match[1].upper().replace("K", "k")
    rate_bps = float(number.scaleb(_RATE_POWERS[prefix]))
    if _BITS.fullmatch(match[2]):
        return rate_bps
    if _BYTES.fullmatch(match[2]):
        raise QuantityError(
            f"{quoted(text)} is in bytes, and rates are in bits per second; "
            f"write {format_rate(rate_bps)}, or {format_rate(8 * rate_bps)} if you meant bytes"
        )
    meant = format_rate(rate_bps) if prefix else _likely_rates(rate_bps)
    lack = "an unknown unit" if match[2] else "no unit"
    raise QuantityError(f"{quoted(text)} has {lack}; write it like {meant}")


def _likely_rates(number: float) -> str:
    """Other tools take a bare number as bit/s, kbit/s or Mbit/s. Few of these fit a real link."""
    readings_bps = [number * 10**power for power in (0, 3, 6, 9)]
    likely = [bps for bps in readings_bps if 256e3 <= bps <= 10e9]
    return " or ".join(map(format_rate, likely or [number if number > 1 else 100e6]))


def parse_duration(text: object, *, allow_zero: bool = False) -> float:
    """Seconds, from the likes of `10ms`, `10 ms` and `500us`."""
    number, unit = _split(text, "duration", "10ms or 2.5s")
    if number == 0 and allow_zero:
        return 0.0
    if number <= 0:
        least = "zero or more" if allow_zero else "above zero"
        raise QuantityError(f"a duration must be {least}, not {quoted(text)}; write it like 10ms")
    if unit.casefold() not in _SECONDS:
        lack = "an unknown unit" if unit else "no unit"
        raise QuantityError(f"{quoted(text)} has {lack}; write {number}ms, or use us or s")
    return float(number * _SECONDS[unit.casefold()])


def parse_dscp(value: object) -> int:
    """A DSCP, from its name, or its number in decimal or hexadecimal."""
    text = str(value).strip().upper()
    if text in DSCP_NAMES:
        return DSCP_NAMES[text]
    if re.fullmatch(r"[0-9]{1,3}|0X[0-9A-F]{1,2}", text):
        number = int(text, 16 if "X" in text else 10)
        if number < 64:
            return number
        if number < 256:
            raise QuantityError(
                f"{number} is the TOS byte of DSCP {number >> 2}; write {number >> 2}"
            )
    raise QuantityError(
        f"{quoted(value)} is not a DSCP; write 0 to 63, or a name such as EF, NQB, AF41 or CS5"
    )


def _scaled(value: float, powers: Mapping[str, int], digits: int) -> str:
    number = Decimal(f"{value:.{digits}g}")
    unit = next((u for u, power in powers.items() if number.adjusted() >= power), [*powers][-1])
    return f"{number.scaleb(-powers[unit]).normalize():f}{unit}"


def format_rate(rate_bps: float, digits: int = 12) -> str:
    """The text that `parse_rate` reads, to so many significant digits."""
    return _scaled(rate_bps, _RATE_POWERS, digits) + "bit"


def format_size(size_bytes: float, digits: int = 3) -> str:
    """Bytes with a decimal prefix."""
    return _scaled(size_bytes, _RATE_POWERS, digits) + "B"


def format_duration(duration_s: float, digits: int = 12) -> str:
    """The text that `parse_duration` reads, to so many significant digits."""
    return _scaled(duration_s, _TIME_POWERS, digits)


def format_block(values: Mapping[str, object]) -> str:
    """Settings or metrics on one line, as YAML would have them."""
    return json.dumps(values).replace('"', "").replace("null", "-")
