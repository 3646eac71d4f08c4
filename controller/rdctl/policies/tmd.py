"""TCP Mode Differentiation, section 5.3.1 of the thesis. Class A stands in R's place, S in D's."""

from typing import Annotated

from pydantic import Field

from rdcommon.fields import NotBoolean
from rdcommon.sections import Section
from rdctl.model import Link, PerClass
from rdctl.pipeline.constants import P4
from rdctl.pipeline.entries import Entries, action, key, saturated
from rdctl.policies import droptail
from rdctl.policies.base import Decision, Load, Policy
from rdctl.policies.fifo import shedding, sorting
from rdctl.policies.rd_published import INITIAL_FLOWS

LEAST_FRAMES = 2
# Packets beyond a partition are dropped only as they leave, and must not crowd out the other class.
FIFO_BUFFERS = 1.5
INTERVALS_PER_WAIT = PerClass(1 << P4["RD_TMD_A_SHIFT"], 1 << P4["RD_TMD_S_SHIFT"])


class TmdSettings(Section):
    """For policy tmd."""

    k: Annotated[float, Field(gt=0, le=1000), NotBoolean] = 0.5
    """The buffer of a flow in slow start over that of any other flow."""


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], last_flows: PerClass[float] | None
) -> tuple[Decision, PerClass[float]]:
    if load.R.flows + load.D.flows >= 0.5:
        # A class with no flow keeps the room for its first.
        flows = PerClass(*(float(max(round(own.flows), 1)) for own in load))
    else:
        flows = last_flows or INITIAL_FLOWS

    # Equation 5.4.
    a_bytes = buffer_bytes * flows.R / (flows.R + link.settings(TmdSettings).k * flows.D)
    least = LEAST_FRAMES * link.tagged_frame_bytes
    partitions = PerClass(*(max(round(size), least) for size in (a_bytes, buffer_bytes - a_bytes)))
    fifo_bytes = int(FIFO_BUFFERS * sum(partitions))
    return droptail.one_fifo(link, fifo_bytes)._replace(class_limits_bytes=partitions), flows


class TmdLink(shedding.SheddingLink):
    def entries(self, link: Link, decision: Decision) -> Entries:
        """Egress compares the bytes ahead of a packet, so each interval has room for one more.

        That takes at most half of a partition, or a small one would hold too few short frames.
        """
        assert decision.class_limits_bytes
        frame_bytes = link.frame_bytes + self.site.traits.egress_overhead_bytes
        partitions = {
            key("rd_tmd", port=link.port, traffic_class=number): action(
                "rd_tmd_partition",
                bytes=saturated(size - min(INTERVALS_PER_WAIT[number] * frame_bytes, size // 2)),
            )
            for number, size in enumerate(decision.class_limits_bytes)
        }
        classes = sorting.entries(self.site.entry_port, slow_start=(1, 1))
        return {**partitions, **classes, **super().entries(link, decision)}


POLICY = Policy(
    "tmd",
    decide,
    uses_k=False,
    uses_d=False,
    settings=TmdSettings,
    tables=("rd_tmd", *sorting.TABLES, *shedding.TABLES),
    class_names=PerClass("A", "S"),
    link_extension=TmdLink,
)
