"""A new policy is one file and a new target one folder: no other file of the controller changes."""

import json
import shutil
from pathlib import Path

import pytest

import rdctl
from tests.controller.rig import CONFIG, free_address, scrape
from tests.support.frames import R, udp
from tests.support.lab import eventually

# It borrows a table and a counter of the built-in program, so that the test needs no P4 compiler.
POLICY = """
from rdcommon.sections import Section
from rdctl.pipeline.counters import Cell
from rdctl.pipeline.entries import action, key, random_threshold
from rdctl.policies import droptail
from rdctl.policies.base import Policy
from rdctl.policies.extension import LinkExtension, simple_metric


class LossySettings(Section):
    loss: float = 0.5


class LossyLink(LinkExtension):
    metrics = (simple_metric("lossy_drops_total", "Packets dropped on purpose.", "lost"),)

    def cells(self):
        return {"lost": Cell("rd_shed.cells", self.site.placement.queue(0))}

    def entries(self, link, decision):
        passed = random_threshold(1 - link.settings(LossySettings).loss)
        at = key("rd_shedding", port=self.site.entry_port, traffic_class=0)
        return {at: action("rd_thin", queue=self.site.placement.queue(0), probability=passed)}

    def status(self, packets):
        return {"lost": packets["lost"]}


POLICY = Policy(
    "lossy",
    droptail.decide,
    uses_k=False,
    uses_d=False,
    settings=LossySettings,
    fault=lambda link: "loss is above 1" if link.settings(LossySettings).loss > 1 else None,
    tables=("rd_shedding",),
    link_extension=LossyLink,
)
"""

TARGET = """
from rdctl.targets.base import OwnKey, Target
from rdctl.targets.embedded.driver import EmbeddedQueues


class SmallQueues(EmbeddedQueues):
    def __init__(self, switch):
        super().__init__(switch.address)
        self.memory_bytes = switch.own_setting

    def buffer_bytes(self, link):
        return self.memory_bytes


TARGET = Target("small", SmallQueues, own_key=OwnKey("memory", int))
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the controller, which the commands that a test starts will run."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    return shutil.copytree(Path(rdctl.__file__).parent, tmp_path / "rdctl")


def test_a_policy_brings_its_settings_entries_counters_status_and_metrics(site, package):
    (package / "policies/lossy.py").write_text(POLICY)
    address = free_address()
    text = CONFIG.replace("20Mbit", "20Mbit, policy: lossy, lossy: {loss: 0.25}")
    switch, daemon = site.running(text.replace("off", address))
    for number in range(1000):
        switch.inject(switch.now_ns + number * 10**6, 1, udp(R))
    lost = 1000 - len(switch.run_until(switch.now_ns + 2 * 10**9))
    assert 200 < lost < 300

    eventually(lambda: daemon.ask("show")["links"][1]["lossy"] == {"loss": 0.25, "lost": lost})
    assert f"s1:2 lossy: {{loss: 0.25, lost: {lost}}}" in site.rdctl("show").stdout
    assert scrape(address)["ratedelay_lossy_drops_total", "2", "s1"] == lost
    assert "LossySettings" in json.loads(site.rdctl("schema").stdout)["$defs"]
    site.edit("0.25", "1.25")
    assert "loss is above 1" in site.rdctl("check", site.config).stderr


def test_a_target_brings_its_config_key_and_its_driver(site, package):
    (package / "targets/small").mkdir()
    (package / "targets/small/__init__.py").touch()
    (package / "targets/small/target.py").write_text(TARGET)
    text = CONFIG.replace("embedded", "small\n    memory: 50000")
    switch, daemon = site.running(text.replace("k: 2", "policy: droptail"))
    assert daemon.health()["target"] == "small"
    assert switch.get_queues()["ports"]["2"]["queues"][0]["limit_bytes"] == 50_000
    site.edit("small", "embedded")
    assert "is only for target small" in site.rdctl("check", site.config).stderr
