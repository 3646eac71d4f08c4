"""What `rdctl check` says that each link will get: its real buffer, and a flow's share."""

import re
from collections.abc import Iterator, Mapping, Sequence

from rdcommon.errors import UserError, quoted
from rdcommon.quantities import format_duration, format_rate, format_size
from rdctl.cli import tables
from rdctl.config.links import uses
from rdctl.config.loading import Deployment
from rdctl.model import Link, PerClass
from rdctl.policies import equations

Mix = PerClass[int]
"""Numbers of greedy flows."""


def parse_mix(text: str) -> Mix:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*\+\s*([0-9]{1,9})\s*", text)
    if not match or not int(match[1]) + int(match[2]):
        raise UserError(f"--flows {quoted(text)}: write the numbers of R and D flows, like 20+4")
    return PerClass(int(match[1]), int(match[2]))


def render(
    deployment: Deployment, asked: Mapping[str, Mapping[int, int]], mixes: Sequence[Mix]
) -> str:
    """`asked` has the buffers of the switches that gave theirs, by name and port."""
    rows: tables.Rows = []
    notes = []
    for name, plan in deployment.config.plans.items():
        buffers_bytes = asked.get(name, {})
        if plan.links and not buffers_bytes:
            _, assumed, buffers_bytes = deployment.endpoints[name].new_driver().expect(plan.links)
            notes += [f"{name} has not been asked, and is taken to be {text}." for text in assumed]
        for link in plan.links:
            rows += _rows(name, link, buffers_bytes[link.port], mixes)
    if not rows:
        return "No link is managed."
    headings = ("LINK", "REAL BUFFER", "CLASS", *(f"{r} R + {d} D" for r, d in mixes))
    title = "\nThe buffer that the target gives, and one flow's share among so many greedy flows:"
    return "\n".join([title, *tables.table([headings, *rows]), *notes, ""])


def _rows(
    switch: str, link: Link, buffer_bytes: int, mixes: Sequence[Mix]
) -> Iterator[tuple[str, ...]]:
    drain = format_duration(buffer_bytes * 8 / link.rate_bps, 3)
    lead = f"{switch}:{link.port}", f"{format_size(buffer_bytes)}, {drain}"
    if not uses(link, "k"):
        yield *lead, "-", *("-" for _ in mixes)
        return
    for number, name in enumerate("RD"):
        yield *lead, name, *(_share(link, mix, number) for mix in mixes)
        lead = "", ""


def _share(link: Link, mix: Mix, number: int) -> str:
    if not mix[number]:
        return "-"
    service_bps = equations.service_rates_bps(link.rate_bps, link.k, PerClass[float](*mix))
    return format_rate(service_bps[number] / mix[number], 3)
