"""Actions, and the primitives of which they are made."""

from collections.abc import Sequence
from typing import NamedTuple

from rdcommon.errors import quoted
from rdswitch.compiler import values
from rdswitch.compiler.expressions import Scope
from rdswitch.compiler.hashes import Hashes
from rdswitch.compiler.layout import Field, Layout
from rdswitch.compiler.reading import (
    Json,
    PipelineError,
    bit_width,
    find,
    located,
    named,
    unsupported,
)
from rdswitch.compiler.values import Value

# Every entry of a table has room for the arguments of its largest action.
_MAX_ARGUMENTS = 256


class Action(NamedTuple):
    name: str
    widths: tuple[int, ...]
    function: str
    source: str


def translate_action(item: Json, function: str, layout: Layout, hashes: Hashes) -> Action:
    with located(named("action", item)):
        widths = tuple(bit_width(argument["bitwidth"]) for argument in item["runtime_data"])
        if len(widths) > _MAX_ARGUMENTS:
            raise unsupported(f"actions with more than {_MAX_ARGUMENTS} parameters")
        scope = Scope(layout, _arguments(widths))
        lines = [f"void {function}(State& s, Externs& x, const Frame& frame, const u64* a) {{"]
        steps = item["primitives"]
        for index, step in enumerate(steps):
            if step["op"] in ("_jump", "_jump_if_zero"):
                code = _jump(scope, step["parameters"], index, len(steps))
            else:
                code = primitive(step, scope, hashes)
            lines.append(f"step{index}: {{ {code} }}")
        lines.append(f"step{len(steps)}:; }}")
        return Action(str(item["name"]), widths, function, "\n".join(lines))


def primitive(step: Json, scope: Scope, hashes: Hashes) -> str:
    """Statements that may declare variables, so they need a block of their own."""
    layout = scope.layout
    match step["op"], step["parameters"]:
        case "assign" | "modify_field", [target, source]:
            return scope.target(target).write(scope.value(source))
        case "add_header", [operand]:
            header = scope.header(operand)
            zeros = " ".join(f"{field.code} = 0;" for field in header.fields.values())
            grow = f"{header.valid.code} = 1; s.length += {header.size};"
            return f"if (!{header.present}) {{ {zeros} {grow} }}"
        case "remove_header", [operand]:
            header = scope.header(operand)
            return f"if ({header.present}) s.length -= {header.size}; {header.valid.code} = 0;"
        case "assign_header" | "copy_header", [target, source]:
            to, origin, pairs = scope.header_pair(target, source)
            copies = " ".join(f"{a.code} = {b.code};" for a, b in pairs)
            return f"{to.valid.code} = {origin.present}; if ({origin.present}) {{ {copies} }}"
        case "mark_to_drop" | "drop", _:
            port = layout.standard("egress_spec").write(values.unsigned("kDropPort", 9))
            return f"{port} {layout.standard('mcast_grp').code} = 0;"
        case "exit", []:
            return "s.exited = true;"
        case "no_op", []:
            return ""
        case "count", [counter, index]:
            cells = find(layout.counters, counter["value"], "counter")
            cell = f"Counter& cell = x.counters[{cells.start} + i];"
            count = f"{cell} ++cell.packets; cell.bytes += s.received;"
            return _at(scope.value(index), len(cells), count)
        case "execute_meter", [array, index, target]:
            meter = find(layout.meters, array["value"], "meter")
            amount = "s.received" if meter.counts_bytes else "1"
            colour = f"x.meter({meter.cells.start} + i, frame.now_us, {amount})"
            write = scope.target(target).write(values.unsigned(f"u64({colour})", 2))
            return _at(scope.value(index), len(meter.cells), write)
        case "register_read", [target, array, index]:
            register = find(layout.registers, array["value"], "register")
            read = scope.target(target).write(values.unsigned(register.cell("i"), register.width))
            return _at(scope.value(index), register.size, read)
        case "register_write", [array, index, source]:
            register = find(layout.registers, array["value"], "register")
            write = Field(register.cell("i"), register.width).write(scope.value(source))
            return _at(scope.value(index), register.size, write)
        case "modify_field_with_hash_based_offset", [target, base, calculation, size]:
            offset = f"(size == 0 ? 0 : {hashes.call(calculation['value']).code} % size)"
            result = values.unsigned(f"u64({scope.value(base).code}) + {offset}", 64)
            return (
                f"const u64 size = {scope.value(size).code}; {scope.target(target).write(result)}"
            )
        case "modify_field_rng_uniform", [target, low, high]:
            bounds = f"const u64 low = {scope.value(low).code}, high = {scope.value(high).code};"
            draw = scope.target(target).write(values.unsigned("x.random(low, high)", 64))
            return f"{bounds} if (low <= high) {draw}"
        case "generate_digest", [_, learn_list]:
            return f"s.digest = {scope.constant(learn_list, 'a learn list ID', 0, 0xFFFF)};"
        case operation, parameters:
            raise unsupported(f"the primitive {quoted(operation)} with {len(parameters)} operands")


def _arguments(widths: Sequence[int]) -> list[Value]:
    arguments, at = [], 0
    for width in widths:
        code = f"a[{at}]" if values.word_count(width) == 1 else f"wide(a[{at}], a[{at + 1}])"
        arguments.append(values.unsigned(code, width))
        at += values.word_count(width)
    return arguments


def _jump(scope: Scope, parameters: Json, index: int, end: int) -> str:
    *condition, offset = parameters
    to = min(scope.constant(offset, "a jump's target", 0, 1 << 31), end)
    if to <= index:
        raise unsupported("loops in actions")
    if len(condition) > 1:
        raise PipelineError("a jump has too many operands")
    return (
        f"if (!{scope.condition(condition[0])}) goto step{to};" if condition else f"goto step{to};"
    )


def _at(index: Value, size: int, statements: str) -> str:
    """As in BMv2, an index out of range does nothing."""
    values.exact_type(index)
    return f"const u128 at = {index.code}; if (at < {size}) {{ const u64 i = at; {statements} }}"
