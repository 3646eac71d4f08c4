"""Which counter cell and which priority each rule has. A rule keeps both for as long as it can,
so that a change rewrites only the entries of the rules that it concerns."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from rdctl.classify.classification import LAYERS, Step
from rdctl.classify.patterns import Pattern
from rdctl.model import CLASS_D, CLASS_R
from rdctl.pipeline.entries import Action, Entries, action

TABLE, COUNTER = "rd_rules", "rd_ruled.cells"
# Tofino's priorities have 24 bits.
RANKS = (1 << 24) // LAYERS


class Place(NamedTuple):
    cell: int
    rank: int
    """The highest is first."""


Places = Mapping[str, Place]
"""By the rule's name."""


def entries(steps: Sequence[Step], places: Places) -> Entries:
    found = {}
    for step in steps:
        cell, rank = places[step.name]
        for pattern, (class_name, remark, layer) in step.entries.items():
            found[pattern.key(TABLE, rank * LAYERS + layer)] = _action(cell, class_name, remark)
    return found


def _action(cell: int, class_name: str, remark: int | None) -> Action:
    choice = {
        "number": cell,
        "traffic_class": CLASS_D if class_name == "D" else CLASS_R,
        "is_control": int(class_name == "control"),
    }
    if remark is None:
        return action("rd_rule", **choice)
    return action("rd_remark", new_dscp=remark, **choice)


def recognise(steps: Sequence[Step], installed: Entries) -> Places:
    """Where an earlier controller put the rules. A switch keeps no names, so a rule is known by
    its patterns, and a place goes to the rule that has the largest part of them there."""
    held = {
        Pattern.of(entry): Place(own.param("number"), entry.priority // LAYERS)
        for entry, own in installed.items()
        if entry.table == TABLE
    }
    claims = [
        (-shared / len(step.entries), step.name, place)
        for step in steps
        for place, shared in Counter(held[own] for own in step.entries if own in held).items()
    ]
    places: dict[str, Place] = {}
    taken = set()
    for _, name, place in sorted(claims):
        if name not in places and place.cell not in taken:
            places[name] = place
            taken.add(place.cell)
    return places


def assign(names: Sequence[str], last: Places, installed: Entries, cells: int) -> Places:
    """Places for rules in this order, of which some were at `last`."""
    kept = {last[name].cell for name in names if name in last}
    counting = {own.param("number") for entry, own in installed.items() if entry.table == TABLE}
    # A cell that is being given up goes on counting until its entries are deleted.
    free = iter(sorted((n for n in range(cells) if n not in kept), key=counting.__contains__))
    ranks = _ranks([last[name].rank if name in last else None for name in reversed(names)])
    return {
        name: Place(last[name].cell if name in last else next(free), rank)
        for name, rank in zip(names, reversed(ranks), strict=True)
    }


def _ranks(old: Sequence[int | None]) -> list[int]:
    """Rising ranks, with as many as possible of the old ones and the others spread between."""
    fixed = [(-1, 0), *_longest_rise(old), (len(old), RANKS)]
    ranks: list[int] = []
    for (before, low), (after, high) in pairwise(fixed):
        count = after - before
        if high - low < count:
            return _ranks([None] * len(old))
        ranks += (low + (high - low) * step // count for step in range(1, count + 1))
    return ranks[:-1]


def _longest_rise(values: Sequence[int | None]) -> list[tuple[int, int]]:
    """The positions and values of a longest increasing subsequence."""
    ends: list[tuple[int, int]] = []
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for position, value in enumerate(values):
        if value is not None:
            length = bisect_left(ends, value, key=lambda end: end[1])
            before[position, value] = ends[length - 1] if length else None
            ends[length : length + 1] = [(position, value)]
    rise, item = [], ends[-1] if ends else None
    while item:
        rise.append(item)
        item = before[item]
    return rise[::-1]
