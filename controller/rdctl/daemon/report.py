"""Gathers the status document from the sessions."""

import asyncio
import os
from dataclasses import asdict

from rdctl.api import status
from rdctl.config.scope import Scope
from rdctl.daemon.switches import Controller
from rdctl.policies import SWITCH_EXTENSIONS
from rdctl.policies.extension import Json


async def report(controller: Controller, scope: Scope, *, histograms: bool = False) -> Json:
    """The state of the switches and links in the scope, as JSON types.

    Only the metrics need `histograms`, which would double its size.
    """
    scope.check(controller.plans)
    sessions = {n: s for n, s in controller.sessions.items() if scope.switch in (None, n)}
    switches, links = [], []
    extended: dict[str, list[Json]] = {kind.status_key: [] for kind in SWITCH_EXTENSIONS.values()}
    for name, session in sessions.items():
        where = {"target": session.endpoint.target.name, "address": session.endpoint.address}
        ports = [own for port, own in session.ports().items() if scope.holds(name, port)]
        switches.append({"name": name, **where, **asdict(session.health), "ports": ports})
        links += [
            status.link_json(name, link, histograms=histograms)
            for link in session.status()
            if scope.holds(name, link.link.port)
        ]
        for key, items in session.extension_status().items():
            extended[key] += [
                {"switch": name, **item} for item in items if scope.holds(name, item.get("port"))
            ]
        # A thousand links take half a tick, which the loops cannot spare in one piece.
        await asyncio.sleep(0)
    return {
        "version": status.VERSION,
        "pid": os.getpid(),
        "config": str(controller.path),
        "config_ok": controller.config_ok,
        "switches": switches,
        "links": links,
        **extended,
    }
