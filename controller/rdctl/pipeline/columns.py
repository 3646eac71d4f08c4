"""Decodes a ReadResponse of counters into columns, with a third of the usual work.

When a field that is declared singular occurs many times, protobuf merges the occurrences, and
joins their repeated fields. So declaring `entities` singular and a counter entry's fields repeated
gives one list of each, and Python makes one object for a cell instead of three.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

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
  field { name: "data" number: 3 label: LABEL_REPEATED type_name: ".p4.v1.CounterData" } }
"""


def response_class(schema: str, *imports: str) -> Any:
    """The class of the message Response, in a file descriptor that is given as text."""
    file = text_format.Parse(schema, descriptor_pb2.FileDescriptorProto())
    file.dependency.extend(imports)
    pool = descriptor_pool.Default()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{file.package}.Response"))


_Response = response_class(_SCHEMA, p4r.DESCRIPTOR.name)


class Count(Protocol):
    """What one cell holds."""

    @property
    def packet_count(self) -> int: ...

    @property
    def byte_count(self) -> int: ...


class Columns(NamedTuple):
    table_entries: int
    counter_ids: Sequence[int]
    indexes: Sequence[p4r.Index]
    data: Sequence[Count]


def decode(response: bytes) -> Columns:
    entities = _Response.FromString(response).entities
    counters = entities.counters
    return Columns(len(entities.tables), counters.ids, counters.indexes, counters.data)
