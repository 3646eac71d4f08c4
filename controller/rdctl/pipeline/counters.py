"""Which counter cells belong to a link, each under a name."""

from collections.abc import Hashable, Mapping
from itertools import product
from typing import Literal, NamedTuple, get_args

from rdctl.model import CLASS_D, CLASS_R, CLASSES
from rdctl.pipeline.constants import P4
from rdctl.pipeline.histogram import BUCKETS
from rdctl.pipeline.placement import Placement

MAX_AGE = P4["RD_MAX_AGE"]

Fate = Literal[
    "light", "yielded", "young", "greedy", "marked", "early", "late",
    "policed", "no_room_light", "no_room_heavy", "early_in_ingress",
]  # fmt: skip
"""A packet is sent with one of four grades, and perhaps marked too, or dropped for one cause."""
Census = Literal["flows", "young_flows", "greedy_flows"]
AGE_ROWS: Mapping[tuple[Census, int], slice] = {
    (census, number): slice(row * MAX_AGE, (row + 1) * MAX_AGE)
    for row, (number, census) in enumerate(product(CLASSES, get_args(Census)))
}
"""Where each census of each class lies among a link's age cells, from age 1 upward."""

GRADES: Mapping[Fate, int] = {
    "light": P4["RD_LIGHT"],
    "yielded": P4["RD_YIELDED"],
    "young": P4["RD_YOUNG"],
    "greedy": P4["RD_GREEDY"],
}
VERDICTS: Mapping[Fate, int] = {
    "marked": P4["RD_MARK"],
    "early": P4["RD_DROP_EARLY"],
    "late": P4["RD_DROP_LATE"],
}
REFUSALS: Mapping[tuple[int, Fate], int] = {
    (CLASS_R, "policed"): P4["RD_EXCESS_R"],
    (CLASS_D, "policed"): P4["RD_EXCESS_D"],
    (CLASS_D, "no_room_light"): P4["RD_NO_ROOM_LIGHT"],
    (CLASS_D, "no_room_heavy"): P4["RD_NO_ROOM_HEAVY"],
}


class Cell(NamedTuple):
    counter: str
    """Its name in the P4Info: the @name of an RdCounter, and `.cells`."""
    position: int


Cells = Mapping[Hashable, Cell]
"""By any name. A cell named (class number, Fate) counts toward that class's load and totals."""


def age_cells(placement: Placement, parity: int, *, arrivals: bool = False) -> Cells:
    """Named by census, class number and age, in the order of AGE_ROWS."""
    all_flows = "rd_arriving_flows.ages.cells" if arrivals else "rd_flows.ages.cells"
    cells: dict[Hashable, Cell] = {}
    for census, number in AGE_ROWS:
        queue = placement.queue(number)
        counter, group = {
            "flows": (all_flows, queue),
            "young_flows": ("rd_heavy_flows.ages.cells", 2 * queue),
            "greedy_flows": ("rd_heavy_flows.ages.cells", 2 * queue + 1),
        }[census]
        first = (group << 1 | parity) << P4["RD_AGE_BITS"]
        for age in range(1, MAX_AGE + 1):
            cells[census, number, age] = Cell(counter, first | age)
    return cells


def traffic_cells(placement: Placement, entry_port: int) -> Cells:
    """The cells that every link has."""
    cells: dict[Hashable, Cell] = {}
    for counter, bits, fates in (
        ("rd_sent.cells", P4["RD_GRADE_BITS"], GRADES),
        ("rd_verdicts.cells", P4["RD_VERDICT_BITS"], VERDICTS),
    ):
        for number in CLASSES:
            for fate, code in fates.items():
                cells[number, fate] = Cell(counter, placement.queue(number) << bits | code)
    for name, cause in REFUSALS.items():
        cells[name] = Cell("rd_refusals.cells", entry_port << P4["RD_REFUSAL_BITS"] | cause)
    return cells


def wait_cells(placement: Placement) -> Cells:
    """Named by class number and bucket."""
    return {
        (number, bucket): Cell("rd_waits.cells", placement.queue(number) * BUCKETS + bucket)
        for number in CLASSES
        for bucket in range(BUCKETS)
    }
