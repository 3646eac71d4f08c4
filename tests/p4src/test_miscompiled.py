"""The check of the Tofino compiler's output, which a build and `rdctl p4 check` both make."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from p4src.tna.build import OUTPUT, install
from rdcommon.errors import UserError
from rdctl.cli.p4 import p4
from rdctl.pipeline import miscompiled
from tests.p4src.compiler import BUILDS, built

ASSEMBLY = Path(__file__).parent / "assembly"


def output(folder, **pipelines):
    """As the compiler leaves it, with the named excerpt as each pipeline's assembly."""
    for name, excerpt in pipelines.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "main.bfa").write_text((ASSEMBLY / f"{excerpt}.bfa").read_text())
        (folder / name / "context.json").write_text('{"tables": []}')
    return folder


def test_the_fixed_compilers_output_passes(tmp_path):
    result = CliRunner().invoke(p4, ["check", str(output(tmp_path, a="fixed", b="fixed"))])
    assert (result.exit_code, result.output) == (0, f"{tmp_path}/a: ok\n{tmp_path}/b: ok\n")


def test_the_faulty_compilers_output_is_refused_with_the_versions_that_work(
    tmp_path,
):
    result = CliRunner().invoke(p4, ["check", str(output(tmp_path, a="fixed", b="faulty"))])
    assert isinstance(result.exception, UserError)
    assert "b/main.bfa: the compiler has dropped the parser" in str(result.exception)
    assert "1.2.5.10 or earlier" in str(result.exception)
    assert "pull request 5753" in str(result.exception)


def test_either_sign_of_a_lost_select_is_enough():
    faulty, fixed = ((ASSEMBLY / f"{name}.bfa").read_text() for name in ("faulty", "fixed"))
    start, state, rest = faulty.partition("    FrameParser_ipv4_start.$split_0:\n")
    [fault] = miscompiled.lost_selects(start)
    assert fault.endswith("never matches on one")
    [fault] = miscompiled.lost_selects(fixed + state + rest)
    assert fault.endswith("has several transitions and no match")


@pytest.mark.parametrize(
    ("place", "right"), [("H7", True), ("W10(0..15)", True), ("W10(16..31)", False)]
)
def test_the_parsers_errors_must_lie_in_the_low_bits_of_their_container(tmp_path, place, right):
    path = output(tmp_path, pipe="fixed") / "pipe/main.bfa"
    phv = f"phv ingress:\n  ig_intr_md_from_prsr.parser_err: {{  stage 0..3: {place} }}\n"
    path.write_text(phv + path.read_text())
    if right:
        assert miscompiled.check(tmp_path) == [path.parent]
    else:
        with pytest.raises(UserError, match="parser_err where the parser does not write it"):
            miscompiled.check(tmp_path)


def test_a_refused_build_leaves_the_last_one_in_place(tmp_path):
    output(tmp_path / "work" / OUTPUT, pipe="faulty")
    last = output(tmp_path / "out" / OUTPUT, pipe="fixed")
    with pytest.raises(UserError, match=r"^pipe/main\.bfa: the compiler has dropped the parser"):
        install(tmp_path / "work", tmp_path / "out")
    assert miscompiled.check(last) == [last / "pipe"]


@pytest.mark.parametrize(("entries", "fits"), [(512, True), (513, False)])
def test_a_table_must_have_a_row_for_each_constant_entry(tmp_path, entries, fits):
    stages = {"stage_tables": [{"size": 512}]}
    table = {"name": "costs", "static_entries": [{}] * entries, "match_attributes": stages}
    (output(tmp_path, pipe="fixed") / "pipe/context.json").write_text(
        json.dumps({"tables": [table]})
    )
    if fits:
        assert miscompiled.check(tmp_path) == [tmp_path / "pipe"]
    else:
        with pytest.raises(UserError, match="costs has 513 constant entries but 512 rows"):
            miscompiled.check(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("main.bfa", None, "holds no assembly"),
        ("main.bfa", "version: 1\n", "holds no parser"),
        ("context.json", None, "cannot read .*context.json"),
        ("context.json", "[", "is not the compiler's output"),
    ],
)
def test_what_cannot_be_checked_does_not_pass(tmp_path, name, text, message):
    path = output(tmp_path, pipe="fixed") / "pipe" / name
    path.unlink()
    if text:
        path.write_text(text)
    with pytest.raises(UserError, match=message):
        miscompiled.check(tmp_path)


@pytest.mark.tofino
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", BUILDS)
def test_each_real_build_passes_and_has_a_transition_for_ipv4(name):
    [folder] = miscompiled.check(built(name) / OUTPUT)
    [assembly] = folder.glob("*.bfa")
    assert assembly.read_text().count("\n      0x0800:\n") >= 2
