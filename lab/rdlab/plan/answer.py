"""What each k and d gave, and which of them to choose."""

from rdcommon.quantities import parse_duration
from rdctl.model import Link
from rdlab.report.tables import Cell, Table, format_mean, mean
from rdlab.report.verdicts import K_WITHIN
from rdlab.results import Json

MAX_CALL_LOSS = 0.001
MAX_UTILISATION_LOSS = 0.03
"""How far utilisation may fall, as a fraction of drop-tail's."""

COLUMNS = {
    "calls.loss": "call loss",
    "calls.wait_p99": "wait p99",
    "calls.mos": "MOS",
    "video.loss": "video loss",
    "video.wait_p99": "wait p99",
    "web.completion_p50": "web median",
    "downloads.rate": "download",
    "marked.rate": "marked one",
    "utilisation": "link used",
}


def _summary(case: Json) -> Json:
    [summary] = case["policies"].values()
    assert isinstance(summary, dict)
    return summary


def _faults(case: Json, baseline: Json) -> list[str]:
    summary = _summary(case)

    def of(metric: str) -> float:
        return mean(summary, metric) or 0.0

    least_used = (1 - MAX_UTILISATION_LOSS) * (mean(_summary(baseline), "utilisation") or 0.0)
    faults = {
        "invalid run": not summary["valid_runs"],
        "calls lose packets": of("calls.loss") > MAX_CALL_LOSS,
        "video loses packets": of("video.loss") > MAX_CALL_LOSS,
        "k is not held": of("ratio_error") > K_WITHIN,
        "link is underused": of("utilisation") < least_used,
    }
    return [fault for fault, found in faults.items() if found]


def table(results: Json) -> Table:
    baseline, *_ = cases = results["cases"]
    metrics = [name for name in COLUMNS if any(name in _summary(c)["figures"] for c in cases)]
    rows = []
    for case in cases:
        faults = _faults(case, baseline)
        verdict = Cell(", ".join(faults), "bad") if faults else Cell("good", "good")
        point = case["point"]
        labels = [Cell(f"{point['k']:g}"), Cell(point["d"]), verdict] if point else []
        labels = labels or [Cell("-"), Cell("-"), Cell("drop-tail, without RD")]
        rows.append([*labels, *(Cell(format_mean(_summary(case), name)) for name in metrics)])
    return Table(["k", "d", "verdict", *(COLUMNS[name] for name in metrics)], rows, labels=3)


def advice(results: Json) -> str:
    """Recommends a setting: fewest faults first, then k nearest the default, then the least d.

    If every setting has faults, the one at which calls lose the fewest packets comes first.
    """
    baseline, *cases = results["cases"]

    def rank(case: Json) -> tuple[float, ...]:
        losses = (mean(_summary(case), f"{name}.loss") or 0.0 for name in ("calls", "video"))
        return (
            not _summary(case)["valid_runs"],
            round(max(MAX_CALL_LOSS, *losses), 3),
            len(_faults(case, baseline)),
            abs(case["point"]["k"] - Link.k),
            parse_duration(case["point"]["d"]),
        )

    best = min(cases, key=rank)
    command = f"rdctl set -k {best['point']['k']:g} -d {best['point']['d']}"
    if faults := _faults(best, baseline):
        return f"No setting is free of faults. The nearest is `{command}`: {', '.join(faults)}."
    return f"Choose `{command}`: the least d without a fault, at the good k nearest to {Link.k:g}."
