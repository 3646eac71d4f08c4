"""Decodes a ReadResponse of counters into columns, without making a message for each cell.

When a field that is declared singular occurs many times, protobuf merges the occurrences, and
joins their repeated fields. So declaring `entities` singular and a counter entry's fields repeated
gives one list of each. The cells' data are joined and merged in the same way.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from finsy.proto import p4r
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

# The numbers are those of ReadResponse, Entity and CounterEntry in p4runtime.proto.
_SCHEMA = """
name: "rdctl/columns.proto"  package: "rdctl"  syntax: "proto3"
message_type { name: "Response"
  field { name: "entities" number: 1 label: LABEL_OPTIONAL type_name: "Entities" } }
message_type { name: "Entities"
  field { name: "tables" number: 2 label: LABEL_REPEATED type: TYPE_BYTES }
  field { name: "counters" number: 7 label: LABEL_OPTIONAL type_name: "Counters" } }
message_type { name: "Counters"
  field { name: "ids" number: 1 label: LABEL_REPEATED type: TYPE_UINT32 }
  field { name: "indexes" number: 2 label: LABEL_REPEATED type_name: ".p4.v1.Index" }
  field { name: "data" number: 3 label: LABEL_REPEATED type: TYPE_BYTES } }
"""
# Those of CounterData.
_DATA_SCHEMA = """
name: "rdctl/data.proto"  package: "rdctl.data"  syntax: "proto3"
message_type { name: "Response"
  field { name: "bytes" number: 1 label: LABEL_REPEATED type: TYPE_INT64 }
  field { name: "packets" number: 2 label: LABEL_REPEATED type: TYPE_INT64 } }
"""
# Both counts of an unused cell. An encoder leaves zeros out, which would shift the later cells.
_ZEROS = b"\x08\x00\x10\x00"


def response_class(schema: str, *imports: str) -> Any:
    """The class of the message Response, in a file descriptor that is given as text."""
    file = text_format.Parse(schema, descriptor_pb2.FileDescriptorProto())
    file.dependency.extend(imports)
    pool = descriptor_pool.Default()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{file.package}.Response"))


_Response = response_class(_SCHEMA, p4r.DESCRIPTOR.name)
_Data = response_class(_DATA_SCHEMA)


class Columns(NamedTuple):
    table_entries: int
    counter_ids: Sequence[int]
    indexes: Sequence[p4r.Index]
    packets: Sequence[int]
    bytes: Sequence[int]


def decode(response: bytes) -> Columns:
    entities = _Response.FromString(response).entities
    counters = entities.counters
    counts = _counts(counters.data[:])
    return Columns(len(entities.tables), counters.ids, counters.indexes, *counts)


def _counts(cells: list[bytes]) -> tuple[list[int], list[int]]:
    """The packets and the bytes of these encoded CounterData."""
    merged = _Data.FromString(b"".join([cell or _ZEROS for cell in cells]))
    if len(merged.packets) == len(merged.bytes) == len(cells):
        return merged.packets[:], merged.bytes[:]
    # Some cell has packets and no bytes, or the reverse.
    apart = [p4r.CounterData.FromString(cell) for cell in cells]
    return [cell.packet_count for cell in apart], [cell.byte_count for cell in apart]
