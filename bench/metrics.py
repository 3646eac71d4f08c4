"""Prints a benchmark's metrics beside their goals."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rdcommon.errors import UserError

TIMING_NOISE = 1.2
"""Two timings of the same work differ by about this much."""


class Metric(NamedTuple):
    what: str
    value: float
    unit: str = ""
    most: float | None = None
    """The goal, if there is one."""


def growth(what: str, costs: Iterable[float], unit: str) -> Iterator[Metric]:
    """A cost at the usual size and at ten times that. The goal is at most linear growth."""
    usual, tenfold = costs
    yield Metric(what, usual, unit)
    yield Metric("  at ten times the size", tenfold, unit, most=round(TIMING_NOISE * 10 * usual, 2))


def present(metrics: Callable[[], Iterable[Metric]]) -> None:
    """Print each metric as it is measured, and exit with 1 if one missed its goal."""
    missed = False
    try:
        for what, value, unit, most in metrics():
            miss = most is not None and value > most
            goal = "" if most is None else f"goal: at most {most:g}{', MISSED' if miss else ''}"
            print(f"{what:<58}{value:>9.4g} {unit:<6}{goal}".rstrip(), flush=True)
            missed |= miss
    except UserError as error:
        sys.exit(str(error))
    if missed:
        sys.exit(1)
