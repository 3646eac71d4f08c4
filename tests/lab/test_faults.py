"""`rdlab run` loses no finished run, when it is interrupted or repeated or the disk fills up."""

import errno
import fcntl
import itertools
import json
import os
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rdlab import campaign, cli, results
from tests.lab.synthetic import BASE, analyse, cases, packets, steady


@pytest.fixture
def rdlab(tmp_path, monkeypatch):
    """Runs two seeds with made-up packets. `rdlab.ran` lists the runs that it has started."""
    [case] = cases(tmp_path, base=BASE.replace("20s", "3s"))
    outcome = analyse(case, packets(0, steady(10, 0, 3)))

    serials = itertools.count()

    def run(case, policy, seed, *_):
        invoke.ran.append(seed)
        faults = ["too slow"] * (seed in invoke.invalid)
        return outcome | {"seed": seed, "faults": faults, "serial": next(serials)}

    def invoke(out, *options):
        invoke.ran = []
        words = ["run", str(tmp_path / "test.yaml"), "--seeds", "2", "--out", str(out), *options]
        return CliRunner().invoke(cli.app, words)

    invoke.invalid = ()
    monkeypatch.setattr(campaign, "run", run)
    monkeypatch.setattr(campaign.programs, "require", lambda _: None)
    monkeypatch.setattr("rdlab.report.html.render", lambda _: "a report")
    return invoke


def stored(out):
    return [json.loads(path.read_text())["seed"] for path in out.glob("unfinished-runs/[!.]*")]


def assert_resumes(rdlab, out):
    missing = sorted({1, 2} - set(stored(out)))
    assert rdlab(out).exit_code == 0
    assert rdlab.ran == missing
    assert [run["seed"] for run in results.read(out / "results.json")["runs"]] == [1, 2]
    assert sorted(path.name for path in out.rglob("*")) == ["report.html", "results.json"]


def test_ctrl_c_at_any_line_that_stores_a_run_leaves_only_whole_files(rdlab, tmp_path):
    storing = {results.write.__code__, campaign.Campaign._keep.__code__}
    struck = set()

    def strike(frame, event, _):
        place = frame.f_code, frame.f_lineno
        if event == "line" and rdlab.ran == [1, 2] and place not in struck:
            struck.add(place)
            raise KeyboardInterrupt
        return strike if frame.f_code in storing else None

    for out in (tmp_path / str(number) for number in itertools.count()):
        before = sys.gettrace()
        sys.settrace(strike)
        try:
            done = rdlab(out)
        finally:
            sys.settrace(before)
        if done.exit_code == 0:
            break
        assert (done.exit_code, "the same command resumes" in done.output) == (130, True)
        assert 1 in stored(out)
        assert_resumes(rdlab, out)
    assert len(struck) > 8


@pytest.mark.parametrize(("files", "kept"), [(1, [1]), (2, [1, 2]), (3, [1, 2])])
def test_a_disk_that_fills_up_at_any_file_costs_no_stored_run(rdlab, tmp_path, files, kept):
    written = itertools.count()

    def fsync(_):
        if next(written) >= files:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        error = rdlab(out := Path(tmp_path, "out")).exception
    assert str(error).startswith(f"cannot write {out}/")
    assert "No space left" in str(error)
    assert sorted(stored(out)) == kept
    assert_resumes(rdlab, out)


@pytest.mark.parametrize("options", [(), ("--seed", "2"), ("--limit", "0"), ("--policy", "red")])
def test_results_that_a_later_call_replaces_are_set_aside(rdlab, tmp_path, options):
    rdlab(out := tmp_path / "out")
    before = {file.name: file.read_bytes() for file in out.iterdir()}
    output = rdlab(out, "--no-report", *options).output
    [folder] = (out / "earlier").iterdir()
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before
    assert str(folder) in output
    assert not (out / "report.html").exists()


def test_a_file_that_is_not_ours_is_set_aside_too(rdlab, tmp_path):
    (tmp_path / "results.json").write_bytes(b"\xff mine")
    assert rdlab(tmp_path).exit_code == 0
    assert [file.read_bytes() for file in tmp_path.glob("earlier/*/*")] == [b"\xff mine"]


def test_an_experiment_done_in_parts_sets_nothing_aside(rdlab, tmp_path):
    out = tmp_path / "out"
    assert "Only 1 of 2 runs" in rdlab(out, "--limit", "1").output
    assert stored(out) == [1]
    assert_resumes(rdlab, out)


def test_redo_invalid_repeats_only_the_invalid_runs(rdlab, tmp_path):
    rdlab.invalid = [1]
    assert rdlab(out := tmp_path / "out").exit_code == 3
    rdlab.invalid = []
    assert (rdlab(out, "--redo-invalid").exit_code, rdlab.ran) == (0, [1])
    assert [run["serial"] for run in results.read(out / "results.json")["runs"]] == [2, 1]
    assert not (out / "earlier").exists()


def test_fresh_does_not_resume(rdlab, tmp_path):
    rdlab(out := tmp_path / "out", "--limit", "1")
    rdlab(out, "--fresh")
    assert rdlab.ran == [1, 2]


@pytest.mark.parametrize("text", ["", '{"key": ', "{}", "[]"])
def test_a_damaged_stored_run_is_named_and_repeated(rdlab, tmp_path, text):
    rdlab(out := tmp_path / "out", "--limit", "1")
    [file] = out.glob("unfinished-runs/*")
    file.write_text(text)
    done = rdlab(out)
    assert (done.exit_code, rdlab.ran) == (0, [1, 2])
    assert str(file) in done.output


def test_two_calls_cannot_write_to_one_folder(rdlab, tmp_path):
    descriptor = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    error = rdlab(tmp_path).exception
    os.close(descriptor)
    assert ("another run writes to" in str(error), rdlab.ran) == (True, [])
