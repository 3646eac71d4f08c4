"""The summary tables: whether k and d held and at what cost, or else what each policy gave."""

from collections.abc import Sequence

from rdcommon.quantities import format_duration
from rdctl.policies import POLICIES
from rdlab.report.tables import Cell, Table, format_mean, format_spread, mean, phases_of
from rdlab.results import Json

K_WITHIN = 0.10
MAX_LATE = 0.001

COSTS = {
    "utilisation": "link used",
    "R.wait_p50": "R wait",
    "R.loss": "R loss",
    "D.loss": "D loss",
    "D.mos": "MOS",
    "settling": "settled in",
}
OUTCOMES = {
    "utilisation": "link used",
    "ratio": "R:D",
    "fairness": "fairness",
    "wait_mean": "mean wait",
    "queue_p99": "queue p99",
    "loss": "loss",
    "goodput": "web goodput",
}


def _has(cases: Sequence[Json], metric: str) -> bool:
    return any(metric in s["figures"] for case in cases for s in case["policies"].values())


def guarantees(cases: Sequence[Json]) -> list[str]:
    """Which of `k` and `d` some policy guarantees and the traffic also tests."""
    policies = [POLICIES[name] for case in cases for name in case["policies"] if name in POLICIES]
    kept = {
        "k": any(policy.uses_k for policy in policies) and _has(cases, "ratio_error"),
        "d": any(policy.uses_d for policy in policies) and _has(cases, "D.late"),
    }
    return [key for key, applies in kept.items() if applies]


def _asked(run: Json) -> dict[str, str]:
    """The k and the d of a run's main link, as they changed."""
    k = dict.fromkeys(f"{phase['k']:g}" for phase in phases_of(run))
    d = dict.fromkeys(format_duration(phase["d_s"]) for phase in phases_of(run))
    return {"k": " → ".join(k), "d": " → ".join(d)}


def _verdict(summary: Json, held: bool, detail: str) -> Cell:
    if not summary["valid_runs"]:
        return Cell(f"invalid: {detail}")
    return Cell(f"{'yes' if held else 'no'}: {detail}", "good" if held else "bad")


def _k_held(summary: Json, run: Json) -> Cell:
    if (error := mean(summary, "ratio_error")) is None:
        return Cell("-")
    if len(phases_of(run)) > 1:
        detail = f"up to {format_mean(summary, 'ratio_error')} off"
        return _verdict(summary, error <= K_WITHIN, detail)
    return _verdict(summary, error <= K_WITHIN, f"R:D {format_spread(summary, 'ratio')}")


def _d_held(summary: Json) -> Cell:
    if (late := mean(summary, "D.late")) is None:
        return Cell("-")
    detail = f"p99 {format_mean(summary, 'D.wait_p99')}, {format_mean(summary, 'D.late')} late"
    return _verdict(summary, late <= MAX_LATE, detail)


def _metrics(cases: Sequence[Json]) -> dict[str, str]:
    wanted = COSTS if guarantees(cases) else OUTCOMES
    return {metric: head for metric, head in wanted.items() if _has(cases, metric)}


def _rows(case: Json, kept: list[str], metrics: dict[str, str]) -> list[list[Cell]]:
    run = case["runs"][0]
    return [
        [
            Cell(policy),
            *(_k_held(summary, run) if key == "k" else _d_held(summary) for key in kept),
            *(Cell(format_mean(summary, metric)) for metric in metrics),
        ]
        for policy, summary in case["policies"].items()
    ]


def of_case(case: Json) -> Table:
    kept, metrics, asked = guarantees([case]), _metrics([case]), _asked(case["runs"][0])
    heads = ["policy", *(f"{key} = {asked[key]} held?" for key in kept), *metrics.values()]
    return Table(heads, _rows(case, kept, metrics), labels=1 + len(kept))


def of_all(cases: Sequence[Json]) -> Table:
    kept, metrics = guarantees(cases), _metrics(cases)
    metrics.pop("settling", None)
    rows = []
    for case in cases:
        asked = _asked(case["runs"][0])
        # The space lets a long name break.
        labels = [case["name"].replace("[", " [").replace(",", ", "), *(asked[key] for key in kept)]
        for number, row in enumerate(_rows(case, kept, metrics)):
            rows.append([*(Cell("" if number else label) for label in labels), *row])
    heads = ["case", *kept, "policy", *(f"{key} held?" for key in kept), *metrics.values()]
    return Table(heads, rows, labels=2 + 2 * len(kept))


def score(cases: Sequence[Json]) -> Table:
    """For each policy, in how many cases it kept each guarantee and how many goals it met."""
    kept = guarantees(cases)
    marks: dict[str, dict[str, list[bool]]] = {}
    for case in cases:
        for policy, *cells in _rows(case, kept, {}):
            own = marks.setdefault(policy.text, {key: [] for key in (*kept, "goals")})
            for key, cell in zip(kept, cells, strict=True):
                own[key] += [cell.tone == "good"] if cell.tone else []
    for goal in (goal for case in cases for goal in case["goals"] if goal["met"] is not None):
        marks[goal["policy"]]["goals"].append(goal["met"])
    heads = {key: f"cases in which {key} held" for key in kept}
    if any(own["goals"] for own in marks.values()):
        heads["goals"] = "goals met"
    rows = [[Cell(policy), *(_share(own[key]) for key in heads)] for policy, own in marks.items()]
    return Table(["policy", *heads.values()], rows if heads else [], labels=1 + len(heads))


def _share(marks: list[bool]) -> Cell:
    if not marks:
        return Cell("-")
    return Cell(f"{sum(marks)} of {len(marks)}", "good" if all(marks) else "bad")
