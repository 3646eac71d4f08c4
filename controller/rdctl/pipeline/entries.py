"""Table entries as plain values, which are cheap to compare, and their P4Runtime form.

Tables, match fields, actions and parameters all have the names of the P4 source:

    {key("rd_queues", port=3, traffic_class=0): action("rd_serve", queue=0, ...)}
"""

from collections.abc import Mapping
from typing import NamedTuple

lazy from finsy.proto import p4r

from rdctl.pipeline.constants import P4, UNLIMITED
from rdctl.pipeline.p4info import Pipeline

Ternary = tuple[int, int]
"""A value and its mask."""
ANY: Ternary = (0, 0)


class Key(NamedTuple):
    table: str
    match: frozenset[tuple[str, int | Ternary]]
    priority: int

    def exact(self, field: str) -> int:
        value = dict(self.match)[field]
        assert isinstance(value, int)
        return value

    @property
    def is_default(self) -> bool:
        return not (self.match or self.priority)


class Action(NamedTuple):
    name: str
    params: frozenset[tuple[str, int]]

    def param(self, name: str) -> int:
        return dict(self.params)[name]


Entries = Mapping[Key, Action]


def key(table: str, /, *, priority: int = 0, **match: int | Ternary) -> Key:
    """A ternary field that is left out matches anything. With no field and no priority, it is
    the table's default entry."""
    fields = (item for item in match.items() if isinstance(item[1], int) or item[1][1])
    return Key(table, frozenset(fields), priority)


def action(name: str, /, **params: int) -> Action:
    return Action(name, frozenset(params.items()))


def random_threshold(probability: float) -> int:
    """The number that the data plane's random number does not exceed, with that probability."""
    return max(round(probability * (1 << P4["RD_RANDOM_BITS"])) - 1, 0)


def saturated(value: float) -> int:
    """As a 32-bit parameter. It stays so far below UNLIMITED that adding a frame cannot wrap."""
    return int(min(max(value, 0), UNLIMITED >> 1))


def encode(pipeline: Pipeline, key: Key, action: Action | None, entry: p4r.TableEntry) -> None:
    """Fill in `entry`. A name that the pipeline lacks, or a missing parameter, is a KeyError."""
    table = pipeline.tables[key.table]
    entry.table_id = table.preamble.id
    entry.priority = key.priority
    entry.is_default_action = key.is_default
    match = dict(key.match)
    for field in table.match_fields:
        value = match.pop(field.name, None)
        if isinstance(value, int):
            entry.match.add(field_id=field.id).exact.value = _to_bytes(value, field.bitwidth)
        elif value:
            ternary = entry.match.add(field_id=field.id).ternary
            ternary.value, ternary.mask = (_to_bytes(part, field.bitwidth) for part in value)
    params = dict(action.params) if action else {}
    if action is not None:
        info = pipeline.actions[action.name]
        call = entry.action.action
        call.action_id = info.preamble.id
        for param in info.params:
            call.params.add(
                param_id=param.id, value=_to_bytes(params.pop(param.name), param.bitwidth)
            )
    if match or params:
        raise KeyError(f"an entry of {key.table} cannot have {', '.join([*match, *params])}")


def update(
    pipeline: Pipeline, kind: p4r.Update.Type.ValueType, key: Key, action: Action | None
) -> p4r.Update:
    """The update that inserts, modifies or deletes an entry."""
    message = p4r.Update(type=kind)
    encode(pipeline, key, action, message.entity.table_entry)
    return message


def decode(pipeline: Pipeline, entry: p4r.TableEntry) -> tuple[Key, Action]:
    """Padded and canonical byte strings give the same numbers."""
    table = next(t for t in pipeline.tables.values() if t.preamble.id == entry.table_id)
    call = entry.action.action
    info = next(a for a in pipeline.actions.values() if a.preamble.id == call.action_id)
    field_names = {field.id: field.name for field in table.match_fields}
    param_names = {param.id: param.name for param in info.params}
    match = {field_names[field.field_id]: _value(field) for field in entry.match}
    params = {param_names[param.param_id]: int.from_bytes(param.value) for param in call.params}
    return (
        key(table.preamble.name, priority=entry.priority, **match),
        action(info.preamble.name, **params),
    )


def _value(field: p4r.FieldMatch) -> int | Ternary:
    if field.HasField("exact"):
        return int.from_bytes(field.exact.value)
    return int.from_bytes(field.ternary.value), int.from_bytes(field.ternary.mask)


def _to_bytes(value: int, bits: int) -> bytes:
    """Full width: the SDE's server refuses the canonical, shortest form."""
    return value.to_bytes((bits + 7) // 8)
