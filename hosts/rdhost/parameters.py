"""A program's parameters: from what people write to the integers that eBPF reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from rdcommon.errors import UserError, quoted
from rdcommon.quantities import DSCP_NAMES

ONE = 1 << 32
"""1.0 in the fixed-point format of fractions, as in bpf/program.h."""

Settings = Mapping[str, object]

_QUANTITY = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?) *(.*)", re.ASCII)


@dataclass(frozen=True)
class Kind:
    expected: str
    units: Mapping[str, float]
    least: int
    most: int
    words: Mapping[str, int] = field(default_factory=dict)
    whole: bool = False

    def parse(self, written: object) -> int:
        text = str(written).strip().replace("Bps", " bytes").lower()
        if text in self.words:
            return self.words[text]
        if (match := _QUANTITY.fullmatch(text)) and match[2] in self.units:
            value = float(match[1]) * self.units[match[2]]
            if self.least <= value <= self.most and (value.is_integer() or not self.whole):
                return round(value)
        raise UserError(f"expected {self.expected}, not {quoted(written)}")


_MICROSECONDS = {"us": 1, "µs": 1, "ms": 1e3, "s": 1e6}
_BITS = {
    prefix + unit: 1000**power
    for power, prefix in enumerate(["", "k", "m", "g"])
    for unit in ("bit", "bit/s", "bps")
}
_SWITCH = {"on": 1, "true": 1, "yes": 1, "1": 1, "off": 0, "false": 0, "no": 0, "0": 0}
_DSCPS = {
    **{name.lower(): dscp for name, dscp in DSCP_NAMES.items()},
    **{format(n, style): n for n in range(64) for style in ("#x", "#04x")},
}
_DSCP = "a name such as EF or a number up to 63 (184, for one, is the TOS byte of DSCP 46)"

KINDS = {
    "count": Kind("a whole number from 1 to 1000000", {"": 1}, 1, 10**6, whole=True),
    "count_or_off": Kind(
        "off or a whole number up to 1000000", {"": 1}, 0, 10**6, {"off": 0, "false": 0}, whole=True
    ),
    "power": Kind("a whole number from 0 to 8", {"": 1}, 0, 8, whole=True),
    "time": Kind("a time from 1us to 10s, such as 20ms", _MICROSECONDS, 1, 10**7),
    "time_or_auto": Kind("auto or a time such as 100ms", _MICROSECONDS, 1, 10**7, {"auto": 0}),
    "time_or_off": Kind(
        "off or a time up to 10s, such as 2s", _MICROSECONDS, 1, 10**7, {"off": 0, "false": 0}
    ),
    "fraction": Kind("a share above 0, such as 5% or 0.05", {"": ONE, "%": ONE / 100}, 1, ONE),
    "rate": Kind("a rate up to 1000Gbit, such as 5Mbit", _BITS, 0, 10**12, {"0": 0}),
    "dscp": Kind(_DSCP, {"": 1}, 0, 63, _DSCPS, whole=True),
    "switch": Kind("on or off", {}, 0, 1, _SWITCH),
}
"""In eBPF a time is in µs, auto and off are 0, a fraction counts 1 / ONE, a rate is in bit/s."""


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    default: str
    meaning: str
