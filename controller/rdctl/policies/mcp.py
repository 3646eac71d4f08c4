"""MCP's router, section 3.2 of the thesis.

The data plane, p4src/fifo/mcp.p4, works out equation 3.1 by itself. The controller gives it the
byte counts at which each code begins, and reads how often each code was reported.
"""

from functools import lru_cache
from itertools import pairwise

from rdcommon.quantities import format_rate
from rdctl.model import Link, PerClass
from rdctl.pipeline.constants import P4
from rdctl.pipeline.counters import Cell, Cells
from rdctl.pipeline.entries import Action, Entries, action, key
from rdctl.pipeline.histogram import STARTS, span
from rdctl.pipeline.reading import Counts
from rdctl.policies import droptail
from rdctl.policies.base import Decision, Load, Policy
from rdctl.policies.extension import Json, LinkExtension, Metric, simple_metric
from rdctl.targets.base import Traits

# Section 3.2.1 and figure 3.2: the period, and the utilisations at which codes 1, 2 and 3 begin.
PERIOD_S = 0.2
UTILISATIONS = (0.48, 0.88, 0.98)
CODES = range(1 << P4["RD_MCP_CODE_BITS"])
# The data plane counts a period's bytes in 32 bits.
MAX_RATE_BPS = 170e9
# Shorter waits than this are about a thousandth of the period, and longer ones more than it.
QUEUE_TICKS = range(1 << 8, (1 << 18) + 1)


def _fault(link: Link) -> str | None:
    if link.rate_bps > MAX_RATE_BPS:
        return f"mcp measures at most {format_rate(MAX_RATE_BPS)}; lower the link's rate"
    return None


@lru_cache(maxsize=256)
def egress_entries(link: Link, traits: Traits) -> Entries:
    period_ticks = round(PERIOD_S / traits.tick_s)
    tick_bytes = link.rate_bps * traits.tick_s / 8

    def bounds(queue_ticks: float) -> Action:
        """Equation 3.1, solved for N."""
        sizes = (max(int((u * period_ticks - queue_ticks) * tick_bytes), 0) for u in UTILISATIONS)
        return action("rd_mcp_bound", **{f"code_{n}": size for n, size in enumerate(sizes, 1)})

    overhead_bytes = traits.load_framing(link).overhead_bytes
    extra_bytes = (overhead_bytes - traits.egress_overhead_bytes) % (1 << 32)
    entries = {
        key("rd_mcp", port=link.port): action(
            "rd_mcp_measure", ticks=period_ticks, extra=extra_bytes
        ),
        key("rd_mcp_bounds", port=link.port, priority=1): bounds(period_ticks),
    }
    for start, end in pairwise([0, *(start for start in STARTS if start in QUEUE_TICKS)]):
        at = key("rd_mcp_bounds", port=link.port, wait=span(start, end), priority=2)
        entries[at] = bounds((start + end) / 2 if start else 0)
    return entries


class McpLink(LinkExtension):
    metrics = (
        Metric(
            "mcp_periods_total",
            "MCP periods that had each code.",
            ("code",),
            lambda status: [((str(code),), n) for code, n in enumerate(status["periods"])],
        ),
        simple_metric("mcp_code", "The code of an MCP link's recent utilisation, 0 to 3.", "code"),
    )
    _code: int | None = None
    """The highest of the last control period, or None if no packet ended an MCP period in it."""

    def cells(self) -> Cells:
        first = self.site.placement.number * len(CODES)
        return {("code", code): Cell("rd_mcp_codes.cells", first + code) for code in CODES}

    def advance(self, link: Link, load: PerClass[Load], new_packets: Counts) -> None:
        self._code = max((code for code in CODES if new_packets.get(("code", code))), default=None)

    def entries(self, link: Link, decision: Decision) -> Entries:
        return egress_entries(link, self.site.traits)

    def status(self, packets: Counts) -> Json:
        return {"code": self._code, "periods": [packets["code", code] for code in CODES]}


POLICY = Policy(
    "mcp",
    droptail.decide,
    uses_k=False,
    uses_d=False,
    fault=_fault,
    tables=("rd_mcp", "rd_mcp_bounds"),
    link_extension=McpLink,
)
