"""Runs `rdlab run` as a user does."""

import json
import subprocess

from tests.support.lab import SCRIPTS

VIRTUAL = ("--clock", "virtual")


def start(tmp_path, text, *options, out="out", before=(), **settings):
    (tmp_path / "x.yaml").write_text(text)
    # A shell's background jobs inherit an ignored Ctrl-C.
    command = ["env", "--default-signal=INT", SCRIPTS / "rdlab", "run", "x.yaml", "--out", out]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*before, *command, *options], cwd=tmp_path, **pipes, **settings)


def finish(tmp_path, process, out="out"):
    """The runs, and what the command printed."""
    output = process.communicate()[0]
    assert (tmp_path / out / "results.json").exists(), output
    return json.loads((tmp_path / out / "results.json").read_text())["runs"], output


def virtual_runs(tmp_path, text, *options):
    """The runs of an experiment on the virtual clock, all of which must be valid."""
    runs, output = finish(tmp_path, start(tmp_path, text, *VIRTUAL, "--no-report", *options))
    assert not any(run["faults"] for run in runs), output
    return runs


def quantile(run, group, share):
    return dict(run["groups"][group]["wait_quantiles"])[share]
