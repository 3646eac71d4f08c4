"""`rdctl flows`: waits for a watch, and prints it in 80 columns."""

import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rdcommon.quantities import counted, format_duration, format_rate

Json = dict[str, Any]
Row = tuple[Sequence[str], Sequence[str]]
"""The names of what it counts, and its other columns."""

WIDTH = 80
# Hosts are shown once the listed flows leave out more than this part of the traffic or the drops.
UNLISTED_PART = 0.1
MOST_HOSTS = 5
NOTABLE_STRAYS = 0.01


def fetch(ask: Callable[..., Json]) -> Json:
    """The controller ends a watch whose client stops asking."""
    reply = ask()
    if "ticket" in reply and not reply["has_begun"]:
        print("Waiting for another client's watch of this switch to end.", file=sys.stderr)
    while "ticket" in reply:
        reply = ask(ticket=reply["ticket"])
    return reply


def render(report: Json, limit: int) -> str:
    """`limit` is the most rows in a table."""
    total, flows = report["total"], report["flows"]
    title = f"{report['switch']}:{report['port']} for {format_duration(report['seconds'], 2)}"
    if not total["offered_packets"]:
        return f"{title}: no traffic"
    heaviest = flows[:limit]
    dropped = sorted(filter(_drops, flows), key=_drops, reverse=True)[:limit]
    listed = [*heaviest, *(flow for flow in dropped if flow not in heaviest)]
    blocks = [
        _wrap(f"{title}: {_summary(total)}"),
        _heaviest(heaviest),
        _most_dropped(dropped),
        [line for note in _notes(report, listed) for line in _wrap(note)],
    ]
    if not report["host"] and min(_coverage(total, listed)) < 1 - UNLISTED_PART:
        blocks += [_hosts(end, report, min(limit, MOST_HOSTS)) for end in ("source", "destination")]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _drops(counts: Json) -> int:
    return sum(counts["drops"].values())


def _rate(rate_bps: float) -> str:
    return format_rate(rate_bps, 3)


def _percent(part: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < part < 0.001:
        return "<0.1%"
    if 0.99 < part < 1:
        return ">99%"
    return f"{part:.1%}" if 0 < part < 0.0995 else f"{part:.0%}"


def _loss(counts: Json) -> str:
    return _percent(_drops(counts) / counts["offered_packets"])


def _summary(total: Json) -> str:
    causes = ", ".join(f"{number} {cause}" for cause, number in total["drops"].items() if number)
    loss = f"{_loss(total)} loss ({causes})" if causes else "no loss"
    return f"{_rate(total['offered_bps'])} offered, {_rate(total['rate_bps'])} sent, {loss}"


def _name(flow: Json) -> str:
    def end(which: str) -> str:
        address, port = flow.get(which, "any"), flow.get(f"{which}_port")
        if port is None:
            return str(address)
        return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"

    protocol = flow.get("protocol", "")
    words = [f"proto {protocol}" if protocol.isdigit() else protocol]
    if "source" in flow or "destination" in flow:
        words += [end("source"), ">", end("destination")]
    words += [f"{key}={flow[key]:#x}" for key in ("teid", "flow_label") if key in flow]
    return " ".join(filter(None, words))


def _names(flow: Json) -> list[str]:
    return [_name(flow), *(f"+ {_name(other)}" for other in flow["shared_with"])]


def _heaviest(flows: list[Json]) -> list[str]:
    rows = [
        (_names(f), (f["class"], _rate(f["offered_bps"]), _rate(f["rate_bps"]), _loss(f)))
        for f in flows
    ]
    return _table((["HEAVIEST"], ("CLASS", "OFFERED", "SENT", "LOSS")), rows)


def _most_dropped(flows: list[Json]) -> list[str]:
    causes = [c for c in (flows[0]["drops"] if flows else ()) if any(f["drops"][c] for f in flows)]
    rows = [
        (_names(f), (f["class"], _loss(f), *(str(f["drops"][cause]) for cause in causes)))
        for f in flows
    ]
    return _table((["MOST DROPPED"], ("CLASS", "LOSS", *causes)), rows)


def _hosts(end: str, report: Json, limit: int) -> list[str]:
    def row(host: Json) -> Row:
        about = "~" * host["estimated"]
        loss = _percent(host["dropped_packets"] / max(host["offered_packets"], 1))
        flows = f"{host['flows']}{'+' * host['estimated']}"
        return [host["address"]], (flows, about + _rate(host["offered_bps"]), about + loss)

    rows = [row(host) for host in report[f"{end}s"][:limit]]
    return _table(([f"HEAVIEST {end.upper()}S"], ("FLOWS", "OFFERED", "LOSS")), rows)


def _coverage(total: Json, listed: list[Json]) -> list[float]:
    """The listed flows' part of the link's bytes, packets and drops."""
    measures = [lambda c: c["offered_bytes"], lambda c: c["offered_packets"], _drops]
    return [sum(map(of, listed)) / of(total) if of(total) else 1.0 for of in measures]


def _notes(report: Json, listed: list[Json]) -> Iterator[str]:
    noun = "flow" if report["share_by"] == "flow" else "host"
    if noun == "host":
        yield f"The link is shared by {report['share_by']}, so each row is a host."
    if report["host"] and not listed:
        yield f"No flow of {report['host']} was sampled while the flows were chosen."
        return
    size, packets, drops = map(_percent, _coverage(report["total"], listed))
    shares = f"{size} of the bytes, {packets} of the packets"
    shares += f", {drops} of the drops" if _drops(report["total"]) else ""
    yield f"Listed: {counted(len(listed), noun)}, with {shares}."
    if any(flow["shared_with"] for flow in listed):
        yield f"A {noun} marked + has the same hash as the one above it. The row counts them all."
    if (strays := max((flow["stray_packets"] for flow in listed), default=0)) >= NOTABLE_STRAYS:
        yield f"Other {noun}s with the same hash add about {strays:.2g} packets to a row."


def _wrap(text: str, width: int = WIDTH, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _table(heading: Row, rows: Sequence[Row]) -> list[str]:
    """A name that leaves no room for the columns takes more lines, and they follow its last."""
    if not rows:
        return []
    rows = [heading, *rows]
    widths = [max(map(len, column)) for column in zip(*(cells for _, cells in rows), strict=True)]
    columns = ["  ".join(map(str.rjust, cells, widths, strict=True)) for _, cells in rows]
    longest = max(len(name) for names, _ in rows for name in names)
    width = min(longest + 2 + len(columns[0]), WIDTH)
    lines = []
    for (names, _), text in zip(rows, columns, strict=True):
        cells = text.lstrip()
        room = width - len(cells) - 2
        own = _wrap(names[0], room, "  ")
        if len(own[-1]) > room:
            own.append("")
        lines += [*own[:-1], own[-1].ljust(room + 2) + cells]
        lines += [line for name in names[1:] for line in _wrap(name, WIDTH, "  ")]
    return lines
