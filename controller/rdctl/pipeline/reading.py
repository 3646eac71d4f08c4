"""Reads many counter cells in one call."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import accumulate
from operator import itemgetter, sub
from typing import NamedTuple

lazy from finsy.proto import p4r

from rdctl.pipeline.client import P4Client
from rdctl.pipeline.counters import Cell, Cells
from rdctl.pipeline.entries import encode
from rdctl.pipeline.histogram import bucket_entries
from rdctl.pipeline.p4info import Pipeline
lazy from rdctl.pipeline import columns

Counts = Mapping[Hashable, int]
"""Packets or bytes, by the names of their cells."""
Row = Sequence[int]
"""Packets or bytes, in the order of their cells."""


def steps(now: Collection[int], before: Collection[int]) -> Row:
    """A counter that went down has wrapped or been reset, and has grown by at least its value."""
    grown = list(map(sub, now, before, strict=True))
    if min(grown, default=0) >= 0:
        return grown
    return [step if step >= 0 else value for step, value in zip(grown, now, strict=True)]


def growth(now: Counts, before: Counts) -> Counts:
    """The steps of cells that have the same names in the same order."""
    return dict(zip(now, steps(now.values(), before.values()), strict=True))


def address(pipeline: Pipeline, cell: Cell, entry: p4r.CounterEntry) -> None:
    entry.counter_id = pipeline.counters[cell.counter].preamble.id
    entry.index.index = cell.position


def setting(pipeline: Pipeline, cell: Cell, packets: int = 0, size_bytes: int = 0) -> p4r.Update:
    """The update that sets a cell."""
    update = p4r.Update(type=p4r.Update.MODIFY)
    entry = update.entity.counter_entry
    address(pipeline, cell, entry)
    entry.data.CopyFrom(p4r.CounterData(packet_count=packets, byte_count=size_bytes))
    return update


class _Check(NamedTuple):
    position: int
    counter_id: int
    cell_index: int


class _Group(NamedTuple):
    names: list[Hashable]
    pick: Callable[[Row], Row]
    """Takes its cells out of a column."""


def _picker(positions: list[int]) -> Callable[[Row], Row]:
    first, end = positions[0], positions[-1] + 1
    adjacent = positions == list(range(first, end))
    return itemgetter(slice(first, end)) if adjacent else itemgetter(*positions)


class CellRead:
    """A prepared read of groups of cells, such as one group for each link.

    Matching every cell of an answer by its index would double the loop's cost. BMv2, the SDE and
    the embedded switch all answer in the order asked, so only a few cells are checked.
    """

    def __init__(
        self, pipeline: Pipeline, groups: Iterable[Cells], *, whole_counters: bool
    ) -> None:
        request = p4r.ReadRequest()
        self.size = 0
        self._groups: list[_Group] = []
        self._checks: list[_Check] = []
        starts: dict[str, int] = {}
        for group in groups:
            positions = []
            for cell in group.values():
                counter = pipeline.counters[cell.counter]
                if not whole_counters:
                    address(pipeline, cell, request.entities.add().counter_entry)
                    positions.append(self.size)
                    self.size += 1
                    continue
                if cell.counter not in starts:
                    request.entities.add().counter_entry.counter_id = counter.preamble.id
                    starts[cell.counter] = self.size
                    self.size += counter.size
                positions.append(starts[cell.counter] + cell.position)
            self._groups.append(_Group([*group], _picker(positions)))
            self._checks.append(_Check(positions[-1], counter.preamble.id, cell.position))
        self.request = request.SerializeToString()
        self._checks = self._checks[:: len(self._checks) // 4 + 1]

    def reading(self, answer: columns.Columns, offset: int) -> Reading:
        """This read's part of an answer in which it begins at `offset`."""
        for position, counter_id, index in self._checks:
            at = offset + position
            if (answer.counter_ids[at], answer.indexes[at].index) != (counter_id, index):
                raise ConnectionError("the switch answered a read out of order")
        own = slice(offset, offset + self.size)
        return Reading(self._groups, answer.packets[own], answer.bytes[own])


class Reading:
    """The answer to a CellRead. Each method gives one item for each group."""

    def __init__(self, groups: Sequence[_Group], packets: Row, sizes: Row) -> None:
        self._groups, self._packets, self._bytes = groups, packets, sizes

    def packets(self) -> list[Counts]:
        return self._named(self._packets)

    def bytes(self) -> list[Counts]:
        return self._named(self._bytes)

    def packet_rows(self) -> list[Row]:
        return [pick(self._packets) for _, pick in self._groups]

    def byte_rows(self) -> list[Row]:
        return [pick(self._bytes) for _, pick in self._groups]

    def _named(self, column: Row) -> list[Counts]:
        return [dict(zip(names, pick(column), strict=True)) for names, pick in self._groups]


class CellReader:
    """With `canary`, it also reads an entry that every controller writes, to notice its loss."""

    def __init__(self, pipeline: Pipeline, client: P4Client, *, canary: bool = True) -> None:
        self._client = client
        request = p4r.ReadRequest()
        if canary:
            encode(pipeline, next(iter(bucket_entries())), None, request.entities.add().table_entry)
        self._canary = request.SerializeToString()

    async def read(self, *reads: CellRead) -> list[Reading]:
        """All in one call."""
        answer = await self._client.read_columns([*(read.request for read in reads), self._canary])
        *offsets, size = accumulate((read.size for read in reads), initial=0)
        if self._canary and not answer.table_entries:
            raise ConnectionError("the switch has lost its tables")
        if not len(answer.counter_ids) == len(answer.indexes) == len(answer.packets) == size:
            raise ConnectionError("the switch left counters out of its answer")
        return [read.reading(answer, offset) for read, offset in zip(reads, offsets, strict=True)]
