"""The settings of a case's hosts: their access links, and what their TCP does beside its `cc`."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from rdcommon.fields import Duration, NotBoolean, Rate
from rdcommon.sections import Section

LINUX_INITIAL_WINDOW = 10


def _unlimited(value: object) -> object:
    return None if value == "unlimited" else value


def _whole_milliseconds(time_s: float) -> float:
    if not 0.001 <= time_s <= 60:
        raise ValueError("must be from 1ms to 60s")
    return round(time_s, 3)


class HostSettings(Section):
    """A key that is left out keeps Linux's default."""

    access_rate: Annotated[Rate | None, BeforeValidator(_unlimited)] = None
    """The rate of a link that each flow has to itself, as if it came from a host of its own."""
    initial_window: Annotated[int, Field(ge=1, le=1000), NotBoolean] | None = None
    delayed_acks: bool | None = None
    sack: bool | None = None
    """Without it Linux recovers as NewReno does, since RACK and tail loss probes need SACK."""
    min_rto: Annotated[Duration, AfterValidator(_whole_milliseconds)] | None = None


ON_HOSTS = tuple(HostSettings.model_fields)
