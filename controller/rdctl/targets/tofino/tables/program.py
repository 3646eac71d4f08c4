"""Finds RD in the program that a switch runs, and describes it as a P4Info would.

bfrt.json lists each table once for each Pipeline that applies it, with that pipeline's name in
front. The loop sees one table, as it does when one pipeline runs in four pipes. Nothing else of the
program is described, so the loop cannot touch the owner's tables.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from finsy.proto import p4i

from rdcommon.errors import UserError
from rdctl.pipeline.p4info import (
    FORWARDING_TABLES,
    LEARN_TYPE,
    SAMPLE_TYPE,
    Pipeline,
    version_fault,
)
from rdctl.targets.tofino.bfrt import NO_PROGRAM

Json = Mapping[str, Any]

PRIORITY_KEY = "$MATCH_PRIORITY"
LEARN_DIGEST_ID, SAMPLE_DIGEST_ID = 1, 2
# bfrt.json does not name a digest's struct, so each is known by its fields.
DIGESTS = {
    "mac port": (LEARN_DIGEST_ID, LEARN_TYPE),
    "source destination ports protocol form port flow grade class": (SAMPLE_DIGEST_ID, SAMPLE_TYPE),
}
MATCH_TYPES = {"Exact": p4i.MatchField.EXACT, "Ternary": p4i.MatchField.TERNARY}
HOW_TO_START = "start bf_switchd with a build of this release's p4src (docs/tofino-build.md)"


class Copy(NamedTuple):
    """A table as one pipeline has it."""

    table_id: int
    action_ids: Mapping[int, int]
    """By the ID in the P4Info."""


class Table(NamedTuple):
    """A match table, counter or meter."""

    name: str
    keys: Sequence[Json]
    data_ids: Mapping[str, int]
    """The fields that it has under any action, by name."""
    copies: Sequence[Copy]


@dataclass(frozen=True)
class Program:
    name: str
    pipeline: Pipeline
    tables: Mapping[int, Table]
    """By the ID in the P4Info."""
    learn_filters: Mapping[int, tuple[int, Sequence[int]]]
    """By each pipeline's ID for a digest: the ID in the P4Info, and those of its fields."""


def find(configs: Sequence[Any]) -> Program:
    """`configs` are the ForwardingPipelineConfigs of a device."""
    if [config.p4_name for config in configs] == [NO_PROGRAM]:
        raise UserError(f"it runs no P4 program; {HOW_TO_START}")
    schemas = [(config, json.loads(config.bfruntime_info)) for config in configs]
    with_rd = [(config, schema) for config, schema in schemas if "rd_queues" in _ours(schema)]
    if not with_rd:
        names = ", ".join(config.p4_name for config in configs)
        raise UserError(f"it runs {names}, which has no table rd_queues; {HOW_TO_START}")
    if len(with_rd) > 1:
        names = " and ".join(config.p4_name for config, _ in with_rd)
        raise UserError(f"{names} each hold RD; build them as the pipelines of one program")
    return _describe(*with_rd[0])


def _ours(schema: Json) -> dict[str, dict[str, Json]]:
    """RD's tables by name, and then by pipeline."""
    found: dict[str, dict[str, Json]] = defaultdict(dict)
    for table in schema["tables"]:
        pipeline, _, name = table["name"].partition(".")
        is_ours = name.startswith("rd_") or name in FORWARDING_TABLES
        if is_ours and table["table_type"] in ("MatchAction_Direct", "Counter", "Meter"):
            found[name][pipeline] = table
    return found


def _describe(config: Any, schema: Json) -> Program:
    p4info, tables, ours = p4i.P4Info(), {}, _ours(schema)
    for number, (name, by_pipeline) in enumerate(ours.items(), 1):
        first, *others = by_pipeline.values()
        if any(_shape(other) != _shape(first) for other in others):
            raise UserError(
                f"{name} differs between pipelines {' and '.join(by_pipeline)}; "
                "build them all with the same sizes"
            )
        _add_table(p4info, p4i.Preamble(id=number, name=name), first)
        copies = [Copy(copy["id"], _add_actions(p4info, copy)) for copy in by_pipeline.values()]
        data_ids = {field["singleton"]["name"]: field["singleton"]["id"] for field in first["data"]}
        tables[number] = Table(name, first["key"], data_ids, copies)

    learn_filters = _add_digests(p4info, schema)
    if fault := version_fault(p4info):
        raise UserError(f"its pipeline is {fault}{HOW_TO_START}")

    profiles = {profile.profile_name: profile for profile in config.profiles}
    if unknown := ours["rd_queues"].keys() - profiles.keys():
        raise UserError(f"its conf file gives pipeline {min(unknown)} no pipes; add a pipe_scope")
    egress_pipes = {pipe for name in ours["rd_queues"] for pipe in profiles[name].pipe_scope}
    return Program(config.p4_name, Pipeline(p4info, egress_pipes), tables, learn_filters)


def _add_digests(p4info: p4i.P4Info, schema: Json) -> dict[int, tuple[int, list[int]]]:
    learn_filters, structs = {}, {}
    for each in schema.get("learn_filters", ()):
        if known := DIGESTS.get(" ".join(field["name"] for field in each["fields"])):
            number, structs[number] = known
            learn_filters[each["id"]] = number, [field["id"] for field in each["fields"]]
    for number, name in structs.items():
        p4info.digests.add(preamble={"id": number}).type_spec.struct.name = name
    return learn_filters


def _shape(table: Json) -> object:
    """All but the IDs, which the compiler derives from the pipeline's name."""
    actions = {action["name"]: action["data"] for action in table.get("action_specs", ())}
    return table["size"], table.get("annotations"), table["key"], table["data"], actions


def _add_table(p4info: p4i.P4Info, preamble: p4i.Preamble, table: Json) -> None:
    if table["table_type"] == "Counter":
        p4info.counters.add(preamble=preamble, size=table["size"])
    elif table["table_type"] == "Meter":
        p4info.meters.add(preamble=preamble, size=table["size"])
    else:
        preamble.annotations.extend(each["name"] for each in table["annotations"])
        described = p4info.tables.add(preamble=preamble, size=table["size"])
        for key in table["key"]:
            if key["name"] != PRIORITY_KEY:
                described.match_fields.add(
                    id=key["id"],
                    name=key["name"],
                    bitwidth=key["type"]["width"],
                    match_type=MATCH_TYPES.get(key["match_type"]),
                )


def _add_actions(p4info: p4i.P4Info, table: Json) -> dict[int, int]:
    """Describe those that are new, and return the table's ID for each."""
    numbers = {action.preamble.name: action.preamble.id for action in p4info.actions}
    action_ids = {}
    for action in table.get("action_specs", ()):
        if action["name"] not in numbers:
            numbers[action["name"]] = number = len(numbers) + 1
            described = p4info.actions.add(preamble={"id": number, "name": action["name"]})
            for param in action["data"]:
                width = param["type"]["width"]
                described.params.add(id=param["id"], name=param["name"], bitwidth=width)
        action_ids[numbers[action["name"]]] = action["id"]
    return action_ids
