"""BMv2's typed operands and expression trees."""

from collections.abc import Sequence

from rdcommon.errors import quoted
from rdswitch.compiler import values
from rdswitch.compiler.layout import Field, Header, Layout
from rdswitch.compiler.reading import (
    MAX_WIDTH,
    Json,
    PipelineError,
    hexadecimal,
    integer,
    unsupported,
)
from rdswitch.compiler.values import Value

# Mappings, so that what reaches the C++ is this file's text and not the pipeline's.
_ARITHMETIC = {operator: operator for operator in ("+", "-", "*", "&", "|", "^")}
_COMPARISONS = {operator: operator for operator in ("==", "!=", "<", "<=", ">", ">=")}
_LOGIC = {"and": "&&", "or": "||"}


class Scope:
    """What an expression can see: the fields, and the arguments of the action that it is in."""

    def __init__(self, layout: Layout, arguments: Sequence[Value] = ()) -> None:
        self.layout = layout
        self._arguments = arguments

    def value(self, node: Json) -> Value:
        if "op" in node:
            return self._operation(node)
        content = node["value"]
        match node["type"]:
            case "expression":
                return self.value(content)
            case "field":
                return self.layout.field(content).read()
            case "hexstr":
                return values.constant(hexadecimal(content))
            case "bool":
                return values.constant(1 if content else 0)
            case "runtime_data" | "local":
                last = len(self._arguments) - 1
                return self._arguments[integer(content, "an argument's position", 0, last)]
            case other:
                raise unsupported(f"operands of type {quoted(other)}")

    def condition(self, node: Json) -> str:
        return values.truth(self.value(node)).code

    def constant(self, node: Json, what: str, low: int, high: int) -> int:
        value = self.value(node)
        if value.low != value.high:
            raise unsupported(f"{what} that is not constant")
        return integer(value.low, what, low, high)

    def target(self, node: Json) -> Field:
        if node["type"] != "field":
            raise unsupported(f"assignment to an operand of type {quoted(node['type'])}")
        return self.layout.field(node["value"])

    def header(self, node: Json) -> Header:
        if node["type"] not in ("header", "regular"):
            raise unsupported(f"an operand of type {quoted(node['type'])} in place of a header")
        return self.layout.header(node["value"])

    def header_pair(self, a: Json, b: Json) -> tuple[Header, Header, list[tuple[Field, Field]]]:
        """Two headers of one type, and their fields side by side."""
        first, second = self.header(a), self.header(b)
        widths = [[field.width for field in header.fields.values()] for header in (first, second)]
        if widths[0] != widths[1]:
            raise PipelineError(f"{quoted(a['value'])} and {quoted(b['value'])} differ in type")
        return first, second, list(zip(first.fields.values(), second.fields.values(), strict=True))

    def _operation(self, node: Json) -> Value:
        operator, left, right = node["op"], node.get("left"), node["right"]
        if operator in _ARITHMETIC:
            return values.arithmetic(_ARITHMETIC[operator], self.value(left), self.value(right))
        if operator in ("==", "!=") and left.get("type") == "header":
            return values.compare(
                _COMPARISONS[operator], self._same_headers(left, right), values.constant(1)
            )
        if operator in _COMPARISONS:
            return values.compare(_COMPARISONS[operator], self.value(left), self.value(right))
        if operator in _LOGIC:
            code = f"{self.condition(left)} {_LOGIC[operator]} {self.condition(right)}"
            return values.unsigned(code, 1)
        match operator:
            case "<<" | ">>":
                return values.shift(operator, self.value(left), self.value(right))
            case "~":
                return values.arithmetic("-", values.constant(-1), self.value(right))
            case "not":
                return values.unsigned(f"!{self.condition(right)}", 1)
            case "d2b" | "b2d":
                return values.truth(self.value(right))
            case "valid":
                return values.unsigned(self.header(right).present, 1)
            case "?":
                return values.choose(self.value(node["cond"]), self.value(left), self.value(right))
            case "two_comp_mod":
                width = self.constant(right, "a width", 1, MAX_WIDTH)
                return values.signed(self.value(left).code, width)
            case "sat_cast" | "usat_cast":
                width = self.constant(right, "a width", 1, MAX_WIDTH)
                limits = values.limits(width, signed=operator == "sat_cast")
                return values.saturate(self.value(left), *limits)
            case _:
                raise unsupported(f"the operator {quoted(operator)}")

    def _same_headers(self, a: Json, b: Json) -> Value:
        first, second, pairs = self.header_pair(a, b)
        terms = [first.present, second.present, *(f"{x.code} == {y.code}" for x, y in pairs)]
        return values.unsigned(" && ".join(terms), 1)
