"""BMv2's queue loop on the real kernel, with a packet socket in the switch's place."""

import asyncio
import os
import re
import socket
import time
from contextlib import suppress
from itertools import count

import pytest

from bench.rig import private_veths
from rdcommon import iproute
from rdcommon.errors import UserError
from rdctl.model import Link, PerClass
from rdctl.policies import POLICIES
from rdctl.policies.base import IDLE
from rdctl.targets.base import PortQueues, QueueSettings
from rdctl.targets.bmv2 import queue_loop
from rdctl.targets.bmv2.driver import MAX_RATE_BPS, HtbQueues
from tests.support.lab import eventually

NEAR, FAR = queue_loop.near_end("s1", 2), queue_loop.far_end("s1", 2)
LINK = Link(2, 20e6)
TYPES = PerClass(R=0x88B5, D=queue_loop.D_ETHERTYPE)


@pytest.fixture
def namespace():
    with private_veths():
        yield


def run(call):
    """A thread that is started now is in this one's namespace."""
    return asyncio.run(call)


def send(frames):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as out:
        for ethertype in frames:
            out.sendto((bytes(12) + ethertype.to_bytes(2)).ljust(1514, b"\0"), (NEAR, 0))


def sent_packets():
    """By each class's queue."""
    queues = {q["handle"]: q for q in queue_loop.qdiscs(None) if q["dev"] == FAR}
    return PerClass(*(queues[fifo]["packets"] for fifo in queue_loop.FIFOS))


def assert_mended():
    assert queue_loop.create("s1", 2, None) == NEAR
    assert run(HtbQueues("s1").check([LINK])) == []
    before = sent_packets()
    send(TYPES)
    eventually(lambda: sent_packets() == (before.R + 1, before.D + 1))


@pytest.mark.live
def test_a_loop_whose_making_stopped_at_any_step_is_reported_and_mended(namespace):
    whole_run = iproute.run
    for last in count():
        steps = count()

        def failing(*words, text="", last=last, steps=steps, **options):
            if "-json" in words:
                return whole_run(*words, text=text, **options)
            for line in text.splitlines(keepends=True) or [""]:
                if next(steps) == last:
                    raise UserError("stopped")
                whole_run(*words, text=line, **options)
            return ""

        queue_loop.remove("s1", None)
        with pytest.MonkeyPatch.context() as patch, suppress(UserError):
            patch.setattr(iproute, "run", failing)
            queue_loop.create("s1", 2, None)
            break
        [problem] = run(HtbQueues("s1").check([LINK]))
        assert "rdctl bmv2 up" in problem
        assert_mended()
    assert last > 12


@pytest.mark.live
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (f"ip link set {FAR} down", "is down"),
        (f"ip link set {NEAR} mtu 1500", "smaller mtu"),
        (f"tc filter del dev {FAR} parent 1:", "half-built"),
        (f"tc qdisc del dev {FAR} root", "half-built"),
    ],
)
def test_a_damaged_loop_is_mended_on_the_interface_that_bmv2_holds(namespace, damage, cause):
    queue_loop.create("s1", 2, None)
    index = socket.if_nametoindex(NEAR)
    iproute.run(*damage.split())
    assert cause in run(HtbQueues("s1").check([LINK]))[0]
    assert_mended()
    assert socket.if_nametoindex(NEAR) == index


@pytest.mark.live
@pytest.mark.parametrize("rate_bps", [2e6, 20e6])
@pytest.mark.parametrize("guaranteed", ["R", "D"])
def test_a_class_that_was_beside_a_guarantee_has_its_new_share_within_a_period(
    namespace, rate_bps, guaranteed
):
    queue_loop.create("s1", 2, None)
    link, driver, size = Link(2, rate_bps), HtbQueues("s1"), 10**7
    plain = PerClass(*[QueueSettings(0.5, size)] * 2)
    first = plain._replace(**{guaranteed: QueueSettings(0.5, size, rate_bps * 63 / 64, 3000)})
    run(driver.apply([PortQueues(link, first)]))
    send([*TYPES] * round(rate_bps * 4 / 8 / 1514))
    run(driver.apply([PortQueues(link, plain)]))
    time.sleep(0.4)
    before = sent_packets()
    time.sleep(0.6)
    r, d = (new - old for new, old in zip(sent_packets(), before, strict=True))
    assert r / (r + d) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("hung", ["ip", "tc", "ethtool"])
def test_a_tool_that_hangs_is_named_in_one_line(tmp_path, monkeypatch, hung):
    for tool in iproute.PACKAGES:
        (tmp_path / tool).write_text("#!/bin/sh\n" + "exec sleep 60\n" * (tool == hung))
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(iproute, "TIMEOUT_S", 1)
    with pytest.raises(UserError, match=f"^{hung} .* did not finish in 1 s$"):
        queue_loop.create("s1", 2, None)


@pytest.mark.parametrize("policy", POLICIES)
def test_no_rate_that_is_taken_gives_tc_a_size_that_it_refuses(monkeypatch, policy):
    lines = []
    monkeypatch.setattr(iproute, "batch", lambda _, own, **__: lines.extend(own))
    link, driver = Link(2, MAX_RATE_BPS, policy=policy, d_s=1, buffer_s=1), HtbQueues("s1")
    decision, _ = POLICIES[policy].decide(link, driver.buffer_bytes(link), IDLE, None)
    run(driver.apply([PortQueues(link, decision.queues)]))
    assert max(map(int, re.findall(r"(?:burst|limit) (\d+)", " ".join(lines)))) < 1 << 32
    assert driver.link_fault(link) is None
    assert "at most 1Tbit" in driver.link_fault(link.at_rate(2 * MAX_RATE_BPS))
