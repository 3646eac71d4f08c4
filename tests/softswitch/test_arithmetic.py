"""Generated expressions give what unbounded integers give, as they do in BMv2."""

import json
import operator
import random

from finsy.proto import p4i

from rdswitch.compiler.expressions import Scope
from rdswitch.compiler.layout import Layout
from rdswitch.compiler.reading import PipelineError
from rdswitch.virtual import VirtualSwitch
from tests.softswitch import kit

# Width and signedness. The odd widths put the wide fields off byte boundaries.
INPUTS = [(3, False), (128, False), (64, False), (9, True), (64, True), (100, True), (32, False)]
BINARY = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
COMPARISONS = {"<": operator.lt, ">=": operator.ge, "==": operator.eq}


def wrap(value, width):
    return (value + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


CASTS = {
    "two_comp_mod": wrap,
    "usat_cast": lambda value, width: min(max(value, 0), 2**width - 1),
    "sat_cast": lambda value, width: min(max(value, -(2 ** (width - 1))), 2 ** (width - 1) - 1),
}
SHIFTS = {"<<": operator.lshift, ">>": operator.rshift}


def constant(value):
    return {"type": "hexstr", "value": hex(value)}, lambda _: value


def field(index):
    return {"type": "field", "value": ["in", f"f{index}"]}, lambda inputs: inputs[index]


def binary(functions, rng, left, right):
    name = rng.choice(list(functions))
    node = {"type": "expression", "value": {"op": name, "left": left[0], "right": right[0]}}
    return node, lambda inputs: functions[name](left[1](inputs), right[1](inputs))


def edgy(rng, width):
    return rng.choice([0, 1, 2**width - 1, 2 ** (width - 1), rng.getrandbits(width)])


def expression(rng, depth):
    """A tree in BMv2's JSON, and a function that evaluates it."""
    width = rng.choice([2, 8, 63, 64, 65, 127, 128])
    if depth == 0:
        number = edgy(rng, width) * rng.choice([1, 1, -1])
        return constant(number) if rng.random() < 0.3 else field(rng.randrange(len(INPUTS)))
    a, b = expression(rng, depth - 1), expression(rng, rng.randrange(depth))
    match rng.randrange(7):
        case 0:
            return binary(CASTS, rng, a, constant(width))
        case 1:
            byte = binary({"&": operator.and_}, rng, b, constant(255))
            return binary(SHIFTS, rng, a, rng.choice([byte, field(0), constant(width)]))
        case 2:
            test = binary(COMPARISONS, rng, a, expression(rng, 0))
            node = {"op": "?", "cond": test[0], "left": a[0], "right": b[0]}
            return node, lambda inputs: (a if test[1](inputs) else b)[1](inputs)
        case 3:
            return {"op": "~", "left": None, "right": a[0]}, lambda inputs: ~a[1](inputs)
        case _:
            return binary(BINARY, rng, a, b)


def calculator(outputs):
    """The probe program, cut down to parsing `in` and emitting `out`; and its list of steps."""
    document = kit.document()
    layouts = {"in": INPUTS, "out": [(128, False)] * outputs}
    for name, fields in layouts.items():
        members = [[f"f{index}", *member] for index, member in enumerate(fields)]
        document["header_types"].append({"name": name, "fields": members})
        document["headers"].append({"name": name, "header_type": name, "metadata": False})
    add = {"op": "add_header", "parameters": [{"type": "header", "value": "out"}]}
    steps = [
        {"op": "extract", "parameters": [{"type": "regular", "value": "in"}]},
        {"op": "primitive", "parameters": [add]},
    ]
    state = {"name": "start", "parser_ops": steps, "transition_key": [], "transitions": []}
    document["parsers"][0]["parse_states"] = [state]
    document["deparsers"][0]["order"] = ["out"]
    for control in document["pipelines"]:
        control.update(init_table=None, tables=[], conditionals=[])
    return document, steps


def test_every_expression_is_refused_or_exact():
    rng, count = random.Random(1), 100
    document, steps = calculator(count)
    scope, evaluators, refusals = Scope(Layout(document)), [], []
    while len(evaluators) < count:
        node, evaluate = expression(rng, rng.randint(1, 3))
        try:
            scope.value(node)
        except PipelineError as error:
            refusals.append(str(error))
            continue
        target = {"type": "field", "value": ["out", f"f{len(evaluators)}"]}
        source = {"type": "expression", "value": node}
        steps.append({"op": "set", "parameters": [target, source]})
        evaluators.append(evaluate)
    assert len(refusals) < count / 2
    assert all("wider than 128 bits" in refusal for refusal in refusals)

    switch = VirtualSwitch([0, 1])
    switch.service.set_pipeline(p4i.P4Info(), json.dumps(document).encode())
    for _ in range(100):
        bits, inputs = "", []
        for width, signed in INPUTS:
            raw = edgy(rng, width)
            bits += f"{raw:0{width}b}"
            inputs.append(wrap(raw, width) if signed else raw)
        (departure,) = kit.send(switch, int(bits, 2).to_bytes(len(bits) // 8))
        results = [int.from_bytes(departure.frame[at : at + 16]) for at in range(0, 16 * count, 16)]
        assert results == [evaluate(inputs) % 2**128 for evaluate in evaluators]
