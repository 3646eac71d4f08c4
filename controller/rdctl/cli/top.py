"""`rdctl top`: the table of `rdctl show`, redrawn in place."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from rdcommon.errors import UserError
from rdctl.cli import narrow, tables

Report = dict[str, Any]


def watch(fetch: Callable[[], Report], interval_s: float) -> None:
    """Draw until Ctrl-C. Once started, it outlasts a restart of the controller."""
    console = Console()
    if not console.is_terminal:
        raise UserError("top needs a terminal; use 'rdctl show' in a pipe")
    frame = _frame(fetch(), *console.size)
    with (
        suppress(KeyboardInterrupt),
        Live(console=console, screen=True, auto_refresh=False) as live,
    ):
        while True:
            live.update(frame, refresh=True)
            time.sleep(interval_s)
            try:
                frame = _frame(fetch(), *console.size)
            except UserError as error:
                frame = Text(str(error), "red")


def _load(link: Report) -> float:
    """In steps of a tenth, so that rows do not trade places at every update."""
    rate_bps = sum(status["rate_bps"] for status in link["classes"].values())
    return round(float(rate_bps / link["rate_bps"]), 1)


def _remarks(report: Report, most: int) -> list[str]:
    """A port that has once lost a frame keeps its line, so they could fill the screen."""
    lines = [*tables.remarks(report)]
    if len(lines) > most:
        lines[most - 1 :] = [f"'rdctl show' has {len(lines) - most + 1} more such lines."]
    return lines


def _frame(report: Report, width: int, height: int) -> Text:
    remarks = _remarks(report, max(height // 4, 2))
    room = max(1, (height - 2 - len(remarks)) // 2)
    links = sorted(report["links"], key=_load, reverse=True)[:room]
    missed = sum(switch["missed_periods"] for switch in report["switches"])
    title = (
        f"{time.strftime('%X')}  {len(links)} of {len(report['links'])} links, busiest first; "
        f"{missed} missed periods; Ctrl-C ends"
    )
    body = tables.render_under(
        remarks, report | {"links": links}, lambda rows: narrow.fit(rows, width)
    )
    text = Text(f"{title}\n{body}")
    text.highlight_regex(r"(?m)^LINK .*$", "reverse")
    text.highlight_regex(r"(?m)^\S+ \(\S+\): down.*$", "red")
    return text
