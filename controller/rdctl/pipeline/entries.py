"""Table entries as plain tuples, which are cheap to compare, and their P4Runtime form."""

from collections.abc import Mapping
from typing import NamedTuple

from finsy.proto import p4i, p4r

from rdctl.pipeline.p4info import Pipeline

Ternary = tuple[int, int]
"""A value and its mask."""
ANY: Ternary = (0, 0)


class Key(NamedTuple):
    """Match fields are in the order of the P4 source."""

    table: str
    match: tuple[int | Ternary, ...]
    priority: int = 0


class Action(NamedTuple):
    """Parameters are in the order of the P4 source."""

    name: str
    params: tuple[int, ...] = ()


Entries = Mapping[Key, Action]


def chance(part: float) -> int:
    """The number that a roll of 16 bits stays within, with that chance."""
    return max(round(part * (1 << 16)) - 1, 0)


def encode(pipeline: Pipeline, key: Key, action: Action | None, entry: p4r.TableEntry) -> None:
    """Fill in `entry`. A key without match fields is the table's default entry."""
    table = pipeline.tables[key.table]
    entry.table_id = table.preamble.id
    entry.priority = key.priority
    entry.is_default_action = not key.match
    for field, value in zip(table.match_fields, key.match, strict=True):
        if isinstance(value, int):
            entry.match.add(field_id=field.id).exact.value = _to_bytes(value, field.bitwidth)
        elif value[1]:
            ternary = entry.match.add(field_id=field.id).ternary
            ternary.value, ternary.mask = (_to_bytes(part, field.bitwidth) for part in value)
    if action is not None:
        info = pipeline.actions[action.name]
        call = entry.action.action
        call.action_id = info.preamble.id
        for param, number in zip(info.params, action.params, strict=True):
            call.params.add(param_id=param.id, value=_to_bytes(number, param.bitwidth))


def decode(pipeline: Pipeline, entry: p4r.TableEntry) -> tuple[Key, Action]:
    """Padded and canonical byte strings give the same numbers."""
    table = next(t for t in pipeline.tables.values() if t.preamble.id == entry.table_id)
    call = entry.action.action
    info = next(a for a in pipeline.actions.values() if a.preamble.id == call.action_id)

    fields = {field.field_id: field for field in entry.match}
    match: list[int | Ternary] = []
    for wanted in table.match_fields:
        field = fields.get(wanted.id, p4r.FieldMatch())
        if wanted.match_type == p4i.MatchField.EXACT:
            match.append(int.from_bytes(field.exact.value))
        else:
            match.append((int.from_bytes(field.ternary.value), int.from_bytes(field.ternary.mask)))
    params = {param.param_id: int.from_bytes(param.value) for param in call.params}
    return (
        Key(table.preamble.name, tuple(match), entry.priority),
        Action(info.preamble.name, tuple(params[param.id] for param in info.params)),
    )


def _to_bytes(value: int, bits: int) -> bytes:
    """Full width: the SDE's server refuses the canonical, shortest form."""
    return value.to_bytes((bits + 7) // 8)
