"""Pushing a pipeline to a Tofino, or attaching to the loaded one.

The queue driver and the SDE's client are real. The embedded switch stands in for the SDE's
P4Runtime server, so the "binary" is the v1model JSON.
"""

import pytest

from rdctl.pipeline import program
from rdctl.targets.tofino import sde
from rdctl.targets.tofino.bfrt import NO_PROGRAM
from tests.controller.targets.tofino import bfrt_server
from tests.controller.targets.tofino.conftest import install  # noqa: F401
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
def chip(site, install):  # noqa: F811
    chip = bfrt_server.Switch(sde.load_client(install), install, "tf1")
    site.configure(site.switch(device_id=0), CONFIG.format(port=chip.tcp_port, install=install))
    yield chip
    chip.stop()


def check(site):
    return site.rdctl("check", "--connect", site.config).stdout


def test_it_is_pushed_only_when_no_program_runs_or_when_asked_and_then_attached_to(site, chip):
    attaching = site.config.read_text()
    assert "none to attach to; give 'pipeline:'" in check(site)

    (site.directory / "build").mkdir()
    (site.directory / "build/tna.p4info.txtpb").write_bytes(program.BUILT_IN.read_bytes())
    (site.directory / "build/tna.bin").write_bytes(virtual.program()[1])
    site.config.write_text(attaching + "    pipeline: build\n")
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
