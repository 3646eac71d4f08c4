"""Building RD with a command of one's own, from the installed package, and with two pipelines."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from p4src.compile import COMPILER, P4SRC
from p4src.tna.build import CONF, PACKED, build, find_compiler

EXAMPLES = P4SRC / "examples"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What `rdctl p4 path` prints when it is run from the wheel."""
    folder = tmp_path_factory.mktemp("installed")
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=P4SRC.parent, check=True, capture_output=True)
    with zipfile.ZipFile(*folder.glob("*.whl")) as wheel:
        wheel.extractall(folder)
    command = [sys.executable, "-c", "from rdctl.cli.p4 import p4; p4(['path'])"]
    printed = Path(subprocess.check_output(command, cwd=folder, text=True).strip())
    assert printed.is_relative_to(folder)
    return printed


def contents(folder, pattern):
    found = (path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in found}


def test_the_package_holds_the_p4_sources_but_for_the_examples_and_nothing_else(sources):
    wanted = contents(P4SRC, "*.p4")
    assert contents(sources, "*") == {
        path: text for path, text in wanted.items() if path.parts[0] != "examples"
    }


@pytest.mark.p4c
def test_the_v1model_example_compiles_from_the_package(sources, tmp_path):
    options = ["--Werror", "-I", sources, "-I", sources / "v1model", "-o", tmp_path / "out.json"]
    subprocess.run([COMPILER, *options, EXAMPLES / "router_v1model.p4"], check=True)
    assert '"rd_queues"' in (tmp_path / "out.json").read_text()


@pytest.mark.tofino
def test_the_tofino_compiler_finds_all_of_the_example_in_the_package(sources, tmp_path):
    options = ["--target", "tofino", "--arch", "tna", "-I", sources, "-I", sources / "tna"]
    command = [find_compiler(), *options, "-E", EXAMPLES / "router_tna.p4"]
    text = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "control RdEgress(" in text
    assert f"{P4SRC}/rd" not in text


@pytest.mark.tofino
def test_each_of_two_pipelines_gets_half_of_the_pipes_and_nothing_is_packed(tmp_path):
    (tmp_path / PACKED).write_text("of an earlier build")
    build(Path(__file__).with_name("two_pipelines.p4"), "tofino1", {}, tmp_path)
    [program] = json.loads((tmp_path / CONF).read_text())["p4_devices"][0]["p4_programs"]
    pipelines = program["p4_pipelines"]
    assert [(own["p4_pipeline_name"], own["pipe_scope"]) for own in pipelines] == [
        ("outer", [0, 2]),
        ("inner", [1, 3]),
    ]
    named = [
        program["bfrt-config"],
        *(own[key] for own in pipelines for key in ("context", "config")),
    ]
    assert all(Path(path).is_file() for path in named)
    assert not (tmp_path / PACKED).exists()
