"""The kinds of value that topology and experiment files hold, beyond the controller's units."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from rdcommon.errors import UserError, quoted
from rdcommon.fields import Delay
from rdcommon.quantities import format_duration, parse_duration

SHIPPED = Path(__file__).parent / "topologies"
_BYTES = {"B": 1, "bytes": 1, "kB": 10**3, "KB": 10**3, "MB": 10**6, "KiB": 1 << 10, "MiB": 1 << 20}


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def locate(name: str | Path, beside: Path = Path()) -> Path:
    """The file of that path if there is one, else the shipped file of that name."""
    path = beside / name
    if path.is_file():
        return path
    if (stem := str(name).removesuffix(".yaml")) in shipped():
        return SHIPPED / f"{stem}.yaml"
    raise UserError(f"{path}: no such file; give a path, or one of {', '.join(shipped())}")


def _label(value: object) -> str:
    # Labels become parts of namespace and metric names, in which a dot is a separator.
    if type(value) in (str, int) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", str(value)):
        return str(value)
    raise ValueError(f"{quoted(value)} cannot be a name; use up to 40 letters, digits, - and _")


def parse_number(value: Any) -> float:
    """A number, or a percentage such as 0.5%."""
    text = str(value).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"{quoted(text)} is not a number; write it as 0.005 or 0.5%") from None


def _fraction(value: Any) -> float:
    if not 0 <= (number := parse_number(value)) < 1:
        raise ValueError(f"{value} is not a share below 100%; write it as 0.005 or 0.5%")
    return number


def _link_delay(delay_s: float) -> float:
    if delay_s > 10:
        raise ValueError("a link's delay is at most 10s; shorten it")
    return delay_s


@dataclass(frozen=True)
class Size:
    """A buffer size in packets or bytes. A packet counts as a full frame."""

    count: float
    unit: Literal["packets", "B"]

    def seconds(self, rate_bps: float, frame_bytes: int) -> float:
        return 8 * self.count * (frame_bytes if self.unit == "packets" else 1) / rate_bps


def _buffer(value: Any) -> float | Size:
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)\s*([A-Za-z]*)", str(value).strip())
    if match and float(match[1]):
        if match[2].lower() in ("packets", "packet", "pkts", "pkt", "p"):
            return Size(float(match[1]), "packets")
        if match[2] in _BYTES:
            return Size(float(match[1]) * _BYTES[match[2]], "B")
    try:
        return parse_duration(value)
    except ValueError:
        raise ValueError(
            f"{quoted(value)} is not a buffer; write it like 250ms, 100 packets or 50kB"
        ) from None


def _format_buffer(value: float | Size) -> str:
    return f"{value.count:.12g} {value.unit}" if isinstance(value, Size) else format_duration(value)


Buffer = Annotated[
    float | Size, PlainValidator(_buffer), PlainSerializer(_format_buffer, when_used="json")
]
LinkDelay = Annotated[Delay, AfterValidator(_link_delay)]
Version = Annotated[Literal[1], BeforeValidator(lambda value: 1 if value == "1" else value)]
Prose = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
Label = Annotated[str, BeforeValidator(_label)]
Fraction = Annotated[float, BeforeValidator(_fraction)]
Mtu = Annotated[int, Field(ge=576, le=9000)]
