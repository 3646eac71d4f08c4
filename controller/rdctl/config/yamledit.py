"""Changes values in YAML text, leaving every other character as it was."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rdcommon.yamlfile import BOM, Document
from rdcommon.yamltree import Node

Changes = Mapping[Any, Any]
"""New values, nested as they are in the document."""


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def put(document: Document, changes: Changes) -> str:
    """The document's text with the changes. A change to an anchored value reaches its aliases."""
    text = document.text.removeprefix(BOM)
    pieces, done = [BOM if document.text.startswith(BOM) else ""], 0
    for splice in sorted(_Editor(text).splices(document.root, changes), key=lambda s: s.start):
        pieces += text[done : splice.start], splice.text
        done = splice.end
    return "".join(pieces) + text[done:]


def _changed(old: object, change: object) -> object:
    if not isinstance(change, Mapping):
        return change
    kept = old if isinstance(old, dict) else {}
    return kept | {key: _changed(kept.get(key), value) for key, value in change.items()}


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._is_json = re.match(r'\s*\{\s*"', text) is not None

    def splices(self, mapping: Node, changes: Changes) -> Iterator[_Splice]:
        added = []
        for key, change in changes.items():
            if str(key) not in mapping.entries:
                added.append(self._entry(mapping, key, change))
                continue
            value = mapping.entries[str(key)][1]
            if not isinstance(value.data, dict):
                yield self._replace(value, self._format(change))
            elif value.alias:
                merge = f"<<: {self._text[value.start : value.end]}"
                entries = [merge, *(self._entry(value, *item) for item in change.items())]
                yield self._replace(value, "{" + ", ".join(entries) + "}")
            else:
                yield from self.splices(value, change)
        if added:
            yield (self._add_to_flow if mapping.flow else self._add_to_block)(mapping, added)

    def _entry(self, mapping: Node, key: object, change: object) -> str:
        """Merging is shallow, so an entry that hides an inherited one repeats the rest of it."""
        return f"{self._format(str(key))}: {self._format(_changed(mapping.data.get(key), change))}"

    def _format(self, value: object) -> str:
        if isinstance(value, Mapping):
            entries = (f"{self._format(k)}: {self._format(v)}" for k, v in value.items())
            return "{" + ", ".join(entries) + "}"
        if isinstance(value, str) and not self._is_json and re.fullmatch(r"\w[\w.-]*", value):
            return value
        return json.dumps(value)

    def _replace(self, value: Node, text: str) -> _Splice:
        if value.start == value.end:
            return _Splice(value.start, value.end, " " + text)
        anchor = re.match(r"&\S+\s+", self._text[value.start : value.end])
        return _Splice(value.start + (anchor.end() if anchor else 0), value.end, text)

    def _add_to_flow(self, mapping: Node, entries: list[str]) -> _Splice:
        if not mapping.entries:
            return _Splice(mapping.end - 1, mapping.end - 1, ", ".join(entries))
        end = [*mapping.entries.values()][-1][1].end
        return _Splice(end, end, "".join(f", {entry}" for entry in entries))

    def _add_to_block(self, mapping: Node, entries: list[str]) -> _Splice:
        first = next(iter(mapping.entries.values()))[0].start
        new_line = self._newline + " " * (first - self._text.rfind("\n", 0, first) - 1)
        one_liners = [
            value
            for key, value in mapping.entries.values()
            if "\n" not in self._text[key.start : value.end] and (value.flow or not value.entries)
        ]
        if not one_liners:
            return _Splice(first, first, "".join(entry + new_line for entry in entries))
        rest_of_line = re.compile(r"[^\r\n]*").match(self._text, one_liners[-1].end)
        assert rest_of_line
        end = rest_of_line.end()
        return _Splice(end, end, "".join(new_line + entry for entry in entries))
