"""A program's match tables, counters and meters, as bf_rt_p4_table_impl.cpp keeps them."""

import struct

from finsy.proto import rpc_code

from tests.controller.targets.tofino.server.schema import Schema, require

PACKETS, BYTES = "$COUNTER_SPEC_PKTS", "$COUNTER_SPEC_BYTES"


class MatchTable:
    def __init__(self, table):
        self.schema = Schema(table)
        self._constant = table["has_const_default_action"]
        specs = table["action_specs"]
        self._only_default = [s["name"] for s in specs if s["action_scope"] == "DefaultOnly"]
        self._first_default = specs[-1]["name"], {field["name"]: 0 for field in specs[-1]["data"]}
        self.clear()

    def clear(self):
        self.entries = {}
        """Each key's action and parameters."""
        self.default = self._first_default

    def named(self):
        """The same, with each key as its fields by name."""
        names = [field.name for field in self.schema.keys.values()]
        return [(dict(zip(names, key, strict=True)), *call) for key, call in self.entries.items()]

    def read(self, asked, response):
        if asked.HasField("key"):
            key = self.schema.key(asked.key)
            require(key in self.entries, "Entry not found", rpc_code.NOT_FOUND)
            found = {key: self.entries[key]}
        else:
            found = ({} if asked.is_default_entry else self.entries) | {None: self.default}
        for key, (action, params) in found.items():
            self.schema.answer(response.entities.add().table_entry, key, action, params)

    def update(self, update):
        entry = update.entity.table_entry
        action, params = call = self.schema.data(entry.data)
        if update.type != update.DELETE:
            needed = self.schema.fields(entry.data.action_id)
            require(action and len(params) == len(needed), "an action needs all its parameters")
        if entry.is_default_entry:
            require(update.type == update.MODIFY and not self._constant, "not this default entry")
            require(not entry.key.fields, "Non-empty key for default entry")
            self.default = call
            return None
        key = self.schema.key(entry.key)
        require(action not in self._only_default, "the action is only for the default entry")
        if update.type == update.INSERT:
            require(key not in self.entries, "Table Add failed", rpc_code.ALREADY_EXISTS)
            require(len(self.entries) < self.schema.size, "full", rpc_code.RESOURCE_EXHAUSTED)
        else:
            require(key in self.entries, "Entry not found", rpc_code.NOT_FOUND)
        if update.type == update.DELETE:
            del self.entries[key]
        else:
            self.entries[key] = call
        return key


class Array:
    """A meter or a counter."""

    def __init__(self, table):
        self.schema = Schema(table)
        self.entries = {}

    def index(self, entry):
        [index] = self.schema.key(entry.key)
        require(index < self.schema.size, "the index is out of range")
        return index

    def update(self, update):
        entry = update.entity.table_entry
        require(update.type in (update.INSERT, update.MODIFY), "a cell cannot be deleted")
        self.set(self.index(entry), self.schema.data(entry.data)[1])
        return (self.index(entry),)

    def set(self, index, fields):
        self.entries[index] = fields


class Counter(Array):
    """`entries` are the chip's packets and bytes. A read gives them as of the last sync."""

    def __init__(self, table):
        super().__init__(table)
        self.copy = {}

    def count(self, index, packets, size_bytes):
        old_packets, old_bytes = self.entries.get(index, (0, 0))
        self.entries[index] = old_packets + packets, old_bytes + size_bytes

    def set(self, index, fields):
        self.entries[index] = self.copy[index] = fields.get(PACKETS, 0), fields.get(BYTES, 0)

    def sync(self):
        self.copy.clear()
        self.copy.update(self.entries)

    def reader(self, asked, response):
        """A function that gives one cell's encoded answer, fast enough for the benchmark."""
        require(asked.HasField("key"), "the test refuses to read a whole counter")
        require(not asked.table_flags.from_hw, "the test refuses a sync for each cell")
        require(not asked.data.fields, "no list of fields", rpc_code.UNIMPLEMENTED)
        index, marks = self.index(asked), {BYTES: b"<bytes->", PACKETS: b"<packet>"}
        row = {name: int.from_bytes(mark) for name, mark in marks.items()}
        self.schema.answer(response.entities.add().table_entry, (index,), None, row)
        start, rest = response.SerializeToString().split(marks[BYTES])
        middle = rest.removesuffix(marks[PACKETS])
        pack, get = struct.Struct(f">{len(start)}sQ{len(middle)}sQ").pack, self.copy.get

        def read():
            packets, size_bytes = get(index, (0, 0))
            return pack(start, size_bytes, middle, packets)

        return read


KINDS = {"MatchAction_Direct": MatchTable, "Counter": Counter, "Meter": Array}
