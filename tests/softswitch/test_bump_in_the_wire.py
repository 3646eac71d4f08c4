"""docs/bump-in-the-wire.md, followed on a box between a LAN and a line with a deep buffer.

The page's own commands run, with its paths under a temporary directory. This installation stands
in for the one that pip would make, and `Box.start` for systemd.
"""

import json
import os
import re
import shlex
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from rdcommon import iproute
from rdhost.traffic.video import KEYFRAME_SIZE, PACING_GAIN
from tests.softswitch.kit import running
from tests.support.lab import eventually
from tests.support.namespaces import Namespace

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/bump-in-the-wire.md").read_text()
INSTALL, PORTS, RATES, START, CHECK, LOAD = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
LAN, SERVER = "192.0.2.1", "192.0.2.2"
LINE_DELAY_S = 0.01
PACKET_BYTES = 1170
SO_RCVBUFFORCE, SO_TIMESTAMPNS = 33, 35


def background(stack, words, **options):
    process = stack.enter_context(subprocess.Popen(words, text=True, **options))
    stack.callback(process.terminate)
    return process


class Box:
    def __init__(self, stack):
        self._stack = stack
        self.net = stack.enter_context(Namespace())
        # pytest's own directories can be too long for a socket's path.
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for folder in ("etc/systemd/system", "etc/sysctl.d", "opt", "usr/local/bin"):
            (self.root / folder).mkdir(parents=True)
        (self.root / "opt/ratedelay").symlink_to(sys.prefix)
        self._environment = os.environ | {
            "PATH": f"{self.root}/usr/local/bin:{os.environ['PATH']}",
            "RDCTL_SOCKET": str(self.root / "control.sock"),
        }
        self.units = {}

    def _rooted(self, text):
        return re.sub(r"(?<![\w/])(?=/etc/|/opt/|/usr/local/)", str(self.root), text)

    def shell(self, commands):
        with self.net.inside():
            words = ["sh", "-ec", self._rooted(commands)]
            return subprocess.run(
                words, cwd=ROOT, env=self._environment, capture_output=True, text=True
            )

    def start(self, name):
        unit = self._rooted((self.root / f"etc/systemd/system/{name}.service").read_text())
        settings = dict(re.findall(r"(?m)^(\w+)=(.*)", unit))
        command = settings["ExecStart"]
        if path := settings.get("EnvironmentFile"):
            for key, value in (word.split("=", 1) for word in shlex.split(Path(path).read_text())):
                command = command.replace(f"${key}", value)
        with self.net.inside():
            self.units[name] = background(self._stack, command.split(), env=self._environment)


def build_network(stack, folder):
    box = Box(stack)
    lan, modem, far = (stack.enter_context(Namespace()) for _ in range(3))
    with box.net.inside():
        lines = [
            "link set lo up",
            f"link add eth1 type veth peer name eth0 netns {lan.path}",
            f"link add eth2 type veth peer name near netns {modem.path}",
        ]
        iproute.batch("ip", lines)
    ends = [
        {
            "interface": name,
            "rate_bps": rate_bps,
            "delay_s": LINE_DELAY_S,
            "overhead_bytes": 24,
        }
        for name, rate_bps in (("near", 50e6), ("line", 10e6))
    ]
    (wires := folder / "wires.json").write_text(json.dumps({"wires": [ends]}))
    with modem.inside():
        lines = [f"link add line up type veth peer name eth0 netns {far.path}", "link set near up"]
        iproute.batch("ip", lines)
        stack.enter_context(running("wire", "--wires", wires))
    for host, address in ((lan, LAN), (far, SERVER)):
        with host.inside():
            iproute.batch("ip", ["link set eth0 up", f"address add {address}/24 dev eth0"])
    return box, lan, far


def packet_times_s(seconds):
    """1.5 Mbit/s as the lab's calls send it: 30 pictures a second, keyframes, and a pacer."""
    free_s = 0
    for picture in range(30 * seconds):
        for _ in range(5 * (KEYFRAME_SIZE if picture % 90 == 0 else 1)):
            yield (free_s := max(free_s, picture / 30))
            free_s += 1 / (30 * 5 * PACING_GAIN)


