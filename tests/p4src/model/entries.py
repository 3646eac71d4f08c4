"""Turns table entries into the commands of the model's harness, which has no driver behind it."""

from collections import defaultdict

from rdctl.pipeline.entries import ANY, action, key


class EntryWriter:
    """The harness needs to be told each entry's place, so it must know all the keys beforehand."""

    def __init__(self, context, keys):
        self._tables = {table["name"]: table for table in context["tables"]}
        by_table = defaultdict(list)
        for own in dict.fromkeys(keys):
            if not own.is_default:
                by_table[own.table].append(own)
        self._places = {
            own: self._place(self._tables[name], rank, len(own_keys))
            for name, own_keys in by_table.items()
            for rank, own in enumerate(sorted(own_keys, key=lambda own: own.priority))
        }

    def command(self, entry_key, call):
        """With no `call` the entry gets the default action, since the harness cannot delete."""
        table = self._tables[entry_key.table]
        if call is None:
            assert not entry_key.priority, f"cannot remove a ternary entry of {entry_key.table}"
            call = _default_action(table)
        params = ", ".join(f"{name}:{value}" for name, value in sorted(call.params))
        if entry_key.is_default:
            return f"setdefault {entry_key.table} {call.name}({params})"
        values = dict(entry_key.match)
        fields = " ".join(
            _field(field, values.get(field["name"], ANY)) for field in table["match_key_fields"]
        )
        return f"add {entry_key.table} {self._places[entry_key]} {fields} {call.name}({params})"

    @staticmethod
    def _place(table, rank, entries):
        stage = table["match_attributes"]["stage_tables"][-1]
        match stage["stage_table_type"]:
            case "ternary_match":
                assert entries <= table["size"], f"{table['name']} cannot hold {entries} entries"
                return rank  # a higher row wins
            case "hash_match":
                return rank % len(stage["ways"]) * _entries_per_way(stage)
            case _:
                return ""


def take_constant_entries(context):
    """Remove them from `context`, since the harness reads `0 &&& 0xfffe` there as a wildcard.

    As in the SDE's driver, a default action with action data takes one entry more.
    """
    entries = {}
    for table in context["tables"]:
        constant = table.pop("static_entries", ())
        names = {own["handle"]: own["name"] for own in table.get("actions", ())}
        for entry in constant:
            match = {
                field["field_name"]: (
                    (int(field["value"], 0), int(field["mask"], 0))
                    if "mask" in field
                    else int(field["value"], 0)
                )
                for field in entry["match_key_fields_values"]
            }
            params = {
                param["parameter_name"]: int(param["value"], 0)
                for param in entry["action_parameters_values"]
            }
            entry_key = key(table["name"], priority=len(constant) - entry["priority"], **match)
            entries[entry_key] = action(names[entry["action_handle"]], **params)
        if constant and table["action_data_table_refs"]:
            entries[key(table["name"], priority=-1)] = _default_action(table)
    return entries


def renumber_pages(context):
    """The harness looks for a wide action table's first page by the number 0, which it may lack."""
    for table in context["tables"]:
        for stage in table["stage_tables"] if table["table_type"] == "action" else ():
            memory = stage["memory_resource_allocation"] or {}
            pages = memory.get("memory_units_and_vpns", ())
            if len(pages) == 1 and len(pages[0]["memory_units"]) > 1:
                pages[0]["vpns"] = [0]


def _entries_per_way(stage):
    return stage["pack_format"][0]["entries_per_table_word"]


def _default_action(table):
    [own] = (own for own in table["actions"] if own["handle"] == table["default_action_handle"])
    assert own["allowed_as_hit_action"], f"cannot remove an entry of {table['name']}"
    params = {param["name"]: int(param["default_value"], 0) for param in own["p4_parameters"]}
    return action(own["name"], **params)


def _field(field, value):
    """The harness wants a slice at its place in the whole field."""
    if isinstance(value, int):
        return f"{field['name']}:{value << field['start_bit']:#x}"
    bits = (
        str(value[0] >> bit & 1) if value[1] >> bit & 1 else "*"
        for bit in reversed(range(field["bit_width"]))
    )
    # The leading zero keeps it from extending a wildcard to higher bits.
    return f"{field['name']}:0b0{''.join(bits)}{'0' * field['start_bit']}"
