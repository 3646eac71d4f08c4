"""What is shipped beside the code is current and complete."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import jsonschema
import pytest

from rdcommon import yamlfile, yamltree
from rdctl.config.loading import prepare
from rdctl.config.schema import json_schema
from tests.controller.rig import CONFIG, parse

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "deploy/config.schema.json").read_text())


def test_the_schema_is_current():
    assert json_schema() == SCHEMA, "run: rdctl schema > deploy/config.schema.json"


def test_the_example_config_passes_the_controller_and_the_schema():
    document = yamlfile.read(ROOT / "deploy/ratedelay.yaml")
    assert prepare(document).config.plans["s1"].links
    jsonschema.validate(json.loads(json.dumps(document.root.data)), SCHEMA)


@pytest.mark.parametrize(
    ("old", "new"),
    [("rate:", "rat:"), ("10ms", "10"), ("k: 2", "k: 0"), ("k: 2", "share_by: host")],
)
def test_the_schema_catches_common_slips(old, new):
    data = json.loads(json.dumps(yamltree.parse(CONFIG.replace(old, new)).data))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, SCHEMA)


@pytest.mark.parametrize("page", ["configuration", "bmv2", "other-policies", "tofino"])
def test_the_configs_in_the_docs_are_valid(page):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    plans = [parse(block).plans for block in blocks if "switches:" in block]
    assert plans


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = set(archive.namelist())
    needed = {"rdctl/compiled/v1model.json", "rdctl/compiled/v1model.p4info.txtpb"}
    for package in ROOT.glob("*/rd*/py.typed"):
        for path in package.parent.rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                needed.add(str(path.relative_to(package.parents[1])))
    assert not needed - held
    assert any(name.endswith("/demo.yaml") for name in held)
