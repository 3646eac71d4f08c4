import json
import os
import secrets
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rdcommon.errors import UserError
from rdhost import controls, libbpf, programs
from tests.hosts.kit import RDHOST, carry, connection, namespace, sh, window_of

pytestmark = pytest.mark.live


@pytest.fixture
def name():
    """A name that nobody else on this machine uses."""
    chosen = f"test_{secrets.token_hex(4)}"
    yield chosen
    for control in controls.loaded():
        if control.name == chosen:
            controls.unload(control)


def allowed():
    return Path("/proc/sys/net/ipv4/tcp_allowed_congestion_control").read_text().split()


@pytest.mark.parametrize("control", programs.controls())
def test_a_control_carries_a_connection_in_a_namespace_and_then_goes(control):
    default = controls.DEFAULT_CONTROL.read_text()
    with controls.private(control) as name, namespace(), connection(name) as (sender, receiver):
        first = window_of(sender)
        carry(sender, receiver, 500_000)
        selected = sender.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16)
        assert selected.rstrip(b"\0").decode() == name
        assert first == (2 if control == "rd_vegas" else 10)
    assert name not in controls.available() + allowed()
    assert controls.DEFAULT_CONTROL.read_text() == default


def test_a_loaded_control_outlasts_the_command_and_serves_any_user(name):
    sh(f"{RDHOST} load rd_cx --as {name} --set p_max=4%")
    listed = {row["name"]: row for row in json.loads(sh(f"{RDHOST} list --json"))["controls"]}
    assert listed[name]["loaded"]
    assert listed[name]["parameters"]["p_max"] == "4%"
    with namespace():
        os.seteuid(65534)
        try:
            with socket.socket() as sock:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, name.encode())
            with pytest.raises(UserError, match="use sudo"):
                controls.loaded()
        finally:
            os.seteuid(0)
        with connection(name) as ends:
            sh(f"{RDHOST} unload {name}")
            assert name not in controls.available() + allowed()
            assert name not in [control.name for control in controls.loaded()]
            carry(*ends, 100_000)


def test_root_without_privileges_can_list_the_controls():
    listed = subprocess.check_output(["unshare", "--user", "--map-root-user", RDHOST, "list"])
    assert b"rd_vegas" in listed


def test_loading_again_replaces_ours_but_never_another_s(name):
    controls.load("rd_vegas", {"beta": 4}, name)
    controls.load("rd_vegas", {"beta": 5}, name)
    with pytest.raises(UserError, match="must not be above"):
        controls.load("rd_vegas", {"alpha": 9}, name)
    assert [it.settings["beta"] for it in controls.loaded() if it.name == name] == ["5"]
    with pytest.raises(UserError, match="the kernel has another reno"):
        controls.load("rd_vegas", name="reno")


def test_a_namespace_s_default_is_not_unloaded_from_under_it(name):
    controls.load("rd_vegas", name=name)
    (control,) = (it for it in controls.loaded() if it.name == name)
    with namespace():
        controls.DEFAULT_CONTROL.write_text(name)
        with pytest.raises(UserError, match="is the default control"):
            controls.unload(control)


def test_a_private_control_goes_when_its_process_is_killed():
    if not libbpf.kernel_has("bpf_struct_ops_link"):
        pytest.skip("needs Linux 6.4")
    script = "with controls.private('rd_vegas') as name: print(name, flush=True); input()"
    command = [sys.executable, "-c", f"from rdhost import controls\n{script}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        name = owner.stdout.readline().decode().strip()
        assert name in controls.available()
        owner.kill()
        owner.wait()
    assert name not in controls.available()
