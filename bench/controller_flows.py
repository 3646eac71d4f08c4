"""What `rdctl flows` costs the controller at its worst: `python -m bench.controller_flows`.

There are more flows than counters, both classes send more packets than may be sampled, and the
period is the shortest that a config may have.
"""

import random
import shutil
import signal
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import yaml

from bench.metrics import Metric, present
from bench.rig import udp_frame
from rdctl.api import client
from rdctl.cli.flows import fetch
from rdlab.network import programs
from rdlab.network.cabling import Target
from rdlab.network.lab import Lab
from rdlab.topology import Topology

FLOWS = 700
BURST, GAP_S = 15, 0.005
LONGEST_S = 120
WATCHES = 3
NETWORK = {
    "hosts": ["h1", "h2"],
    "switches": ["s1"],
    "links": [
        {"between": ["h1", "s1"]},
        {"between": ["h2", "s1"], "managed": True, "rate": "4Mbit"},
    ],
}


def _send(lab: Lab, done: Event) -> None:
    macs = bytes.fromhex("".join(lab.hosts[name].mac for name in ("h2", "h1")).replace(":", ""))
    frames = [macs + udp_frame(200, flow)[len(macs) :] for flow in range(FLOWS)]
    draw, end = random.Random(1), time.monotonic() + LONGEST_S
    with lab.inside("h1"), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as source:
        source.bind(("eth0", 0))
        while not done.wait(GAP_S) and time.monotonic() < end:
            for frame in draw.choices(frames, k=BURST):
                source.send(frame)


def _costs(lab: Lab) -> tuple[float, float, int]:
    return time.monotonic(), lab.controller.cpu_s(), lab.show()["switches"][0]["missed_periods"]


def _measure(target: Target, lab: Lab) -> Iterator[Metric]:
    ask = partial(client.request, lab.socket)
    before = _costs(lab)
    time.sleep(3)
    idle = _costs(lab)
    for _ in range(WATCHES):
        report = fetch(lambda **more: ask({"command": "flows", "duration": "2s", **more}))
    after = _costs(lab)
    yield Metric(
        f"{target}: a watch that lists {len(report['flows'])} flows takes",
        (after[0] - idle[0]) / WATCHES,
        "s",
    )
    for what, start, end in (("without a watch", before, idle), ("during watches", idle, after)):
        yield Metric(f"  controller {what}", (end[1] - start[1]) / (end[0] - start[0]), "cores")
        yield Metric("    missed periods of 100 ms", end[2] - start[2], most=0)


def _metrics_of(target: Target) -> Iterator[Metric]:
    done = Event()
    network = Topology.model_validate(NETWORK)
    with Lab(network, target, silent_hosts=True) as lab, ThreadPoolExecutor() as pool:
        config = yaml.safe_load(lab.config_path.read_text())
        lab.config_path.write_text(yaml.safe_dump(config | {"period": "100ms"}))
        lab.controller.send(signal.SIGHUP)
        lab.controller.wait_for(lambda: "-> 100ms" in lab.controller.output())
        sending = pool.submit(_send, lab, done)
        try:
            yield from _measure(target, lab)
        finally:
            done.set()
            sending.result()


def metrics() -> Iterator[Metric]:
    yield from _metrics_of("embedded")
    if shutil.which(programs.BMV2):
        yield from _metrics_of("bmv2")


if __name__ == "__main__":
    present(metrics)
