"""BMv2's unbounded integers, in C++'s bounded ones.

Each value carries the range that it can take, which picks its type. A value too large for any
type keeps its low 128 bits. That is enough for the operations whose low bits depend only on low
bits, and the others refuse it.
"""

from typing import NamedTuple

from rdswitch.compiler.reading import MAX_WIDTH, unsupported

WORD_MASK = (1 << 64) - 1
# Far above what p4c writes. Without a limit, the ranges of nested products take minutes to find.
_MAX_RANGE_BITS = 8192
_TYPES = {
    "u64": (0, WORD_MASK),
    "i64": (-(1 << 63), (1 << 63) - 1),
    "u128": (0, (1 << 128) - 1),
    "i128": (-(1 << 127), (1 << 127) - 1),
}


class Value(NamedTuple):
    """A C++ expression whose type is the first that holds `low` to `high`."""

    code: str
    low: int
    high: int


def ones(width: int) -> int:
    return (1 << width) - 1


def word_count(width: int) -> int:
    return 1 if width <= 64 else 2


def to_words(number: int, width: int) -> tuple[int, ...]:
    return (number,) if width <= 64 else (number >> 64, number & WORD_MASK)


def code_words(code: str, width: int) -> list[str]:
    """The C++ twin of to_words."""
    return [f"u64({code})"] if width <= 64 else [f"u64({code} >> 64)", f"u64({code})"]


def limits(width: int, *, signed: bool) -> tuple[int, int]:
    return (-(1 << width - 1), ones(width - 1)) if signed else (0, ones(width))


def _type(low: int, high: int) -> str | None:
    return next((name for name, (a, b) in _TYPES.items() if a <= low and high <= b), None)


def _unsigned_type(low: int, high: int) -> str:
    return "u64" if _type(low, high) in ("u64", "i64") else "u128"


def exact_type(*values: Value) -> str:
    """A type that holds all of these in full."""
    name = _type(min(value.low for value in values), max(value.high for value in values))
    if name is None:
        raise unsupported(f"intermediate results wider than {MAX_WIDTH} bits")
    return name


def typed(code: str, low: int, high: int) -> Value:
    return Value(f"{_type(low, high) or 'u128'}({code})", low, high)


def constant(number: int) -> Value:
    high, low = to_words(number & ones(128), 128)
    return typed(f"wide({high:#x}U, {low:#x}U)" if high else f"{low:#x}U", number, number)


def unsigned(code: str, width: int) -> Value:
    return typed(code, 0, ones(width))


def signed(code: str, width: int) -> Value:
    """The low bits of `code`, read as two's complement."""
    return typed(f"sign_extend({code}, {width})", *limits(width, signed=True))


def truncate(value: Value, width: int) -> Value:
    fits = value.low >= 0 and value.high <= ones(width)
    return value if fits else arithmetic("&", value, constant(ones(width)))


def arithmetic(operator: str, a: Value, b: Value) -> Value:
    """One of + - * & | ^, done unsigned because that wraps."""
    low, high = _range(operator, a, b)
    if max(low.bit_length(), high.bit_length()) > _MAX_RANGE_BITS:
        raise unsupported(f"intermediate results wider than {MAX_WIDTH} bits")
    kind = _unsigned_type(low, high)
    return typed(f"{kind}({a.code}) {operator} {kind}({b.code})", low, high)


def _range(operator: str, a: Value, b: Value) -> tuple[int, int]:
    if operator == "+":
        return a.low + b.low, a.high + b.high
    if operator == "-":
        return a.low - b.high, a.high - b.low
    if operator == "*":
        corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        return min(corners), max(corners)
    if operator == "&" and (a.low >= 0 or b.low >= 0):
        return 0, min(value.high for value in (a, b) if value.low >= 0)
    bits = max((~end if end < 0 else end).bit_length() for end in (a.low, a.high, b.low, b.high))
    return (0 if a.low >= 0 and b.low >= 0 else -(1 << bits)), ones(bits)


def shift(operator: str, a: Value, by: Value) -> Value:
    exact_type(by)
    if by.low < 0:
        raise unsupported("shifts by a signed amount")
    # Beyond this, nothing is left of any value in either direction.
    amounts = [min(amount, MAX_WIDTH + 1) for amount in (by.low, by.high)]
    if operator == "<<":
        ends = [end << amount for end in (a.low, a.high) for amount in amounts]
        # If the amount was capped, the range includes zero so that it cannot cancel another range.
        ends += [0] if by.high > MAX_WIDTH else []
        function = f"shift_left<{_unsigned_type(min(ends), max(ends))}>"
    else:
        ends = [end >> amount for end in (a.low, a.high) for amount in amounts]
        function = f"shift_right<{exact_type(a)}>"
    return typed(f"{function}({a.code}, {by.code})", min(ends), max(ends))


def compare(operator: str, a: Value, b: Value) -> Value:
    kind = exact_type(a, b)
    return typed(f"{kind}({a.code}) {operator} {kind}({b.code})", 0, 1)


def truth(value: Value) -> Value:
    return value if value.low >= 0 and value.high <= 1 else compare("!=", value, constant(0))


def saturate(value: Value, low: int, high: int) -> Value:
    bounds = constant(low), constant(high)
    kind = exact_type(value, *bounds)
    return typed(f"clamp<{kind}>({value.code}, {bounds[0].code}, {bounds[1].code})", low, high)


def choose(condition: Value, a: Value, b: Value) -> Value:
    low, high = min(a.low, b.low), max(a.high, b.high)
    kind = _unsigned_type(low, high)
    return typed(f"{truth(condition).code} ? {kind}({a.code}) : {kind}({b.code})", low, high)
