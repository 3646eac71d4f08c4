"""`rdctl bmv2 up` and `down`: the queue loops of a config's BMv2 switches."""

from pathlib import Path

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdctl.config.loading import prepare
from rdctl.config.scope import Scope
from rdctl.model import SwitchPlan
from rdctl.targets.bmv2 import queue_loop
from rdctl.targets.bmv2.target import TARGET


def make_loops(path: Path, only: str | None) -> dict[str, str]:
    """Make or mend the loops, and return each switch's `-i` arguments."""
    return {
        plan.name: " ".join(
            f"-i {queue_loop.loop_port(link.port)}@"
            + queue_loop.create(plan.name, link.port, netns, link.mtu_bytes)
            for link in plan.links
        )
        for plan, netns in _switches(path, only)
    }


def remove_loops(path: Path, only: str | None) -> None:
    """Remove the loops that exist."""
    for plan, netns in _switches(path, only):
        queue_loop.remove(plan.name, netns)


def _switches(path: Path, only: str | None) -> list[tuple[SwitchPlan, str | None]]:
    """Each one's plan and namespace."""
    config = prepare(yamlfile.read(path)).config
    Scope(only).check(config.plans)
    switches = [
        (config.plans[name], switch.own_setting)
        for name, switch in config.switches.items()
        if switch.target == TARGET.name and only in (None, name)
    ]
    if not switches:
        raise UserError(f"{path}: queue loops are only for a switch with 'target: bmv2'")
    return switches
