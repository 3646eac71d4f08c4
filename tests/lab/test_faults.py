"""`rdlab run` loses no finished run, when it is interrupted or repeated or the disk fills up."""

import errno
import fcntl
import itertools
import json
import os
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from rdlab import campaign, cli, clocks, results
from tests.lab.synthetic import BASE, analyse, cases, packets, steady


@pytest.fixture
def rdlab(tmp_path, monkeypatch):
    """Runs two seeds with made-up packets. `rdlab.ran` lists the runs that it has started."""
    [case] = cases(tmp_path, base=BASE.replace("20s", "3s"))
    outcome = analyse(case, packets(0, steady(10, 0, 3)))

    serials = itertools.count()

    def worker(_, folder, cases):
        def result():
            *_, seed = own.submit.call_args.args
            invoke.ran.append(seed)
            faults = ["too slow"] * (seed in invoke.invalid)
            return outcome | {"seed": seed, "faults": faults, "serial": next(serials)}

        (log := folder / "log").touch()
        own = Mock(busy=False, progress=0, folder=folder, log=log, result=result)
        return own

    def invoke(out, *options):
        invoke.ran = []
        words = ["run", str(tmp_path / "test.yaml"), "--seeds", "2", "--out", str(out), *options]
        return CliRunner().invoke(cli.app, words)

    invoke.invalid = ()
    monkeypatch.setattr(clocks.RealClock, "worker", worker)
    monkeypatch.setattr(clocks.RealClock, "require", lambda *_: None)
    monkeypatch.setattr(
        "rdlab.report.html.render", lambda _: "<title>test \N{MIDDLE DOT} ratedelay</title>"
    )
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
        location = frame.f_code, frame.f_lineno
        if event == "line" and rdlab.ran == [1, 2] and location not in struck:
            struck.add(location)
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


def report(*words):
    return CliRunner().invoke(cli.app, ["report", *map(str, words)])


def test_shards_do_every_run_once_and_join_into_the_whole(rdlab, tmp_path):
    with (tmp_path / "test.yaml").open("a") as file:
        file.write("goals: [{figure: r.loss, at_most: 1%}]\n")
    rdlab(whole := tmp_path / "whole", "--seeds", "3")
    ran = []
    for number in range(1, 5):
        done = rdlab(tmp_path / str(number), "--seeds", "3", "--shard", f"{number}/4")
        assert (done.exit_code, "Only" in done.output) == (0, False)
        ran += rdlab.ran
    assert ran == [1, 2, 3]

    out = tmp_path / "joint"
    assert "Only 2 of 3 runs" in report(tmp_path / "3", tmp_path / "1", "--out", out).output
    assert "Only" not in report(*(tmp_path / name for name in "42311"), "--out", out).output
    joint, expected = (results.read(folder / "results.json") for folder in (out, whole))
    assert [run["seed"] for run in joint["runs"]] == [1, 2, 3]
    assert joint["cases"] == expected["cases"]
    assert joint["cases"][0]["goals"][0]["met"]
    assert not (out / "earlier").exists()


def test_joining_prefers_a_valid_run(rdlab, tmp_path):
    rdlab.invalid = [1]
    rdlab(tmp_path / "a")
    rdlab.invalid = []
    rdlab(tmp_path / "b", "--seed", "1")
    rdlab(tmp_path / "c", "--seed", "2")
    report(*(tmp_path / name for name in "abc"), "--out", tmp_path / "joint")
    runs = results.read(tmp_path / "joint/results.json")["runs"]
    assert [(run["seed"], run["serial"]) for run in runs] == [(1, 2), (2, 1)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(experiment="other"), "give the folders of one experiment"),
        (lambda d: d["plan"][0]["settings"].update(duration="9s"), "with other settings"),
        (lambda d: d["runs"][0].update(clock="virtual"), "another clock"),
        (lambda d: d.pop("plan"), "report it alone"),
    ],
)
def test_results_that_do_not_belong_together_are_not_joined(rdlab, tmp_path, change, message):
    for name in "ab":
        rdlab(tmp_path / name)
    change(document := results.read(tmp_path / "b/results.json"))
    (tmp_path / "b/results.json").write_text(json.dumps(document))
    error = report(tmp_path / "a", tmp_path / "b", "--out", tmp_path / "joint").exception
    assert message in str(error)
    assert not (tmp_path / "joint").exists()


@pytest.mark.parametrize("shard", ["0/4", "5/4", "2", "a/b", "1/0"])
def test_a_shard_that_does_not_exist_is_refused(rdlab, tmp_path, shard):
    assert "with I from 1 to N" in str(rdlab(tmp_path, "--shard", shard).exception)


@pytest.mark.parametrize("options", [(), ("--limit", "1"), ("--seed", "2"), ("--fresh",)])
def test_someone_elses_files_are_left_alone_however_often_the_folder_is_used(
    rdlab, tmp_path, options
):
    names = ("report.html", "notes.txt", "unfinished-runs/mine.json", "earlier/mine")
    for file in (theirs := [tmp_path / "out" / name for name in names]):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    for more in ((), options):
        assert rdlab(tmp_path / "out", "--no-report", *more).exit_code == 0
    assert {file.read_text() for file in theirs} == {"mine"}
    assert [*tmp_path.rglob("report.html")] == theirs[:1]


def test_a_report_never_replaces_someone_elses(rdlab, tmp_path):
    rdlab(out := tmp_path / "out", "--no-report")
    (out / "report.html").write_text("mine")
    for done in (rdlab(out), report(out), report(out, out, "--out", out)):
        assert "report.html was not written by rdlab" in str(done.exception)
    assert ((out / "report.html").read_text(), rdlab.ran) == ("mine", [])


def test_a_plan_never_replaces_someone_elses(tmp_path):
    (tmp_path / "plan.yaml").write_text("mine")
    done = CliRunner().invoke(cli.app, ["plan", "10Mbit", "--out", str(tmp_path)])
    assert "plan.yaml was not written by rdlab" in str(done.exception)
