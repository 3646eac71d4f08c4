"""Each Tofino binary, run on the model, does with frames what the embedded switch does.

The bytes and the port of every frame are compared, the queue of those that are traced, and all
counters at the end. $RD_MODEL_FRAMES sets how many generated frames go through policy rd.
"""

import os
import random

import pytest

from rdctl.model import Link
from rdctl.pipeline.entries import action, key
from rdctl.policies.rd.heavy import T_S
from tests.p4src.compiler import BUILDS
from tests.p4src.dataplane.raw import judge
from tests.p4src.dataplane.shapes import CARRIERS, NOT_IP, PACKETS, frames
from tests.p4src.model.harness import PROGRAMS, find_harness
from tests.p4src.model.pair import INSERT, QUEUES
from tests.p4src.model.scenes import MANAGED, UNMANAGED, Scene, policy_links, rd_links
from tests.p4src.model.traffic import Arrival
from tests.support import rules
from tests.support.frames import ECT0, ECT1, NOT_ECT, TCP, UDP, D, R, between
from tests.support.virtual import MS

pytestmark = [pytest.mark.tofino, pytest.mark.p4c, pytest.mark.timeout(1800)]

RD_FRAMES = int(os.environ.get("RD_MODEL_FRAMES") or 600)
# The harness's clock all but stands still, so a longer run would end with every flow at its limit.
BATCH_FRAMES = 2500
SHAPES = [
    *(frame for n, kind in enumerate(PACKETS) for frame in frames(kind, (R, D)[n % 2] << 2 | ECT0)),
    *map(bytes, NOT_IP),
]


def needing_harness(build):
    chip = BUILDS[build][1]
    reason = f"the Tofino model's {PROGRAMS[chip][0]} is not on PATH"
    return pytest.mark.skipif(not find_harness(chip), reason=reason)


def on(*builds):
    return pytest.mark.parametrize(
        "build", [pytest.param(build, marks=needing_harness(build)) for build in builds]
    )


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


def flows_to_mark(size):
    """New flows of four packets each, with the checksums at which a mark borrows."""
    kinds = [(ecn, 4, checksum) for ecn in (ECT0, ECT1) for checksum in (0, 1, 2)]
    kinds += [(ECT0, 6, None), (ECT1, 6, None), *[(NOT_ECT, 4, 0)] * 4]
    for port, (ecn, version, checksum) in enumerate(kinds, 2000):
        frame = between(3, 4, port, D, size, ecn, version=version)
        yield from [frame[:24] + checksum.to_bytes(2) + frame[26:] if version == 4 else frame] * 4


