"""Puts the parts together in the order that BMv2's simple_switch runs them."""

from typing import NamedTuple

from rdcommon.errors import quoted
from rdswitch.compiler import values
from rdswitch.compiler.actions import translate_action
from rdswitch.compiler.controls import Control
from rdswitch.compiler.hashes import Hashes
from rdswitch.compiler.layout import Layout
from rdswitch.compiler.parser import Parser, translate_deparser
from rdswitch.compiler.reading import (
    Json,
    PipelineError,
    find,
    index_by,
    integer,
    located,
    named,
    unsupported,
)
from rdswitch.compiler.tables import Table
from rdswitch.core import MAX_DIGEST_WORDS

_REFUSED = {
    "header_stacks": "header stack",
    "header_unions": "header union",
    "header_union_stacks": "header union stack",
    "parse_vsets": "parser value set",
    "extern_instances": "extern instance",
}
_MAX_SOURCE_BYTES = 4 << 20


class LearnList(NamedTuple):
    id: int
    word_counts: tuple[int, ...]
    """How many words of a sample each of its fields takes."""


class Program(NamedTuple):
    """The C++, and what the control plane needs to know of it."""

    source: str
    tables: list[Table]
    counters: dict[str, range]
    meters: dict[str, range]
    learn_lists: dict[str, LearnList]


def translate(document: Json) -> Program:
    """Raises PipelineError, naming the location and the cause."""
    if not isinstance(document, dict) or "pipelines" not in document:
        raise PipelineError("not a BMv2 pipeline; make one with p4c-bm2-ss")
    with located("pipeline"):
        program = _translate(document)
        if len(program.source) > _MAX_SOURCE_BYTES:
            raise unsupported(f"programs that make more than {_MAX_SOURCE_BYTES >> 20} MiB of C++")
        return program


def _translate(document: Json) -> Program:
    if document["__meta__"]["version"][0] != 2:
        raise unsupported("versions of the JSON format other than 2")
    for key, kind in _REFUSED.items():
        for item in document.get(key, []):
            with located(named(kind, item)):
                raise unsupported(f"{kind}s")
    layout = Layout(document)
    if "standard_metadata" not in layout.headers:
        raise unsupported("architectures other than v1model")
    hashes = Hashes(document, layout)
    actions = {
        id_: translate_action(item, f"action{index}", layout, hashes)
        for index, (id_, item) in enumerate(index_by(document["actions"], "id", "action").items())
    }
    pipelines = index_by(document["pipelines"], "name", "control")
    tables: list[Table] = []
    controls = []
    for name in ("ingress", "egress"):
        with located(name):
            control = Control(find(pipelines, name, "control"), layout, actions, tables)
            controls.append(control.source(f"{name}_control"))
    deparser, headroom = translate_deparser(document, layout)
    learn_lists, digests = _learn_lists(document, layout)
    verify, update = hashes.checksums()
    sizes = f"sizeof(State), {headroom}, {layout.register_bytes}, {layout.counter_cells}"
    parts = [
        '#include <new>\n#include "p4.h"\nusing namespace rdswitch;\nnamespace {',
        layout.declaration(),
        *hashes.functions,
        *(action.source for action in actions.values()),
        Parser(document, layout, hashes).source(),
        *controls,
        deparser,
        _ingress(layout, verify, digests),
        _egress(layout, update),
        "}",
        'extern "C" [[gnu::visibility("default")]]',
        f"const Program rd_program{{{sizes}, ingress, egress}};",
    ]
    meters = {name: meter.cells for name, meter in layout.meters.items()}
    return Program("\n".join(parts) + "\n", tables, layout.counters, meters, learn_lists)


def _learn_lists(document: Json, layout: Layout) -> tuple[dict[str, LearnList], str]:
    """As in BMv2, the fields are sampled at the end of ingress, not at the call."""
    lists: dict[str, LearnList] = {}
    lines = []
    for item in index_by(document.get("learn_lists", []), "id", "digest with ID").values():
        with located(named("digest", item)):
            id_ = integer(item["id"], "its ID", 1, 0xFFFF)
            fields = []
            for element in item["elements"]:
                if element["type"] != "field":
                    raise unsupported(f"digest members of type {quoted(element['type'])}")
                member = layout.field(element["value"])
                fields.append(values.code_words(member.code, member.width))
            # p4c writes a list for each call, and names it after the digest's type.
            word_counts = tuple(map(len, fields))
            first = lists.setdefault(str(item["name"]), LearnList(id_, word_counts))
            if first.word_counts != word_counts:
                raise PipelineError("it is defined twice, with different fields")
            words = [str(first.id), *(word for field in fields for word in field)]
            if len(words) > MAX_DIGEST_WORDS:
                raise unsupported(f"digests of more than {MAX_DIGEST_WORDS - 1} words")
            sample = f"const u64 words[] = {{{', '.join(words)}}};"
            lines.append(f"if (s.digest == {id_}) {{ {sample} x.digest(words, {len(words)}); }}")
    return lists, "\n".join(lines)


def _set(layout: Layout, **fields: str) -> str:
    return "\n".join(
        layout.standard(name).write(values.unsigned(code, 64)) for name, code in fields.items()
    )


def _ingress(layout: Layout, verify: str, digests: str) -> str:
    arrival = _set(
        layout,
        ingress_port="frame.port",
        packet_length="frame.size",
        ingress_global_timestamp="frame.now_us",
    )
    return f"""void ingress(Externs& x, void* state, Frame& frame) {{
State& s = *new (state) State{{}};
s.received = s.length = frame.size;
{arrival}
{_set(layout, parser_error="parse(s, x, frame)")}
{verify}
ingress_control(s, x, frame);
s.exited = false;
{digests}
frame.port = {layout.standard("egress_spec").code};
frame.group = {layout.standard("mcast_grp").code};
frame.priority = {layout.standard("priority").code};
}}"""


def _egress(layout: Layout, update: str) -> str:
    departure = _set(
        layout,
        egress_port="frame.port",
        egress_spec="0",
        packet_length="s.length",
        instance_type="frame.group != 0 ? 5 : 0",
        egress_global_timestamp="frame.now_us",
        enq_timestamp="frame.enqueue_us",
        deq_timedelta="frame.now_us - frame.enqueue_us",
        enq_qdepth="frame.enqueue_depth",
        deq_qdepth="frame.dequeue_depth",
    )
    return f"""bool egress(Externs& x, void* state, Frame& frame) {{
State& s = *static_cast<State*>(state);
{departure}
if (frame.group != 0) {_set(layout, egress_rid="frame.replica")}
egress_control(s, x, frame);
if ({layout.standard("egress_spec").code} == kDropPort) return false;
{update}
deparse(s, frame);
return true;
}}"""
