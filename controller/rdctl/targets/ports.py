"""What a target reports of its ports beside their queues, and how that is put in words."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from rdctl.model import SwitchPlan


class PortState(TypedDict):
    port: int
    interface: str
    state: str
    lost_frames: dict[str, int]
    """Outside the queues, by cause, since the switch started."""


type PortStates = Mapping[int, PortState]

_STATES = {
    "up": "is up",
    "down": "is down",
    "no_carrier": "has no carrier",
    "missing": "does not exist",
}


def _condition(port: PortState) -> str:
    return f"{port['interface']} {_STATES.get(port['state'], 'cannot be opened')}"


def _losses(port: PortState) -> str:
    counts = ", ".join(f"{cause} {n}" for cause, n in port["lost_frames"].items() if n)
    return counts and f"{port['interface']} has lost frames: {counts}"


def remarks(port: PortState) -> list[str]:
    """Nothing, for a port that is well."""
    return [text for text in (port["state"] != "up" and _condition(port), _losses(port)) if text]


def changes(old: PortStates, new: PortStates) -> Iterator[tuple[int, str]]:
    """Each port whose state is news, and what it is now."""
    for number, port in new.items():
        if port["state"] != (old[number]["state"] if number in old else "up"):
            yield number, _condition(port)


def review(plan: SwitchPlan, ports: PortStates) -> tuple[list[str], list[str]]:
    """The problems of the ports that the plan uses, and warnings of any others and of losses."""
    used = {link.port for link in plan.links}
    problems: list[str] = []
    warnings: list[str] = []
    if ports and plan.forwarding:
        forwarded = set(plan.forwarding.ports)
        for number in sorted(forwarded - used - ports.keys()):
            problems.append(f"`forwarding` uses port {number}, which the switch does not have")
        used |= forwarded
    for number, port in ports.items():
        if port["state"] != "up":
            (problems if number in used else warnings).append(f"port {number}: {_condition(port)}")
        if losses := _losses(port):
            warnings.append(f"port {number}: {losses}")
    return problems, warnings
