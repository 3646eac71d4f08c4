"""Evaluates a case's goals against the means over its seeds."""

import math
from collections.abc import Mapping
from typing import Any

from rdlab import metrics
from rdlab.experiment.goal import Goal

Planned = Mapping[str, Any]
"""A case as `Case.planned` gives it, and results.json holds it."""
Summaries = Mapping[str, Mapping[str, Any]]
"""By case, then by policy."""


def _mean(summaries: Summaries, case: str, policy: str, metric: str) -> float | None:
    summary = summaries.get(case, {}).get(policy)
    if not summary or not summary["valid_runs"] or metric not in summary["figures"]:
        return None
    return float(summary["figures"][metric]["mean"])


def _evaluate(goal: Goal, policy: str, case: Planned, summaries: Summaries) -> dict[str, Any]:
    value, subject = _mean(summaries, case["name"], policy, goal.figure), goal.figure
    if other := goal.relative_to:
        # A case with the same sweep is compared point by point.
        name, suffix = other.case or case["name"], case["name"].removeprefix(case["family"])
        name = name + suffix if name + suffix in summaries else name
        base = _mean(summaries, name, other.policy or policy, other.figure or goal.figure)
        subject += " / " + " ".join(filter(None, (other.case, other.policy, other.figure)))
        if value is None or base is None:
            value = None
        else:
            # Over a base of zero, zero counts as 0 and any other value as infinite.
            value = value / base if base else math.inf if value else 0.0
    least, most = goal.bound("at_least"), goal.bound("at_most")
    met = None
    if value is not None and (least, most) != (None, None):
        met = (least is None or value >= least) and (most is None or value <= most)
    bounds = (("at least", least), ("at most", most))
    wanted = (f"{word} {metrics.format_value(b, goal.unit)}" for word, b in bounds if b is not None)
    verdict: dict[str, Any] = {
        "policy": policy,
        "subject": subject,
        "window": metrics.Name.parse(goal.figure).window,
        "unit": goal.unit,
        "value": value,
        "wanted": " and ".join(wanted),
        **goal.published(),
        "met": met,
    }
    if goal.otherwise:
        verdict["or"] = _evaluate(
            goal.otherwise, [*goal.otherwise.policy, policy][0], case, summaries
        )
        either = (met, verdict["or"]["met"])
        verdict["met"] = True if True in either else None if None in either else False
    return verdict


def evaluate(case: Planned, summaries: Summaries) -> list[dict[str, Any]]:
    """A goal that names no policy is for `rd`, or for every policy of a case without it.

    `met` is None where a metric that the goal needs has no valid run.
    """
    ran = case["policies"]
    unnamed = ["rd"] if "rd" in ran else ran
    return [
        _evaluate(goal, policy, case, summaries)
        for goal in map(Goal.model_validate, case["goals"])
        for policy in goal.policy or unnamed
        if policy in ran
    ]
