"""Which counter cells belong to a link, each under a name."""

from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple

from rdctl.model import CLASS_D, CLASSES
from rdctl.pipeline.constants import P4
from rdctl.pipeline.histogram import BUCKETS
from rdctl.pipeline.placement import Placement

MAX_AGE = P4["RD_MAX_AGE"]

Fate = Literal["light", "young", "greedy", "marked", "early", "late", "policed", "early_in_ingress"]
"""A packet is sent with one of three grades, and perhaps marked too, or dropped for one cause."""
Vector = Literal["flows", "greedy_flows"]

GRADES: Mapping[Fate, int] = {
    "light": P4["RD_LIGHT"],
    "young": P4["RD_YOUNG"],
    "greedy": P4["RD_GREEDY"],
}
VERDICTS: Mapping[Fate, int] = {
    "marked": P4["RD_MARK"],
    "early": P4["RD_DROP_EARLY"],
    "late": P4["RD_DROP_LATE"],
}
VECTORS: Mapping[Vector, str] = {
    "flows": "rd_flows.ages.cells",
    "greedy_flows": "rd_greedy_flows.ages.cells",
}


class Cell(NamedTuple):
    counter: str
    """Its name in the P4Info: the @name of an RdCounter, and `.cells`."""
    position: int


Cells = Mapping[Hashable, Cell]
"""By any name. A cell named (class number, Fate) counts toward that class's load and totals."""


def age_cells(placement: Placement, parity: int) -> Cells:
    """Named by vector, class number and age."""
    return {
        (vector, number, age): Cell(
            counter, (placement.queue(number) << 1 | parity) << P4["RD_AGE_BITS"] | age
        )
        for vector, counter in VECTORS.items()
        for number in CLASSES
        for age in range(1, MAX_AGE + 1)
    }


def verdict_cells(placement: Placement, number: int, *fates: Fate) -> Cells:
    first = placement.queue(number) << P4["RD_VERDICT_BITS"]
    return {(number, fate): Cell("rd_verdicts.cells", first | VERDICTS[fate]) for fate in fates}


def traffic_cells(placement: Placement, entry_port: int) -> Cells:
    """The cells that every link has. RD marks, drops in egress and polices only class D."""
    sent: Cells = {
        (number, fate): Cell(
            "rd_sent.cells", placement.queue(number) << P4["RD_GRADE_BITS"] | grade
        )
        for number in CLASSES
        for fate, grade in GRADES.items()
    }
    return {
        **sent,
        **verdict_cells(placement, CLASS_D, *VERDICTS),
        (CLASS_D, "policed"): Cell("rd_policed.cells", entry_port),
    }


def wait_cells(placement: Placement) -> Cells:
    """Named by class number and bucket."""
    return {
        (number, bucket): Cell("rd_waits.cells", placement.queue(number) * BUCKETS + bucket)
        for number in CLASSES
        for bucket in range(BUCKETS)
    }
