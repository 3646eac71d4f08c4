"""What a new plan changes, in words for the log."""

from collections.abc import Callable, Iterator
from typing import Any

from rdcommon.quantities import format_block, format_duration, format_rate
from rdctl.config.framing import format_framing
from rdctl.config.links import LINK_FIELDS
from rdctl.model import Link, SwitchPlan
from rdctl.policies import POLICY_SETTINGS, SWITCH_EXTENSIONS

_FORMATS: dict[str, Callable[[Any], str]] = {
    "policy": str,
    "rate": format_rate,
    "k": "{:g}".format,
    "d": format_duration,
    "buffer": format_duration,
    "mtu": str,
    "framing": format_framing,
    "share_by": str,
    **dict.fromkeys(POLICY_SETTINGS, lambda block: format_block(block.model_dump(mode="json"))),
}
_FIELDS = LINK_FIELDS | {"rate": "rate_bps", "framing": "framing"}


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
    for extension in SWITCH_EXTENSIONS.values():
        if old.block(extension.settings) != new.block(extension.settings):
            yield f"{new.name}: new {extension.key} settings"
    if old.d_dscps != new.d_dscps:
        yield f"{new.name}: class_d {sorted(old.d_dscps)} -> {sorted(new.d_dscps)}"
    if old.period_s != new.period_s:
        periods = (format_duration(plan.period_s) for plan in (old, new))
        yield f"{new.name}: period {' -> '.join(periods)}"


def _link_change(old: Link | None, new: Link | None) -> str:
    if old is None or new is None:
        return "now managed" if new else "no longer managed"
    if old == new:
        return ""
    if old.configured_bps and new.configured_bps:
        # A rate that is set every second would fill the log.
        old, new = old.configured, new.configured
    return ", ".join(
        f"{key} {text(_value(old, key))} -> {text(_value(new, key))}"
        for key, text in _FORMATS.items()
        if _value(old, key) != _value(new, key)
    )


def _value(link: Link, key: str) -> object:
    return getattr(link, _FIELDS[key]) if key in _FIELDS else link.settings(POLICY_SETTINGS[key])
