"""The settings of a link as files give them, and which of them can work."""

from decimal import ROUND_UP, Context
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Field,
    WithJsonSchema,
)

from rdcommon.errors import quoted
from rdcommon.fields import Duration, NotBoolean, Rate
from rdcommon.quantities import format_duration, format_rate
from rdcommon.sections import Section
from rdctl.model import Link
from rdctl.policies import POLICIES, mcp
from rdctl.policies.fifo.ramps import Ramp, RedOptions, RioOptions, TmdOptions

MAX_K = 1000
MAX_D_S = 1.0
LINK_FIELDS = {
    "policy": "policy",
    "k": "k",
    "d": "d_s",
    "buffer": "buffer_s",
    "mtu": "mtu_bytes",
    "red": "red",
    "rio": "rio",
    "tmd": "tmd",
}
"""Each key of LinkOptions, and the field of Link that it sets."""


def check_policy(name: str) -> str:
    """Return `name`, or raise ValueError if there is no such policy."""
    if name not in POLICIES:
        raise ValueError(f"{quoted(name)} is not a policy; choose from {', '.join(POLICIES)}")
    return name


def check_k(k: float) -> float:
    """Return `k`, or raise ValueError if no link could work with it."""
    if not 0 < k <= MAX_K:
        raise ValueError(f"k must be above 0 and at most {MAX_K}, not {k:g}; 2 is usual")
    return k


Policy = Annotated[
    str, AfterValidator(check_policy), WithJsonSchema({"type": "string", "enum": [*POLICIES]})
]
Ratio = Annotated[
    float,
    AfterValidator(check_k),
    NotBoolean,
    WithJsonSchema({"type": "number", "exclusiveMinimum": 0, "maximum": MAX_K}),
]


class LinkOptions(Section):
    """Settings of a link that may be inherited."""

    policy: Policy | None = None
    """How the link's two queues are run. Default: rd."""
    k: Ratio | None = None
    """The rate of a greedy R flow over that of a greedy D flow. Default: 2."""
    d: Duration | None = None
    """The longest that a class D packet waits. Default: 10ms."""
    buffer: Duration | None = None
    """Both queues together, as time at the link's rate. Default: 250ms."""
    mtu: Annotated[int, Field(ge=68, le=65535)] | None = None
    """The largest IP packet on the link, in bytes. Default: 1500."""
    red: RedOptions | None = None
    rio: RioOptions | None = None
    tmd: TmdOptions | None = None

    def link_fields(self) -> dict[str, Any]:
        """The settings that are given, as arguments for Link."""
        given = ((field, getattr(self, key)) for key, field in LINK_FIELDS.items())
        return {field: value for field, value in given if value is not None}


class LinkConfig(LinkOptions):
    """An egress port whose queues the controller manages."""

    rate: Rate
    """The rate at which the port sends."""


def link_fault(link: Link) -> str | None:
    """Why the link's settings cannot work, and what would."""
    if link.d_s > MAX_D_S:
        return f"d = {format_duration(link.d_s)} is too long; use at most {MAX_D_S:g}s"
    spans = {"d": link.d_s} if POLICIES[link.policy].uses_d else {}
    for key, span_s in (spans | {"buffer": link.buffer_s}).items():
        if span_s < link.frame_time_s:
            least_s = float(Context(3, ROUND_UP).create_decimal_from_float(link.frame_time_s))
            return (
                f"{key} = {format_duration(span_s)} is less than the time to send one "
                f"{link.mtu_bytes}-byte packet at {format_rate(link.rate_bps)}; "
                f"use {format_duration(least_s)} or more"
            )
    if link.policy == "mcp" and link.rate_bps > mcp.MAX_RATE_BPS:
        return f"mcp measures at most {format_rate(mcp.MAX_RATE_BPS)}; lower the link's rate"
    ramps: dict[str, list[Ramp]] = {"red": [link.red], "rio": [link.rio.in_, link.rio.out]}
    for ramp in ramps.get(link.policy, []):
        if ramp.max > link.buffer_s:
            return (
                f"{link.policy}'s max = {format_duration(ramp.max)} is more than "
                f"buffer = {format_duration(link.buffer_s)}; lower the one or raise the other"
            )
    return None
