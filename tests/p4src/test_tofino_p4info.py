"""The committed P4Infos of the Tofino builds, which need no compiler to check."""

import json

import pytest

from p4src.compile import COMPILED, P4SRC, source_hash
from p4src.tna.build import CHIPS, OPTIONAL_POLICIES
from rdcommon.errors import UserError
from rdctl.loop import capacity
from rdctl.model import Link, SwitchPlan
from rdctl.pipeline.constants import BRIDGE_BYTES
from rdctl.pipeline.p4info import Pipeline
from rdctl.policies import POLICIES
from rdctl.policies.rio.edge import Edge
from rdctl.targets.tofino.driver import TofinoQueues
from rdctl.targets.tofino.settings import TofinoSettings
from tests.p4src.compiler import interface, read_p4info


@pytest.fixture(params=CHIPS)
def tofino(request):
    return read_p4info(COMPILED / f"{request.param}.p4info.txtpb")


def test_the_committed_p4infos_are_not_stale():
    assert (COMPILED / "tna.sha256").read_text().strip() == source_hash("tna"), "make tofino"


def test_tables_actions_counters_and_the_digest_are_those_of_v1model(tofino):
    v1model = interface(read_p4info(COMPILED / "v1model.p4info.txtpb"))
    left_out = [*(P4SRC / "fifo").glob("*.p4"), P4SRC / "v1model/arrivals.p4"]
    text = "".join(path.read_text() for path in left_out)
    optional = {name for name in v1model if f'@name(".{name.partition(".")[0]}")' in text}
    assert {table for policy in POLICIES.values() for table in policy.tables} <= optional
    assert interface(tofino) == {name: v1model[name] for name in v1model.keys() - optional}


@pytest.mark.parametrize("policy", OPTIONAL_POLICIES)
def test_the_default_build_refuses_a_policy_that_it_lacks_and_says_how_to_add_it(tofino, policy):
    driver = TofinoQueues(TofinoSettings(), "127.0.0.1:9559", 0)
    with pytest.raises(UserError, match=f"port 8 needs policy {policy}.*--policies={policy}"):
        capacity.check(Pipeline(tofino), SwitchPlan("s1", (Link(8, 1e9, policy),)), driver)
    with pytest.raises(UserError, match="`edge` needs policy rio"):
        capacity.check(Pipeline(tofino), SwitchPlan("s1", (), blocks=(Edge(),)), driver)


def test_the_default_build_serves_16_links_in_each_pipe_and_refuses_a_17th(tofino):
    pipeline = Pipeline(tofino)
    driver = TofinoQueues(TofinoSettings(), "127.0.0.1:9559", 0)
    links = [Link(128 * pipe + 4 * n, 100e9) for pipe in range(4) for n in range(16)]
    capacity.check(pipeline, SwitchPlan("s1", tuple(links)), driver)
    assert pipeline.slots == 8192
    assert pipeline.learn_digest_id is not None
    with pytest.raises(UserError, match="17 links share a pipe"):
        capacity.check(pipeline, SwitchPlan("s1", (*links, Link(129, 10e9))), driver)


def test_the_driver_knows_the_size_of_the_bridge_header():
    types = json.loads((COMPILED / "v1model.json").read_text())["header_types"]
    [bridge] = [header for header in types if header["name"] == "rd_bridge_h"]
    assert sum(field[1] for field in bridge["fields"]) == 8 * BRIDGE_BYTES
