"""Reads counter cells: one sync of each counter, then just the cells that are asked for.

A sync copies a whole counter from the chip into the driver's memory, by DMA. A read with `from_hw`
would instead wait for the chip once for each cell (BfRtCounterTable::tableEntryGet).
"""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from finsy.proto import p4r

from rdctl.pipeline import columns
from rdctl.targets.tofino.tables import entries
from rdctl.targets.tofino.tables.program import Program

# As in rdctl.pipeline.columns, merging gives one list of all keys and one of all values. The
# numbers are those of ReadResponse, Entity, TableEntry, TableKey and TableData in bfruntime.proto.
_Response = columns.response_class("""
name: "rdctl/tofino.proto"  package: "rdctl.tofino"  syntax: "proto3"
message_type { name: "Response" field { name: "entities" number: 1 type_name: "Entities" } }
message_type { name: "Entities" field { name: "entries" number: 1 type_name: "Entries" } }
message_type { name: "Entries"
  field { name: "ids" number: 1 label: LABEL_REPEATED type: TYPE_UINT32 }
  field { name: "keys" number: 2 type_name: "Keys" }
  field { name: "data" number: 3 type_name: "Data" } }
message_type { name: "Keys" field { name: "fields" number: 1 type_name: "KeyFields" } }
message_type { name: "KeyFields" field { name: "exact" number: 2 type_name: "Exact" } }
message_type { name: "Exact"
  field { name: "values" number: 1 label: LABEL_REPEATED type: TYPE_BYTES } }
message_type { name: "Data" field { name: "fields" number: 2 type_name: "DataFields" } }
message_type { name: "DataFields"
  field { name: "ids" number: 1 label: LABEL_REPEATED type: TYPE_UINT32 }
  field { name: "values" number: 2 label: LABEL_REPEATED type: TYPE_BYTES } }
""")


class PreparedRead:
    """A P4Runtime read of cells, or of single table entries, as part of a BF Runtime request."""

    def __init__(self, program: Program, request: bytes, translated: Any) -> None:
        """`translated` is an empty ReadRequest of BF Runtime's."""
        self.counter_ids: list[int] = []
        self.indexes: list[p4r.Index] = []
        self.copies: list[int] = []
        """For each cell, how many pipelines have it."""
        self.to_sync: dict[int, None] = {}
        self.packets_id = self.table_entries = 0
        for entity in p4r.ReadRequest.FromString(request).entities:
            if entity.HasField("counter_entry"):
                self._add_cell(program, entity.counter_entry, translated)
                continue
            table = program.tables[entity.table_entry.table_id]
            for copy in table.copies:
                out = translated.entities.add().table_entry
                entries.put_entry(table, copy, entity.table_entry, out)
            self.table_entries += 1
        self.request: bytes = translated.SerializeToString()
        cells = zip(self.indexes, self.copies, strict=True)
        self.keys = b"".join(index.index.to_bytes(4) * copies for index, copies in cells)

    def _add_cell(self, program: Program, cell: p4r.CounterEntry, translated: Any) -> None:
        table = program.tables[cell.counter_id]
        for copy in table.copies:
            out = translated.entities.add().table_entry
            entries.put_cell(table, copy, cell.index.index, {}, out)
            self.to_sync[copy.table_id] = None
        self.counter_ids.append(cell.counter_id)
        self.indexes.append(cell.index)
        self.copies.append(len(table.copies))
        self.packets_id = table.data_ids[entries.PACKETS]


def decode(reads: Sequence[PreparedRead], response: bytes) -> columns.Columns:
    """The answer to these reads, whose cells come before any table entry."""
    found = _Response.FromString(response).entities.entries
    keys, fields = b"".join(read.keys for read in reads), found.data.fields
    size = len(keys) // 4
    values = b"".join(fields.values[: 2 * size])
    if b"".join(found.keys.fields.exact.values[:size]) != keys or len(values) != 16 * size:
        raise ConnectionError("the switch did not answer with the counter cells that were asked")

    numbers = struct.unpack(f">{2 * size}Q", values)
    packets, sizes = numbers[::2], numbers[1::2]
    if size and fields.ids[0] not in [read.packets_id for read in reads]:
        packets, sizes = sizes, packets
    copies = [number for read in reads for number in read.copies]
    if len(copies) < size:
        spans = [slice(*edges) for edges in pairwise(accumulate(copies, initial=0))]
        packets, sizes = (tuple(sum(each[span]) for span in spans) for each in (packets, sizes))
    return columns.Columns(
        sum(read.table_entries for read in reads),
        [number for read in reads for number in read.counter_ids],
        [index for read in reads for index in read.indexes],
        packets,
        sizes,
    )
