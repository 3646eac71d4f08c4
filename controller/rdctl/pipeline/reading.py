"""Reads many counter cells in one call."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

from finsy.proto import p4r

from rdctl.pipeline.columns import Columns
from rdctl.pipeline.counters import Cell
from rdctl.pipeline.p4info import Pipeline


def address(pipeline: Pipeline, cell: Cell, entry: p4r.CounterEntry) -> None:
    entry.counter_id = pipeline.counters[cell[0]].preamble.id
    entry.index.index = cell[1]


class CellRead:
    """A prepared read of groups of cells, each of two or more.

    Matching every cell of an answer by its index would double the loop's cost. BMv2, the SDE and
    the embedded switch all answer in the order asked, so only a few cells are checked.
    """

    def __init__(
        self, pipeline: Pipeline, groups: Iterable[Sequence[Cell]], *, whole_counters: bool
    ) -> None:
        request = p4r.ReadRequest()
        self.size = 0
        self._pickers: list[Callable[[list[int]], Sequence[int]]] = []
        self._checks: list[tuple[int, int, int]] = []
        starts: dict[str, int] = {}
        for group in groups:
            positions = []
            for name, index in group:
                counter = pipeline.counters[name]
                if not whole_counters:
                    address(pipeline, (name, index), request.entities.add().counter_entry)
                    positions.append(self.size)
                    self.size += 1
                    continue
                if name not in starts:
                    request.entities.add().counter_entry.counter_id = counter.preamble.id
                    starts[name] = self.size
                    self.size += counter.size
                positions.append(starts[name] + index)
            self._pickers.append(itemgetter(*positions))
            name, index = group[-1]
            self._checks.append((positions[-1], pipeline.counters[name].preamble.id, index))
        self.request = request.SerializeToString()
        self._checks = self._checks[:: len(self._checks) // 4 + 1]

    def cells(self, answer: Columns, offset: int) -> Sequence[p4r.CounterData]:
        """This read's part of an answer in which it begins at `offset`."""
        for position, counter_id, index in self._checks:
            at = offset + position
            if (answer.counter_ids[at], answer.indexes[at].index) != (counter_id, index):
                raise ConnectionError("the switch answered a read out of order")
        return answer.data[offset : offset + self.size]

    def packets(self, cells: Sequence[p4r.CounterData]) -> list[Sequence[int]]:
        """Each group's packet counts."""
        return self._pick([cell.packet_count for cell in cells])

    def bytes(self, cells: Sequence[p4r.CounterData]) -> list[Sequence[int]]:
        """Each group's byte counts."""
        return self._pick([cell.byte_count for cell in cells])

    def _pick(self, values: list[int]) -> list[Sequence[int]]:
        return [picker(values) for picker in self._pickers]
