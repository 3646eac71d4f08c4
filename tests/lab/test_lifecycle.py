"""A lab leaves nothing behind and touches nothing of anyone else's."""

import itertools
import json
import os
import re
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from rdcommon import iproute
from rdcommon.errors import UserError
from rdlab.network import netns, registry
from tests.support.lab import SCRIPTS, eventually, one_switch, pings

pytestmark = pytest.mark.live

# Forks a lab for each step, and signals it just before it starts its nth program.
STRIKE = """
import itertools, os, signal, sys
from tests.support.lab import one_switch

signal.signal(signal.SIGINT, signal.default_int_handler)
for line in sys.stdin:
    step, number = map(int, line.split())
    lab, counter = one_switch(), itertools.count()
    if not (pid := os.fork()):
        sys.addaudithook(
            lambda event, _: event == "subprocess.Popen"
            and next(counter) == step
            and os.kill(os.getpid(), number)
        )
        try:
            with lab:
                pass
        except KeyboardInterrupt:
            os._exit(2)
        os._exit(0)
    print(lab.claim.name, os.waitpid(pid, 0)[1], flush=True)
"""


def traces(name):
    """The namespaces, files and processes of a lab."""
    found = [*netns.DIRECTORY.glob(f"rdlab-{name}*"), *registry.ROOT.glob(name)]
    for words in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [words] * (name.encode() in words.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_lab_struck_at_any_step_leaves_nothing_in_the_way(number):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", STRIKE], cwd=root, **pipes) as striker:
        for step in itertools.count():
            print(step, int(number), file=striker.stdin, flush=True)
            name, status = striker.stdout.readline().split()
            if number == signal.SIGKILL:
                registry.sweep()
            eventually(lambda name=name: not traces(name))
            if status == "0":
                break
            assert os.waitstatus_to_exitcode(int(status)) == (2 if number == 2 else -9)
    # The last lab got through every step, after all the others had been struck.
    assert step > 10


def test_things_with_names_like_the_labs_are_left_alone():
    lab = one_switch(controller=False)
    foreign = [f"{lab.claim.fabric}-h9", f"rdlab-{secrets.token_hex(4)}"]
    iproute.batch("ip", (f"netns add {name}" for name in foreign))
    try:
        with netns.inside(foreign[0]):
            iproute.batch("ip", ["link add s1-eth1 type veth peer name eth0"])
            before = subprocess.check_output(["ip", "-d", "address"])
            with lab:
                registry.sweep()
            assert subprocess.check_output(["ip", "-d", "address"]) == before
        assert all((netns.DIRECTORY / name).exists() for name in foreign)
    finally:
        netns.destroy(foreign)


def rdlab(*words, before=()):
    command = [*before, SCRIPTS / "rdlab", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


def test_two_labs_stand_side_by_side_and_go_down_one_by_one(tmp_path):
    with ExitStack() as stack:
        names = []
        for policy in ("rd", "droptail"):
            up = rdlab("up", "dumbbell", "--policy", policy, "--socket", tmp_path / policy)
            assert up.returncode == 0, up.stderr
            names.append(re.match(r"lab (\w+) is up", up.stdout)[1])
            stack.callback(rdlab, "down", "--lab", names[-1])
        first, second = (["--lab", name] for name in names)

        assert "several labs are up" in rdlab("exec", "h1", "--", "true").stderr
        assert "choose from h1" in rdlab("exec", *first, "h9", "--", "true").stderr
        assert rdlab("exec", *first, "h1", "--", "sh", "-c", "exit 7").returncode == 7
        assert "droptail" in rdlab("exec", *second, "s1", "--", SCRIPTS / "rdctl", "show").stdout
        lingering = f"sh -c 'sleep 60; : {names[0]}' >/dev/null 2>&1 &"
        rdlab("exec", *first, "h1", "--", "sh", "-c", lingering)

        assert rdlab("down", *first).returncode == 0
        eventually(lambda: not traces(names[0]))
        assert not (tmp_path / "rd").exists()
        assert rdlab("exec", *second, "h1", "--", "ping", "-c1", "-w5", "10.0.0.3").returncode == 0
    assert not traces(names[1])


def test_ctrl_c_of_rdlab_up_takes_the_half_made_lab_down(tmp_path):
    before = set(registry.ROOT.glob("*"))
    words = ["env", "--default-signal=INT", SCRIPTS / "rdlab", "up", "dumbbell"]
    with subprocess.Popen([*words, "--socket", tmp_path / "s"], stderr=subprocess.PIPE) as up:
        [lab] = eventually(lambda: {p for p in registry.ROOT.glob("*") if p.is_dir()} - before)
        up.send_signal(signal.SIGINT)
        assert (up.communicate()[1], up.returncode) == (b"", 130)
    assert not traces(lab.name)


def test_rdctl_finds_a_lab_without_being_told():
    script = """
        mount -t tmpfs none /run && rdlab up dumbbell >&2 || exit
        rdctl set -k 3 >&2; rdctl show --json; rdlab down >&2
    """
    environment = os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
    command = ["env", "-u", "RDLAB", "-u", "RDCTL_SOCKET", "unshare", "--mount", "sh", "-c", script]
    shown = json.loads(subprocess.check_output(command, env=environment))
    assert [link["k"] for link in shown["links"]] == [3, 3]


def test_a_killed_switch_and_controller_can_be_started_again():
    with one_switch() as lab:
        for process in (lab.switches["s1"], lab.controller):
            process.kill()
            process.start()
        lab.wait_for_switch("s1")
        lab.wait_until_programmed()
        assert pings(lab, "h1", "h2")


def test_a_missing_privilege_is_one_line():
    done = rdlab("up", "dumbbell", before=["setpriv", "--bounding-set", "-sys_admin"])
    assert done.returncode == 1
    assert re.fullmatch(r"rdlab: the lab needs .*CAP_SYS_ADMIN.*\n", done.stderr)


def test_a_missing_program_is_named_with_its_package(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="ip is not on PATH; install the package iproute2"):
        one_switch().__enter__()
