"""Means, goals, results.json and the report."""

import base64
import copy
import errno
import gzip
import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from rdcommon.errors import UserError
from rdlab import cli, results
from rdlab.report import html, tables, terminal, verdicts
from tests.lab.synthetic import analyse, cases, packets, planned, steady


def run(metrics, policy="rd", case="main", faults=()):
    return {"case": case, "policy": policy, "faults": faults, "figures": metrics}


def goals(tmp_path, text, *runs):
    document = results.assemble("x", "", planned(cases(tmp_path, text)), runs, len(runs))
    return [goal for case in document["cases"] for goal in case["goals"]]


def test_invalid_runs_stay_out_of_the_mean():
    summary = results.summarise(
        [run({"ratio": 1}), run({"ratio": 3}), run({"ratio": 9}, faults="x")]
    )
    assert summary["figures"]["ratio"] == {"mean": 2, "sd": 2**0.5, "min": 1, "max": 3}
    assert (summary["valid_runs"], summary["invalid_runs"]) == (2, 1)


@pytest.mark.parametrize(
    ("goal", "met"),
    [
        ("{figure: d.loss, at_most: 0.05%}", False),
        ("{figure: d.loss, at_most: 0.2%}", True),
        ("{figure: d.wait_p99, at_least: 1ms, at_most: 2.5ms}", True),
        ("{figure: d.loss, relative_to: {policy: droptail}, at_most: 0.1}", True),
        ("{figure: d.loss, relative_to: {policy: droptail}, at_most: 0.01}", False),
        ("{figure: d.loss, relative_to: {figure: r.loss}, at_most: 1000}", False),
        ("{figure: r.loss, relative_to: {policy: droptail}, at_most: 0.1}", True),
        ("{figure: d.loss, policy: droptail, at_most: 1%}", False),
        ("{figure: d.loss, at_most: 0, or: {figure: r.loss, at_most: 0}}", True),
        ("{figure: d.loss, relative_to: {policy: rd-published}, at_most: 1}", None),
        ("{figure: d.loss, paper: 0.5%}", None),
    ],
)
def test_a_goal_is_met_missed_or_has_no_verdict(tmp_path, goal, met):
    ours = run({"d.loss": 0.001, "r.loss": 0, "d.wait_p99": 0.002})
    theirs = run({"d.loss": 0.02, "r.loss": 0}, "droptail")
    [verdict] = goals(tmp_path, f"policies: [droptail, rd]\ngoals: [{goal}]", ours, theirs)
    assert verdict["met"] is met


def test_an_invalid_run_meets_no_goal(tmp_path):
    [verdict] = goals(
        tmp_path, "goals: [{figure: ratio, at_most: 3}]", run({"ratio": 2}, faults="x")
    )
    assert verdict["met"] is None


def test_swept_cases_are_compared_point_by_point(tmp_path):
    text = "sweep: {k: [1, 2]}\ncases: {a: , b: {goals: [{figure: ratio, relative_to: {case: a}}]}}"
    ratios = {"a[k=1]": 1, "a[k=2]": 2, "b[k=1]": 3, "b[k=2]": 8}
    runs = [run({"ratio": ratio}, case=name) for name, ratio in ratios.items()]
    assert [goal["value"] for goal in goals(tmp_path, text, *runs)] == [3, 4]


def test_a_goal_may_hold_at_one_point_of_a_sweep(tmp_path):
    text = "sweep: {k: [1, 2]}\ngoals: [{figure: ratio, at: {k: 2}, paper: about 2}]"
    [goal] = goals(tmp_path, text, *(run({"ratio": k}, case=f"main[k={k}]") for k in (1, 2)))
    assert (goal["value"], goal["paper_text"]) == (2, "about 2")


def test_a_papers_row_of_values_is_printed_with_a_column_for_each_window(tmp_path):
    text = "windows: {a: [2s, 4s], b: [4s, 6s]}\ngoals: [{figure: r.rate, paper: [1Mbit, 2Mbit]}]"
    runs = [run({"r.rate@a": 9e5, "r.rate@b": 3e6})]
    [case] = results.assemble("x", "", planned(cases(tmp_path, text)), runs, 1)["cases"]
    table = tables.windows(case)
    assert table.heads[2:] == ["a", "b"]
    assert [cell.text for cell in table.rows[0]][1:] == [
        "r.rate",
        "900kbit (1Mbit)",
        "3Mbit (2Mbit)",
    ]
    assert not tables.goals(case).rows


