"""Keeps a switch's rules in force and reads their counters, whatever its links' policies are."""

from collections.abc import Iterator, Sequence
from itertools import batched, cycle
from typing import Self, override

from rdcommon.errors import UserError
from rdcommon.sections import Location
from rdctl.classify import places
from rdctl.classify.classification import Classification, shortage
from rdctl.model import SwitchPlan
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.counters import Cell
from rdctl.pipeline.entries import Entries
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.reading import CellRead, CellReader, setting
from rdctl.policies.extension import Json, Metric, SwitchExtension
from rdctl.targets.base import Traits

# Beyond this many, rules take turns, so that reading them never makes a period late.
RULES_PER_PERIOD = 256


def _metric(unit: str) -> Metric:
    text = f"{unit.capitalize()} that a rule matched."
    return Metric(
        f"rule_{unit}_total", text, ("rule",), lambda item: [((item["name"],), item[unit])]
    )


class Classifier(SwitchExtension[Classification]):
    key = "classification"
    settings = Classification
    tables = (places.TABLE,)
    status_key = "rules"
    metrics = (_metric("packets"), _metric("bytes"))

    def __init__(
        self, block: Classification, plan: SwitchPlan, pipeline: Pipeline, traits: Traits
    ) -> None:
        self._steps, self._pipeline, self._traits = block.steps, pipeline, traits
        self._packets: dict[object, int] = {}
        self._bytes: dict[object, int] = {}
        self._has_read = False

    @staticmethod
    def ports(block: Classification) -> Iterator[tuple[Location, int]]:
        return block.ports()

    @staticmethod
    def check(block: Classification, plan: SwitchPlan, pipeline: Pipeline) -> None:
        if places.TABLE not in pipeline.tables:
            raise UserError(
                f"`rules` and `untrusted` need the table {places.TABLE}, which this pipeline was "
                "built without; remove them, or use a build that has it (docs/classification.md)"
            )
        sizes = {step.name: len(step.entries) for step in block.steps}
        if sum(sizes.values()) > (room := pipeline.tables[places.TABLE].size):
            raise UserError(shortage(sizes, room))

    @override
    def resume(self, installed: Entries, last: Self | None) -> None:
        known = last._places if last else places.recognise(self._steps, installed)
        names = [step.name for step in self._steps]
        size = self._pipeline.counters[places.COUNTER].size
        self._places: places.Places = places.assign(names, known, installed, size)
        self._entries = places.entries(self._steps, self._places)
        self._new = [name for name in names if name not in known]
        if last:
            self._packets = {name: last._packets.get(name, 0) for name in names}
            self._bytes = {name: last._bytes.get(name, 0) for name in names}

        whole = self._traits.reads_whole_counters
        turns = batched(names, len(names) if whole else RULES_PER_PERIOD, strict=False)
        self._reads = [
            CellRead(self._pipeline, [{n: self._cell(n) for n in turn}], whole_counters=whole)
            for turn in turns
        ]
        self._turns = cycle(self._reads)

    def _cell(self, name: str) -> Cell:
        return Cell(places.COUNTER, self._places[name].cell)

    async def start(self, client: P4Client) -> None:
        """A new rule's cell may have served another."""
        if self._new:
            await client.write([setting(self._pipeline, self._cell(name)) for name in self._new])

    def entries(self) -> Entries:
        return self._entries

    async def measure(self, reader: CellReader, now_s: float) -> None:
        reads: Sequence[CellRead] = [next(self._turns)] if self._has_read else self._reads
        self._has_read = True
        for reading in await reader.read(*reads):
            self._packets.update(*reading.packets())
            self._bytes.update(*reading.bytes())

    def status(self) -> list[Json]:
        """The totals are the switch's own. There are none until they have been read."""
        return [
            {
                "name": step.name,
                "class": step.class_name,
                "remark": step.remark,
                "entries": len(step.entries),
                "packets": self._packets[step.name],
                "bytes": self._bytes[step.name],
            }
            for step in (self._steps if self._packets else ())
        ]
