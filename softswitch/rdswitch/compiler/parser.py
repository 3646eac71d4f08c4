"""The parser and the deparser."""

from rdcommon.errors import quoted
from rdswitch.compiler import values
from rdswitch.compiler.actions import primitive
from rdswitch.compiler.expressions import Scope
from rdswitch.compiler.hashes import Hashes, pack_header
from rdswitch.compiler.layout import Field, Header, Layout
from rdswitch.compiler.reading import (
    Json,
    PipelineError,
    bit_width,
    find,
    hexadecimal,
    index_by,
    integer,
    located,
    named,
    unsupported,
)

# Stops a parser loop that consumes nothing. One that consumes a byte per iteration ends sooner.
_MAX_STATES_VISITED = 1 << 17


class Parser:
    """Becomes a function that returns the parser's error code."""

    def __init__(self, document: Json, layout: Layout, hashes: Hashes) -> None:
        self._parser = find(index_by(document["parsers"], "name", "parser"), "parser", "parser")
        self._states = index_by(self._parser["parse_states"], "name", "state")
        self._labels = {name: f"state{index}" for index, name in enumerate(self._states)}
        self._errors = dict(document["errors"])
        self._scope = Scope(layout)
        self._hashes = hashes

    def source(self) -> str:
        lines = [
            "u64 parse(State& s, Externs& x, const Frame& frame) {",
            "u32 visited = 0;",
            self._go(self._parser["init_state"]),
        ]
        for name, state in self._states.items():
            with located(named("parser state", state)):
                lines += [
                    f"{self._labels[name]}: {{",
                    f"if (++visited > {_MAX_STATES_VISITED}) {self._end('ParserTimeout')}",
                    *(f"{{ {self._operation(step)} }}" for step in state["parser_ops"]),
                    *self._select(state),
                    "}",
                ]
        return "\n".join([*lines, "}"])

    def _end(self, error: str) -> str:
        return f"return {integer(find(self._errors, error, 'error'), error, 0, 1 << 31)};"

    def _go(self, state: Json) -> str:
        if state is None:
            return self._end("NoError")
        return f"goto {find(self._labels, state, 'parser state')};"

    def _need(self, size: int | str) -> str:
        return f"if (frame.size - s.parsed < {size}) {self._end('PacketTooShort')}"

    def _operation(self, step: Json) -> str:
        scope = self._scope
        match step["op"], step["parameters"]:
            case "extract", [header]:
                return self._extract(scope.header(header))
            case "set", [target, source]:
                while source["type"] == "expression" and "type" in source["value"]:
                    source = source["value"]
                if source["type"] != "lookahead":
                    return scope.target(target).write(scope.value(source))
                ahead = _lookahead(source)
                # BMv2 checks the width and forgets the offset.
                enough = self._need((ahead.width + 7) // 8)
                return f"{enough} {scope.target(target).write(ahead.read())}"
            case "verify", [condition, error]:
                return f"if (!{scope.condition(condition)}) return {scope.value(error).code};"
            case "advance", [bits]:
                return (
                    f"const u64 bits = {scope.value(bits).code}; "
                    f"if (bits % 8 != 0) {self._end('ParserInvalidArgument')} "
                    f"{self._need('bits / 8')} s.parsed += bits / 8;"
                )
            case "primitive", [call]:
                return primitive(call, scope, self._hashes)
            case operation, _:
                raise unsupported(f"the parser operation {quoted(operation)}")

    def _extract(self, header: Header) -> str:
        if header.metadata:
            raise PipelineError("it extracts metadata")
        lines = [self._need(header.size), "const u8* at = frame.data + s.parsed;"]
        offset = 0
        for field in header.fields.values():
            if field.width:
                lines.append(f"{field.code} = load<{offset}, {field.width}>(at);")
            offset += field.width
        return "\n".join([*lines, f"{header.valid.code} = 1; s.parsed += {header.size};"])

    def _select(self, state: Json) -> list[str]:
        key = [self._key(part) for part in state["transition_key"]]
        self._scope.layout.expand(len(key) * len(state["transitions"]))
        lines, default = [], None
        for case in state["transitions"]:
            if case.get("type") == "default" or case["value"] == "default":
                default = case["next_state"]
            elif case.get("type", "hexstr") == "hexstr":
                lines.append(f"if ({_matches(key, case)}) {self._go(case['next_state'])}")
            else:
                raise unsupported(f"transitions of type {quoted(case['type'])}")
        return [*lines, self._go(default)]

    def _key(self, part: Json) -> Field:
        if part["type"] == "lookahead":
            return _lookahead(part)
        if part["type"] != "field":
            raise unsupported(f"select on an operand of type {quoted(part['type'])}")
        return self._scope.layout.field(part["value"])


def _lookahead(node: Json) -> Field:
    offset, width = node["value"]
    offset, width = integer(offset, "a lookahead's offset", 0, 1 << 20), bit_width(width)
    return Field(f"peek<{offset}, {width}>(frame, s.parsed)" if width else "0", width)


def _matches(key: list[Field], case: Json) -> str:
    """A case's value and mask are the key's fields end to end, each padded to whole bytes."""
    value = hexadecimal(case["value"])
    mask = -1 if case.get("mask") is None else hexadecimal(case["mask"])
    terms = []
    for field in reversed(key):
        padded = (field.width + 7) // 8 * 8
        care = mask & values.ones(padded)
        wanted = values.constant(value & care)
        terms.append(f"({field.code} & {values.constant(care).code}) == {wanted.code}")
        value, mask = value >> padded, mask >> padded
    return " && ".join(terms) or "true"


def translate_deparser(document: Json, layout: Layout) -> tuple[str, int]:
    """The function, and the headroom that it needs. It writes backwards from the payload."""
    deparser = find(index_by(document["deparsers"], "name", "deparser"), "deparser", "deparser")
    with located("deparser"):
        if deparser.get("primitives"):
            raise unsupported("statements other than emit in a deparser")
        headers = [layout.header(name) for name in deparser["order"]]
        if any(header.metadata for header in headers):
            raise PipelineError("it emits metadata")
    lines = ["void deparse(const State& __restrict s, Frame& frame) {"]
    lines.append("u8* at = frame.data + s.parsed;")
    for header in reversed(headers):
        out = f"Packer<Writer> out{{{{at -= {header.size}}}}};"
        lines.append(f"if ({header.present}) {{ {out} {pack_header(header)} }}")
    lines += ["frame.size = frame.data + frame.size - at;", "frame.data = at;", "}"]
    return "\n".join(lines), sum(header.size for header in headers)
