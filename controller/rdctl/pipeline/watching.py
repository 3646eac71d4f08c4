"""Programs and reads p4src/net/watch.p4, in calls so small that a tick never waits long for one."""

from collections.abc import Iterable, Sequence
from itertools import batched

from finsy.proto import p4r

from rdctl.model import CLASSES
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.constants import P4
from rdctl.pipeline.counters import Cell, Cells
from rdctl.pipeline.entries import Action, Key, action, key, update
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.reading import CellRead, CellReader, Counts
from rdctl.pipeline.samples import FlowHash
from rdctl.pipeline.tables import read_entries

LINKS = "rd_watched_links"
SIDES = INGRESS, EGRESS = "rd_watched_in", "rd_watched_out"
# The first counters are for each class's other flows.
ROOM = P4["RD_WATCHED"] - len(CLASSES)
FATE_BITS = 2
FATES = {
    INGRESS: {"queued": 0, "refused": 1, "excess": 2},
    EGRESS: {
        "forwarded": P4["RD_FORWARD"],
        "marked": P4["RD_MARK"],
        "early": P4["RD_DROP_EARLY"],
        "late": P4["RD_DROP_LATE"],
    },
}
ENTRIES_A_CALL = 64
FLOWS_A_CALL = 32
# A switch sends no sample while an equal one awaits acknowledgment, unless that timeout is zero.
# It still merges those of one batch, so samples can rank flows, but cannot measure them.
SAMPLE_BATCH = p4r.DigestEntry.Config(
    max_timeout_ns=10_000_000, max_list_size=128, ack_timeout_ns=0
)


class WatchTables:
    def __init__(
        self, pipeline: Pipeline, client: P4Client, digest_id: int, *, whole_counters: bool
    ) -> None:
        self._pipeline = pipeline
        self._client = client
        self._digest_id = digest_id
        self._whole_counters = whole_counters
        self._reader = CellReader(pipeline, client)

    async def clear(self) -> None:
        """Remove whatever this controller or another has left."""
        await self._client.unsubscribe(self._digest_id)
        for name in (LINKS, *(f"{side}.flows" for side in SIDES)):
            keys = await read_entries(self._pipeline, self._client, [name])
            await self._write(p4r.Update.DELETE, ((each, None) for each in keys))

    async def start_sampling(self, entry_port: int) -> None:
        await self._client.subscribe(self._digest_id, SAMPLE_BATCH)
        await self._set_link(p4r.Update.INSERT, entry_port, action("rd_watch", counts=0))

    async def start_counting(self, entry_port: int) -> None:
        await self._set_link(p4r.Update.MODIFY, entry_port, action("rd_watch", counts=1))

    async def stop(self, entry_port: int) -> None:
        """Egress goes on counting the packets that ingress has counted."""
        await self._set_link(p4r.Update.DELETE, entry_port, None)

    async def choose(self, flows: Sequence[FlowHash]) -> None:
        """Give these flows counters of their own, in order."""
        entries = (
            (
                key(f"{side}.flows", flow=flow.value, traffic_class=flow.class_number),
                action(f"{side}.count_as", number=number),
            )
            for side in SIDES
            for number, flow in enumerate(flows, len(CLASSES))
        )
        await self._write(p4r.Update.INSERT, entries)

    async def read(self, chosen: int) -> list[tuple[Counts, Counts]]:
        """Packets and bytes by fate: of each class's other flows, and then of the chosen ones."""
        numbers = range(len(CLASSES) + chosen)
        size = len(numbers) if self._whole_counters else FLOWS_A_CALL
        counts: list[tuple[Counts, Counts]] = []
        for batch in batched(map(_cells, numbers), size, strict=False):
            read = CellRead(self._pipeline, batch, whole_counters=self._whole_counters)
            [reading] = await self._reader.read(read)
            counts += zip(reading.packets(), reading.bytes(), strict=True)
        return counts

    async def _set_link(
        self, kind: p4r.Update.Type.ValueType, entry_port: int, call: Action | None
    ) -> None:
        await self._write(kind, [(key(LINKS, port=entry_port), call)])

    async def _write(
        self, kind: p4r.Update.Type.ValueType, entries: Iterable[tuple[Key, Action | None]]
    ) -> None:
        for batch in batched(entries, ENTRIES_A_CALL, strict=False):
            await self._client.write([update(self._pipeline, kind, *entry) for entry in batch])


def _cells(number: int) -> Cells:
    return {
        fate: Cell(f"{side}.fates.cells", number << FATE_BITS | code)
        for side, fates in FATES.items()
        for fate, code in fates.items()
    }
