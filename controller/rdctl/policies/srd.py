"""Stateless RD, section 4.5 of the thesis: a D queue so small that no packet in it can be late.

The deadline stays on: no traffic manager can flush a queue that shrinks, as the thesis does, and
where the equations leave less than a frame the queue holds one anyway.
"""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from rdcommon.fields import NotBoolean
from rdcommon.sections import Section
from rdctl.model import Link, PerClass
from rdctl.policies import equations, rd_published
from rdctl.policies.base import Decision, Load, Policy

PacketBytes = Annotated[int, Field(ge=68, le=65535), NotBoolean]


class SrdSettings(Section):
    """For policy srd. Smaller packets leave more of d for the queue."""

    r_packet: PacketBytes | None = None
    """The largest IP packet of class R, in bytes. Default: the link's MTU."""
    d_packet: PacketBytes | None = None
    """The largest IP packet of class D, in bytes. Default: the link's MTU."""


def _largest_frames_bytes(link: Link) -> PerClass[int]:
    settings = link.settings(SrdSettings)
    return PerClass(
        *(
            replace(link, mtu_bytes=min(size or link.mtu_bytes, link.mtu_bytes)).tagged_frame_bytes
            for size in (settings.r_packet, settings.d_packet)
        )
    )


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], last_flows: PerClass[float] | None
) -> tuple[Decision, PerClass[float]]:
    flows = rd_published.counted_flows(load, last_flows)
    rates_bps = equations.service_rates_bps(link.rate_bps, link.k, flows)
    margin_s = equations.stateless_margin_s(rates_bps, _largest_frames_bytes(link))
    decision = rd_published.split(link, buffer_bytes, rates_bps, link.d_s - margin_s)
    # Figure 4.5: D keeps its credit while R's queue is empty. R is never more than a frame ahead.
    d_queue = decision.queues.D._replace(burst_bytes=link.tagged_frame_bytes)
    return decision._replace(queues=decision.queues._replace(D=d_queue)), flows


POLICY = Policy("srd", decide, uses_k=True, uses_d=True, settings=SrdSettings, counts_arrivals=True)
