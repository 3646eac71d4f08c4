"""A pipeline that the switch cannot run is refused by name, and its text never becomes code."""

import json
import random

import pytest

from rdcommon.errors import UserError
from rdswitch.compiler import translate
from rdswitch.compiler.reading import PipelineError
from rdswitch.virtual import VirtualSwitch
from tests.softswitch import kit

HOSTILE = '*/ "); MARKER(); //\\\n#include <MARKER>\n'


def item(items, name):
    return next(each for each in items if each["name"].endswith(name))


def table(document):
    return item(document["pipelines"][0]["tables"], "by_exact")


def steps(document):
    return item(document["actions"], "answer")["primitives"]


def probe_fields(document):
    return item(document["header_types"], "probe_h")["fields"]


def jump_to(index):
    return {"op": "_jump", "parameters": [{"type": "hexstr", "value": hex(index)}]}


def entries(document):
    return item(document["pipelines"][0]["tables"], "In.fixed")["entries"]


def start(document):
    return item(document["parsers"][0]["parse_states"], "start")


def add_meter(document, **changes):
    meter = {"name": "m", "size": 1, "type": "bytes", "rate_count": 2}
    document["meter_arrays"].append(meter | changes)


def add_digest(document, **changes):
    document["learn_lists"].append(document["learn_lists"][0] | changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda d: d["meter_arrays"].append({"name": "m", "is_direct": True}),
            "'m'.* direct meters",
        ),
        (lambda d: d["header_stacks"].append({"name": "h"}), "'h'.* support header stacks"),
        (lambda d: probe_fields(d).append(["v", "*"]), "header 'probe': field 'v'.* varbit"),
        (lambda d: probe_fields(d).append(["w", 256]), "field 'w'.* wider than 128 bits"),
        (lambda d: probe_fields(d).append(["b", 1]), "not a whole number of bytes"),
        (lambda d: steps(d)[0].update(op="resubmit"), "action 'In.answer'.* 'resubmit'"),
        (lambda d: steps(d).append(jump_to(0)), "loops in actions"),
        (lambda d: table(d).update(type="indirect"), "table 'In.by_exact'.* action profiles"),
        (
            lambda d: table(d)["next_tables"].update(__HIT__="In.by_exact"),
            "loops in a control",
        ),
        (lambda d: table(d)["next_tables"].update(__HIT__="x"), "no table or condition 'x'"),
        (lambda d: table(d).pop("key"), "table 'In.by_exact': 'key' is missing"),
        (lambda d: d["calculations"][0].update(algo="toeplitz"), "hash algorithm 'toeplitz'"),
        (lambda d: d["register_arrays"][0].update(size=2**31), "'In.memory'.* 1 GiB"),
        (lambda d: entries(d).append(entries(d)[0]), "'In.fixed'.* entries have the same key"),
        (lambda d: add_meter(d, type="bits"), "'m'.* two-rate ones of bytes or packets"),
        (lambda d: add_meter(d, rate_count=1), "'m'.* two-rate ones of bytes or packets"),
        (lambda d: add_digest(d, name="other"), "digest with ID 1 is defined twice"),
        (lambda d: add_digest(d, id=2, elements=[]), "'sample_t'.* with different fields"),
        (
            lambda d: add_digest(d, id=2, elements=[{"type": "hexstr", "value": "-0x1"}]),
            "digest members of type 'hexstr'",
        ),
        (
            lambda d: start(d)["parser_ops"][0]["parameters"][0].update(value="scalars"),
            "'start'.* extracts metadata",
        ),
        (lambda d: d.pop("pipelines"), "not a BMv2 pipeline"),
    ],
)
def test_a_refusal_names_the_location_and_the_cause(change, message):
    document = kit.document()
    change(document)
    with pytest.raises(PipelineError, match=message):
        translate(document)


def wide_header_used_often(document):
    probe_fields(document).extend([f"x{index}", 8] for index in range(4000))
    document["deparsers"][0]["order"] *= 100_000


def long_select_with_many_cases(document):
    start(document)["transition_key"] *= 10_000
    start(document)["transitions"] *= 10_000


def nested_products(document):
    node = {"type": "hexstr", "value": "0x" + "f" * 1000}
    for _ in range(20):
        node = {"op": "*", "left": node, "right": node}
    steps(document)[0]["parameters"][1] = node


def action_listed_often(document):
    table(document)["action_ids"] *= 200_000


def many_parameters(document):
    item(document["actions"], "answer")["runtime_data"] *= 257


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (wide_header_used_often, "deparser: .* expand to more than"),
        (long_select_with_many_cases, "'start'.* expand to more than"),
        (action_listed_often, "'In.by_exact'.* expand to more than"),
        (nested_products, "'In.answer'.* wider than 128 bits"),
        (many_parameters, "'In.answer'.* more than 256 parameters"),
    ],
)
def test_a_pipeline_that_would_take_minutes_or_gigabytes_is_refused_first(change, message):
    document = kit.document()
    change(document)
    with pytest.raises(PipelineError, match=message):
        translate(document)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda info: setattr(info.tables[0].preamble, "name", "x"), "no table in the JSON"),
        (lambda info: setattr(info.tables[0].match_fields[0], "bitwidth", 8), "width of"),
        (lambda info: info.tables.append(info.tables[0]), "used twice"),
        (lambda info: setattr(info.counters[0], "size", 9), "size differs"),
        (lambda info: [action.ClearField("params") for action in info.actions], "parameters of"),
    ],
)
def test_a_p4info_of_another_program_is_refused(change, message):
    info = kit.p4info()
    change(info)
    with pytest.raises(PipelineError, match=message):
        VirtualSwitch([]).service.set_pipeline(info, kit.JSON.read_bytes())


@pytest.mark.parametrize("data", [b"", b"\xff\x00\xfe", b"[" * 10**5, b" " * (33 << 20)], ids=len)
def test_bytes_that_are_no_pipeline_are_refused(data):
    with pytest.raises(UserError, match=r"JSON|limit"):
        VirtualSwitch([]).service.set_pipeline(kit.p4info(), data)


def test_names_have_no_effect_on_the_generated_code():
    text = kit.JSON.read_text()
    for name in ("In.", "probe", "address", "node_", "calc_", "start", "tbl_", "sample_t"):
        assert name in text
        text = text.replace(f'"{name}', f'"{json.dumps(HOSTILE)[1:-1]}{name}')
    assert translate(json.loads(text)).source == translate(kit.document()).source


def slots(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from slots(child)


def test_a_wrong_value_anywhere_is_refused_in_one_line_or_kept_out_of_the_code():
    rng, document, refused = random.Random(1), kit.document(), []
    for node, key in rng.sample(list(slots(document)), 500):
        original = node[key]
        node[key] = rng.choice([HOSTILE, HOSTILE, [HOSTILE], {}, None, -1, 2**70, 0.5, True])
        try:
            assert "MARKER" not in translate(document).source
        except PipelineError as error:
            refused.append(str(error))
        node[key] = original
    assert len(refused) > 250
    assert not any("\n" in message for message in refused)
