"""The controller's systemd unit is hardened, and the controller can do its work under it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rdctl.targets.bmv2 import queue_loop
from rdhost import cgroups
from rdlab.network import programs
from tests.controller.rig import scrape
from tests.support.lab import eventually, one_switch

pytestmark = pytest.mark.systemd

ROOT = Path(__file__).parents[2]
DROP_IN = "ratedelay-netns.conf"
CONFIG = "/etc/ratedelay/ratedelay.yaml"
ADDRESS = "127.0.0.1:9700"
NOBODY = 65534


def install(units, *drop_ins):
    (units / "ratedelay.service.d").mkdir(parents=True)
    shutil.copy(ROOT / "deploy/ratedelay.service", units)
    for name in drop_ins:
        shutil.copy(ROOT / "deploy" / name, units / "ratedelay.service.d")
    return units / "ratedelay.service"


def exposure(unit):
    command = ["systemd-analyze", "security", "--offline=true", unit]
    report = subprocess.check_output(command, text=True)
    return float(re.search(r"exposure level for \S+: ([\d.]+)", report)[1])


def test_its_exposure_is_under_3(tmp_path):
    assert exposure(install(tmp_path)) < 3


def lay_out(folder, netns):
    units = install(folder / "units", *[DROP_IN] * netns).parent
    (units / "sysinit.target").write_text("[Unit]\nDefaultDependencies=no\n")
    # There is no journal, and PrivateTmp would hide a checkout in /tmp.
    extra = f"[Service]\nStandardOutput=append:/run/rdctl.log\nBindReadOnlyPaths={ROOT}\n"
    (units / "ratedelay.service.d/test.conf").write_text(extra)
    (folder / "ratedelay").mkdir()
    switch = f"target: bmv2, address: '{ADDRESS}', links: {{2: {{rate: 20Mbit}}}}"
    config = folder / "ratedelay/ratedelay.yaml"
    config.write_text(f"switches:\n  own: {{{switch}{', netns: here' * netns}}}\n")
    config.chmod(0o640)
    os.chown(config, NOBODY, NOBODY)


@pytest.mark.live
@pytest.mark.bmv2
@pytest.mark.parametrize("netns", [False, True], ids=["plain", "netns"])
def test_under_it_the_controller_sets_queues_stores_reloads_and_serves(tmp_path, netns):
    lay_out(tmp_path, netns)
    with cgroups.entered(), one_switch(controller=False) as lab:
        ports = {queue_loop.loop_port(2): queue_loop.create("own", 2, lab.namespace())}
        lab.process("own", None, programs.bmv2(ADDRESS, ports, tmp_path / "ipc")).start()
        unshare = ["unshare", "--pid", "--mount-proc", "--cgroup", "--uts", "--ipc", "--kill-child"]
        boot = [str(Path(__file__).with_name("boot-systemd")), str(tmp_path), sys.prefix]
        systemd = lab.process("systemd", None, [*unshare, *boot])
        systemd.start()
        children = Path(f"/proc/{systemd.pid}/task/{systemd.pid}/children")
        init = eventually(lambda: children.read_text().strip())
        log = Path(f"/proc/{init}/root/run/rdctl.log")

        def inside(*words):
            command = ["nsenter", "--all", "--target", init, *words]
            return subprocess.check_output(command, text=True)

        def shaper():
            return lab.run(None, "tc", "class", "show", "dev", queue_loop.far_end("own", 2)).stdout

        eventually(lambda: log.exists() and "own: primary" in log.read_text(), 60)
        assert "ceil 20Mbit" in shaper()
        pid = inside("systemctl", "show", "--value", "-p", "MainPID", "ratedelay").strip()
        assert re.search(r"Seccomp:\s+2", inside("cat", f"/proc/{pid}/status"))

        inside("/opt/ratedelay/bin/rdctl", "set", "-k", "3", "--rate", "7Mbit", "own:2")
        eventually(lambda: "ceil 7Mbit" in shaper())
        assert "k: 3" in inside("cat", CONFIG)
        assert inside("stat", "-c", "%u %g %a", CONFIG).split() == [str(NOBODY)] * 2 + ["640"]

        inside("sed", "-i", "s/20Mbit/9Mbit/", CONFIG)
        inside("systemctl", "reload", "ratedelay")
        eventually(lambda: "ceil 9Mbit" in shaper())
        with lab.inside():
            samples = scrape("127.0.0.1:9464")
        assert samples["ratedelay_link_k", "2", "own"] == 3
        assert samples["process_open_fds",] > 0
        assert json.loads(inside("/opt/ratedelay/bin/rdctl", "show", "--json"))["pid"] == int(pid)
        assert "Traceback" not in log.read_text()
