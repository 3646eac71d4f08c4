"""Ties a table's P4Info to its compiled form, and converts its entries both ways."""

from collections.abc import Mapping, Sequence

from finsy.proto import p4i, p4r, rpc_code

from rdcommon.errors import quoted
from rdswitch.compiler.reading import PipelineError, find, unsupported
from rdswitch.compiler.tables import Call, Entry, Key, Match, Table, masked, prefix_mask
from rdswitch.compiler.values import ones
from rdswitch.p4runtime.status import StatusError, decode, encode, invalid, unimplemented

# P4Info's match types, by the name of their member of FieldMatch and their kind in the JSON.
_KINDS = {
    p4i.MatchField.EXACT: ("exact", "exact"),
    p4i.MatchField.LPM: ("lpm", "lpm"),
    p4i.MatchField.TERNARY: ("ternary", "ternary"),
    p4i.MatchField.OPTIONAL: ("optional", "ternary"),
    p4i.MatchField.RANGE: ("range", "range"),
}


class _Field:
    """A match field. It keeps plain values, because reading a protobuf's is slow."""

    def __init__(self, info: p4i.MatchField, key: Key, *, writable: bool) -> None:
        self.id, self.name, self.width = info.id, info.name, key.field.width
        self.member, kind = _KINDS.get(info.match_type, ("", ""))
        if kind != key.kind:
            raise PipelineError(f"the match kind of {quoted(info.name)} differs from the JSON's")
        if writable and info.bitwidth != self.width:
            if key.mask == ones(self.width):
                raise PipelineError(f"the width of {quoted(info.name)} differs from the JSON's")
            if key.mask.bit_length() != info.bitwidth:
                # BMv2 compares such a slice without shifting it, so that entries never match.
                raise unsupported(f"the slice {quoted(info.name)} as a key, unless it is copied")
        self.full = ones(self.width)
        self.wildcard = Match(self.full, 0, self.full) if kind == "range" else Match(0, 0, 0)

    def decode(self, message: p4r.FieldMatch) -> Match:
        if message.WhichOneof("field_match_type") != self.member:
            raise invalid(f"{quoted(self.name)} needs a match of kind {self.member}")
        part = getattr(message, self.member)
        if self.member == "range":
            match = Match(self.full, self._number(part.low), self._number(part.high))
            if match.low > match.high:
                raise invalid(f"the range of {quoted(self.name)} ends before it starts")
        else:
            value, mask = self._number(part.value), self.full
            if self.member == "ternary":
                mask = self._number(part.mask)
            elif self.member == "lpm":
                if not 0 <= part.prefix_len <= self.width:
                    raise invalid(f"the prefix of {quoted(self.name)} is longer than the field")
                mask = prefix_mask(part.prefix_len, self.width)
            if value & ~mask:
                raise invalid(f"{quoted(self.name)} has bits set outside its mask")
            match = masked(value, mask)
        if match == self.wildcard and self.member != "exact":
            raise invalid(f"{quoted(self.name)} matches anything, so it must be left out")
        return match

    def encode(self, match: Match) -> p4r.FieldMatch:
        message = p4r.FieldMatch(field_id=self.id)
        part = getattr(message, self.member)
        if self.member == "range":
            part.low, part.high = encode(match.low), encode(match.high)
        else:
            part.value = encode(match.low)
        if self.member == "ternary":
            part.mask = encode(match.mask)
        elif self.member == "lpm":
            part.prefix_len = match.mask.bit_count()
        return message

    def _number(self, data: bytes) -> int:
        return decode(data, self.width, self.name)


class _Action:
    def __init__(
        self, info: p4i.Action, scope: int, table: Table, positions: Mapping[str, int]
    ) -> None:
        self.id, self.name, self.scope = info.preamble.id, info.preamble.name, scope
        self.position = find(positions, self.name, "action in the JSON's table named")
        self.params = [(param.id, param.bitwidth, param.name) for param in info.params]
        if tuple(param.bitwidth for param in info.params) != table.actions[self.position].widths:
            raise PipelineError(f"the parameters of {quoted(self.name)} differ from the JSON's")


class Schema:
    """Raises PipelineError if the P4Info and the JSON are not of one program."""

    def __init__(self, info: p4i.Table, actions: Mapping[int, p4i.Action], table: Table) -> None:
        if len(info.match_fields) != len(table.keys):
            raise PipelineError("its key differs from the JSON's")
        self.id = info.preamble.id
        self.table = table
        self._fields = [
            _Field(field, key, writable=not table.is_const)
            for field, key in zip(info.match_fields, table.keys, strict=True)
        ]
        positions = {action.name: index for index, action in enumerate(table.actions)}
        self._actions = {
            ref.id: _Action(find(actions, ref.id, "action with ID"), ref.scope, table, positions)
            for ref in info.action_refs
        }
        self._by_position = {action.position: action for action in self._actions.values()}

    def decode_matches(self, entry: p4r.TableEntry) -> tuple[Match, ...]:
        given = {message.field_id: message for message in entry.match}
        if len(given) != len(entry.match):
            raise invalid("a match field is given twice")
        matches = []
        for field in self._fields:
            message = given.pop(field.id, None)
            if message is None and field.member == "exact":
                raise invalid(f"the exact match on {quoted(field.name)} is missing")
            matches.append(field.wildcard if message is None else field.decode(message))
        if given:
            raise invalid(f"there is no match field with ID {min(given)}")
        if self.table.has_priorities and entry.priority <= 0:
            raise invalid("entries need a priority above 0")
        if not self.table.has_priorities and entry.priority:
            raise invalid("entries take no priority")
        return tuple(matches)

    def decode_call(self, message: p4r.TableAction, *, default: bool) -> Call:
        kind = message.WhichOneof("type")
        if kind != "action":
            raise unimplemented("action profiles") if kind else invalid("the action is missing")
        call = message.action
        action = self._actions.get(call.action_id)
        if action is None:
            raise invalid(f"it has no action with ID {call.action_id}")
        if action.scope == (p4i.ActionRef.TABLE_ONLY if default else p4i.ActionRef.DEFAULT_ONLY):
            use = "the default" if default else "in an entry"
            raise StatusError(rpc_code.PERMISSION_DENIED, f"{quoted(action.name)} cannot be {use}")
        given = {param.param_id: param.value for param in call.params}
        if len(call.params) != len(action.params) or any(p[0] not in given for p in action.params):
            raise invalid(f"{quoted(action.name)} takes {len(action.params)} parameters, each once")
        arguments = [decode(given[id_], width, name) for id_, width, name in action.params]
        return Call(action.position, tuple(arguments))

    def encode_entry(self, entry: Entry) -> p4r.TableEntry:
        return p4r.TableEntry(
            table_id=self.id,
            match=self._encode_matches(entry.matches),
            priority=entry.priority,
            action=self.encode_call(entry.call),
            is_const=self.table.is_const,
        )

    def encode_call(self, call: Call | None) -> p4r.TableAction | None:
        if call is None or call.action not in self._by_position:
            return None
        action = self._by_position[call.action]
        message = p4r.TableAction(action=p4r.Action(action_id=action.id))
        for (id_, _, _), value in zip(action.params, call.arguments, strict=True):
            message.action.params.add(param_id=id_, value=encode(value))
        return message

    def _encode_matches(self, matches: Sequence[Match]) -> list[p4r.FieldMatch]:
        return [
            field.encode(match)
            for field, match in zip(self._fields, matches, strict=True)
            if match != field.wildcard or field.member == "exact"
        ]
