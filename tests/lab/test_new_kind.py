"""A new kind of traffic is one class."""

import json
import subprocess
import sys

from tests.lab.synthetic import BASE

# The file format is built from the kinds when it is first imported. So the class is defined in a
# new interpreter before that import, just as a class in kinds.py is.
PROGRAM = """
import sys

from rdlab.experiment.kinds import Steady


class Heartbeat(Steady):
    name = "heartbeat"
    needs = ("beats_per_second",)

    beats_per_second: float | None = None

    def interval_s(self, packet_bytes):
        return 1 / self.beats_per_second


from rdlab.experiment import expand
from rdlab.experiment.flows import Traffic

for case in expand.load(sys.argv[1])[2]:
    print(Traffic(case, seed=1).plans["h2"].to_json())
"""


def expand_with_heartbeat(tmp_path, text):
    (path := tmp_path / "test.yaml").write_text(BASE + text)
    return subprocess.run([sys.executable, "-c", PROGRAM, path], capture_output=True, text=True)


def test_a_file_can_use_a_new_kind_and_sweep_its_keys(tmp_path):
    group = "  x: {kind: heartbeat, count: 2, class: D, from: h2, to: h4}\n"
    done = expand_with_heartbeat(tmp_path, group + "sweep: {x.beats_per_second: [4, 10]}")
    assert done.returncode == 0, done.stderr
    plans = map(json.loads, done.stdout.splitlines())
    streams = [[(s["interval_s"], s["dscp"]) for s in plan["streams"]] for plan in plans]
    assert streams == [[(0.25, 45)] * 2, [(0.1, 45)] * 2]


def test_a_new_kinds_keys_are_refused_for_other_kinds(tmp_path):
    group = "  x: {kind: voice, beats_per_second: 4, from: h2, to: h4}\n"
    assert "means nothing to voice traffic" in expand_with_heartbeat(tmp_path, group).stderr
