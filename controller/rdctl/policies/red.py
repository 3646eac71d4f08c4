"""RED with ECN: Floyd and Jacobson, "Random Early Detection Gateways for Congestion Avoidance".

The data plane, p4src/fifo/red.p4, keeps the average and draws each packet's fate. The controller
only turns the settings into table entries.
"""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rdcommon.fields import Duration, NotBoolean, at_most
from rdcommon.quantities import format_duration
from rdcommon.sections import Section
from rdctl.model import Link, PerClass
from rdctl.pipeline.constants import P4
from rdctl.pipeline.entries import Entries, action, key, random_threshold, saturated
from rdctl.policies import droptail
from rdctl.policies.base import Decision, Load, Policy
from rdctl.policies.fifo import shedding

LEVELS_PER_TICK = 1 << P4["RD_LEVEL_BITS"]
RAMP_STEPS = 1 << P4["RD_RAMP_STEP_BITS"]
# Above this multiple of max, marks have plainly been ignored.
ECN_CEILING = 2


def _refuse_percent(value: object) -> object:
    if match := re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,9})?) ?%", str(value)):
        raise ValueError(f"a probability is from 0 to 1; write {float(match[1]) / 100:g}")
    return value


Threshold = Annotated[Duration, AfterValidator(at_most(1.0))]
Smoothing = Annotated[Duration, AfterValidator(at_most(10.0))]
Probability = Annotated[float, Field(gt=0, le=1), NotBoolean, BeforeValidator(_refuse_percent)]


class Ramp(Section):
    """How the probability of a mark or drop rises with the average queue."""

    min: Threshold = Field("5ms", validate_default=True)
    """The average queue, as time at the link's rate, at which the probability starts to rise."""
    max: Threshold = Field("20ms", validate_default=True)
    """The average queue above which every packet is marked or dropped."""
    pmax: Probability = 0.05
    """The probability just below `max`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min >= self.max:
            raise ValueError(
                f"min ({format_duration(self.min)}) must be below max "
                f"({format_duration(self.max)}); give both"
            )
        return self


class RedSettings(Ramp):
    """For policy red. The defaults are those of the Cx-TCP paper."""

    smoothing: Smoothing = Field("500ms", validate_default=True)
    """The time constant of the average."""


class Red(NamedTuple):
    """The policy's own part of a decision."""

    ramps: PerClass[Ramp]
    smoothing_s: float
    own_average: bool = False
    """Whether the second class's ramp is on the average of that class's packets alone."""


def fitted(ramps: PerClass[Ramp], link: Link, buffer_bytes: int) -> PerClass[Ramp]:
    """Shrunk together if the target's buffer cannot reach them, as on a fast Tofino link."""
    scale = min(8 * buffer_bytes / link.rate_bps / max(ramp.max for ramp in ramps), 1)
    return PerClass(
        *(own.model_copy(update={"min": scale * own.min, "max": scale * own.max}) for own in ramps)
    )


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], state: None
) -> tuple[Decision, None]:
    settings = link.settings(RedSettings)
    red = Red(fitted(PerClass(settings, settings), link, buffer_bytes), settings.smoothing)
    return droptail.one_fifo(link, buffer_bytes)._replace(own=red), None


def ramp_fault(link: Link, ramps: Iterable[Ramp]) -> str | None:
    for ramp in ramps:
        if ramp.max > link.buffer_s:
            return (
                f"{link.policy}'s max = {format_duration(ramp.max)} is more than "
                f"buffer = {format_duration(link.buffer_s)}; lower the one or raise the other"
            )
    return None


@lru_cache(maxsize=256)
def _entries(link: Link, red: Red, tick_s: float) -> Entries:
    def level(queue_s: float) -> int:
        return saturated(queue_s / tick_s * LEVELS_PER_TICK)

    # The span, in levels, is the time constant in ticks. No average can rise above it.
    highest = level(max(ramp.max for ramp in red.ramps))
    span_bits = round(math.log2(red.smoothing_s / tick_s))
    span = 1 << max(span_bits, int(1.25 * highest).bit_length(), 4)

    entries = {}
    for number, ramp in enumerate(red.ramps):
        entries[key("rd_red", port=link.port, traffic_class=number)] = action(
            "rd_red_ramp",
            span=span - 1,
            own=int(red.own_average and number == 1),
            pmax=random_threshold(ramp.pmax),
            top=level(ramp.max),
            ceiling=min(ECN_CEILING * level(ramp.max), int(0.9 * span)),
            # Even a packet that meets an empty queue waits for the one on the wire.
            idle=saturated(max(link.frame_time_s, ramp.min / 8) / tick_s),
        )
        for step in range(RAMP_STEPS):
            height = level(ramp.min + (ramp.max - ramp.min) * (step + 0.5) / RAMP_STEPS)
            at = key("rd_red_steps", port=link.port, traffic_class=number, ramp_step=step)
            entries[at] = action("rd_red_step", height=height)
    return entries


class RedLink(shedding.SheddingLink):
    def entries(self, link: Link, decision: Decision) -> Entries:
        assert isinstance(decision.own, Red)
        own = _entries(link, decision.own, self.site.traits.tick_s)
        return {**own, **super().entries(link, decision)}


POLICY = Policy(
    "red",
    decide,
    uses_k=False,
    uses_d=False,
    settings=RedSettings,
    fault=lambda link: ramp_fault(link, [link.settings(RedSettings)]),
    tables=("rd_red", "rd_red_steps", *shedding.TABLES),
    link_extension=RedLink,
)
