"""Experiments from a few lines of YAML, and packets whose wait, loss and marks a test sets."""

import json

import numpy as np

from rdlab import results
from rdlab.experiment import expand
from rdlab.experiment.flows import FIRST_PORT, Traffic
from rdlab.measure.analysis import Analysis
from rdlab.measure.capture import MARKED, OUTGOING, PACKET
from rdlab.measure.tally import Tally
from rdlab.measure.timeline import Timeline

BASE = """\
topology: dumbbell
duration: 20s
warmup: 2s
traffic:
  r: {kind: tcp, class: R, cc: reno, from: h1, to: h3, ramp: 0s}
  d: {kind: tcp, class: D, cc: reno, from: h2, to: h4, ramp: 0s}
"""
FRAME_BYTES = 1000
FIXED_S = 0.020 + FRAME_BYTES * 8 / 20e6


def cases(tmp_path, text="", base=BASE, **options):
    path = tmp_path / "test.yaml"
    path.write_text(base + text)
    return expand.load(path, **options)[2]


def planned(cases):
    """As results.json holds them."""
    return json.loads(json.dumps([case.planned() for case in cases]))


def packets(flow, sent_s, wait_s=0.0, lost=False, marked=False, fixed_s=FIXED_S):
    """What both hosts capture of one flow."""
    sent = np.zeros(len(sent_s), PACKET)
    sent["time_s"] = sent_s
    sent["key"] = (flow << 48) + (sent_s * 1e6).astype("u8")
    sent["frame_bytes"] = FRAME_BYTES
    sent["source_port"], sent["destination_port"] = 40_000, FIRST_PORT + flow
    received = sent.copy()
    sent["flags"] = OUTGOING
    received["time_s"] += fixed_s + wait_s
    received["flags"] = np.multiply(marked, MARKED)
    return np.concatenate([sent, received[~np.broadcast_to(lost, len(sent))]])


def steady(per_second, start_s=0, stop_s=20):
    return start_s + (np.arange((stop_s - start_s) * per_second) + 0.5) / per_second


def analyse(case, *flows, completions=(), policy="rd", seed=1):
    """Feeds the packets in the order of time, a fifth of a second at once, as a run does."""
    tally = Tally(Timeline(Traffic(case, seed), policy))
    everything = np.concatenate(flows)
    everything = everything[np.argsort(everything["time_s"], kind="stable")]
    batches = (everything["time_s"] * 5).astype(int)
    for batch in range(batches.max() + 1):
        tally.add(everything[batches == batch])
    run = {"case": case.name, "policy": policy, "seed": seed, "faults": []}
    run["health"] = {"failed_connections": 0}
    run["switch_word"] = {"s1>s2": {"R": {}, "D": {}}}
    return results.plain(run | Analysis(tally, completions).result())
