"""What a run costs on the virtual clock: `python -m bench.virtual_clock`.

The baseline is the lab from before it was tuned for that clock, run in the same kernel and also on
one core.
"""

import json
import os
import py_compile
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bench import revision
from bench.metrics import Metric, present
from rdcommon.errors import UserError
from rdlab.virtual import guest

UNCHANGED = "9db0db8"
REPEATS = 3
SHORTEST = """\
topology: dumbbell
duration: 1s
warmup: 0s
traffic:
  one: {kind: voice, class: D, from: h1, to: h3, ramp: 0s}
  other: {kind: voice, class: D, from: h2, to: h4, ramp: 0s}
"""
# Each load is run for two durations. The difference leaves out start-up and slow start.
LOADS = {
    "20 Mbit/s, the demo": (["demo", "--policy", "rd"], 3, 13),
    "100 Mbit/s, the thesis's 400 flows": (["speed", "--case", "thesis"], 4, 14),
    "1 Gbit/s": (["speed", "--case", "gigabit", "--set", "mtu=1500", "--set", "buffer=10ms"], 2, 6),
}
Lab = Callable[[Sequence[str]], tuple[float, int]]
"""Takes the arguments of `rdlab run`, and gives its seconds and the packets that it sent."""


def _rdlab(arguments: Sequence[str], out: Path, environment: dict[str, str]) -> int:
    words = [
        sys.executable,
        "-P",
        "-m",
        "rdlab",
        "run",
        *arguments,
        "--no-report",
        "--out",
        str(out),
    ]
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"{' '.join(words)} failed: {done.stdout}{done.stderr}")
    run, *_ = json.loads((out / "results.json").read_text())["runs"]
    return int(run["health"]["sent_packets"])


def _today(arguments: Sequence[str]) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        packets = _rdlab([*arguments, "--clock", "virtual"], Path(out), {})
        return time.perf_counter() - start, packets


def _unchanged(tree: Path) -> Lab:
    environment = revision.unpack(UNCHANGED, tree)
    # Some builds of Python lack memfd_create. A guest's /tmp is in memory too.
    tcp = tree / "hosts/rdhost/traffic/tcp.py"
    in_memory = 'os.open("/tmp", os.O_TMPFILE | os.O_RDWR)'
    tcp.write_text(tcp.read_text().replace('os.memfd_create("zeros")', in_memory))
    py_compile.compile(str(tcp), doraise=True)

    def run(arguments: Sequence[str]) -> tuple[float, int]:
        start = time.perf_counter()
        packets = guest.call(_rdlab, arguments, Path("out"), environment)
        return time.perf_counter() - start, packets

    return run


def _quickest(labs: Sequence[Lab], arguments: Sequence[str]) -> list[tuple[float, int]]:
    """Each lab's quickest run. They take turns, so that a slow spell of the machine hits both."""
    rounds = [[lab(arguments) for lab in labs] for _ in range(REPEATS)]
    return [min(runs) for runs in zip(*rounds, strict=True)]


def _slopes(
    labs: Sequence[Lab], arguments: Sequence[str], short_s: int, long_s: int
) -> Iterator[tuple[float, float]]:
    """For each lab, the microseconds of a packet, and the seconds of a simulated second."""
    shorts, longs = (
        _quickest(labs, [*arguments, "--warmup", "0s", "--duration", f"{seconds}s"])
        for seconds in (short_s, long_s)
    )
    for (first_s, first), (second_s, second) in zip(shorts, longs, strict=True):
        more_s = second_s - first_s
        yield 1e6 * more_s / (second - first), more_s / (long_s - short_s)


def metrics() -> Iterator[Metric]:
    with tempfile.TemporaryDirectory() as scratch:
        labs = _unchanged(Path(scratch, "unchanged")), _today
        (shortest := Path(scratch, "shortest.yaml")).write_text(SHORTEST)
        firsts_s, sixes_s = (
            [seconds for seconds, _ in _quickest(labs, [str(shortest), "--seeds", n])] for n in "16"
        )
        furthers_s = [(six_s - one_s) / 5 for one_s, six_s in zip(firsts_s, sixes_s, strict=True)]
        for what, (before_s, now_s) in (
            ("the first run", firsts_s),
            ("each further run", furthers_s),
        ):
            yield Metric(f"{what} of one idle second: unchanged", before_s, "s")
            yield Metric("  --clock virtual", now_s, "s", most=round(before_s / 2, 2))
        for name, load in LOADS.items():
            (before_us, _), (now_us, pace) = _slopes(labs, *load)
            yield Metric(f"{name}, a packet: unchanged", before_us, "us")
            yield Metric("  --clock virtual", now_us, "us", most=round(before_us / 2, 2))
            yield Metric("  a simulated second", pace, "s", most=1 if "thesis" in name else None)


if __name__ == "__main__":
    # A guest finds a function by its module's name, which here would be __main__.
    from bench import virtual_clock

    present(virtual_clock.metrics)
