"""The bfrt.json that the compiler writes for a program, worked out from its P4Info.

So the tests follow the committed P4Infos, and need no compiler. test_program.py compares the result
with the compiler's own.
"""

import zlib

from finsy.proto import p4i

INDEX_IDS = {"Counter": 65556, "Meter": 65555}
CELL_FIELDS = {
    "Counter": {"$COUNTER_SPEC_BYTES": 65553, "$COUNTER_SPEC_PKTS": 65554},
    "Meter": {
        f"$METER_SPEC_{name}": number
        for number, name in enumerate(("CIR_KBPS", "PIR_KBPS", "CBS_KBITS", "PBS_KBITS"), 65545)
    },
}


def _field(number, name, kind, **more):
    kind = {"type": "bytes", "width": kind} if isinstance(kind, int) else {"type": kind}
    return {"id": number, "name": name, "repeated": False, "annotations": [], "type": kind, **more}


def _key(number, name, kind, match="Exact", mandatory=False):
    return _field(number, name, kind, mandatory=mandatory, match_type=match)


def _table(pipeline, preamble, kind, size, **more):
    name = f"{pipeline}.{preamble.name}"
    return {
        "name": name,
        "id": zlib.crc32(name.encode()) >> 1,
        "table_type": kind,
        "size": size,
        "annotations": [{"name": text} for text in preamble.annotations],
        "depends_on": [],
        "data": [],
        "supported_operations": ["Sync"] if kind == "Counter" else [],
        "attributes": [],
        **more,
    }


def _match_table(pipeline, table, actions):
    keys = [
        _key(key.id, key.name, key.bitwidth, p4i.MatchField.MatchType.Name(key.match_type).title())
        for key in table.match_fields
    ]
    if any(key["match_type"] == "Ternary" for key in keys):
        keys.append(_key(65537, "$MATCH_PRIORITY", "uint32"))
    specs = [
        {
            "id": zlib.crc32(f"{pipeline} {ref.id}".encode()) >> 1,
            "name": actions[ref.id].preamble.name,
            "action_scope": "DefaultOnly" if ref.scope == ref.DEFAULT_ONLY else "TableAndDefault",
            "annotations": [],
            "data": [
                _field(param.id, param.name, param.bitwidth, mandatory=True, read_only=False)
                for param in actions[ref.id].params
            ],
        }
        for ref in table.action_refs
    ]
    constant = {"has_const_default_action": bool(table.const_default_action_id)}
    kind = "MatchAction_Direct"
    return (
        _table(pipeline, table.preamble, kind, table.size, key=keys, action_specs=specs) | constant
    )


def _array(pipeline, array, kind):
    index = _key(INDEX_IDS[kind], f"${kind.upper()}_INDEX", "uint32", mandatory=True)
    data = [
        {"mandatory": False, "read_only": False, "singleton": _field(number, name, "uint64")}
        for name, number in CELL_FIELDS[kind].items()
    ]
    return _table(pipeline, array.preamble, kind, array.size, key=[index], data=data)


def bfrt_json(p4infos):
    """`p4infos` has each pipeline's, by its name."""
    tables, filters = [], []
    for pipeline, p4info in p4infos.items():
        actions = {action.preamble.id: action for action in p4info.actions}
        tables += [_match_table(pipeline, table, actions) for table in p4info.tables]
        tables += [_array(pipeline, counter, "Counter") for counter in p4info.counters]
        tables += [_array(pipeline, meter, "Meter") for meter in p4info.meters]
        for digest in p4info.digests:
            members = p4info.type_info.structs[digest.type_spec.struct.name].members
            fields = [
                _field(number, member.name, member.type_spec.bitstring.bit.bitwidth)
                for number, member in enumerate(members, 1)
            ]
            name = f"{pipeline}.{digest.preamble.name}"
            number = zlib.crc32(name.encode())
            filters.append({"name": name, "id": number, "annotations": [], "fields": fields})
    return {"schema_version": "1.0.0", "tables": tables, "learn_filters": filters}
