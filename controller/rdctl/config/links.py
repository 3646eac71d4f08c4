"""The settings of a link as files give them, and which of them can work."""

from collections.abc import Mapping
from decimal import ROUND_UP, Context
from typing import TYPE_CHECKING, Annotated, Any, get_args

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, create_model

from rdcommon.errors import quoted
from rdcommon.fields import Duration, NotBoolean, Rate
from rdcommon.quantities import format_duration, format_rate
from rdcommon.sections import Section
from rdctl.config.framing import Mpu, Overhead, make_framing
from rdctl.model import Link, ShareBy, defaults
from rdctl.policies import POLICIES, POLICY_SETTINGS

MAX_K = 1000
MAX_D_S = 1.0
LINK_FIELDS = {
    "policy": "policy",
    "k": "k",
    "d": "d_s",
    "buffer": "buffer_s",
    "mtu": "mtu_bytes",
    "share_by": "share_by",
}
"""Each key that all policies share, and the field of Link that it sets."""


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


def check_share_by(value: object) -> str:
    """Return `value`, or raise ValueError if a link cannot be shared by it."""
    if value not in get_args(ShareBy):
        choices = ", ".join(get_args(ShareBy))
        raise ValueError(f"cannot share a link by {quoted(value)}; choose from {choices}")
    return str(value)


def uses(link: Link, key: str) -> bool:
    """Whether the link's policy takes any notice of `k`, `d` or `share_by`."""
    policy = POLICIES[link.policy]
    return {"k": policy.uses_k, "d": policy.uses_d, "share_by": policy.uses_share_by}[key]


Policy = Annotated[
    str, AfterValidator(check_policy), WithJsonSchema({"type": "string", "enum": [*POLICIES]})
]
Ratio = Annotated[
    float,
    AfterValidator(check_k),
    NotBoolean,
    WithJsonSchema({"type": "number", "exclusiveMinimum": 0, "maximum": MAX_K}),
]


class _SharedSettings(Section):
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
    overhead: Overhead | None = None
    """What the line adds to each packet, as in tc-cake: ethernet, docsis, pppoe, or a number of
    bytes that includes the 14 of the Ethernet header. Default: 14, and on a Tofino 38."""
    mpu: Mpu | None = None
    """The least that a packet counts as, with its overhead. Default: that of the overhead's name,
    or 0."""
    share_by: Annotated[ShareBy, BeforeValidator(check_share_by)] | None = None
    """What gets a share under policy rd: each flow, or each host by its address. Default: flow."""

    def given(self) -> dict[str, Any]:
        """The settings that are given, by key."""
        keys = (*LINK_FIELDS, "overhead", "mpu", *POLICY_SETTINGS)
        values = ((key, getattr(self, key)) for key in keys)
        return {key: value for key, value in values if value is not None}


if TYPE_CHECKING:
    LinkSettings = _SharedSettings
else:
    # A policy's own settings are a block under its name.
    LinkSettings = create_model(
        "LinkSettings",
        __base__=_SharedSettings,
        __doc__="Settings of a link that may be inherited.",
        **{name: (model | None, None) for name, model in POLICY_SETTINGS.items()},
    )


class LinkConfig(LinkSettings):
    """An egress port whose queues the controller manages."""

    rate: Rate
    """The rate at which the port sends."""


def make_link(
    port: int, rate_bps: float, given: Mapping[str, Any], usual_overhead: str = "raw"
) -> Link:
    """The link that has the settings given by key, and the default for each of the others."""
    fields = {field: given[key] for key, field in LINK_FIELDS.items() if key in given}
    blocks = (given[name] for name in POLICY_SETTINGS if name in given)
    changed = frozenset(block for block in blocks if block != defaults(type(block)))
    framing = make_framing(given.get("overhead"), given.get("mpu"), usual_overhead)
    return Link(port, rate_bps, **fields, blocks=changed, framing=framing)


def link_fault(link: Link) -> str | None:
    """Why the link's settings cannot work, and what would."""
    if link.d_s > MAX_D_S:
        return f"d = {format_duration(link.d_s)} is too long; use at most {MAX_D_S:g}s"
    spans = {"d": link.d_s} if POLICIES[link.policy].uses_d else {}
    for key, span_s in (spans | {"buffer": link.buffer_s}).items():
        if span_s < link.frame_time_s:
            return (
                f"{key} = {format_duration(span_s)} is less than the time to send one "
                f"{link.mtu_bytes}-byte packet at {format_rate(link.rate_bps)}; "
                + _cure(link, min(span_s, link.buffer_s))
            )
    return POLICIES[link.policy].fault(link)


def _cure(link: Link, span_s: float) -> str:
    """For a span that is shorter than a frame. On the slowest links no d is long enough."""
    least_bps = _rounded_up(link.rate_bps * link.frame_time_s / span_s)
    faster = f"a rate of {format_rate(least_bps)} or more"
    if link.frame_time_s > MAX_D_S:
        return f"use {faster}"
    return f"use {format_duration(_rounded_up(link.frame_time_s))} or more, or {faster}"


def _rounded_up(value: float) -> float:
    return float(Context(3, ROUND_UP).create_decimal_from_float(value))
