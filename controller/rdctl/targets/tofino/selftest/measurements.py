"""What the self-test measures, and what the controller assumes of each."""

from collections.abc import AsyncIterator
from statistics import median
from typing import Literal, NamedTuple

from rdcommon.quantities import counted, format_duration
from rdctl.model import PerClass, SwitchPlan
from rdctl.pipeline import counters
from rdctl.pipeline.constants import BRIDGE_BYTES
from rdctl.pipeline.placement import place_links
from rdctl.pipeline.reading import CellRead, CellReader
from rdctl.targets.base import QueueSettings
from rdctl.targets.tofino.arithmetic import FCS_BYTES, GAP_BYTES
from rdctl.targets.tofino.selftest.rig import Rig, Trial

READS = 20
SMALL_FRAME_BYTES = 124
RATIOS = ((2, 1), (10, 1), (1, 4))
GUARANTEE = 0.75


class Finding(NamedTuple):
    what: str
    measured: str
    expected: str
    verdict: Literal["ok", "DIFFERS", "NO OVERLOAD"]
    advice: str | None = None


async def measure(rig: Rig, plan: SwitchPlan) -> AsyncIterator[Finding]:
    """`plan` is the config's, whose links' counters are to be read in time."""
    yield await _read_time(rig, plan)
    await rig.await_traffic()

    even = await rig.trial(_by_weight(rig, 1, 1))
    yield _counter_overhead(rig, even)
    yield _link_rate(rig, even)
    if rig.generator:
        yield _shaper_overhead(rig, await rig.trial(_by_weight(rig, 1, 1), SMALL_FRAME_BYTES))
    for r, d in RATIOS:
        yield _weights(rig, await rig.trial(_by_weight(rig, r, d)), r, d)
    yield await _guarantee(rig)
    yield await _shortest_queue(rig)
    yield await _limit(rig)
    yield await _deadline(rig)


def _finding(trial: Trial, what: str, measured: str, expected: str, *, holds: bool) -> Finding:
    if not trial.overloaded:
        return Finding(what, measured, expected, "NO OVERLOAD")
    return Finding(what, measured, expected, "ok" if holds else "DIFFERS")


def _by_weight(rig: Rig, r: float, d: float, drain: float = 1.0) -> PerClass[QueueSettings]:
    """Each full queue takes `drain` times d to empty."""
    size_bytes = drain * rig.link.rate_bps * rig.link.d_s / 8
    parts = (r / (r + d), d / (r + d))
    return PerClass(*(QueueSettings(part, int(part * size_bytes)) for part in parts))


def _d_part(rig: Rig, trial: Trial) -> float:
    """Of the bytes on the wire."""
    traits = rig.driver.traits
    extra = traits.wire_overhead_bytes - traits.counted_overhead_bytes
    r, d = (size + extra * n for size, n in zip(trial.counted_bytes, trial.packets, strict=True))
    return d / max(r + d, 1)


async def _read_time(rig: Rig, plan: SwitchPlan) -> Finding:
    ports = [link.port for link in plan.links] or [rig.link.port]
    placements = place_links(rig.pipeline, rig.driver.pipe, ports, {})
    groups = [counters.wait_cells(rig.placement)]
    for port, placement in placements.items():
        groups += [counters.age_cells(placement, 0), counters.traffic_cells(placement, port)]
    read, reader = (
        CellRead(rig.pipeline, groups, whole_counters=False),
        CellReader(rig.pipeline, rig.client),
    )
    await reader.read(read)  # the first also prepares the request
    times_s = []
    for _ in range(READS):
        began = rig.clock.now()
        await reader.read(read)
        times_s.append(rig.clock.now() - began)
    usual, longest, most = (
        format_duration(span_s, 3) for span_s in (median(times_s), max(times_s), plan.period_s / 4)
    )
    what = f"time to read the counters of {counted(len(ports), 'link')}"
    finding = Finding(what, f"{usual}, at worst {longest}", f"under {most}", "ok")
    if max(times_s) < plan.period_s / 4:
        return finding
    return finding._replace(
        verdict="DIFFERS", advice="Raise `period` to four times the longest read or more."
    )


def _counter_overhead(rig: Rig, trial: Trial) -> Finding:
    measured = trial.counted_frame_bytes - (trial.frame_bytes - FCS_BYTES)
    assumed = rig.driver.traits.counted_overhead_bytes
    what = "bytes that counters add to a frame"
    return _finding(trial, what, f"{measured:.1f}", str(assumed), holds=abs(measured - assumed) < 1)


