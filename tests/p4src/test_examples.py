"""The example of adding RD to one's own pipeline."""

import subprocess

import pytest

from p4src.compile import COMPILER, P4SRC
from p4src.tna.build import P4INFO
from rdctl.pipeline.p4info import Pipeline
from tests.p4src.compiler import ROUTER_SIZES, built, read_p4info

EXAMPLES = P4SRC / "examples"


@pytest.mark.p4c
def test_the_router_compiles_for_v1model_into_an_rd_pipeline(tmp_path):
    p4info = tmp_path / "router.p4info.txtpb"
    options = ["--Werror", "-I", P4SRC, "-I", P4SRC / "v1model", "--p4runtime-files", p4info]
    source = EXAMPLES / "router_v1model.p4"
    subprocess.run([COMPILER, *options, "-o", tmp_path / "router.json", source], check=True)
    assert "routes" in Pipeline(read_p4info(p4info)).tables


@pytest.mark.tofino
@pytest.mark.timeout(1200)
def test_the_router_compiles_for_tofino_with_the_sizes_that_the_build_is_given():
    out = built("router")
    pipeline = Pipeline(read_p4info(out / P4INFO))
    assert "routes" in pipeline.tables
    assert (pipeline.links_per_pipe, pipeline.slots) == (
        ROUTER_SIZES["links"],
        ROUTER_SIZES["slots"],
    )
