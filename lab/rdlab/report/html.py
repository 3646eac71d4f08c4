"""report.html: one file with no script, which fetches nothing."""

import base64
import json
from itertools import groupby

import jinja2

from rdctl.policies import POLICIES
from rdlab import metrics
from rdlab.report import plots, tables, verdicts
from rdlab.report.tables import Cell, Table
from rdlab.results import Json, clock_of

SWEPT_METRICS = ("ratio", "utilisation", "D.wait_p99", "D.loss", "R.loss", "D.mos")
SWEPT_OUTCOMES = ("utilisation", "wait_mean", "loss")
MAX_SWEPT = 7


def _image(svg: str) -> str:
    # As an image, an SVG can run nothing, whatever text it holds.
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _phases(run: Json) -> list[list[Cell]]:
    keys = ("ratio", "settling", "utilisation")
    return [
        [
            Cell(run["policy"]),
            Cell(name),
            Cell(f"{phase['start_s']:g} to {phase['end_s']:g} s"),
            Cell(f"{phase['k']:g}"),
            Cell(metrics.format_value(phase["d_s"], "s")),
            *(Cell(metrics.format_value(phase[key], metrics.unit(key))) for key in keys),
        ]
        for name, link in run["links"].items()
        for phase in link["phases"]
    ]


def _class_name(run: Json, service: str) -> str:
    """The switch counts by its policy's classes, such as OUT and IN."""
    policy = POLICIES.get(run["links"][run["main_link"]]["policy"])
    return getattr(policy.class_names, service) if policy else service


def _switch_counters(runs: list[Json]) -> Table:
    classes = [series for run in runs for series in run["switch_word"][run["main_link"]].values()]
    drops = {key: key.removeprefix("drops_") for c in classes for key in c if "drops_" in key}
    rows = [
        [
            Cell(run["policy"]),
            Cell(_class_name(run, service)),
            Cell(metrics.format_value(run["figures"].get(f"{service}.switch_wait_max"), "s")),
            *(Cell(f"{series[key][-1]:,}") for key in (*drops, "marks")),
        ]
        for run in runs
        for service, series in run["switch_word"][run["main_link"]].items()
        if series
    ]
    heads = [
        "policy",
        "class",
        "waits up to",
        *(f"{cause} drops" for cause in drops.values()),
        "marks",
    ]
    return Table(heads, rows, labels=2)


def _case(case: Json, plotted: bool) -> Json:
    runs = [next(r for r in case["runs"] if r["policy"] == name) for name in case["policies"]]
    phases = [row for run in runs for row in _phases(run)]
    heads = ["policy", "link", "phase", "k", "d", "R:D", "settled in", "link used"]
    kept = verdicts.guarantees([case])
    view = {
        "name": case["name"],
        "description": case["description"],
        "target": case["settings"]["target"],
        "settings": json.dumps(case["settings"], indent=2),
        "seeds": sorted({s["valid_runs"] or s["invalid_runs"] for s in case["policies"].values()}),
        "link": runs[0]["main_link"],
        "rate": metrics.format_value(runs[0]["links"][runs[0]["main_link"]]["rate_bps"], "bit/s"),
        "verdicts": verdicts.of_case(case),
        "flows": tables.flows(case),
        "goals": tables.goals(case),
        "windows": tables.windows(case),
        "phases": Table(heads, phases, labels=3) if kept and len(phases) > len(runs) else None,
        "switch_counters": _switch_counters(runs),
    }
    if plotted:
        first = ("ratio", "wait_max", "rate") if kept else ("rate", "wait_mean", "ratio")
        rows = (*first, "loss", "marked", "utilisation", *(["flows"] if kept else []))
        view["over_time"] = _image(plots.over_time(runs, rows, kept))
        view["distributions"] = _image(plots.distributions(runs, kept))
    return view


def _swept(cases: list[Json]) -> list[plots.Swept]:
    """The quantities to plot over a sweep: those that have goals, and then the usual metrics."""
    goals = [(number, goal) for number, case in enumerate(cases) for goal in case["goals"]]
    units = {goal["subject"]: goal["unit"] for _, goal in goals}
    usual = SWEPT_METRICS if verdicts.guarantees(cases) else SWEPT_OUTCOMES
    rows = {
        name: plots.Swept(name, unit, {})
        for name, unit in (units | {name: metrics.unit(name) for name in usual}).items()
    }
    for number, goal in goals:
        if goal["value"] is not None:
            spread = dict.fromkeys(("mean", "min", "max"), goal["value"])
            rows[goal["subject"]].spreads.setdefault(goal["policy"], {})[number] = spread
    for number, case in enumerate(cases):
        for policy, summary in case["policies"].items():
            for name in rows.keys() & summary["figures"].keys():
                rows[name].spreads.setdefault(policy, {})[number] = summary["figures"][name]
    return [row for row in rows.values() if row.spreads][:MAX_SWEPT]


def _family(cases: list[Json]) -> Json:
    """A sweep gets one plot across its points, and plots over time for its first and last."""
    return {
        "name": cases[0]["family"],
        "sweep": _image(plots.sweep(cases, _swept(cases))) if len(cases) > 1 else None,
        "cases": [_case(case, case in (cases[0], cases[-1])) for case in cases],
    }


def render(results: Json) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rdlab.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    cases = tables.cases_of(results)
    families = groupby(cases, lambda case: case["family"])
    return environment.get_template("report.html.j2").render(
        results=results,
        families=[_family(list(members)) for _, members in families],
        overview=verdicts.of_all(cases),
        score=verdicts.score(cases),
        guarantees=verdicts.guarantees(cases),
        clocks=sorted(
            {
                f"the {clock_of(run)} clock of Linux "
                + run.get("kernel", results["machine"]["kernel"])
                for run in results["runs"]
            }
        ),
        warnings=tables.warnings(results),
    )