@on(*BUILDS)
def test_frames_of_every_shape_and_flows_that_are_policed_or_marked(build, folder):
    link, other = (Link(port, 3e5) for port in MANAGED[:2])
    outrunning = [
        between(1, 2, port, dscp, size, protocol=TCP)
        for size in (9000, 1500, 64)
        for port, dscp in ((1000, R), (1001, D))
    ]
    sent = [*(frame.ljust(60, b"\0") for frame in SHAPES), *outrunning * 6]
    scene = Scene(build, [link, other], traced=range(20))
    for number, frame in enumerate(sent):
        scene.send(Arrival(number * 5 * MS, link.port, frame, 0, True))

    # While the clock stands still, the controller's rates leave no room for a marked flow.
    bits = 8 * 1000
    limits = judge(other.port, d_heavy=bits / (0.7 * T_S), d=bits / (1.4 * T_S))
    scene.pair.write(shares := key("rd_shares", port=other.port), limits[shares])
    for frame in flows_to_mark(bits // 8):
        scene.send(Arrival(len(sent) * 5 * MS, other.port, frame, 0, False))

    fates = scene.compare(folder)
    assert fates["rewritten"] >= 6
    assert fates.keys() >= {
        f"queue {QUEUES.R}",
        f"queue {QUEUES.D}",
        "rd_refusals.cells",
        "rd_heavy_flows.ages.cells",
    }


@on("tofino1")
@pytest.mark.parametrize("first", range(0, RD_FRAMES, BATCH_FRAMES))
def test_generated_frames_under_rd_beside_unmanaged_ports(build, first, folder):
    seed = first // BATCH_FRAMES
    scene = Scene(build, rd_links(random.Random(seed)), traced=range(200, 250))
    scene.generate(seed, min(BATCH_FRAMES, RD_FRAMES - first))
    assert scene.compare(folder).keys() >= {"managed", "unmanaged", "rd_flows.ages.cells"}


@on("tofino1", "tofino2")
def test_rules_choose_the_class_and_rewrite_the_dscp(build, folder):
    rng = random.Random(1)
    links = [Link(port, 1e9) for port in MANAGED[:2]]
    config, _ = rules.some_config(rng, rules=12, most_entries=20)
    for rule in config["rules"]:
        if "ingress_port" in rule:
            rule["ingress_port"] = [links[0].port - 1]
    config["untrusted"] = {"ports": [links[0].port - 1], "remark": 8}
    scene = Scene(build, links, blocks=[rules.block(config)])
    for serial in range(300):
        frame = bytes(rules.some_frame(rng, rng.randrange(1 << 16))).ljust(100, b"\0")
        scene.send(Arrival(serial * MS, rng.choice(links).port, frame, 0, True))
    fates = scene.compare(folder)
    assert fates["rewritten"] > 50
    assert fates["rd_ruled.cells"] > 100


@on("tofino1", "tofino2")
def test_a_watch_counts_each_flows_fate_on_both_sides_of_the_queue(build, folder):
    link = Link(MANAGED[0], 3e5)
    scene = Scene(build, [link])
    scene.pair.write(key("rd_watched_links", port=link.port), action("rd_watch", counts=1), INSERT)
    scene.generate(2, 200)
    fates = scene.compare(folder)
    assert fates["rd_watched_in.fates.cells"] >= fates["rd_watched_out.fates.cells"] > 0


@on("policies")
def test_generated_frames_under_every_policy(build, folder):
    links = policy_links(build)
    scene = Scene(build, links)
    scene.generate(0, 700)
    fates = scene.compare(folder)
    assert fates.keys() >= {"unmanaged", "rewritten", "rd_tagged.cells"}
    assert fates.keys() >= {f"port {link.port}" for link in links}


@on("tofino1", "policies", "tofino2")
def test_a_frame_that_ends_within_a_header_never_loses_a_byte(build, folder):
    """Tofino 1 pads it, unless the parser was looking ahead into UDP. Tofino 2 drops it."""
    whole = [frames(kind, 0)[tags] for kind in ("IPv6 UDP", "IPv4 UDP") for tags in (0, 2)]
    whole += [frame[:-88] + frame[-88:].replace(b"\x11", b"\x06", 1) for frame in whole[:2]]
    scene = Scene(build, [])
    for frame in whole:
        for size in (60, 61, 62, 64, 67, 70, 73):
            scene.send(Arrival(0, UNMANAGED[0], frame[:size], 0, True))

    seen, expected = scene.pair.run(folder)
    assert [left.frame for left in expected.left.values()] == scene.pair.sent
    for serial, frame in enumerate(scene.pair.sent):
        double_tagged = frame[20:22] == b"\x86\xdd"
        dropped = {
            "tofino1": double_tagged and frame[28] == UDP and len(frame) < 62,
            "policies": double_tagged and frame[28] == UDP and len(frame) < 62,
            "tofino2": double_tagged and len(frame) < 62,
        }[build]
        assert (serial not in seen.left) == dropped, frame.hex()
        if not dropped:
            padding = seen.left[serial].frame.removeprefix(frame)
            assert len(padding) <= {"tofino1": 2, "policies": 11, "tofino2": 0}[build], frame.hex()


@on("tofino1", "policies", "tofino2")
def test_a_cut_frame_in_any_encapsulation_is_dropped_or_keeps_its_bytes(build, folder):
    scene = Scene(build, [])
    for carrier in ("PPPoE, QinQ", "MPLS 4 deep, QinQ"):
        for kind in ("IPv6 TCP", "GTP-U"):
            for packet in PACKETS[kind](0):
                frame = CARRIERS[carrier](packet)
                for size in range(60, 100, 2):
                    scene.send(Arrival(0, UNMANAGED[0], frame[:size], 0, True))

    seen, _ = scene.pair.run(folder)
    for serial, frame in enumerate(scene.pair.sent):
        left = seen.left.get(serial)
        # The deepest headers end at byte 94.
        if len(frame) >= 94:
            assert left.frame == frame
        elif left:
            assert left.frame.startswith(frame), frame.hex()
