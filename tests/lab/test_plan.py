"""`rdlab plan`."""

import subprocess
from dataclasses import replace

import pytest

from rdcommon.errors import UserError
from rdlab.experiment import expand
from rdlab.plan import answer, question
from tests.support.lab import SCRIPTS

PORT = question.Question(1e9, (0.02, 0.08), "embedded", 1, 0.25, 8, 2, 10, 2, 1.5e6, 5, "cubic")


@pytest.mark.parametrize(
    "text", ["10ms-80ms", "10-80ms", "10 ms - 80 ms", "80ms,10ms", "0.01s..80ms"]
)
def test_a_range_of_rtts_is_read_as_people_write_it(text):
    assert question.parse_rtt(text) == (0.01, 0.08)


@pytest.mark.parametrize("text", ["", "40", "10-80", "-5ms", "1ms-2ms-3ms"])
def test_an_rtt_that_is_no_time_is_refused(text):
    with pytest.raises(UserError, match="write"):
        question.parse_rtt(text)


@pytest.mark.parametrize(
    ("port", "buffer", "ds"),
    [
        ({}, "250ms", ["2ms", "5ms", "10ms"]),
        ({"rate_bps": 1e6}, "250ms", ["50ms", "100ms", "200ms"]),
        ({"target": "tofino1"}, "28.6ms", ["2ms", "5ms", "10ms"]),
        ({"target": "tofino2", "links": 8}, "7.1ms", ["2ms", "5ms", "10ms"]),
        ({"target": "tofino1", "rate_bps": 1e11}, "286us", ["200us", "500us"]),
    ],
)
def test_it_tries_the_values_of_d_that_the_real_buffer_and_the_rate_allow(port, buffer, ds):
    experiment = question.experiment(replace(PORT, **port), (), (), None)
    assert (experiment["buffer"], experiment["cases"]["rd"]["sweep"]["d"]) == (buffer, ds)


def case(k, d, **metrics):
    metrics = {"utilisation": 1, "ratio_error": 0, "calls.loss": metrics.pop("loss", 0)} | metrics
    summary = {"valid_runs": 1, "figures": {name: {"mean": v} for name, v in metrics.items()}}
    return {"point": {"k": k, "d": d} if k else {}, "policies": {"rd": summary}}


@pytest.mark.parametrize(
    ("cases", "advice"),
    [
        (
            [case(2, "2ms", loss=0.01), case(2, "10ms"), case(2, "5ms")],
            "Choose `rdctl set -k 2 -d 5ms`",
        ),
        ([case(2, "2ms", utilisation=0.9), case(4, "2ms")], "Choose `rdctl set -k 4 -d 2ms`"),
        (
            [case(2, "2ms", loss=0.05), case(4, "5ms", ratio_error=0.5)],
            "-k 4 -d 5ms`: k is not held",
        ),
    ],
)
def test_the_advice_follows_its_stated_rule(cases, advice):
    assert advice in answer.advice({"cases": [case(None, None), *cases]})


@pytest.mark.virtual
def test_it_runs_the_sweep_and_leaves_an_experiment_that_can_be_run_again(tmp_path):
    options = ["10Mbit", "--video-calls", "0", "-k", "2", "-d", "10ms", "--duration", "6s"]
    done = subprocess.run(
        [SCRIPTS / "rdlab", "plan", *options, "--jobs", "1"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    first, heads, _, fifo, rd, *_ = done.stdout.splitlines()
    assert first == "10Mbit on embedded, with a buffer of 250ms (312kB)"
    assert ("call loss" in heads, "web median" in heads, "video" in heads) == (True, True, False)
    assert ("drop-tail" in fifo, rd.split()[:2]) == (True, ["2", "10ms"])
    assert "`rdctl set -k 2 -d 10ms`" in done.stdout
    assert len(expand.load(tmp_path / "out/plan/plan.yaml")[2]) == 2
