"""A link's framing in each software target's real shaper."""

import json
import subprocess
import time
from contextlib import closing
from itertools import product

import pytest

from rdctl.model import Framing, Link
from rdctl.targets.bmv2.driver import size_table
from rdctl.targets.bmv2.queue_loop import LOOP_HEADER_BYTES
from tests.p4src.dataplane.shapes import ETHER, udp, v4
from tests.support.frames import SMALLEST
from tests.support.lab import TARGETS, one_switch
from tests.support.taps import Taps

pytestmark = pytest.mark.live

LINK = {"rate": "400kbit", "policy": "droptail", "buffer": "2s", "overhead": 74, "mpu": 200}
FRAMING = Framing(60, 200)


def frames(*sizes):
    return [bytes(ETHER / v4(0) / udp(size=size - 42)) for size in sizes]


@pytest.mark.parametrize("target", TARGETS)
def test_small_frames_leave_no_faster_than_the_line_takes_them(target):
    sent = frames(60) * 30
    with one_switch(target, 3, LINK, silent_hosts=True) as lab, closing(Taps(lab)) as taps:
        began_s = time.monotonic()
        assert taps.exchange(sent)["h3"] == sent
        assert time.monotonic() - began_s >= 29 * 200 * 8 / 400e3
        link = lab.show()["links"][0]
        assert (link["overhead_bytes"], link["mpu_bytes"]) == (74, 200)


def test_tc_takes_the_size_table_of_every_kind_of_link():
    overheads, leasts, mtus = (-14, 0, LOOP_HEADER_BYTES, 242), (0, 1, 256), (68, 1500, 65535)
    lines = ["qdisc add dev lo root handle 1: htb"]
    for overhead, least, mtu, header in product(overheads, leasts, mtus, (0, LOOP_HEADER_BYTES)):
        link = Link(1, 1e6, mtu_bytes=mtu, framing=Framing(overhead, least))
        lines.append(f"qdisc change dev lo root handle 1: {size_table(link, header)}")
    tc = ["unshare", "--net", "tc", "-batch", "-"]
    done = subprocess.run(tc, input="\n".join(lines), capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.bmv2
def test_linux_charges_each_frame_exactly():
    def charged_bytes():
        qdiscs = json.loads(lab.run(None, "tc", "-s", "-j", "qdisc").stdout)
        return sum(own["bytes"] for own in qdiscs if own["kind"] == "bfifo")

    sizes = 60, 139, 140, 141, 143, 999, 1514
    with one_switch("bmv2", 3, LINK, silent_hosts=True) as lab, closing(Taps(lab)) as taps:
        before = charged_bytes()
        taps.exchange(frames(*sizes))
        assert charged_bytes() - before == sum(map(FRAMING.size, (*sizes, SMALLEST)))
