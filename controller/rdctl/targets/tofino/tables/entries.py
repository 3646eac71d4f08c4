"""P4Runtime's table, counter and meter entries as BF Runtime's TableEntry, and back."""

from collections.abc import Mapping
from typing import Any

from finsy.proto import p4r

from rdctl.targets.tofino.tables.program import PRIORITY_KEY, Copy, Table

# The lowest number wins on BF Runtime, and the highest on P4Runtime. src/pi/pi_tables_imp.c turns
# one into the other in the same way.
MAX_PRIORITY = (1 << 24) - 1
PACKETS, BYTES = "$COUNTER_SPEC_PKTS", "$COUNTER_SPEC_BYTES"


def put_entry(table: Table, copy: Copy, entry: p4r.TableEntry, out: Any) -> None:
    """Fill in `out` with the entry's key, and its action if it has one."""
    out.table_id = copy.table_id
    if entry.is_default_action:
        out.is_default_entry = True
    elif entry.match or entry.priority:
        _put_key(table, entry, out.key.fields)
    if entry.HasField("action"):
        call, data = entry.action.action, out.data
        data.action_id = copy.action_ids[call.action_id]
        for param in call.params:
            data.fields.add(field_id=param.param_id, stream=param.value)


def _put_key(table: Table, entry: p4r.TableEntry, fields: Any) -> None:
    given = {field.field_id: field for field in entry.match}
    for key in table.keys:
        field = fields.add(field_id=key["id"])
        if key["name"] == PRIORITY_KEY:
            field.exact.value = (MAX_PRIORITY - entry.priority).to_bytes(4)
        elif key["match_type"] == "Exact":
            field.exact.value = given[key["id"]].exact.value
        elif match := given.get(key["id"]):
            field.ternary.value, field.ternary.mask = match.ternary.value, match.ternary.mask
        else:
            field.ternary.value = field.ternary.mask = bytes((key["type"]["width"] + 7) // 8)


def get_entry(table_id: int, table: Table, copy: Copy, found: Any) -> p4r.TableEntry:
    """`table_id` is the one in the P4Info."""
    entry = p4r.TableEntry(table_id=table_id, is_default_action=found.is_default_entry)
    priority_ids = [key["id"] for key in table.keys if key["name"] == PRIORITY_KEY]
    for field in found.key.fields:
        if field.field_id in priority_ids:
            entry.priority = MAX_PRIORITY - int.from_bytes(field.exact.value)
        elif field.HasField("exact"):
            entry.match.add(field_id=field.field_id).exact.value = field.exact.value
        elif any(field.ternary.mask):
            ternary = entry.match.add(field_id=field.field_id).ternary
            ternary.value, ternary.mask = field.ternary.value, field.ternary.mask
    call = entry.action.action
    [call.action_id] = (own for own, its in copy.action_ids.items() if its == found.data.action_id)
    for field in found.data.fields:
        call.params.add(param_id=field.field_id, value=field.stream)
    return entry


def put_cell(table: Table, copy: Copy, index: int, values: Mapping[str, int], out: Any) -> None:
    """Fill in `out` with one cell of a counter or meter."""
    out.table_id = copy.table_id
    out.key.fields.add(field_id=table.keys[0]["id"]).exact.value = index.to_bytes(4)
    for name, value in values.items():
        out.data.fields.add(field_id=table.data_ids[name], stream=value.to_bytes(8))


def counter_values(data: p4r.CounterData) -> dict[str, int]:
    return {PACKETS: data.packet_count, BYTES: data.byte_count}


def meter_values(config: p4r.MeterConfig) -> dict[str, int]:
    """From bytes to kbit. A rate or burst of zero would let nothing through."""
    in_bytes = {
        "CIR_KBPS": config.cir,
        "PIR_KBPS": config.pir,
        "CBS_KBITS": config.cburst,
        "PBS_KBITS": config.pburst,
    }
    return {f"$METER_SPEC_{name}": max(round(size / 125), 1) for name, size in in_bytes.items()}
