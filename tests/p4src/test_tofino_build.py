"""The real compiler and assembler, for both chips."""

import json
import struct
from io import BytesIO
from pathlib import Path

import pytest

from p4src.compile import COMPILED
from p4src.tna.build import CHIPS, CONF, OUTPUT, P4INFO, PACKED
from p4src.tna.loading import pipeline_folders
from p4src.tna.usage import read_usage
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.program import load
from rdctl.policies import POLICIES
from tests.p4src.compiler import BUILDS, built, interface, read_p4info

pytestmark = [pytest.mark.tofino, pytest.mark.timeout(1200)]


def pipeline(out):
    [folder] = pipeline_folders(out / OUTPUT)
    return folder


@pytest.fixture(scope="module", params=CHIPS)
def chip(request):
    return request.param


@pytest.fixture(scope="module")
def out(chip):
    return built(chip)


def test_rd_alone_keeps_within_eight_stages():
    usage = read_usage(pipeline(built("router")))
    assert 0 < usage.ingress_stages <= 8
    assert 0 < usage.egress_stages <= 8


def test_with_rules_and_sampling_it_keeps_within_nine(out):
    usage = read_usage(pipeline(out))
    assert 0 < usage.ingress_stages <= 9
    assert 0 < usage.egress_stages <= 9


def test_the_committed_p4info_is_the_compilers(chip, out):
    assert read_p4info(out / P4INFO) == read_p4info(COMPILED / f"{chip}.p4info.txtpb")


def test_the_controller_loads_the_five_chunks_that_the_sde_reads(out):
    packed = BytesIO(load(out, ".bin").device_config)
    name, binary, context, pipe, bfrt = (
        packed.read(*struct.unpack("<I", packed.read(4))) for _ in range(5)
    )
    assert (name, pipe, packed.read()) == (b"ratedelay", b"pipe", b"")
    assert binary == next(out.glob("*/pipe/tofino*.bin")).read_bytes()
    assert json.loads(context)["tables"]
    assert json.loads(bfrt)["tables"]
    assert packed.getvalue() == (out / PACKED).read_bytes()


def test_tofino_1_holds_every_policy_with_the_interface_of_v1model():
    out = built("policies")
    p4info = read_p4info(out / P4INFO)
    v1model = interface(read_p4info(COMPILED / "v1model.p4info.txtpb"))
    left_out = ("rd_rule", "rd_watched", "sample_t", "rd_arriving", "rd_arrival_epoch")
    assert interface(p4info) == {
        name: own for name, own in v1model.items() if not name.startswith(left_out)
    }
    needed = {table for policy in POLICIES.values() for table in policy.tables}
    assert needed <= set(Pipeline(p4info).tables)
    usage = read_usage(pipeline(out))
    assert max(usage.ingress_stages, usage.egress_stages) <= 12


@pytest.mark.parametrize("name", [*CHIPS, "policies"])
def test_the_sde_finds_each_object_of_the_p4info_in_the_context(name):
    """Its server joins the two by name, and keys and parameters by position (src/pi/pi_state.c)."""
    out = built(name)
    p4info = read_p4info(out / P4INFO)
    context = json.loads((pipeline(out) / "context.json").read_text())
    placed = {table["name"]: table for table in context["tables"]}
    actions = {action.preamble.id: action for action in p4info.actions}

    for table in p4info.tables:
        twin = placed[table.preamble.name]
        keys = sorted(twin["match_key_fields"], key=lambda key: key["position"])
        assert [(key["name"], key["bit_width"]) for key in keys] == [
            (key.name, key.bitwidth) for key in table.match_fields
        ]
        parameters = {
            action["name"]: [(p["name"], p["bit_width"]) for p in action["p4_parameters"]]
            for action in twin["actions"]
        }
        assert parameters == {
            actions[ref.id].preamble.name: [(p.name, p.bitwidth) for p in actions[ref.id].params]
            for ref in table.action_refs
        }

    counted = {
        ref["name"] for table in placed.values() for ref in table.get("statistics_table_refs", [])
    }
    assert counted == {counter.preamble.name for counter in p4info.counters}
    assert all(placed[c.preamble.name]["size"] == c.size for c in p4info.counters)
    assert all(placed[m.preamble.name]["size"] == m.size for m in p4info.meters)
    digests = [digest.preamble.name for digest in p4info.digests]
    assert [quantum["name"] for quantum in context["learn_quanta"]] == digests


@pytest.mark.parametrize("name", BUILDS)
def test_the_sde_finds_each_packed_field_in_one_key(name):
    """It takes a field's bits from the key that holds the lowest (src/ctx_json/ctx_json_utils.c).

    The compiler breaks that for a variable that is two keys of a table, and for adjacent slices.
    """
    context = json.loads((pipeline(built(name)) / "context.json").read_text())
    fields = [
        (table, field)
        for table in context["tables"]
        if table["table_type"] == "match" and "$" not in table["name"]
        for stage in table["match_attributes"]["stage_tables"]
        for form in stage.get("pack_format") or ()
        for entry in form.get("entries", ())
        for field in entry["fields"]
        if field["source"] == "spec"
    ]
    assert fields
    for table, field in fields:
        holders = [
            key
            for key in table["match_key_fields"]
            if key.get("global_name", key["name"])
            == (field.get("global_name") or field["field_name"])
            and 0
            <= field["start_bit"] - key["start_bit"]
            <= key["bit_width"] - field["field_width"]
        ]
        assert len(holders) == 1, f"{field['field_name']} of {table['name']}"


def test_the_conf_gives_bf_switchd_the_chips_files_for_all_pipes(chip, out):
    conf = json.loads((out / CONF).read_text())
    assert conf["chip_list"][0]["chip_family"] == {"tofino1": "tofino", "tofino2": "tofino2"}[chip]
    [program] = conf["p4_devices"][0]["p4_programs"]
    [own] = program["p4_pipelines"]
    assert "pipe_scope" not in own
    assert Path(own["config"]).samefile(*pipeline(out).glob("tofino*.bin"))
    assert Path(own["context"]).samefile(pipeline(out) / "context.json")
    assert Path(program["bfrt-config"]).samefile(out / OUTPUT / "bfrt.json")