def test_a_full_disk_leaves_the_old_results(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    results.write(path := tmp_path / "results.json", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match=r"results\.json: No space left"):
        results.write(path, "new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"results.json": "old"}


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    [case] = cases(tmp_path_factory.mktemp("report"), "policies: [droptail, rd]")
    fair = packets(0, steady(100), 0.2), packets(1, steady(100), 0.2)
    split = packets(0, steady(200), 0.3), packets(1, steady(100), 0.004)
    runs = [analyse(case, *fair, policy="droptail"), analyse(case, *split)]
    return results.assemble("test", "", planned([case]), runs, 2)


def test_the_verdicts_say_whether_k_and_d_held(document):
    rows = verdicts.of_case(*tables.cases_of(document)).rows
    assert [[cell.text for cell in row[:3]] for row in rows] == [
        ["droptail", "no: R:D 1.00", "no: p99 200ms, 100% late"],
        ["rd", "yes: R:D 2.00", "yes: p99 4ms, 0% late"],
    ]


def test_policies_without_k_or_d_are_not_asked_about_them(tmp_path):
    [case] = cases(tmp_path, "policies: [droptail]\nsweep: {r.count: [1]}")
    run = analyse(case, packets(0, steady(300), 0.2), packets(1, steady(100)), policy="droptail")
    document = results.assemble("test", "", planned([case]), [run], 1)
    table = verdicts.of_case(*tables.cases_of(document))
    row = dict(zip(table.heads, (cell.text for cell in table.rows[0]), strict=True))
    assert (row["fairness"], row["mean wait"]) == ("0.80", "150ms")
    assert "held" not in html.render(document)


def test_text_from_a_file_stays_text(document, capsys):
    hostile = "<script>$x^$[bold]</b>&"
    document = copy.deepcopy(document)
    document["experiment"] = document["description"] = hostile
    for each in document["runs"]:
        each["groups"][hostile] = each["groups"].pop("d")
    page = html.render(document)
    assert "<script" not in page
    assert page.count("&lt;script&gt;$x^$[bold]&lt;/b&gt;&amp;") >= 4
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 2
    for source in sources:
        svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert hostile in "".join(ElementTree.fromstring(svg).itertext())
    terminal.show(document)
    assert capsys.readouterr().out.count(hostile) == 3


def test_the_report_counts_the_seeds_that_its_means_are_of(document, tmp_path):
    runs = [document["runs"][1] | {"seed": n, "faults": ["slow"] * (n > 2)} for n in range(1, 6)]
    page = html.render(results.assemble("test", "", planned(cases(tmp_path)), runs, 5))
    assert "standard deviation of 2 seeds" in page
    assert re.search(r"(?s)<details>.*3 of them are invalid.*>INVALID.*</details>.*Did k", page)


def test_failed_connections_are_told(document):
    assert not tables.warnings(document)
    runs = [run | {"health": {"failed_connections": 3}} for run in document["runs"]]
    assert "rd, seed 1: 3 connections failed" in tables.warnings(document | {"runs": runs})[1]


def stored_in_format_1():
    return json.loads(gzip.decompress(Path(__file__).with_name("results-1.json.gz").read_bytes()))


def test_results_stored_by_the_first_release_open_whole(tmp_path):
    (tmp_path / "results.json").write_text(json.dumps(stored := stored_in_format_1()))
    done = CliRunner().invoke(cli.app, ["report", str(tmp_path)])
    assert results.read(tmp_path / "results.json") == stored
    assert "yes: R:D 2.0" in done.output
    assert "yes: R:D 2.0" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("damage", [{"version": 2}, {"runs": None}, {"runs": [{}]}, {"cases": 1}])
def test_other_json_is_refused_by_name(tmp_path, damage):
    (path := tmp_path / "results.json").write_text(json.dumps(stored_in_format_1() | damage))
    with pytest.raises(UserError, match=r"results\.json does not hold rdlab's results"):
        results.read(path)


def reported(folder, stored):
    (folder / "results.json").write_text(json.dumps(stored))
    return CliRunner().invoke(cli.app, ["report", str(folder)]).exception


def test_a_report_is_known_for_rdlabs_own_and_written_again(tmp_path, monkeypatch):
    for plot in ("over_time", "distributions"):
        monkeypatch.setattr(f"rdlab.report.plots.{plot}", lambda *_: "")
    assert [reported(tmp_path, stored_in_format_1()) for _ in range(2)] == [None, None]


@pytest.mark.parametrize("emptied", [{"runs": []}, {"runs": [], "cases": []}, {"cases": []}])
def test_results_without_runs_or_cases_are_a_clear_error(tmp_path, emptied):
    error = reported(tmp_path, stored_in_format_1() | emptied)
    assert isinstance(error, UserError)
    assert re.search(r"results\.json (holds no runs|is damaged)", str(error))
    assert not (tmp_path / "report.html").exists()


def test_results_that_lack_any_part_give_a_report_or_a_clear_error(tmp_path, monkeypatch):
    for plot in ("over_time", "distributions"):
        monkeypatch.setattr(f"rdlab.report.plots.{plot}", lambda *_: "")
    stored = stored_in_format_1()
    refused = set()
    for part in (stored, stored["cases"][0], stored["runs"][0], stored["runs"][1]["links"]):
        for key, value in [*part.items()]:
            for damage in (part.pop, part.setdefault):
                damage(key)
                if error := reported(tmp_path, stored):
                    assert isinstance(error, UserError), key
                    assert "results.json" in str(error)
                    refused.add(key)
            part[key] = value
    assert refused >= {"runs", "groups", "main_link", "settings"}


def test_results_that_never_end_are_refused(tmp_path):
    (path := tmp_path / "results.json").symlink_to("/dev/zero")
    with pytest.raises(UserError, match="not a regular file"):
        results.read(path)
