"""The format of an experiment file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from rdctl.edge import Profile
from rdctl.errors import UserError
from rdctl.link_config import Ratio
from rdctl.quantities import quoted
from rdctl.units import Delay, Duration, NotBoolean, Rate
from rdctl.yamlfile import PlacedError, Section
from rdlab import topology
from rdlab.experiment.goal import Goal, Policies
from rdlab.links import QUEUE_KEYS, QueueOptions
from rdlab.network.cabling import Target
from rdlab.topology import Topology
from rdlab.values import Fraction, Label, LinkDelay, Mtu, Prose, Version, locate

MAX_FLOWS = 10_000
MAX_SEEDS = 100
MAX_WINDOWS = 8
_PROFILE_MATCH = {"source", "destination", "protocol", "source_port", "destination_port"}


def _topology(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str):
        return value
    try:
        path = locate(value, beside=(info.context or {}).get("directory", Path()))
    except UserError as error:
        raise ValueError(str(error)) from None
    return topology.load(path)


def _as_range(value: Any) -> Any:
    if not isinstance(value, list) and len(re.findall(r"[0-9.]+(?:e-?[0-9]+)?", str(value))) < 2:
        return [value, value]
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError("give one time, or a range such as [104ms, 300ms]")
    return value


def _control(value: Any) -> Any:
    if value is not None and not re.fullmatch(r"[A-Za-z0-9_.]{1,15}", str(value)):
        raise ValueError(f"{quoted(value)} names no congestion control; try reno or rd_vegas")
    return value


def _seeds(value: Any) -> Any:
    if type(value) is not int:
        return value
    if not 1 <= value <= MAX_SEEDS:
        raise ValueError(f"give a number of seeds from 1 to {MAX_SEEDS}, or a list such as [7, 8]")
    return list(range(1, value + 1))


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


def _as_profile(value: Any) -> Any:
    if not isinstance(value, dict):
        return value if value is None else {"rate": value}
    for key in sorted(value.keys() & _PROFILE_MATCH):
        raise PlacedError([key], "the lab matches each flow of the group by itself; remove it")
    return value


def _as_span(value: Any) -> Any:
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError("give its start and its end, such as [25s, 50s]")
    return value


class Group(Section):
    """Flows that are alike. A case may give only the keys that it changes."""

    kind: Literal["tcp", "voice", "udp", "web", "mcp"] | None = None
    service: Annotated[Literal["R", "D"], BeforeValidator(_upper)] = Field(
        default="R", alias="class"
    )
    source: Label | None = Field(default=None, alias="from")
    destination: Label | None = Field(default=None, alias="to")
    count: Annotated[int, Field(ge=0, le=MAX_FLOWS), NotBoolean] = 1
    start: Delay = 0.0
    stop: Duration | None = None
    ramp: Delay = 1.0
    rtt: Annotated[tuple[Duration, Duration], BeforeValidator(_as_range)] | None = None
    rtt_spread: Literal["random", "even"] = "random"
    packet: Annotated[int, Field(ge=32, le=9000)] | None = None
    cc: Annotated[str | None, BeforeValidator(_control)] = None
    cc_options: dict[str, Any] = Field(default={})
    ecn: bool = False
    flag_slow_start: bool = False
    profile: Annotated[Profile | None, BeforeValidator(_as_profile)] = None
    rate: Rate | None = None
    per_second: Annotated[float, Field(gt=0, le=2000), NotBoolean] | None = None
    arrivals: Literal["poisson", "pareto"] = "poisson"
    mean_bytes: Annotated[int, Field(ge=100, le=10**9)] = 30_000
    shape: Annotated[float, Field(gt=1)] = 1.3

    @property
    def greedy(self) -> bool:
        return self.kind in ("tcp", "mcp")


class Change(Section):
    """A scheduled `rdctl set`."""

    at: Duration
    k: Ratio | None = None
    d: Duration | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.k is None and self.d is None:
            raise ValueError("a change needs `k`, `d` or both; add one")
        return self


class Scenario(QueueOptions):
    """The settings of a case. Those at the top of the file are inherited by every case."""

    description: Prose = ""
    topology: Annotated[Topology | None, BeforeValidator(_topology)] = None
    target: Target = "embedded"
    policies: Policies = Field(default=["rd"], min_length=1)
    seeds: Annotated[list[int], BeforeValidator(_seeds)] = Field(
        default=[1], min_length=1, max_length=MAX_SEEDS
    )
    duration: Duration = 30.0
    warmup: Delay = 5.0
    mtu: Mtu | None = None
    rate: Rate | None = None
    delay: LinkDelay | None = None
    loss: Fraction | None = None
    reverse_loss: Fraction | None = None
    windows: dict[Label, Annotated[tuple[Delay, Duration], BeforeValidator(_as_span)]] = Field(
        default={}, max_length=MAX_WINDOWS
    )
    wait_level: Duration | None = None
    traffic: dict[Label, Group] = Field(default={})
    changes: list[Change] = Field(default=[])
    goals: list[Goal] = Field(default=[])
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default={})

    @field_validator("policy", mode="before")
    @classmethod
    def _as_policies(cls, _: object) -> None:
        raise ValueError("an experiment compares policies; write it like `policies: [rd]`")


ON_LINKS = ("rate", "delay", "loss", "reverse_loss", *QUEUE_KEYS)
"""The keys of a scenario that it sets on every managed link."""


class Experiment(Scenario):
    version: Version = 1
    cases: dict[Label, Annotated[Scenario, BeforeValidator(lambda value: value or {})]] = Field(
        default={}
    )
