"""RED with IN and OUT: section 2.1 of Fang, "TCP mechanisms for Diff-Serv Architecture".

A link runs RED once for each tag. The tags are given at the edge, by `tagger`.
"""

from pydantic import ConfigDict, Field

from rdcommon.sections import Section
from rdctl.model import Link, PerClass
from rdctl.pipeline.entries import Entries
from rdctl.policies import droptail, red
from rdctl.policies.base import Decision, Load, Policy
from rdctl.policies.fifo import sorting
from rdctl.policies.red import Probability, Ramp, Smoothing, Threshold
from rdctl.policies.rio.profiles import TAGGED_IN
from rdctl.policies.rio.tagger import Tagger


class InRamp(Ramp):
    """For IN packets, on the average queue of IN packets."""

    min: Threshold = Field("10ms", validate_default=True)
    pmax: Probability = 0.02


class OutRamp(Ramp):
    """For OUT packets, on the average of the whole queue."""

    max: Threshold = Field("10ms", validate_default=True)
    pmax: Probability = 0.5


class RioSettings(Section):
    """For policy rio. The defaults are Fang's."""

    model_config = ConfigDict(serialize_by_alias=True)

    in_: InRamp = Field(default_factory=InRamp, alias="in")
    out: OutRamp = Field(default_factory=OutRamp)
    smoothing: Smoothing = Field("500ms", validate_default=True)
    """The time constant of both averages."""


def _ramps(link: Link) -> PerClass[Ramp]:
    settings = link.settings(RioSettings)
    return PerClass(settings.out, settings.in_)


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], state: None
) -> tuple[Decision, None]:
    ramps = red.fitted(_ramps(link), link, buffer_bytes)
    own = red.Red(ramps, link.settings(RioSettings).smoothing, own_average=True)
    return droptail.one_fifo(link, buffer_bytes)._replace(own=own), None


class RioLink(red.RedLink):
    def entries(self, link: Link, decision: Decision) -> Entries:
        classes = sorting.entries(self.site.entry_port, dscp=TAGGED_IN)
        return {**classes, **super().entries(link, decision)}


POLICY = Policy(
    "rio",
    decide,
    uses_k=False,
    uses_d=False,
    settings=RioSettings,
    fault=lambda link: red.ramp_fault(link, reversed(_ramps(link))),
    tables=(*red.POLICY.tables, *sorting.TABLES, "rd_profiles"),
    class_names=PerClass("OUT", "IN"),
    link_extension=RioLink,
    switch_extension=Tagger,
)
