"""Finding RD in a switch's bfrt.json. It needs no SDE."""

import json
from types import SimpleNamespace

import pytest

from p4src.compile import COMPILED
from rdcommon.errors import UserError
from rdctl.pipeline.p4info import VERSION, Pipeline
from rdctl.targets.tofino.tables import program
from tests.controller.targets.tofino.server.bfrt_json import bfrt_json
from tests.p4src.compiler import built, read_p4info


def default_build():
    return read_p4info(COMPILED / "tofino1.p4info.txtpb")


def loaded(schema, name="main", pipelines=("pipe",)):
    """What GetForwardingPipelineConfig says of one program."""
    profiles = [
        SimpleNamespace(profile_name=pipeline, pipe_scope=[number])
        for number, pipeline in enumerate(pipelines)
    ]
    return SimpleNamespace(p4_name=name, bfruntime_info=json.dumps(schema), profiles=profiles)


def what_the_loop_uses(pipeline):
    tables = {
        name: (table.size, [(k.name, k.bitwidth, k.match_type) for k in table.match_fields])
        for name, table in pipeline.tables.items()
    }
    actions = {
        name: [(param.name, param.bitwidth) for param in action.params]
        for name, action in pipeline.actions.items()
    }
    arrays = {name: each.size for name, each in (pipeline.counters | pipeline.meters).items()}
    sizes = pipeline.pipes, pipeline.links_per_pipe, pipeline.slots
    digests = [n is None for n in (pipeline.learn_digest_id, pipeline.sample_digest_id)]
    return tables, actions, arrays, sizes, digests


def test_it_is_described_as_its_p4info_describes_it():
    found = program.find([loaded(bfrt_json({"pipe": default_build()}))])
    assert what_the_loop_uses(found.pipeline) == what_the_loop_uses(Pipeline(default_build()))


@pytest.mark.tofino
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("name", ["policies", "tofino2"])
def test_the_compilers_own_schema_gives_the_same_and_is_what_the_test_server_has(name):
    p4info = read_p4info(built(name) / "tna.p4info.txtpb")
    real = json.loads((built(name) / "compiler/bfrt.json").read_bytes())
    found = program.find([loaded(real)])
    assert what_the_loop_uses(found.pipeline) == what_the_loop_uses(Pipeline(p4info))

    def essentials(table):
        actions = [(a["name"], a["action_scope"], a["data"]) for a in table.get("action_specs", ())]
        data = [(f["singleton"]["id"], f["singleton"]["name"]) for f in table["data"]]
        keys = [(k["id"], k["name"], k["match_type"], k["type"]) for k in table["key"]]
        same = ("table_type", "size", "supported_operations", "has_const_default_action")
        return [table.get(key) for key in same], keys, data, actions

    derived = bfrt_json({"pipe": p4info})
    by_name = {table["name"]: table for table in real["tables"]}
    for table in derived["tables"]:
        assert essentials(table) == essentials(by_name[table["name"]])
    derived_fields, real_fields = (
        sorted((each["fields"] for each in schema["learn_filters"]), key=len)
        for schema in (derived, real)
    )
    assert derived_fields == real_fields


def annotated(old, new):
    p4info = default_build()
    [queues] = (table for table in p4info.tables if table.preamble.name == "rd_queues")
    queues.preamble.annotations[[*queues.preamble.annotations].index(old)] = new
    return p4info


def test_rd_is_found_beside_another_program():
    ours = loaded(bfrt_json({"pipe": default_build()}))
    assert program.find([loaded({"tables": []}, "router"), ours]).name == "main"


def test_a_program_that_cannot_be_used_is_refused_with_its_mend():
    def refusal(*configs):
        with pytest.raises(UserError) as caught:
            program.find(configs)
        return str(caught.value)

    ours = bfrt_json({"pipe": default_build()})
    assert "it runs router, which has no table rd_queues; start" in refusal(
        loaded({"tables": []}, "router")
    )
    assert "a and b each hold RD" in refusal(loaded(ours, "a"), loaded(ours, "b"))
    assert "gives pipeline pipe no pipes" in refusal(loaded(ours, pipelines=["other"]))

    old = bfrt_json({"pipe": annotated(f"@rd_version({VERSION})", "@rd_version(1)")})
    assert (
        f"version 1 of RD's, and this controller needs version {VERSION}; start bf_switchd"
        in refusal(loaded(old))
    )
    unequal = bfrt_json({"a": default_build(), "b": annotated("@rd_links(16)", "@rd_links(8)")})
    assert "rd_queues differs between pipelines a and b" in refusal(loaded(unequal, pipelines="ab"))
