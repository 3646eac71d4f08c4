"""A table's shape, and its entries as the rows that native/table.h stores."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

from rdcommon.errors import quoted
from rdswitch.compiler import values
from rdswitch.compiler.actions import Action
from rdswitch.compiler.layout import Field, Layout
from rdswitch.compiler.reading import Json, PipelineError, find, hexadecimal, integer, unsupported

MAX_PRIORITY = (1 << 31) - 1


class Key(NamedTuple):
    kind: str
    field: Field
    mask: int


class Match(NamedTuple):
    """A match of any kind. It hits if the masked field lies between `low` and `high`."""

    mask: int
    low: int
    high: int


class Call(NamedTuple):
    """An action, by its position in the table's list, and its arguments."""

    action: int
    arguments: tuple[int, ...]


class Entry(NamedTuple):
    matches: tuple[Match, ...]
    priority: int
    """As in P4Runtime: the highest wins, and it is 0 in tables that have none."""
    call: Call


def masked(value: int, mask: int) -> Match:
    return Match(mask, value & mask, value & mask)


def prefix_mask(length: int, width: int) -> int:
    return values.ones(length) << (width - length)


class Table:
    def __init__(
        self, item: Json, number: int, layout: Layout, actions: Mapping[Json, Action]
    ) -> None:
        if item["type"] != "simple":
            raise unsupported("action profiles and selectors")
        if item.get("support_timeout"):
            raise unsupported("idle timeouts")
        self.name = str(item["name"])
        self.number = number
        self.size = integer(item["max_size"], "its size", 0, 1 << 32)
        self.keys = [_key(key, layout) for key in item["key"] or []]
        self.has_priorities = any(key.kind in ("ternary", "range") for key in self.keys)
        self._action_positions = {id_: index for index, id_ in enumerate(item["action_ids"])}
        self.actions = [find(actions, id_, "action with ID") for id_ in item["action_ids"]]
        layout.expand(sum(1 + len(action.widths) for action in self.actions))
        # The core hashes the leading words, so the exact fields go first.
        self._order = sorted(range(len(self.keys)), key=lambda i: self.keys[i].kind != "exact")
        self.exact_words = _words([key.field.width for key in self.keys if key.kind == "exact"])
        self.key_words = _words([key.field.width for key in self.keys])
        self.result_words = 2 + max((_words(a.widths) for a in self.actions), default=0)

        default = item.get("default_entry")
        self.default = self._call(default) if default else None
        self.default_is_const = bool(default and default.get("action_const"))
        self.is_const = "entries" in item
        self.entries = [self._entry(entry) for entry in item.get("entries", [])]
        rows = {self.match_words(entry.matches, entry.priority) for entry in self.entries}
        if len(rows) < len(self.entries):
            # As in BMv2. The core would keep the last, where P4 says that the first wins.
            raise PipelineError("two of its entries have the same key; remove the later one")

    def key_code(self) -> list[str]:
        words = []
        for key in (self.keys[index] for index in self._order):
            code = f"({key.field.code} & {values.constant(key.mask).code})"
            words += values.code_words(code, key.field.width)
        return words

    def conditions(self) -> Iterator[tuple[str, Call]]:
        """The constant entries as C++ tests of the words in `key`, with the winner first."""
        rows = [(self.match_words(e.matches, e.priority), e.call) for e in self.entries]
        for words, call in sorted(rows, key=lambda row: row[0][0]):
            tests = [
                f"(key[{index}] & {mask}U) - {low}U <= {span}U"
                for index, (mask, low, span) in enumerate(batched(words[1:], 3, strict=True))
                if mask or low
            ]
            yield " && ".join(tests) or "true", call

    def match_words(self, matches: Sequence[Match], priority: int) -> tuple[int, ...]:
        """The part of a row that identifies it."""
        # Without priorities, the longest prefix is the mask with the most bits.
        strength = priority if self.has_priorities else sum(m.mask.bit_count() for m in matches)
        words = [MAX_PRIORITY - strength]
        for index in self._order:
            kind, field, key_mask = self.keys[index]
            mask, low, high = matches[index]
            span = high - low
            if kind != "range":
                low &= key_mask
            if field.width <= 64:
                words += (mask, low, span)
            else:
                for pair in zip(values.to_words(mask, 128), values.to_words(low, 128), strict=True):
                    words += (*pair, 0)
        return tuple(words)

    def result(self, call: Call | None, *, hit: bool) -> list[int]:
        """The part of a row after the match. The action number past the last means no action."""
        words = [int(hit), call.action if call else len(self.actions)]
        if call:
            for value, width in zip(call.arguments, self.actions[call.action].widths, strict=True):
                words += values.to_words(value, width)
        return words + [0] * (self.result_words - len(words))

    def _call(self, item: Json) -> Call:
        position = find(self._action_positions, item["action_id"], "action in its list with ID")
        action = self.actions[position]
        if len(item["action_data"]) != len(action.widths):
            raise PipelineError(f"{quoted(action.name)} takes {len(action.widths)} arguments")
        pairs = zip(item["action_data"], action.widths, strict=True)
        return Call(position, tuple(hexadecimal(text) & values.ones(w) for text, w in pairs))

    def _entry(self, item: Json) -> Entry:
        if len(item["match_key"]) != len(self.keys):
            raise PipelineError(f"an entry does not have the key's {len(self.keys)} fields")
        matches = tuple(map(_match, item["match_key"], self.keys, strict=True))
        priority = 0
        if self.has_priorities:
            # In the JSON, the lowest priority wins.
            priority = MAX_PRIORITY - integer(item["priority"], "a priority", 0, MAX_PRIORITY - 1)
        return Entry(matches, priority, self._call(item["action_entry"]))


def _words(widths: Sequence[int]) -> int:
    return sum(map(values.word_count, widths))


def _key(item: Json, layout: Layout) -> Key:
    kind = item["match_type"]
    if kind not in ("exact", "lpm", "ternary", "range"):
        raise unsupported(f"the match kind {quoted(kind)}")
    field = layout.field(item["target"])
    if kind == "range" and field.width > 64:
        raise unsupported("range matches wider than 64 bits")
    mask = -1 if item.get("mask") is None else hexadecimal(item["mask"])
    return Key(kind, field, mask & values.ones(field.width))


def _match(item: Json, key: Key) -> Match:
    width = key.field.width
    full = values.ones(width)
    if item["match_type"] != key.kind:
        raise PipelineError(
            f"an entry has a {quoted(item['match_type'])} match on a {key.kind} key"
        )
    if key.kind == "range":
        low, high = (hexadecimal(item[end]) & full for end in ("start", "end"))
        if low > high:
            raise unsupported("empty ranges")
        return Match(full, low, high)
    value = hexadecimal(item["key"])
    if key.kind == "ternary":
        return masked(value, hexadecimal(item["mask"]) & full)
    if key.kind == "lpm":
        length = integer(item["prefix_length"], "a prefix length", 0, width)
        return masked(value, prefix_mask(length, width))
    return masked(value, full)