def _link_rate(rig: Rig, trial: Trial) -> Finding:
    wire_bytes = trial.frame_bytes + GAP_BYTES
    measured = sum(trial.packets) * wire_bytes * 8 / trial.span_s / rig.link.rate_bps
    expected = wire_bytes / (trial.frame_bytes + rig.gap_bytes + BRIDGE_BYTES)
    what = f"rate with {trial.frame_bytes:.0f}-byte frames, of the link's"
    holds = abs(measured - expected) < 0.02
    return _finding(trial, what, f"{measured:.1%}", f"{expected:.1%} ± 2", holds=holds)


def _shaper_overhead(rig: Rig, trial: Trial) -> Finding:
    measured = rig.link.rate_bps / 8 * trial.span_s / max(sum(trial.packets), 1) - trial.frame_bytes
    assumed = rig.gap_bytes + BRIDGE_BYTES
    what = "bytes that the shaper adds to a frame"
    holds = abs(measured - assumed) <= 2
    finding = _finding(trial, what, f"{measured:.1f}", f"{assumed} ± 2", holds=holds)
    exact = GAP_BYTES - BRIDGE_BYTES
    if finding.verdict == "ok" and rig.gap_bytes != exact:
        return finding._replace(
            advice=f"Shapers count RD's header. With tofino.ifg_compensation: {exact}, a shaped "
            "link gets its whole rate. That acts on every shaper in the pipe."
        )
    return finding


def _weights(rig: Rig, trial: Trial, r: int, d: int) -> Finding:
    part, expected = _d_part(rig, trial), d / (r + d)
    what = f"D's part with weights of {r}:{d}"
    holds = abs(part / expected - 1) < 0.03
    return _finding(trial, what, f"{part:.1%}", f"{expected:.1%}", holds=holds)


async def _guarantee(rig: Rig) -> Finding:
    r, d = _by_weight(rig, 9, 1)
    size_bytes = _by_weight(rig, 1, 1).D.limit_bytes
    first = QueueSettings(d.weight, size_bytes, GUARANTEE * rig.link.rate_bps, size_bytes)
    trial = await rig.trial(PerClass(r, first))
    part, most = _d_part(rig, trial), GUARANTEE + d.weight * (1 - GUARANTEE)
    what = f"D's part with a guarantee of {GUARANTEE:.0%}"
    holds = GUARANTEE - 0.02 < part < most + 0.02
    return _finding(trial, what, f"{part:.1%}", f"{GUARANTEE:.0%} to {most:.1%}", holds=holds)


async def _shortest_queue(rig: Rig) -> Finding:
    """A full queue whose limit is within the chip's hysteresis might never stop dropping."""
    r, d = _by_weight(rig, 1, 1)
    trial = await rig.trial(PerClass(r, d._replace(limit_bytes=0)))
    part = _d_part(rig, trial)
    what = "D's part with the shortest queue"
    return _finding(trial, what, f"{part:.1%}", "25% or more", holds=part >= 0.25)


async def _limit(rig: Rig) -> Finding:
    """The limit alone must keep the bound, so the deadline finds nothing to drop."""
    trial = await rig.trial(_by_weight(rig, 1, 1))
    longest_s, d_s = trial.longest_wait_s or 0, rig.link.d_s
    expected = f"{format_duration(d_s / 2, 3)} to {format_duration(d_s, 3)}, none late"
    holds = d_s / 2 <= longest_s <= d_s and not trial.late
    return _finding(trial, "longest wait in a full D queue", _waits(trial), expected, holds=holds)


async def _deadline(rig: Rig) -> Finding:
    trial = await rig.trial(_by_weight(rig, 1, 1, drain=3))
    longest_s, d_s = trial.longest_wait_s or 0, rig.link.d_s
    expected = f"at most {format_duration(d_s, 3)}, some late"
    holds = 0 < longest_s <= d_s and trial.late > 0
    what = "the same, in a queue three times too long"
    return _finding(trial, what, _waits(trial), expected, holds=holds)


def _waits(trial: Trial) -> str:
    longest = format_duration(trial.longest_wait_s, 3) if trial.longest_wait_s else "none sent"
    return f"{longest}, {trial.late} late"
