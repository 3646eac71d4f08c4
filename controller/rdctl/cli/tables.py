"""What the commands print. Tables are padded by hand: rich takes seconds over 2,000 rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from rdcommon.quantities import counted, format_block, format_duration, format_rate, format_size
from rdctl.cli import rules
from rdctl.targets import ports

if TYPE_CHECKING:
    from rdctl.model import SwitchPlan

Rows = list[tuple[str, ...]]
"""The first holds the headings."""

_HEADINGS = (
    *("LINK", "POLICY", "k", "RATIO", "d", "CLASS", "FLOWS", "SHARE", "SERVICE", "RATE", "BUFFER"),
    *("WAIT p50", "p99", "max", "DROPS tail", "late", "early", "flood", "MARKS"),
)
_SHARE_COLUMN = _HEADINGS.index("SHARE")
_LEFT_ALIGNED = 2


def render(report: dict[str, Any]) -> str:
    """What `rdctl show` prints."""
    return render_under([*remarks(report)], report, table)


def render_under(
    heading: list[str], report: dict[str, Any], layout: Callable[[Rows], list[str]]
) -> str:
    """The heading's lines, two rows for each link, then the rest."""
    lines = [*heading]
    if rows := [row for link in report["links"] for row in _rows(link)]:
        has_shares = any(row[_SHARE_COLUMN] != "-" for row in rows)
        rows.insert(0, _HEADINGS)
        if not has_shares:
            rows = [row[:_SHARE_COLUMN] + row[_SHARE_COLUMN + 1 :] for row in rows]
        lines += layout(rows)
    lines += _notes(report["links"])
    lines += _extension_tables(report)
    return "\n".join(lines) or "No link is managed."


def render_plans(plans: Mapping[str, SwitchPlan]) -> str:
    """Each link's settings, for `rdctl check`."""
    from rdctl.config.framing import format_framing
    from rdctl.config.links import uses
    from rdctl.policies import POLICY_SETTINGS

    rows = [
        (
            f"{name}:{link.port}",
            link.policy,
            format_rate(link.rate_bps),
            f"{link.k:g}",
            format_duration(link.d_s),
            format_duration(link.buffer_s),
            str(link.mtu_bytes),
            link.share_by if uses(link, "share_by") else "-",
        )
        for name, plan in plans.items()
        for link in plan.links
    ]
    dscps = ", ".join(map(str, sorted(next(iter(plans.values())).d_dscps))) or "none"
    settings = table([("LINK", "POLICY", "RATE", "k", "d", "BUFFER", "MTU", "SHARE BY"), *rows])
    notes = [
        _note(name, link.port, link.policy, link.settings(model).shown())
        for name, plan in plans.items()
        for link in plan.links
        if (model := POLICY_SETTINGS.get(link.policy))
    ]
    notes += [
        f"{name}:{link.port} {format_framing(link.framing)}: "
        f"a {link.mtu_bytes}-byte packet counts as {link.frame_bytes} bytes"
        for name, plan in plans.items()
        for link in plan.links
        if link.framing
    ]
    notes += rules.summaries(plans)
    return "\n".join([*settings, *filter(None, notes), f"DSCPs in class D: {dscps}"])


def render_set(reply: dict[str, Any]) -> str:
    """What `rdctl set` did."""
    lines = [f"{reply['set']} on {counted(reply['links'], 'link')}"]
    if reply["config"]:
        lines[0] += f"; stored in {reply['config']}"
    if reply.get("rate_set"):
        lines[0] += "; the rate is not stored"
    if reply["applying"]:
        lines.append(f"Being written to {', '.join(reply['applying'])} now.")
    if reply["pending"]:
        lines.append(f"Not in force yet on {', '.join(reply['pending'])}; 'rdctl show' says why.")
    if reply["unloaded_edits"]:
        lines.append("The file has other edits, which are kept; SIGHUP puts them in force.")
    return "\n".join(lines)


def table(rows: Rows, gap: int = 2) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = (" " * gap).join(f"%{-w if i < _LEFT_ALIGNED else w}s" for i, w in enumerate(widths))
    return [layout % row for row in rows]


def remarks(report: dict[str, Any]) -> Iterator[str]:
    """What is amiss, with the switches before their ports."""
    if not report["config_ok"]:
        yield "The last reload was refused; 'rdctl check' on the config says why."
    for switch in report["switches"]:
        if switch["state"] != "primary":
            cause = f": {switch['error']}" if switch["error"] else ""
            yield f"{switch['name']} ({switch['address']}): {switch['state']}{cause}"
    for switch in report["switches"]:
        # After an upgrade, the controller that is still running may report no ports.
        for port in switch.get("ports", ()):
            yield from (f"{switch['name']}:{port['port']}: {text}" for text in ports.remarks(port))


def _notes(links: list[dict[str, Any]]) -> Iterator[str]:
    """A rate that is not the config's, and what a policy has to show of its own."""
    for link in links:
        if configured_bps := link.get("configured_rate_bps"):
            yield (
                f"{link['switch']}:{link['port']} rate: {format_rate(link['rate_bps'])} by "
                f"'rdctl set'; the config has {format_rate(configured_bps)}"
            )
        own = link.get(link["policy"], {})
        if (share_by := link.get("share_by", "flow")) != "flow":
            own = {"share_by": share_by} | own
        if note := _note(link["switch"], link["port"], link["policy"], own):
            yield note


def _note(switch: str, port: int, policy: str, own: dict[str, Any]) -> str:
    """A line, or "" if there is nothing to say."""
    return f"{switch}:{port} {policy}: {format_block(own)}" if own else ""


def _extension_tables(report: dict[str, Any]) -> Iterator[str]:
    for key, items in report.items():
        if key == "rules" and items:
            yield from table(rules.rows(items))
        elif key not in ("switches", "links") and isinstance(items, list) and items:
            # Importing the policies takes longer than all the rest of `rdctl show`.
            from rdctl.policies import SWITCH_EXTENSIONS

            for kind in SWITCH_EXTENSIONS.values():
                if kind.status_key == key:
                    yield from table([kind.headings, *map(kind.row, items)])


@lru_cache(maxsize=1024)
def _ms(value_ms: float) -> str:
    return format_duration(value_ms / 1e3, 3)


@lru_cache(maxsize=4096)
def _rounded(formatter: Callable[[float, int], str], value: str) -> str:
    return formatter(float(value), 3)


def _short(formatter: Callable[[float, int], str], value: float) -> str:
    """Three digits. Many links round alike, and formatting is most of a large table's time."""
    return _rounded(formatter, f"{value:.3g}")


def _rows(link: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    lead: tuple[str, ...] = (
        f"{link['switch']}:{link['port']}",
        link["policy"],
        f"{link['k']:g}" if link["uses_k"] else "-",
        "-" if link["ratio"] is None else f"{link['ratio']:.2f}",
        _ms(link["d_ms"]) if link["uses_d"] else "-",
    )
    for status in link["classes"].values():
        # After an upgrade, the controller that is still running may report no share.
        waits, share_bps = status["wait_ms"], status.get("share_bps")
        yield (
            *lead,
            status["name"],
            f"{status['flows']:.0f}",
            "-" if share_bps is None else _short(format_rate, share_bps),
            _short(format_rate, status["service_rate_bps"]),
            _short(format_rate, status["rate_bps"]),
            _short(format_size, status["limit_bytes"]),
            *(map(_ms, waits.values()) if waits else "---"),
            *map(str, status["drops"].values()),
            str(status["marks"]),
        )
        lead = ("",) * len(lead)
