"""The rules of docs/architecture.md on which folder may know of which."""

import ast
import re
from pathlib import Path

import pytest

from rdctl.policies import POLICIES
from rdctl.targets.registry import TARGETS

ROOT = Path(__file__).parents[2]
PACKAGES = {
    "rdcommon": "common",
    "rdctl": "controller",
    "rdswitch": "softswitch",
    "rdhost": "hosts",
    "rdlab": "lab",
}
RDCTL = ROOT / "controller/rdctl"
# Each may import those before it.
LAYERS = [
    *("model", "pipeline", "classify", "targets", "policies"),
    *("loop", "config", "api", "daemon", "cli"),
]
FIFO_POLICY = re.compile(r"(?i)(?<![a-z])(red|rio|tmd|mcp)(?![a-z])")
# `rdctl top` prints errors in this colour.
COLOURS = {RDCTL / "cli/top.py": '"red")'}


def imports(source):
    """The dotted name of everything that the source imports, at any depth."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would escape these tests"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_by(folder):
    paths = [*folder.rglob("*.py")] if folder.is_dir() else [folder.with_suffix(".py")]
    assert paths
    return [(path, name.split(".")) for path in paths for name in imports(path.read_text())]


def test_imports_are_found_inside_functions_too():
    source = "import a.b\ndef f():\n    from c.d import e, f\n"
    assert [*imports(source)] == ["a.b", "c.d.e", "c.d.f"]


@pytest.mark.parametrize("package", [name for name in PACKAGES if name != "rdlab"])
def test_only_the_lab_imports_a_package_other_than_rdcommon(package):
    others = PACKAGES.keys() - {package, "rdcommon"}
    found = imported_by(ROOT / PACKAGES[package] / package)
    assert [(path, name) for path, name in found if name[0] in others] == []


def test_every_part_of_the_controller_has_a_layer():
    parts = {path.relative_to(RDCTL).parts[0].removesuffix(".py") for path in RDCTL.rglob("*.py")}
    assert parts - {"__init__", "__main__"} == {*LAYERS}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_of_the_controller_imports_none_above_it(layer):
    above = LAYERS[LAYERS.index(layer) + 1 :]
    found = imported_by(RDCTL / layer)
    assert [(path, name) for path, name in found if name[0] == "rdctl" and name[1] in above] == []


def test_nothing_outside_the_policies_imports_one():
    shared = {"base", "equations", "extension", "POLICIES", "POLICY_SETTINGS", "SWITCH_EXTENSIONS"}
    assert [
        (path, name)
        for path, name in imported_by(RDCTL)
        if name[:2] == ["rdctl", "policies"]
        and name[2] not in shared
        and not path.is_relative_to(RDCTL / "policies")
    ] == []


@pytest.mark.parametrize("target", TARGETS)
def test_only_its_folder_and_its_own_command_import_or_name_a_target(target):
    for path in RDCTL.rglob("*.py"):
        if path.is_relative_to(RDCTL / "targets" / target) or path == RDCTL / f"cli/{target}.py":
            continue
        source = path.read_text()
        assert not [name for name in imports(source) if f"targets.{target}" in name], path
        assert not re.search(rf'(==|!=|case|in \() ?"{target}"', source), path


def test_the_core_and_the_rd_policy_never_mention_a_fifo_policy():
    assert {"red", "rio", "tmd", "mcp"} <= POLICIES.keys()
    paths = [
        *(ROOT / "p4src/rd").rglob("*.p4"),
        *(RDCTL / "policies/rd").rglob("*.py"),
        *(path for path in RDCTL.rglob("*.py") if not path.is_relative_to(RDCTL / "policies")),
    ]
    for path in paths:
        assert not FIFO_POLICY.search(path.read_text().replace(COLOURS.get(path, ""), "")), path


def test_rd_includes_nothing_from_outside_its_folder_but_the_targets_glue():
    allowed = {"core.p4", "rd_target.p4", *(path.name for path in (ROOT / "p4src/rd").iterdir())}
    for path in (ROOT / "p4src/rd").glob("*.p4"):
        for name in re.findall(r'#include [<"](.+)[>"]', path.read_text()):
            assert name in allowed, path
