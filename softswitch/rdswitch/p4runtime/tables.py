"""Table entries. Python keeps a copy to answer reads, and the core keeps one for lookups."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from finsy.proto import p4i, p4r, rpc_code

from rdcommon.errors import quoted
from rdswitch.compiler import Program
from rdswitch.compiler.reading import PipelineError, find, located
from rdswitch.compiler.tables import Call, Entry
from rdswitch.core import Core
from rdswitch.p4runtime.schema import Schema
from rdswitch.p4runtime.status import StatusError, check_presence, invalid, not_found, unimplemented


class _Stored(NamedTuple):
    entry: Entry
    metadata: bytes = b""
    controller_metadata: int = 0


class _Contents:
    """One table that P4Runtime can see."""

    def __init__(self, core: Core, schema: Schema) -> None:
        self._core = core
        self._schema = schema
        self.table = table = schema.table
        self._default: Call | None = table.default
        self._entries = {
            table.match_words(entry.matches, entry.priority): _Stored(entry)
            for entry in table.entries
        }

    def write(self, kind: int, message: p4r.TableEntry) -> None:
        if message.HasField("counter_data") or message.HasField("meter_config"):
            raise unimplemented("direct counters and meters")
        if message.idle_timeout_ns:
            raise unimplemented("idle timeouts")
        if message.is_default_action:
            self._write_default(kind, message)
        else:
            self._write_entry(kind, message)

    def read(self, wanted: p4r.TableEntry) -> Iterator[p4r.TableEntry]:
        schema = self._schema
        if wanted.is_default_action:
            action = schema.encode_call(self._default)
            yield p4r.TableEntry(table_id=schema.id, is_default_action=True, action=action)
            return
        found: Iterable[_Stored] = self._entries.values()
        if wanted.match:
            key = self.table.match_words(schema.decode_matches(wanted), wanted.priority)
            found = [self._entries[key]] if key in self._entries else []
        for stored in found:
            if wanted.priority in (0, stored.entry.priority):
                message = schema.encode_entry(stored.entry)
                message.metadata = stored.metadata
                message.controller_metadata = stored.controller_metadata
                yield message

    def _write_default(self, kind: int, message: p4r.TableEntry) -> None:
        table = self.table
        if kind != p4r.Update.MODIFY or message.match or message.priority:
            raise invalid("the default entry can only be modified, with no match or priority")
        if table.default_is_const:
            raise StatusError(rpc_code.PERMISSION_DENIED, "its default action is constant")
        if message.HasField("action"):
            self._default = self._schema.decode_call(message.action, default=True)
        else:
            self._default = table.default
        self._core.set_default(table.number, table.result(self._default, hit=False))

    def _write_entry(self, kind: int, message: p4r.TableEntry) -> None:
        table = self.table
        if table.is_const:
            raise StatusError(rpc_code.PERMISSION_DENIED, "its entries are constant")
        if not table.keys:
            raise invalid("it has no key, so only its default entry can be written")
        matches = self._schema.decode_matches(message)
        key = table.match_words(matches, message.priority)
        check_presence(kind, key in self._entries, "the entry")
        if kind == p4r.Update.DELETE:
            del self._entries[key]
            self._core.erase_row(table.number, key)
            return
        call = self._schema.decode_call(message.action, default=False)
        if kind == p4r.Update.INSERT and len(self._entries) >= table.size:
            raise StatusError(rpc_code.RESOURCE_EXHAUSTED, f"it is full at {table.size} entries")
        entry = Entry(matches, message.priority, call)
        self._entries[key] = _Stored(entry, message.metadata, message.controller_metadata)
        self._core.put_row(table.number, (*key, *table.result(call, hit=True)))


class Tables:
    def __init__(self, core: Core, p4info: p4i.P4Info, program: Program) -> None:
        self._core = core
        self._compiled = program.tables
        self._tables: dict[int, _Contents] = {}
        by_name = {table.name: table for table in program.tables}
        actions = {action.preamble.id: action for action in p4info.actions}
        taken: set[int] = set()
        for info in p4info.tables:
            with located(f"P4Info table {quoted(info.preamble.name)}"):
                table = find(by_name, info.preamble.name, "table in the JSON named")
                if table.number in taken or info.preamble.id in self._tables:
                    raise PipelineError("its name or its ID is used twice")
                taken.add(table.number)
                self._tables[info.preamble.id] = _Contents(core, Schema(info, actions, table))

    def install(self) -> None:
        """Create the tables in a core that has just loaded the program."""
        for table in self._compiled:
            self._core.add_table(table.exact_words, table.key_words, table.result_words)
            self._core.set_default(table.number, table.result(table.default, hit=False))
            for entry in table.entries:
                key = table.match_words(entry.matches, entry.priority)
                self._core.put_row(table.number, (*key, *table.result(entry.call, hit=True)))

    def write(self, kind: int, message: p4r.TableEntry) -> None:
        contents = self._find(message.table_id)
        try:
            contents.write(kind, message)
        except StatusError as error:
            raise StatusError(error.code, f"table {quoted(contents.table.name)}: {error}") from None

    def read(self, wanted: p4r.TableEntry) -> Iterator[p4r.Entity]:
        if wanted.match and not wanted.table_id:
            raise invalid("a read with a match needs a table ID")
        for contents in [self._find(wanted.table_id)] if wanted.table_id else self._tables.values():
            for message in contents.read(wanted):
                yield p4r.Entity(table_entry=message)

    def _find(self, table_id: int) -> _Contents:
        if table_id not in self._tables:
            raise not_found(f"there is no table with ID {table_id}")
        return self._tables[table_id]
