"""The cost of measuring and reporting, on made-up captures: `python -m bench.lab_analysis`.

The traffic is that of the thesis's simple topology: 400 flows, and 100 Mbit/s each way.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from bench.metrics import Metric, growth, present
from bench.timing import cost
from rdlab import results
from rdlab.experiment import expand
from rdlab.experiment.flows import FIRST_PORT, Traffic
from rdlab.measure.analysis import Analysis
from rdlab.measure.capture import OUTGOING, PACKET, Packets, join
from rdlab.measure.tally import Tally
from rdlab.measure.timeline import BIN_S, Timeline
from rdlab.measure.validity import Health

PACKETS_PER_BIN = 5000
LOSS = 0.01
POINTS = 10


def _captures(timeline: Timeline) -> Iterator[Packets]:
    """What all hosts see in each bin: data as it leaves and arrives, and acknowledgements."""
    random, under_way = np.random.default_rng(1), np.empty(0, PACKET)
    for number in range(timeline.bins):
        flows = random.integers(len(timeline.group_of), size=PACKETS_PER_BIN)
        sent = np.zeros(PACKETS_PER_BIN, PACKET)
        sent["time_s"] = (number + np.sort(random.random(len(sent)))) * BIN_S
        sent["key"] = random.integers(1 << 63, size=len(sent))
        sent["frame_bytes"], sent["destination_port"] = 1014, FIRST_PORT + flows
        arrived = join([sent])
        arrived["time_s"] += timeline.one_way_s[flows] + random.exponential(0.05, len(sent))
        under_way = join([under_way, arrived.compress(random.random(len(sent)) > LOSS)])
        due = under_way["time_s"] < (number + 1) * BIN_S
        arrived, under_way = under_way.compress(due), under_way.compress(~due)
        acks = join([arrived])
        acks["source_port"], acks["destination_port"] = arrived["destination_port"], 0
        sent["flags"] = OUTGOING
        yield join([sent, arrived, acks])


def _analyse(minutes: int, out: Path) -> None:
    """Writes results.json for three policies, and the seconds that one run's analysis took."""
    overrides = {"duration": f"{minutes}min", "policies": ["droptail", "rd-published", "rd"]}
    [case] = expand.load("speed", ["thesis"], overrides)[2]
    tally, taken_s = Tally(Timeline(Traffic(case, 1), "rd")), 0.0
    for packets in _captures(tally.timeline):
        start = time.perf_counter()
        tally.add(packets)
        taken_s += time.perf_counter() - start
    start = time.perf_counter()
    run = results.plain(Analysis(tally, []).result())
    (out / "seconds").write_text(json.dumps([taken_s, time.perf_counter() - start]))
    run |= {"case": case.name, "seed": 1, "faults": [], "switch_word": {run["main_link"]: {}}}
    run["health"] = asdict(Health())
    runs = [run | {"policy": policy, "key": policy} for policy in case.scenario.policies]
    document = results.assemble("bench", "", [case.planned()], runs, len(runs))
    (out / "results.json").write_text(json.dumps(document))


def _run(minutes: int, out: Path) -> list[float]:
    analysis = cost(sys.executable, "-m", "bench.lab_analysis", minutes, out)
    seconds: list[float] = json.loads((out / "seconds").read_text())
    return [*seconds, analysis.peak_mb, *cost("rdlab", "report", out)]


def _sweep_s(points: int, out: Path) -> float:
    """The report of the stored case, repeated as the points of a sweep with five seeds."""
    document = results.read(out / "results.json")
    [case], runs = document["cases"], document["runs"]
    document["cases"] = [case | {"name": f"k={k}", "point": {"k": k}} for k in range(points)]
    document["runs"] = [
        run | {"case": point["name"], "seed": seed}
        for point in document["cases"]
        for run in runs
        for seed in range(5)
    ]
    (out / "sweep.json").write_text(json.dumps(document))
    return cost("rdlab", "report", out / "sweep.json").seconds


def metrics() -> Iterator[Metric]:
    units = {"matching packets": "s", "metrics": "s", "memory of both": "MB"}
    units |= {"rdlab report": "s", "its memory": "MB"}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        for what, *costs in zip(units, _run(1, out), _run(10, out), strict=True):
            yield from growth(f"a run of a minute: {what}", costs, units[what])
        times_s = (_sweep_s(points, out) for points in (POINTS, 10 * POINTS))
        yield from growth(f"rdlab report, {POINTS} points of 15 runs", times_s, "s")


if __name__ == "__main__":
    if sys.argv[1:]:
        _analyse(int(sys.argv[1]), Path(sys.argv[2]))
    else:
        present(metrics)
