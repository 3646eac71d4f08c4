"""What a new plan changes, in words for the log."""

from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel

from rdcommon.quantities import format_block, format_duration, format_rate
from rdctl.config.links import LINK_FIELDS
from rdctl.model import Link, SwitchPlan


def _spell_block(block: BaseModel) -> str:
    return format_block(block.model_dump(mode="json"))


_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "policy": str,
    "rate": format_rate,
    "k": "{:g}".format,
    "d": format_duration,
    "buffer": format_duration,
    "mtu": str,
    **dict.fromkeys(("red", "rio", "tmd"), _spell_block),
}
_FIELDS = LINK_FIELDS | {"rate": "rate_bps"}


def differences(old: SwitchPlan, new: SwitchPlan) -> Iterator[str]:
    """One line for each change. Ports that change alike share a line."""
    before, after = ({link.port: link for link in plan.links} for plan in (old, new))
    ports: dict[str, list[str]] = {}
    for port in sorted(before | after):
        if change := _link_change(before.get(port), after.get(port)):
            ports.setdefault(change, []).append(str(port))
    for change, alike in ports.items():
        yield f"{new.name}:{','.join(alike)}: {change}"
    if old.forwarding != new.forwarding:
        yield f"{new.name}: new forwarding"
    if old.edge != new.edge:
        yield f"{new.name}: new edge settings"
    if old.d_dscps != new.d_dscps:
        yield f"{new.name}: class_d {sorted(old.d_dscps)} -> {sorted(new.d_dscps)}"
    if old.period_s != new.period_s:
        periods = (format_duration(plan.period_s) for plan in (old, new))
        yield f"{new.name}: period {' -> '.join(periods)}"


def _link_change(old: Link | None, new: Link | None) -> str:
    if old is None or new is None:
        return "now managed" if new else "no longer managed"
    return ", ".join(
        f"{key} {spell(getattr(old, field))} -> {spell(getattr(new, field))}"
        for key, spell in _SPELLINGS.items()
        if getattr(old, field := _FIELDS[key]) != getattr(new, field)
    )
