"""Turns BF Runtime's messages into dicts and back, refusing what a schema does not allow."""

from finsy.proto import rpc_code

WIDTHS = {"uint8": 8, "uint16": 16, "uint32": 32, "int32": 32, "uint64": 64}
READ_BACK = {
    "BF_FEC_TYP_FIRECODE": "BF_FEC_TYP_FC",
    "BF_FEC_TYP_RS": "BF_FEC_TYP_REED_SOLOMON",
    "0": "LOW",
    "HIGH": "7",
}


class RefusedError(Exception):
    def __init__(self, message, code=rpc_code.INVALID_ARGUMENT):
        super().__init__(message)
        self.code = code


def require(condition, message, code=rpc_code.INVALID_ARGUMENT):
    if not condition:
        raise RefusedError(message, code)


class Field:
    def __init__(self, spec):
        spec = spec | spec.get("singleton", {})
        kind = spec["type"]["type"]
        self.id, self.name, self.read_only = spec["id"], spec["name"], spec.get("read_only")
        self.ternary = spec.get("match_type") == "Ternary"
        self.choices = spec["type"].get("choices")
        self.bits = spec["type"].get("width") or WIDTHS.get(kind, 0)
        self.size = (self.bits + 7) // 8
        self.member = {"string": "str_val", "bool": "bool_val"}.get(kind, "stream")
        if spec.get("repeated"):
            self.member = "bool_arr_val" if kind == "bool" else "int_arr_val"

    def decode(self, value):
        if self.member == "str_val":
            value = value if isinstance(value, str) else value.decode()
            require(value in self.choices, f"{value} is no {self.name}")
            return READ_BACK.get(value, value)
        if self.member != "stream":
            return list(value.val) if self.member.endswith("arr_val") else value
        number = int.from_bytes(value)
        if len(value) != self.size or number >> self.bits:
            raise RefusedError(f"{self.name} has the wrong width")
        return number

    def encode(self, value):
        if self.member == "str_val":
            return value.encode()
        return value.to_bytes(self.size)


class Schema:
    """One table's. A key is a tuple, in which a ternary field is a value and a mask."""

    def __init__(self, table):
        self.id, self.size, self.type = table["id"], table["size"], table["table_type"]
        self.name = table["name"].removeprefix("tf1.").removeprefix("tf2.")
        self.keys = {key["id"]: Field(key) for key in table["key"]}
        self.action_ids = {None: 0}
        self._specs = {0: (None, table["data"])}
        self._fields = {}
        for action in table.get("action_specs", []):
            self.action_ids[action["name"]] = action["id"]
            self._specs[action["id"]] = (action["name"], table["data"] + action["data"])

    def fields(self, action_id):
        require(action_id in self._specs, f"no action {action_id}")
        if action_id not in self._fields:
            fields = map(Field, self._specs[action_id][1])
            self._fields[action_id] = {field.id: field for field in fields}
        return self._fields[action_id]

    def action(self, action_id):
        return self._specs[action_id][0]

    def key(self, message):
        given = {field.field_id: field for field in message.fields}
        require(given.keys() == self.keys.keys(), "wrong key fields")
        key = []
        for number, spec in self.keys.items():
            field = given[number]
            require(field.HasField("ternary" if spec.ternary else "exact"), "wrong kind of match")
            if spec.ternary:
                key.append((spec.decode(field.ternary.value), spec.decode(field.ternary.mask)))
            else:
                key.append(spec.decode(field.exact.value))
        return tuple(key)

    def data(self, message):
        """The action's name, and the fields that are given."""
        specs, values = self.fields(message.action_id), {}
        for field in message.fields:
            require(field.field_id in specs, "no such field")
            spec, member = specs[field.field_id], field.WhichOneof("value")
            if spec.read_only:
                raise RefusedError(f"{spec.name} is read-only")
            if member != spec.member and (member or not spec.member.endswith("arr_val")):
                raise RefusedError(f"{spec.name} needs a {spec.member}")
            values[spec.name] = spec.decode(getattr(field, spec.member))
        return self.action(message.action_id), values

    def answer(self, entry, key, action, row, field_ids=()):
        """No key means the default entry, and no field IDs all that the row has."""
        entry.table_id, entry.is_default_entry = self.id, key is None
        for spec, value in zip(self.keys.values(), key, strict=True) if key else ():
            field = entry.key.fields.add(field_id=spec.id)
            if spec.ternary:
                field.ternary.value, field.ternary.mask = map(spec.encode, value)
            else:
                field.exact.value = spec.encode(value)
        entry.data.action_id = self.action_ids[action]
        specs = self.fields(entry.data.action_id)
        for number in field_ids or [spec.id for spec in specs.values() if spec.name in row]:
            require(number in specs, f"no field {number}")
            spec, field = specs[number], entry.data.fields.add(field_id=number)
            value = row[spec.name]
            if spec.member.endswith("arr_val"):
                getattr(field, spec.member).val.extend(value)
            else:
                setattr(
                    field, spec.member, spec.encode(value) if spec.member == "stream" else value
                )
