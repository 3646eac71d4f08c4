"""Which counter cells belong to a link."""

from collections.abc import Callable

from rdctl.loop.flows import WINDOW_EPOCHS
from rdctl.pipeline.histogram import BUCKETS
from rdctl.pipeline.placement import Placement
from rdctl.policies import POLICIES

Cell = tuple[str, int]
"""A counter's name and an index."""
Extras = Callable[[Placement], list[Cell]]

# As in types.p4.
GRADES = LIGHT, YOUNG, GREEDY = range(3)
VERDICTS = MARK, DROP_EARLY, DROP_LATE = range(1, 4)


def age_cells(place: Placement, parity: int) -> list[Cell]:
    """Ages from 1 up: of R's flows, D's flows, R's greedy flows, D's greedy flows."""
    return [
        (counter, place.queue(number) << 4 | parity << 3 | age)
        for counter in ("rd_flows.ages.cells", "rd_greedy_flows.ages.cells")
        for number in (0, 1)
        for age in range(1, WINDOW_EPOCHS + 1)
    ]


def traffic_cells(place: Placement, entry_port: int) -> list[Cell]:
    """What R sent by grade, what D sent by grade, D's verdicts, and floods."""
    return [
        *(("rd_sent.cells", place.queue(n) << 2 | grade) for n in (0, 1) for grade in GRADES),
        *(("rd_verdicts.cells", place.queue(1) << 2 | verdict) for verdict in VERDICTS),
        ("rd_flooded.cells", entry_port),
    ]


def signal_cells(place: Placement) -> list[Cell]:
    """For a policy that signals to both classes: R's marks and early drops, and what each shed."""
    return [
        *(("rd_verdicts.cells", place.queue(0) << 2 | verdict) for verdict in (MARK, DROP_EARLY)),
        *(("rd_shed.cells", place.queue(number)) for number in (0, 1)),
    ]


def code_cells(place: Placement) -> list[Cell]:
    """MCP's periods, by code."""
    return [("rd_mcp_codes.cells", place.number << 2 | code) for code in range(4)]


def extras(policy: str) -> Extras | None:
    """The cells that a link's policy adds to its traffic cells. Other links do not pay for them."""
    tables = POLICIES[policy].tables
    if "rd_shedding" in tables:
        return signal_cells
    return code_cells if "rd_mcp" in tables else None


def wait_cells(place: Placement) -> list[Cell]:
    """R's buckets, then D's."""
    first = place.queue(0) * BUCKETS
    return [("rd_waits.cells", first + offset) for offset in range(2 * BUCKETS)]
