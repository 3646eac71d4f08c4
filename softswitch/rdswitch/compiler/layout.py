"""Where a program's headers, registers, counters and meters lie in memory."""

from typing import NamedTuple

from rdcommon.errors import quoted
from rdswitch.compiler import values
from rdswitch.compiler.reading import (
    Json,
    PipelineError,
    bit_width,
    find,
    index_by,
    integer,
    located,
    named,
    unsupported,
)
from rdswitch.compiler.values import Value

_MAX_FIELDS = 4096
_MAX_EXPANSION = 1 << 19
_MAX_REGISTER_BYTES = 1 << 30
_MAX_COUNTER_CELLS = 1 << 22
_MAX_METER_CELLS = 1 << 16


def storage_bits(width: int) -> int:
    return next(bits for bits in (8, 16, 32, 64, 128) if width <= bits)


class Field(NamedTuple):
    """A member of the generated struct State. A signed field is stored as its bits."""

    code: str
    width: int
    signed: bool = False

    def read(self) -> Value:
        return (values.signed if self.signed else values.unsigned)(self.code, self.width)

    def write(self, value: Value) -> str:
        return f"{self.code} = {values.truncate(value, self.width).code};"


class Header(NamedTuple):
    valid: Field
    fields: dict[str, Field]
    metadata: bool

    @property
    def size(self) -> int:
        return sum(field.width for field in self.fields.values()) // 8

    @property
    def present(self) -> str:
        return "true" if self.metadata else self.valid.code


class Register(NamedTuple):
    offset: int
    size: int
    width: int

    def cell(self, index: str) -> str:
        kind = f"u{storage_bits(self.width)}"
        return f"reinterpret_cast<{kind}*>(x.registers + {self.offset})[{index}]"


class Meter(NamedTuple):
    cells: range
    counts_bytes: bool


class Layout:
    """In generated code, `s` is the State, `x` the Externs and `frame` the Frame."""

    def __init__(self, document: Json) -> None:
        self._members: list[tuple[int, str]] = []
        self.headers: dict[str, Header] = {}
        self.registers: dict[str, Register] = {}
        self.register_bytes = 0
        self.counters: dict[str, range] = {}
        self.counter_cells = 0
        self.meters: dict[str, Meter] = {}
        self._meter_cells = 0
        self._expansion = 0
        types = index_by(document["header_types"], "name", "header type")
        for name, item in index_by(document["headers"], "name", "header").items():
            with located(named("header", item)):
                kind = find(types, item["header_type"], "header type")
                self.headers[name] = self._header(kind, bool(item["metadata"]))
        for name, item in index_by(document["register_arrays"], "name", "register").items():
            with located(named("register", item)):
                self.registers[name] = self._register(item)
        for name, item in index_by(document["counter_arrays"], "name", "counter").items():
            with located(named("counter", item)):
                self.counters[name] = self._counter(item)
        for name, item in index_by(document["meter_arrays"], "name", "meter").items():
            with located(named("meter", item)):
                self.meters[name] = self._meter(item)

    def expand(self, count: int) -> None:
        """Counts operands before generating them, as a little JSON can expand to a lot of code."""
        self._expansion += count
        if self._expansion > _MAX_EXPANSION:
            raise unsupported(f"programs that expand to more than {_MAX_EXPANSION} operands")

    def header(self, name: Json) -> Header:
        """A header as an operand, which stands for all of its fields."""
        header = find(self.headers, name, "header")
        self.expand(len(header.fields))
        return header

    def owner(self, reference: Json) -> Header:
        """The header that a field is in."""
        return find(self.headers, reference[0], "header")

    def field(self, reference: Json) -> Field:
        header_name, name = reference
        header = self.owner(reference)
        if name == "$valid$":
            return header.valid
        return find(header.fields, name, f"field in {quoted(header_name)} named")

    def standard(self, name: str) -> Field:
        return self.field(["standard_metadata", name])

    def declaration(self) -> str:
        """The struct, widest members first so that it has no holes."""
        members = [f"u{bits} {name};" for bits, name in sorted(self._members, reverse=True)]
        return "\n".join(
            [
                "struct State {",
                *members,
                # The frame's length on arrival, its length after setValid and setInvalid, how
                # much of it was parsed, and the learn list that it asked for.
                "u32 received, length, parsed, digest;",
                "bool exited;",
                "};",
            ]
        )

    def _member(self, width: int, *, signed: bool = False) -> Field:
        if len(self._members) == _MAX_FIELDS:
            raise unsupported(f"more than {_MAX_FIELDS} fields")
        name = f"f{len(self._members)}"
        self._members.append((storage_bits(width), name))
        return Field(f"s.{name}", width, signed and width > 0)

    def _header(self, kind: Json, metadata: bool) -> Header:
        fields = {}
        for name, width, *flags in kind["fields"]:
            with located(f"field {quoted(name)}"):
                if any(flags[1:]):
                    raise unsupported("saturating fields")
                if name in fields:
                    raise PipelineError("it is defined twice")
                fields[name] = self._member(bit_width(width), signed=any(flags))
        if not metadata and sum(field.width for field in fields.values()) % 8:
            raise PipelineError("its width is not a whole number of bytes")
        return Header(self._member(1), fields, metadata)

    def _register(self, item: Json) -> Register:
        size = integer(item["size"], "its size", 0, 1 << 32)
        register = Register(self.register_bytes, size, bit_width(item["bitwidth"]))
        self.register_bytes += (size * storage_bits(register.width) + 127) // 128 * 16
        if self.register_bytes > _MAX_REGISTER_BYTES:
            raise unsupported(f"more than {_MAX_REGISTER_BYTES >> 30} GiB of registers")
        return register

    def _counter(self, item: Json) -> range:
        if item.get("is_direct"):
            raise unsupported("direct counters")
        first = self.counter_cells
        self.counter_cells += integer(item["size"], "its size", 0, 1 << 32)
        if self.counter_cells > _MAX_COUNTER_CELLS:
            raise unsupported(f"more than {_MAX_COUNTER_CELLS} counter cells")
        return range(first, self.counter_cells)

    def _meter(self, item: Json) -> Meter:
        if item.get("is_direct"):
            raise unsupported("direct meters")
        if item["type"] not in ("bytes", "packets") or item["rate_count"] != 2:
            raise unsupported("meters other than two-rate ones of bytes or packets")
        first = self._meter_cells
        self._meter_cells += integer(item["size"], "its size", 0, 1 << 32)
        if self._meter_cells > _MAX_METER_CELLS:
            raise unsupported(f"more than {_MAX_METER_CELLS} meter cells")
        return Meter(range(first, self._meter_cells), item["type"] == "bytes")
