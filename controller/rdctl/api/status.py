"""The parts of the JSON document behind `rdctl show`, `rdctl top` and the metrics."""

from dataclasses import dataclass
from typing import Literal

from rdctl.loop.status import ClassStatus, LinkStatus
from rdctl.policies import POLICIES
from rdctl.policies.extension import Json

VERSION = 1

State = Literal["connecting", "standby", "primary", "down"]


@dataclass
class Health:
    """How the session with a switch is doing. Totals are since it began."""

    state: State = "connecting"
    error: str | None = None
    failures: int = 0
    pipeline_pushes: int = 0
    ticks: int = 0
    tick_seconds: float = 0.0
    missed_periods: int = 0


def _ms(seconds: float) -> float:
    return round(seconds * 1e3, 6)


def link_json(switch: str, status: LinkStatus, *, histograms: bool = False) -> Json:
    link = status.link
    policy = POLICIES[link.policy]
    classes = [*map(_class, policy.class_names, status.classes, strict=True)]
    if histograms:
        for shown, found in zip(classes, status.classes, strict=True):
            shown["wait_histogram"] = found.wait_totals
    shared = {
        "switch": switch,
        "port": link.port,
        "policy": link.policy,
        "k": link.k,
        "d_ms": _ms(link.d_s),
        "uses_k": policy.uses_k,
        "uses_d": policy.uses_d,
        "rate_bps": link.rate_bps,
        "configured_rate_bps": link.configured_bps,
        "buffer_ms": _ms(link.buffer_s),
        "mtu_bytes": link.mtu_bytes,
        "overhead_bytes": link.framing and link.framing.packet_overhead_bytes,
        "mpu_bytes": link.framing and link.framing.least_bytes,
        "share_by": link.share_by,
        "ratio": status.ratio,
        "classes": dict(zip("RD", classes, strict=True)),
    }
    settings = link.settings(policy.settings).shown() if policy.settings else {}
    own = settings | status.own
    return shared | {link.policy: own} if own else shared


def _class(name: str, status: ClassStatus) -> Json:
    drops, waits = status.drops, status.waits
    return {
        "name": name,
        "flows": round(status.flows, 2),
        "greedy_flows": round(status.greedy_flows, 2),
        "packets": status.packets,
        "bytes": status.bytes,
        "marks": status.marks,
        "drops": {
            "tail": drops.tail,
            "late": drops.late,
            "early": drops.early,
            "flood": drops.policed,
        },
        "service_rate_bps": round(status.service_rate_bps),
        "share_bps": status.share_bps and round(status.share_bps),
        "rate_bps": round(status.rate_bps),
        "limit_bytes": status.limit_bytes,
        "wait_ms": waits
        and {"p50": _ms(waits.p50_s), "p99": _ms(waits.p99_s), "max": _ms(waits.max_s)},
    }
