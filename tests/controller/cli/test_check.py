"""`rdctl check` prints the buffer and the shares that a link then really gets."""

import re
import shutil

import pytest
from click.testing import CliRunner

from p4src.compile import COMPILED
from rdcommon.quantities import parse_rate
from rdctl.cli.commands import app
from tests.controller.policies.traffic import Traffic
from tests.controller.rig import CONFIG
from tests.support.frames import D, R


@pytest.fixture
def check(tmp_path):
    def check(text, *options):
        (path := tmp_path / "c.yaml").write_text(text)
        done = CliRunner().invoke(app, ["check", str(path), *options])
        return str(done.exception) if done.exit_code else done.output.partition("REAL BUFFER")[2]

    return check


@pytest.mark.parametrize(("k", "r", "d"), [(2, 4, 4), (3, 2, 6), (0.5, 5, 2)])
def test_the_shares_are_those_that_the_control_loop_arrives_at(check, k, r, d):
    printed = check(CONFIG.replace("k: 2", f"k: {k}"), "--flows", f"{r}+{d}")
    shares = re.search(r"s1:2 +625kB, 250ms +R +(\S+)\n +D +(\S+)\n", printed).groups()
    traffic = Traffic(6, k=k)
    traffic.downloads(r, R)
    traffic.downloads(d, D)
    in_force_bps = [own.share_bps for own in traffic.run(6).classes]
    assert [*map(parse_rate, shares)] == pytest.approx(in_force_bps, rel=0.02)


def test_a_class_without_flows_and_a_policy_without_k_have_no_share(check):
    printed = check(CONFIG.replace("100Mbit", "100Mbit, policy: droptail"), "--flows", "4 + 0")
    assert [line.split()[-1] for line in printed.splitlines()[1:4]] == ["-", "5Mbit", "-"]


@pytest.mark.parametrize(
    ("forwarding", "warnings"),
    [
        ("forwarding: {pairs: [[1, 2]]}", []),
        ("forwarding: {pairs: [[1, 3]], bridge: {ports: [2, 4]}}", []),
        (
            "forwarding: {pairs: [[1, 3]]}",
            ["link 2 gets no frames, as its port is not in `forwarding`"],
        ),
        ("", ["the built-in pipeline drops every frame; add `forwarding`"]),
        ("pipeline: .", []),
    ],
)
def test_it_warns_of_links_that_no_frame_would_reach(check, tmp_path, forwarding, warnings):
    for name in ("v1model.json", "v1model.p4info.txtpb"):
        shutil.copy(COMPILED / name, tmp_path)
    printed = check(CONFIG.replace("forwarding: {pairs: [[1, 2]]}", forwarding))
    assert re.findall("s1: warning: (.*)", printed) == warnings
    assert printed.endswith("The config is valid.\n")


@pytest.mark.parametrize("flows", ["4", "0+0", "-1+2", "a+b", "1+2+3", "9" * 400 + "+1"])
def test_other_numbers_of_flows_are_refused(check, flows):
    assert "like 20+4" in check(CONFIG, f"--flows={flows}")


@pytest.mark.parametrize(
    ("links", "buffer", "chip"),
    [
        ("8: {rate: 10Mbit}", "313kB, 250ms", 1),
        ("8: {rate: 1Gbit}", "3.58MB, 28.6ms", 1),
        ("8: {rate: 100Gbit}, 16: {rate: 100Gbit}", "1.79MB, 143us", 1),
        ("8: {rate: 400Gbit}", "7.1MB, 142us", 2),
    ],
)
def test_a_tofinos_links_share_what_the_chip_holds(check, links, buffer, chip):
    printed = check(f"switches: {{s1: {{target: tofino, links: {{{links}}}}}}}")
    assert f"s1:8  {buffer}" in re.sub(" {2,}", "  ", printed)
    assert f"taken to be a Tofino {chip} with the SDE's default pool" in printed
    assert "warning" not in printed
