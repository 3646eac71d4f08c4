"""The format of an experiment file."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from rdcommon.errors import UserError
from rdcommon.fields import ClassD, Delay, Duration, Rate
from rdcommon.sections import Section
from rdctl.config.links import Ratio
from rdlab import topology
from rdlab.experiment.goal import Goal, Policies
from rdlab.experiment.group import Group
from rdlab.experiment.hosts import HostSettings
from rdlab.links import QUEUE_KEYS, QueueSettings
from rdlab.network.cabling import Target
from rdlab.topology import Topology
from rdlab.values import Fraction, Label, LinkDelay, Mtu, Prose, Version, locate

MAX_SEEDS = 100
MAX_WINDOWS = 8


def _topology(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str):
        return value
    try:
        path = locate(value, beside=(info.context or {}).get("directory", Path()))
    except UserError as error:
        raise ValueError(str(error)) from None
    return topology.load(path)


def _seeds(value: Any) -> Any:
    if type(value) is not int:
        return value
    if not 1 <= value <= MAX_SEEDS:
        raise ValueError(f"give a number of seeds from 1 to {MAX_SEEDS}, or a list such as [7, 8]")
    return list(range(1, value + 1))


def _as_span(value: Any) -> Any:
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError("give its start and its end, such as [25s, 50s]")
    return value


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


class Scenario(QueueSettings, HostSettings):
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
    class_d: ClassD | None = None
    rate: Rate | None = None
    reverse_rate: Rate | None = None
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


ON_LINKS = ("rate", "reverse_rate", "delay", "loss", "reverse_loss", *QUEUE_KEYS)
"""The keys of a scenario that it sets on every managed link."""


class Experiment(Scenario):
    version: Version = 1
    cases: dict[Label, Annotated[Scenario, BeforeValidator(lambda value: value or {})]] = Field(
        default={}
    )
