"""YAML text to a tree that remembers where each value stands, within fixed limits.

The tree is built from libyaml's events, because a loader would expand aliases and recurse before
any limit could be checked. ruamel.yaml is too slow for `rdctl set` in Python, and its C parser
refuses `{address: 127.0.0.1:9559}`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml
from yaml import MarkedYAMLError, events
from yaml.reader import ReaderError

from rdcommon.errors import quoted

MAX_VALUES = 200_000
MAX_DEPTH = 32

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_PASTED_SPACE = re.compile(r"^[^#\n]*\xa0", re.MULTILINE)
_INTEGER = re.compile(r"[+-]?[0-9]{1,30}|0x[0-9a-fA-F]{1,30}")
_FLOAT = re.compile(r"[+-]?([0-9]{1,30}(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


class YamlError(Exception):
    """A fault on one line of the text."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(slots=True)
class Node:
    """A value, and the characters from `start` to `end` that it is written in."""

    data: Any
    line: int
    start: int
    end: int
    entries: dict[str, tuple[Node, Node]] = field(default_factory=dict)
    """Key and value of each entry written here, by the key's text. A list's keys are positions."""
    size: int = 1
    """How many values it holds once aliases are expanded."""
    flow: bool = False
    alias: bool = False


def parse(text: str) -> Node:
    """The text's only document. An empty one has None as its data."""
    try:
        return _Builder(yaml.parse(text, yaml.CBaseLoader)).document()
    except MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise YamlError(line, "holds a control character; save it as plain UTF-8 text") from None


def _syntax_error(error: Any, text: str) -> YamlError:
    line = error.problem_mark.line + 1
    character = text[error.problem_mark.index : error.problem_mark.index + 1]
    if character == "\t":
        return YamlError(line, "YAML does not allow a tab here; indent with spaces")
    if character in ("`", "@"):
        return YamlError(line, f"a value cannot start with {character}; remove it or add quotes")
    if pasted := _PASTED_SPACE.search(text):
        line = text.count("\n", 0, pasted.end()) + 1
        return YamlError(line, "holds a no-break space, as pasted text may; type a plain one")
    begun = f" {error.context} from line {error.context_mark.line + 1}" if error.context else ""
    return YamlError(
        line, f"not valid YAML: {error.problem}{begun}; check indentation, colons and brackets"
    )


def _scalar(event: Any) -> object:
    """YAML 1.2's core types, so that `off`, `no` and MAC addresses stay text."""
    text = event.value
    if event.style:
        return text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text, 16 if "x" in text else 10)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    def __init__(self, stream: Iterator[Any]) -> None:
        self._events = stream
        self._anchors: dict[str, Node] = {}
        self._values = 0

    def document(self) -> Node:
        root = Node(None, 1, 0, 0)
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if root.data is None:
                    root = node
                elif node.data is not None:
                    raise YamlError(node.line, "a second document starts here; remove the '---'")
        return root

    def _node(self, event: Any, depth: int) -> Node:
        node = Node(None, event.start_mark.line + 1, event.start_mark.index, event.end_mark.index)
        if isinstance(event, events.AliasEvent):
            return self._alias(str(event.anchor), node)
        self._count(node)
        if event.tag is not None:
            raise YamlError(node.line, f"the tag {quoted(event.tag)} means nothing here; remove it")
        if isinstance(event, events.ScalarEvent):
            node.data = _scalar(event)
        elif depth == MAX_DEPTH:
            raise YamlError(node.line, f"nested more than {MAX_DEPTH} deep; flatten it")
        else:
            self._collection(event, node, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _count(self, node: Node) -> None:
        self._values += node.size
        if self._values > MAX_VALUES:
            raise YamlError(
                node.line, f"more than {MAX_VALUES:,} values once aliases are expanded; use fewer"
            )

    def _alias(self, anchor: str, here: Node) -> Node:
        if anchor not in self._anchors:
            raise YamlError(here.line, f"*{anchor} has no finished &{anchor} above it; add one")
        node = replace(self._anchors[anchor], start=here.start, end=here.end, alias=True)
        self._count(replace(node, line=here.line))
        return node

    def _collection(self, opening: Any, node: Node, depth: int) -> None:
        before = self._values
        is_mapping = isinstance(opening, events.MappingStartEvent)
        for event in self._events:
            node.end = event.end_mark.index
            if isinstance(event, events.CollectionEndEvent):
                break
            item = self._node(event, depth)
            if is_mapping:
                _add(node, item, self._node(next(self._events), depth))
            else:
                node.entries[str(len(node.entries))] = (item, item)
        node.flow = bool(opening.flow_style)
        node.size += self._values - before
        node.data = _merged(node) if is_mapping else [v.data for _, v in node.entries.values()]


def _add(mapping: Node, key: Node, value: Node) -> None:
    if isinstance(key.data, dict | list):
        raise YamlError(key.line, "a key must be one word or number; check the brackets")
    if first := mapping.entries.get(str(key.data)):
        raise YamlError(
            key.line, f"{quoted(key.data)} is given twice, first on line {first[0].line}; keep one"
        )
    mapping.entries[str(key.data)] = (key, value)


def _merged(mapping: Node) -> dict[object, object]:
    data = {key.data: value.data for key, value in mapping.entries.values()}
    inherited = data.pop("<<", [])
    for source in inherited if isinstance(inherited, list) else [inherited]:
        if not isinstance(source, dict):
            raise YamlError(mapping.entries["<<"][0].line, "'<<' merges mappings; write <<: *name")
        data = source | data
    return data
