"""The settings of the policies that have their own, as configs and topologies write them."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from rdcommon.fields import Duration, NotBoolean, at_most
from rdcommon.quantities import format_duration
from rdcommon.sections import Section


def _refuse_percent(value: object) -> object:
    if match := re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,9})?) ?%", str(value)):
        raise ValueError(f"a chance is from 0 to 1; write {float(match[1]) / 100:g}")
    return value


Threshold = Annotated[Duration, AfterValidator(at_most(1.0))]
Smoothing = Annotated[Duration, AfterValidator(at_most(10.0))]
Chance = Annotated[float, Field(gt=0, le=1), NotBoolean, BeforeValidator(_refuse_percent)]


class Ramp(Section):
    """How the chance of a mark or drop rises with the average queue."""

    min: Threshold = Field("5ms", validate_default=True)
    """The average queue, as time at the link's rate, at which the chance starts to rise."""
    max: Threshold = Field("20ms", validate_default=True)
    """The average queue above which every packet is marked or dropped."""
    pmax: Chance = 0.05
    """The chance just below `max`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min >= self.max:
            raise ValueError(
                f"min ({format_duration(self.min)}) must be below max "
                f"({format_duration(self.max)}); give both"
            )
        return self


class RedOptions(Ramp):
    """For policy red. The defaults are those of the Cx-TCP paper."""

    smoothing: Smoothing = Field("500ms", validate_default=True)
    """The time constant of the average."""


class InRamp(Ramp):
    """For IN packets, on the average queue of IN packets."""

    min: Threshold = Field("10ms", validate_default=True)
    pmax: Chance = 0.02


class OutRamp(Ramp):
    """For OUT packets, on the average of the whole queue."""

    max: Threshold = Field("10ms", validate_default=True)
    pmax: Chance = 0.5


class RioOptions(Section):
    """For policy rio. The defaults are Fang's."""

    model_config = ConfigDict(serialize_by_alias=True)

    in_: InRamp = Field(InRamp(), alias="in")
    out: OutRamp = OutRamp()
    smoothing: Smoothing = Field("500ms", validate_default=True)
    """The time constant of both averages."""


class TmdOptions(Section):
    """For policy tmd."""

    k: Annotated[float, Field(gt=0, le=1000), NotBoolean] = 0.5
    """The buffer of a flow in slow start over that of any other flow."""
