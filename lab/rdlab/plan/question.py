"""Turns a port and its traffic into an experiment."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rdcommon.errors import UserError
from rdcommon.quantities import format_duration, format_rate, parse_duration
from rdctl.config.links import check_k, link_fault
from rdctl.model import Link
from rdctl.targets.tofino import arithmetic

Chip = Literal["embedded", "bmv2", "tofino1", "tofino2"]

CHIPS = {"tofino1": arithmetic.TOFINO1, "tofino2": arithmetic.TOFINO2}
KS = (1.5, 2.0, 4.0)
DS_S = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
USUAL_D_S = 0.005
BASELINE = "droptail"
VOICE_PACKET_BYTES = 200
WEB_MEAN_BYTES = 60_000
# Long enough for the controller to settle, and for the slowest flow to go through many losses.
WARMUP_S, WARMUP_RTTS, MEASURED_S, MEASURED_RTTS = 6.0, 60, 10.0, 100


@dataclass(frozen=True)
class Question:
    rate_bps: float
    rtt_s: tuple[float, float]
    target: Chip
    links: int
    """How many such links share the target's buffer."""
    buffer_s: float
    downloads: int
    marked_downloads: int
    calls: int
    video_calls: int
    video_bps: float
    web_per_s: float
    cc: str


def parse_rtt(text: str) -> tuple[float, float]:
    """One time, or a range such as 10ms-80ms or 10-80ms."""
    first, *rest = re.split(r"(?<=[0-9a-df-zµμ ])(?:-|\.\.|,|\N{EN DASH}| to )", text, maxsplit=1)
    last = parse_duration(rest[0] if rest else first)
    if rest and first.strip()[-1:].isdigit():
        first += rest[0].lstrip(" .0123456789")
    low, high = sorted((parse_duration(first), last))
    return low, high


def real_buffer_s(question: Question) -> float:
    """The buffer that the link really gets, which on a Tofino may be less than was asked for."""
    if not (chip := CHIPS.get(question.target)):
        return question.buffer_s
    links = [Link(n, question.rate_bps, buffer_s=question.buffer_s) for n in range(question.links)]
    cells = arithmetic.link_budgets(links, chip.default_ingress_cells, chip)[0]
    return min(question.buffer_s, float(f"{8 * cells * chip.cell_bytes / question.rate_bps:.3g}"))


def _ds_s(question: Question) -> list[float]:
    """The three values of d nearest the usual one.

    Candidates run from the time to send two frames up to the first value that reaches the buffer.
    """
    frame_s, buffer_s = Link(0, question.rate_bps).frame_time_s, real_buffer_s(question)
    usable = [d_s for d_s in DS_S if d_s >= 2 * frame_s] or [DS_S[-1]]
    # All values past the buffer would act alike.
    usable = usable[: sum(d_s < buffer_s for d_s in usable) + 1]
    return sorted(usable, key=lambda d_s: abs(math.log(d_s / USUAL_D_S)))[:3]


def _traffic(question: Question) -> dict[str, Any]:
    rtt = [*map(format_duration, question.rtt_s)]
    r = {"class": "R", "from": "h1", "to": "h3", "rtt": rtt, "rtt_spread": "even"}
    d = r | {"class": "D", "from": "h2", "to": "h4"}
    download = {"kind": "tcp", "cc": question.cc}
    video = {"kind": "video", "rate": format_rate(question.video_bps)}
    web = {"kind": "web", "cc": question.cc, "mean_bytes": WEB_MEAN_BYTES}
    groups: dict[str, tuple[int, dict[str, Any]]] = {
        "downloads": (question.downloads, download | r),
        "marked": (question.marked_downloads, download | d),
        "calls": (question.calls, {"kind": "voice", "packet": VOICE_PACKET_BYTES} | d),
        "video": (question.video_calls, video | d),
        "web": (10 * bool(question.web_per_s), web | {"per_second": question.web_per_s} | r),
    }
    traffic = {name: {"count": count} | keys for name, (count, keys) in groups.items() if count}
    if not traffic:
        raise UserError("there is no traffic; give some, such as --downloads 8 --calls 10")
    return traffic


def experiment(
    question: Question, ks: Sequence[float], ds_s: Sequence[float], duration_s: float | None
) -> dict[str, Any]:
    """The experiment file's data. Without values of k or d, it tries the usual ones."""
    buffer_s = real_buffer_s(question)
    ks, ds_s = ks or KS, ds_s or _ds_s(question)
    try:
        for k in ks:
            check_k(k)
    except ValueError as error:
        raise UserError(f"-k: {error}") from None
    for d_s in ds_s:
        if fault := link_fault(Link(0, question.rate_bps, d_s=d_s, buffer_s=buffer_s)):
            raise UserError(fault)
    warmup_s = max(WARMUP_S, WARMUP_RTTS * question.rtt_s[1])
    whole_s = warmup_s + max(MEASURED_S, MEASURED_RTTS * question.rtt_s[1])
    scale = (duration_s or whole_s) / whole_s
    sweep = {"k": sorted({*ks}), "d": [format_duration(d_s) for d_s in sorted({*ds_s})]}
    return {
        "version": 1,
        "description": f"k and d for a port of {format_rate(question.rate_bps)}",
        "topology": "dumbbell",
        "target": "bmv2" if question.target == "bmv2" else "embedded",
        "rate": format_rate(question.rate_bps),
        "delay": format_duration(question.rtt_s[0] / 2),
        "buffer": format_duration(buffer_s),
        "duration": format_duration(scale * whole_s, 3),
        "warmup": format_duration(scale * warmup_s, 3),
        "traffic": _traffic(question),
        "cases": {BASELINE: {"policies": [BASELINE]}, "rd": {"sweep": sweep}},
    }
