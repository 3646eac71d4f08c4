"""The document behind `rdctl show`, `rdctl top` and the metrics."""

import asyncio
import os
from dataclasses import asdict
from typing import Any

from rdctl.config.scope import Scope
from rdctl.daemon.switches import Controller
from rdctl.loop.status import ClassStatus, LinkStatus, ProfileStatus
from rdctl.policies import POLICIES

VERSION = 1


async def report(controller: Controller, scope: Scope) -> dict[str, Any]:
    """The state of the switches and links in the scope, as JSON types."""
    scope.check(controller.plans)
    sessions = {n: s for n, s in controller.sessions.items() if scope.switch in (None, n)}
    switches, links, profiles = [], [], []
    for name, session in sessions.items():
        where = {"target": session.endpoint.target, "address": session.endpoint.address}
        switches.append({"name": name, **where, **asdict(session.health)})
        links += [_link(name, s) for s in session.status() if scope.holds(name, s.link.port)]
        profiles += [
            _profile(name, s) for s in session.profiles() if scope.holds(name, s.profile.port)
        ]
        # A thousand links take half a tick, which the loops cannot spare in one piece.
        await asyncio.sleep(0)
    return {
        "version": VERSION,
        "pid": os.getpid(),
        "config": str(controller.path),
        "config_ok": controller.config_ok,
        "switches": switches,
        "links": links,
        "profiles": profiles,
    }


def _ms(seconds: float) -> float:
    return round(seconds * 1e3, 6)


def _link(switch: str, status: LinkStatus) -> dict[str, Any]:
    link = status.link
    policy = POLICIES[link.policy]
    classes = map(_class, policy.class_names, status.classes)
    figures = {
        "switch": switch,
        "port": link.port,
        "policy": link.policy,
        "k": link.k,
        "d_ms": _ms(link.d_s),
        "uses_k": policy.uses_k,
        "uses_d": policy.uses_d,
        "rate_bps": link.rate_bps,
        "buffer_ms": _ms(link.buffer_s),
        "mtu_bytes": link.mtu_bytes,
        "ratio": status.ratio,
        "classes": dict(zip("RD", classes, strict=True)),
    }
    if options := link.options:
        figures[link.policy] = options.model_dump(mode="json")
    if status.mcp:
        figures["mcp"] = asdict(status.mcp)
    return figures


def _profile(switch: str, status: ProfileStatus) -> dict[str, Any]:
    return {
        "switch": switch,
        "name": status.name,
        "port": status.profile.port,
        "rate_bps": status.profile.rate,
        "tagger": status.profile.tagger,
        "in": asdict(status.tagged_in),
        "out": asdict(status.tagged_out),
    }


def _class(name: str, status: ClassStatus) -> dict[str, Any]:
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
            "flood": drops.flood,
        },
        "service_rate_bps": round(status.service_rate_bps),
        "rate_bps": round(status.rate_bps),
        "limit_bytes": status.limit_bytes,
        "wait_ms": waits
        and {"p50": _ms(waits.p50_s), "p99": _ms(waits.p99_s), "max": _ms(waits.max_s)},
    }
