"""Indexed counters."""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from finsy.proto import p4i, p4r, rpc_code

from rdswitch.compiler import Program
from rdswitch.core import Core
from rdswitch.p4runtime.arrays import locate_cells, select_cells
from rdswitch.p4runtime.status import StatusError, invalid


class _Counter(NamedTuple):
    id: int
    cells: range
    unit: int


class Counters:
    def __init__(self, core: Core, p4info: p4i.P4Info, program: Program) -> None:
        self._core = core
        self._cells = locate_cells("counter", p4info.counters, program.counters)
        self._units = {info.preamble.id: info.spec.unit for info in p4info.counters}

    def write(self, kind: int, message: p4r.CounterEntry) -> None:
        if kind != p4r.Update.MODIFY or not message.counter_id:
            raise invalid("a counter can only be modified, and needs its ID")
        for _, cells in self._select(message):
            self._core.write_counters(cells, message.data.packet_count, message.data.byte_count)

    def read(self, wanted: p4r.CounterEntry) -> Iterable[p4r.Entity]:
        return self.prepare([wanted]).refresh().entities

    def prepare(self, wanted: Iterable[p4r.CounterEntry]) -> CounterRead:
        return CounterRead(self._core, [part for one in wanted for part in self._select(one)])

    def _select(self, wanted: p4r.CounterEntry) -> Iterator[tuple[_Counter, range]]:
        for id_, cells in select_cells("counter", self._cells, wanted.counter_id, wanted):
            yield _Counter(id_, self._cells[id_], self._units[id_]), cells


class CounterRead:
    """A response that can be used again, because controllers poll with one request."""

    MAX_CELLS = 1 << 20

    def __init__(self, core: Core, parts: list[tuple[_Counter, range]]) -> None:
        if sum(len(cells) for _, cells in parts) > self.MAX_CELLS:
            raise StatusError(
                rpc_code.RESOURCE_EXHAUSTED, f"one read takes at most {self.MAX_CELLS} cells"
            )
        self._core = core
        self._response = p4r.ReadResponse()
        self._cells = array("Q")
        self._targets: list[tuple[p4r.CounterData, int]] = []
        for counter, cells in parts:
            self._cells.extend(cells)
            for cell in cells:
                entry = self._response.entities.add().counter_entry
                entry.counter_id = counter.id
                entry.index.index = cell - counter.cells.start
                entry.data.SetInParent()
                self._targets.append((entry.data, counter.unit))
        self._last = array("Q", bytes(16 * len(self._cells)))

    def refresh(self) -> p4r.ReadResponse:
        """Bring the response up to one instant, touching only the cells that changed."""
        now, last = self._core.read_counters(self._cells), self._last
        if now != last:
            cells = zip(self._targets, now[::2], now[1::2], last[::2], last[1::2], strict=True)
            for (data, unit), packets, size, old_packets, old_size in cells:
                if packets != old_packets and unit != p4i.CounterSpec.BYTES:
                    data.packet_count = _signed(packets)
                if size != old_size and unit != p4i.CounterSpec.PACKETS:
                    data.byte_count = _signed(size)
            self._last = now
        return self._response


def _signed(count: int) -> int:
    """P4Runtime carries the 64 bits as a signed number."""
    return count - (count >> 63 << 64)
