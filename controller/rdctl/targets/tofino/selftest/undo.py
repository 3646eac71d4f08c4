"""Remembers what the self-test changes, and puts it back."""

from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import override

from rdctl.pipeline.client import P4Client
from rdctl.pipeline.counters import Cell
from rdctl.pipeline.entries import key
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.reading import CellRead, CellReader, setting
from rdctl.pipeline.tables import Tables, read_default
from rdctl.targets.tofino.bfrt import BfRuntime, Operation
from rdctl.targets.tofino.rows import Rows

Step = Callable[[BfRuntime], None]


class Journal(BfRuntime):
    """A connection that notes, before each write to a fixed table, the step that undoes it."""

    def __init__(self, steps: list[Step], install: Path, address: str, device_id: int) -> None:
        super().__init__(install, address, device_id)
        self.steps = steps

    @override
    def write(self, rows: Rows, operation: Operation = "entry_mod") -> None:
        if operation == "entry_add":
            super().write(rows, operation)
            self.steps.append(partial(_write, rows=rows, operation="entry_del"))
        elif rows:
            assert operation == "entry_mod", "a deleted row cannot be restored"
            found = self.read(rows)
            before: Rows = {
                row_id: {name: found[row_id][name] for name in fields}
                for row_id, fields in reversed(rows.items())
            }
            self.steps.append(partial(_write, rows=before))
            super().write(rows, operation)


def _write(bfrt: BfRuntime, rows: Rows, operation: Operation = "entry_mod") -> None:
    BfRuntime.write(bfrt, rows, operation)


def take_back(bfrt: BfRuntime, steps: list[Step]) -> None:
    """The last first. One that fails does not keep the others from being tried."""
    with ExitStack() as stack:
        for step in steps:
            stack.callback(step, bfrt)


@asynccontextmanager
async def tables_restored(
    pipeline: Pipeline, client: P4Client, names: list[str]
) -> AsyncIterator[None]:
    """At the end, these tables hold what they held at the start."""
    tables = Tables(pipeline, client)
    keyed = [name for name in names if pipeline.tables[name].match_fields]
    await tables.survey(keyed)
    before = dict(tables.installed)
    defaults = {name: await read_default(pipeline, client, name) for name in {*names} - {*keyed}}
    try:
        yield
    finally:
        await tables.survey(keyed)
        for name, default in defaults.items():
            if await read_default(pipeline, client, name) != default:
                before[key(name)] = default
        tables.want("before", before)
        await tables.flush()


@asynccontextmanager
async def counters_restored(pipeline: Pipeline, client: P4Client) -> AsyncIterator[None]:
    """At the end, every cell holds what it held at the start. The test borrows a link's cells."""
    cells = [
        Cell(name, position)
        for name, counter in pipeline.counters.items()
        for position in range(counter.size)
    ]
    everything = CellRead(pipeline, [{cell: cell for cell in cells}], whole_counters=False)

    async def read() -> list[tuple[int, int]]:
        [reading] = await CellReader(pipeline, client, canary=False).read(everything)
        return list(zip(*reading.packet_rows(), *reading.byte_rows(), strict=True))

    before = await read()
    try:
        yield
    finally:
        counts = zip(cells, before, await read(), strict=True)
        await client.write(
            [setting(pipeline, cell, *old) for cell, old, new in counts if old != new]
        )