def video_call(lan, far, seconds):
    """Its packets carry no mark."""
    with ExitStack() as stack:
        ends = []
        for host, address, peer in ((lan, LAN, SERVER), (far, SERVER, LAN)):
            with host.inside():
                end = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            end.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
            end.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
            end.bind((address, 5004))
            end.connect((peer, 5004))
            ends.append(end)
        times_s = list(packet_times_s(seconds))
        start_s = time.monotonic()
        for due_s in times_s:
            time.sleep(max(start_s + due_s - time.monotonic(), 0))
            # A pacer does not make up for a stall of this machine with a burst.
            start_s = max(start_s, time.monotonic() - due_s - 0.002)
            for end in ends:
                end.send(struct.pack("d", time.time()).ljust(PACKET_BYTES))
        time.sleep(0.5)
        return [reception(end, len(times_s)) for end in ends]


def reception(end, sent):
    """The kernel noted when each packet came, so it does not matter when they are read."""
    delays_s = []
    with suppress(BlockingIOError):
        while True:
            data, [(_, _, stamp)], _, _ = end.recvmsg(2000, 64, socket.MSG_DONTWAIT)
            seconds, ns = struct.unpack("qq", stamp)
            delays_s.append(seconds + ns / 1e9 - struct.unpack_from("d", data)[0] - LINE_DELAY_S)
    settled_s = sorted(delays_s[len(delays_s) // 5 :])
    p99_s = settled_s[int(0.99 * len(settled_s))]
    return SimpleNamespace(loss=1 - len(delays_s) / sent, max_s=max(delays_s), settled_p99_s=p99_s)


@pytest.mark.live
def test_the_page_ends_with_a_call_unharmed_beside_downloads_both_ways(tmp_path):
    with ExitStack() as stack:
        box, lan, far = build_network(stack, tmp_path)
        for commands in (re.sub(r"(?m)^.*( venv |/pip ).*", "", INSTALL), PORTS, RATES):
            done = box.shell(commands)
            assert done.returncode == 0, done.stderr
        for unit in START.removeprefix("systemctl enable --now").split():
            box.start(unit)
        ready = re.compile(r"ready; the pipeline is loaded.*box:1.*box:2", re.DOTALL)
        eventually(lambda: ready.search(box.shell(CHECK).stdout), 120)

        with far.inside():
            words = ["iperf3", "--server", "--forceflush"]
            background(stack, words, stdout=subprocess.PIPE).stdout.readline()
        with lan.inside():
            words = shlex.split(LOAD.replace("$SERVER", SERVER))
            background(stack, words, stdout=subprocess.DEVNULL)
        calls = video_call(lan, far, 10)
        links = json.loads(box.shell("rdctl show --json").stdout)
        print(calls, box.shell("rdctl show").stdout, sep="\n")
        for call in calls:
            assert call.loss <= 0.002
            assert call.settled_p99_s < 0.04
            assert call.max_s < 0.15
        for link in links["links"]:
            assert sum(own["rate_bps"] for own in link["classes"].values()) > 0.8 * link["rate_bps"]
        [switch] = links["switches"]
        assert [port["lost_frames"]["bad_offload"] for port in switch["ports"]] == [0, 0]

        # The same load does harm the call once the queue is the modem's.
        box.shell(r"sed -i -E 's/[0-9.]+Mbit/1Gbit/' /etc/ratedelay/ratedelay.yaml")
        box.units["ratedelay"].send_signal(signal.SIGHUP)
        calls = video_call(lan, far, 3)
        print(calls)
        assert max(call.settled_p99_s for call in calls) > 0.04


def test_the_unit_is_hardened():
    words = ["systemd-analyze", "security", "--offline=true", "--threshold=25"]
    done = subprocess.run([*words, ROOT / "deploy/rdswitch.service"], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
