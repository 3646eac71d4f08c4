"""Pushing a pipeline to a Tofino, or attaching to the loaded one.

The queue driver and the SDE's client are real. The embedded switch stands in for the SDE's
P4Runtime server, so the "binary" is the v1model JSON.
"""

import asyncio

import pytest

from rdcommon import yamlfile
from rdctl.cli.check import examine
from rdctl.config.loading import prepare
from rdctl.pipeline import program
from rdctl.targets.tofino import sde, target
from rdctl.targets.tofino.bfrt import NO_PROGRAM
from tests.controller.targets.tofino.server.switch import Switch
from tests.support import virtual

pytestmark = pytest.mark.sde

CONFIG = """\
metrics: off
switches:
  s1:
    target: tofino
    address: 127.0.0.1:9559
    tofino: {{bfrt_port: {port}, sde_install: {install}, ports: {{0: {{speed: 10G}}}}}}
    links: {{0: {{rate: 1Gbit}}}}
"""


@pytest.fixture
def chip(site, install):
    chip = Switch(sde.load_client(install), install, "tf1")
    site.configure(site.switch(device_id=0), CONFIG.format(port=chip.tcp_port, install=install))
    yield chip
    chip.stop()


def check(site):
    return site.rdctl("check", "--connect", site.config).stdout


def name_a_build(site):
    (site.directory / "build").mkdir()
    (site.directory / "build/tna.p4info.txtpb").write_bytes(program.BUILT_IN.read_bytes())
    (site.directory / "build/tna.bin").write_bytes(virtual.program()[1])
    site.config.write_text(site.config.read_text() + "    pipeline: build\n")


def test_a_push_that_would_crash_bf_switchd_is_refused(site, chip, monkeypatch):
    def problems():
        return asyncio.run(examine(prepare(yamlfile.read(site.config))))["s1"].problems

    name_a_build(site)
    chip.program, chip.pushed_by_p4runtime = NO_PROGRAM, False
    monkeypatch.setattr(target, "KERNEL_PACKET_DRIVER", site.directory / "dev_add")
    assert problems() == []
    (site.directory / "dev_add").touch()
    [problem] = problems()
    assert "would crash bf_switchd, as bf_kpkt is loaded; use BF Runtime" in problem


def test_it_is_pushed_only_when_no_program_runs_or_when_asked_and_then_attached_to(site, chip):
    attaching = site.config.read_text()
    assert "none to attach to; give 'pipeline:'" in check(site)

    name_a_build(site)
    chip.program, chip.pushed_by_p4runtime = NO_PROGRAM, False
    assert "P4Runtime" not in check(site)
    chip.program = "router"
    assert "it runs a different P4 program" in check(site)
    assert chip.writes == []

    pusher = site.start("--replace-pipeline")
    assert pusher.reach("primary")["pipeline_pushes"] == 1
    assert chip.writes
    pusher.kill()

    site.config.write_text(attaching)
    assert "s1: ready; the pipeline is loaded" in check(site)
    attacher = site.start()
    assert attacher.reach("primary")["pipeline_pushes"] == 0
    assert attacher.ask("set", d="2ms")["pending"] == []
    attacher.tick(2)
    assert (attacher.settings(), attacher.health()["failures"]) == ({"s1:0": (2, 2)}, 0)
