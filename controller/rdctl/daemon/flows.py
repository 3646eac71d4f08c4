"""Answers `rdctl flows`: the first request starts a watch, and later ones bring its ticket."""

from collections.abc import Mapping
from ipaddress import ip_network

from rdcommon.errors import UserError, quoted
from rdcommon.quantities import format_duration, parse_duration
from rdctl.config.scope import Scope
from rdctl.daemon.switches import Controller
from rdctl.model import SwitchPlan
from rdctl.pipeline.samples import Prefix
from rdctl.policies.extension import Json

SHORTEST_S, LONGEST_S = 0.5, 60.0


async def answer(controller: Controller, scope: Scope, message: Json) -> Json:
    name, port = _only_link(controller.plans, scope)
    session = controller.sessions[name]
    if (ticket := message.get("ticket")) is None:
        span_s, host = _parse_span(message.get("duration")), _parse_host(message.get("host"))
        if session.health.state == "standby":
            raise UserError("this controller is a standby; run the command on the primary")
        if not (watcher := session.watcher):
            raise UserError(f"{name} is not under control at the moment; 'rdctl show' says why")
        ticket = session.watches.add(watcher, port, span_s, host)
    return await session.watches.ask(str(ticket))


def _only_link(plans: Mapping[str, SwitchPlan], scope: Scope) -> tuple[str, int]:
    scope.check(plans)
    links = [
        (name, link.port)
        for name, plan in plans.items()
        if scope.switch in (None, name)
        for link in plan.links
        if scope.holds(name, link.port)
    ]
    if not links:
        raise UserError("no link is managed")
    if len(links) > 1:
        name, port = links[0]
        raise UserError(
            f"there are {len(links)} links; name one, as in 'rdctl flows {name}:{port}'"
        )
    return links[0]


def _parse_span(text: object) -> float:
    span_s = parse_duration(text)
    if not SHORTEST_S <= span_s <= LONGEST_S:
        least, most = map(format_duration, (SHORTEST_S, LONGEST_S))
        raise UserError(f"cannot count for {quoted(text)}; give --for from {least} to {most}")
    return span_s


def _parse_host(text: object) -> Prefix | None:
    if text is None:
        return None
    try:
        return ip_network(str(text).strip().strip("[]"), strict=False)
    except ValueError:
        raise UserError(
            f"{quoted(text)} is not an address or a prefix; "
            "write it like 192.0.2.7, 192.0.2.0/24 or 2001:db8::7"
        ) from None
