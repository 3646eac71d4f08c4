"""How long the commands take that start no network: `python -m bench.cli_start`."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.metrics import Metric, growth, present
from bench.timing import fastest_s

COMMANDS = (
    *((name, "--help") for name in ("rdctl", "rdlab", "rdhost", "rdswitch")),
    ("rdctl", "check", "deploy/ratedelay.yaml"),
    ("rdlab", "list"),
    ("rdlab", "check", "dumbbell"),
    ("rdlab", "check", "rd-table"),
)
POINTS = 100


def _sweep(scratch: Path, points: int) -> Path:
    group = {"kind": "tcp", "cc": "reno", "from": "west", "to": "east"}
    sweep = {"g.count": list(range(1, points + 1))}
    path = scratch / f"{points}.yaml"
    path.write_text(
        json.dumps({"topology": "parking-lot", "traffic": {"g": group}, "sweep": sweep})
    )
    return path


def metrics() -> Iterator[Metric]:
    for words in COMMANDS:
        yield Metric(" ".join(words), fastest_s(*words), "s", most=1)
    with tempfile.TemporaryDirectory() as scratch:
        sizes = POINTS, 10 * POINTS
        times_s = [fastest_s("rdlab", "check", _sweep(Path(scratch), n), repeats=1) for n in sizes]
    yield from growth(f"rdlab check, {POINTS} points", times_s, "s")


if __name__ == "__main__":
    present(metrics)
