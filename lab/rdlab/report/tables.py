"""The rows that the terminal and the report both show, as plain text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rdlab import metrics
from rdlab.results import Json, clock_of

FLOW_COLUMNS = {
    "rate": "rate/flow",
    "of_target": "of target",
    "wait_p50": "wait p50",
    "wait_p99": "p99",
    "wait_max": "max",
    "loss": "loss",
    "marked": "CE",
    "reordered": "reordered",
    "mos": "MOS",
    "goodput": "goodput",
    "completion_p50": "done p50",
    "completion_p99": "done p99",
}


class Cell(NamedTuple):
    text: str
    tone: Literal["", "good", "bad"] = ""


@dataclass(frozen=True)
class Table:
    heads: list[str]
    rows: list[list[Cell]]
    labels: int
    """How many columns on the left hold names, not metrics."""


def mean(summary: Json, metric: str) -> float | None:
    value: float | None = summary["figures"].get(metric, {}).get("mean")
    return value


def format_mean(summary: Json, metric: str) -> str:
    return metrics.format_value(mean(summary, metric), metrics.unit(metric))


def format_spread(summary: Json, metric: str) -> str:
    """The mean, with its standard deviation unless that is under 0.1% of it."""
    spread, text = summary["figures"].get(metric, {}), format_mean(summary, metric)
    if not (sd := spread.get("sd")) or sd < 1e-3 * spread["mean"]:
        return text
    return f"{text} ±{metrics.format_value(float(f'{sd:.2g}'), metrics.unit(metric))}"


def cases_of(results: Json) -> list[Json]:
    """The cases, each with its `runs` added. Valid runs come first."""
    cases = {case["name"]: case | {"runs": []} for case in results["cases"]}
    for run in sorted(results["runs"], key=lambda run: bool(run["faults"])):
        cases[run["case"]]["runs"].append(run)
    return list(cases.values())


def phases_of(run: Json) -> list[Json]:
    phases: list[Json] = run["links"][run["main_link"]]["phases"]
    return phases


def flows(case: Json) -> Table:
    groups, summaries = case["runs"][0]["groups"], case["policies"]

    def has(metric: str) -> bool:
        return any(mean(s, f"{name}.{metric}") for s in summaries.values() for name in groups)

    columns = [c for c in FLOW_COLUMNS if c.startswith(("rate", "wait", "loss")) or has(c)]
    rows = [
        [
            Cell(policy if number == 0 else ""),
            Cell(group["class"]),
            Cell(f"{group['count']} {name}"),
            *(Cell(format_spread(summary, f"{name}.{column}")) for column in columns),
        ]
        for policy, summary in summaries.items()
        for number, (name, group) in enumerate(groups.items())
    ]
    return Table(["policy", "class", "flows", *map(FLOW_COLUMNS.__getitem__, columns)], rows, 3)


def _alternatives(goal: Json) -> Iterator[Json]:
    yield goal
    if "or" in goal:
        yield from _alternatives(goal["or"])


def _published(goal: Json) -> str:
    return goal.get("paper_text") or metrics.format_value(goal["paper"], goal["unit"])


def _by_window(goal: Json) -> bool:
    return bool(goal.get("window")) and not goal["wanted"] and "or" not in goal


def goals(case: Json) -> Table:
    verdict = {True: Cell("met", "good"), False: Cell("MISSED", "bad"), None: Cell("no verdict")}
    rows = [
        [
            verdict[goal["met"]] if part is goal and goal["wanted"] else Cell(""),
            Cell(part["policy"]),
            Cell(part["subject"] if part is goal else f"or {part['subject']}"),
            Cell(part["wanted"]),
            Cell(metrics.format_value(part["value"], part["unit"])),
            Cell(_published(part)),
        ]
        for goal in case["goals"]
        if not _by_window(goal)
        for part in _alternatives(goal)
    ]
    return Table(["goal", "policy", "metric", "wanted", "measured", "paper"], rows, labels=4)


def windows(case: Json) -> Table:
    """The metrics that have no bounds, with a column for each window."""
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for goal in filter(_by_window, case["goals"]):
        label = goal["policy"], goal["subject"].replace(f"@{goal['window']}", "")
        paper = f" ({_published(goal)})".removesuffix(" (-)")
        text = metrics.format_value(goal["value"], goal["unit"]) + paper
        cells.setdefault(label, {})[goal["window"]] = text
    used = {name for row in cells.values() for name in row}
    names = [name for name in case["settings"].get("windows", ()) if name in used]
    rows = [
        [*map(Cell, label), *(Cell(row.get(name, "-")) for name in names)]
        for label, row in cells.items()
    ]
    return Table(["policy", "measured (paper)", *names], rows, labels=2)


def _title(run: Json) -> str:
    return f"{run['case']}, {run['policy']}, seed {run['seed']}"


def warnings(results: Json) -> list[str]:
    lines = [
        f"INVALID, the machine did not keep up: {_title(run)}: {'; '.join(run['faults'])}."
        for run in results["runs"]
        if run["faults"]
    ]
    if any(run["faults"] and clock_of(run) == "real" for run in results["runs"]):
        lines.append("Use --clock virtual, or free the machine and repeat with --redo-invalid.")
    lines += [
        f"{_title(run)}: {failed} connections failed, and count as flows that got nothing more."
        for run in results["runs"]
        if (failed := run["health"]["failed_connections"])
    ]
    if (done := len(results["runs"])) < results["planned_runs"]:
        lines.append(f"Only {done} of {results['planned_runs']} runs; the same command resumes.")
    return lines
