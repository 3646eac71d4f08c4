"""What a frame costs the embedded switch, beside an earlier revision and with many rules.

`python -m bench.frame_cost [--beside REVISION]`. The metric is the switch's processor time under
`rd` at a fixed rate. The switches that are compared run together and get their frames in turns,
so the machine's drift touches them alike.
"""

import os
import random
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from ipaddress import ip_network
from pathlib import Path
from typing import Any

import click

from bench import revision
from bench.metrics import Metric, present
from bench.policy_rate import FRAME_BYTES, FRAMES_PER_S
from bench.rig import FLOWS, forwarding, trial, udp_frame

BEFORE_RULES = "e48c162"
ROUNDS = 9
RULES = (10, 1000)


def _cpu_s(pid: int) -> float:
    """Finer than the process's own total, which is in ticks. The switch's threads never end."""
    paths = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in paths) / 1e9


def _costs_us(variants: Sequence[dict[str, Any]], frames: list[bytes]) -> list[list[float]]:
    """For each variant of `forwarding`, a frame's cost in each round."""
    costs: list[list[float]] = [[] for _ in variants]
    with ExitStack() as stack:
        rigs = []
        for options in variants:
            source, pid = stack.enter_context(forwarding("embedded", "rd", **options))
            rigs.append((source, pid, stack.enter_context(Path("/proc/thread-self/ns/net").open())))
        for _ in range(ROUNDS):
            for own, (source, pid, namespace) in zip(costs, rigs, strict=True):
                os.setns(namespace, os.CLONE_NEWNET)
                before_s = _cpu_s(pid)
                _, passed = trial(source, frames, FRAMES_PER_S)
                own.append(1e6 * (_cpu_s(pid) - before_s) / passed)
    return costs


def _compare(names: Sequence[str], costs: list[list[float]], most: float) -> Iterator[Metric]:
    for name, own in zip(names, costs, strict=True):
        yield Metric(f"processor time a frame: {name}", statistics.median(own), "us")
    ratios = [second / first for first, second in zip(*costs, strict=True)]
    yield Metric("  the second over the first", statistics.median(ratios), most=most)


def _rules(count: int) -> list[dict[str, object]]:
    """Customers' prefixes, services and VLANs. Only the last matches any of the frames."""
    rng = random.Random(0)
    # No two rules overlap, since the controller refuses one that the earlier ones hide.
    numbers = iter(rng.sample(range(2, 2048), count))

    def prefix(number: int) -> str:
        if rng.random() < 0.6:
            address = 10 << 24 | 1 << 23 | number << 12 | rng.getrandbits(12)
            return str(ip_network((address, rng.randint(20, 32)), strict=False))
        address = 0x20010DB8 << 96 | number << 84 | rng.getrandbits(84)
        return str(ip_network((address, rng.choice([44, 48, 56, 64, 128])), strict=False))

    def match() -> dict[str, object]:
        number = next(numbers)
        port = 6000 + 29 * number
        kinds: list[dict[str, object]] = [
            {"source": prefix(number)},
            {"destination": prefix(number), "ingress_port": 1},
            {"either_address": prefix(number), "protocol": "udp"},
            {"destination": prefix(number), "protocol": "tcp", "destination_port": port},
            {"protocol": "udp", "source_port": f"{port}-{port + rng.randrange(1, 29)}"},
            {"vlan": number, "dscp": rng.randrange(64)},
        ]
        return rng.choice(kinds)

    matches: list[dict[str, object]] = [*(match() for _ in range(count - 1)), {"dscp": 46}]
    return [{"name": f"r{n}", "class": "RD"[n % 2], **own} for n, own in enumerate(matches)]


def _scattered_frames() -> list[bytes]:
    """Many addresses, so that the lookups do not stay within a few cache lines."""
    rng = random.Random(0)
    frames = [bytearray(udp_frame(FRAME_BYTES, flow)) for flow in range(256)]
    for frame in frames:
        for at in (27, 31):
            frame[at : at + 3] = rng.getrandbits(23).to_bytes(3)
    return [bytes(frame) for frame in frames]


def metrics(beside: str) -> Iterator[Metric]:
    with tempfile.TemporaryDirectory() as scratch:
        environment = revision.unpack(beside, Path(scratch, "tree"))
        frames = [udp_frame(FRAME_BYTES, flow) for flow in range(FLOWS)]
        costs = _costs_us([{"environment": environment}, {}], frames)
    yield from _compare([beside, "this checkout"], costs, most=1.2)
    costs = _costs_us([{"rules": _rules(count)} for count in RULES], _scattered_frames())
    yield from _compare([f"{count:,} rules" for count in RULES], costs, most=2)


@click.command()
@click.option("--beside", default=BEFORE_RULES, metavar="REVISION", help="What to compare with.")
def main(beside: str) -> None:
    present(lambda: metrics(beside))


if __name__ == "__main__":
    main()
