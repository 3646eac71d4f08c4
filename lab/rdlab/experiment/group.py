"""The format of a group of flows: the keys that all kinds have, and each kind's own."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, create_model

from rdcommon.errors import quoted
from rdcommon.fields import Delay, Dscp, Duration, NotBoolean
from rdcommon.sections import LocatedError, Section
from rdctl.policies.rio.edge import Profile
from rdlab.experiment.kinds import KINDS, Kind
from rdlab.values import Label

MAX_FLOWS = 10_000
_PROFILE_MATCH = {"source", "destination", "protocol", "source_port", "destination_port"}


def _kind(name: str) -> str:
    if name not in KINDS:
        raise ValueError(f"{quoted(name)} is no kind of traffic; choose from {', '.join(KINDS)}")
    return name


def _as_range(value: Any) -> Any:
    if not isinstance(value, list) and len(re.findall(r"[0-9.]+(?:e-?[0-9]+)?", str(value))) < 2:
        return [value, value]
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError("give one time, or a range such as [104ms, 300ms]")
    return value


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


def _as_profile(value: Any) -> Any:
    if not isinstance(value, dict):
        return value if value is None else {"rate": value}
    for key in sorted(value.keys() & _PROFILE_MATCH):
        raise LocatedError([key], "the lab matches each flow of the group by itself; remove it")
    return value


class CommonKeys(Section):
    """The keys that every group of flows has. A case may give only those that it changes."""

    kind: Annotated[str, AfterValidator(_kind)] | None = None
    service: Annotated[Literal["R", "D"], BeforeValidator(_upper)] = Field(
        default="R", alias="class"
    )
    dscp: Dscp | None = None
    source: Label | None = Field(default=None, alias="from")
    destination: Label | None = Field(default=None, alias="to")
    ipv6: bool = False
    count: Annotated[int, Field(ge=0, le=MAX_FLOWS), NotBoolean] = 1
    start: Delay = 0.0
    stop: Duration | None = None
    ramp: Delay = 1.0
    rtt: Annotated[tuple[Duration, Duration], BeforeValidator(_as_range)] | None = None
    rtt_spread: Literal["random", "even"] = "random"
    packet: Annotated[int, Field(ge=32, le=9000)] | None = None
    profile: Annotated[Profile | None, BeforeValidator(_as_profile)] = None

    @property
    def sender(self) -> Kind:
        """The group's kind, with its own settings. Only for a group that has been checked."""
        kind = KINDS[str(self.kind)]
        given = self.model_fields_set & kind.model_fields.keys()
        return kind.model_construct(**{key: getattr(self, key) for key in given})

    @property
    def greedy(self) -> bool:
        return KINDS[str(self.kind)].greedy

    @property
    def ip_header_bytes(self) -> int:
        return 40 if self.ipv6 else 20

    def packet_bytes(self, mtu: int) -> int:
        return self.packet or self.sender.packet_bytes(self.ip_header_bytes, mtu)

    def check_keys(self) -> None:
        """Raises LocatedError unless it has the keys that its kind needs, and no others."""
        kind = KINDS.get(str(self.kind), Kind)
        for key in sorted({"kind", "source", "destination", *kind.needs}):
            if getattr(self, key) is None:
                example = ", such as `cc: reno`" if key == "cc" else ""
                file_key = type(self).model_fields[key].alias or key
                raise LocatedError((), f"'{file_key}' is missing; add it{example}")
        for key in sorted(self.model_fields_set - {*CommonKeys.model_fields, *kind.model_fields}):
            raise LocatedError([key], f"means nothing to {self.kind} traffic; remove it")


if TYPE_CHECKING:
    Group = CommonKeys
else:
    # A case may change a key without naming the kind again, so a group takes every kind's keys.
    Group = create_model(
        "Group",
        __base__=CommonKeys,
        **{
            key: (field.annotation, field)
            for kind in KINDS.values()
            for key, field in kind.model_fields.items()
        },
    )
