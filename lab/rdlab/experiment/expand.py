"""Turns an experiment file into its cases: inheritance, sweeps, and choices on the command line."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rdcommon import yamlfile
from rdcommon.errors import UserError, quoted
from rdcommon.sections import LocatedError, Section
from rdlab.experiment.case import Case
from rdlab.experiment.file import ON_LINKS, Experiment, Scenario
from rdlab.experiment.group import Group
from rdlab.experiment.hosts import ON_HOSTS
from rdlab.topology import is_topology
from rdlab.values import locate

MAX_CASES = 1000
SWEPT = ("target", "mtu", *ON_LINKS, *ON_HOSTS, "duration", "warmup")
_CLASS_KEYS = {"service", "dscp"}


def _given(model: Section) -> dict[str, Any]:
    return {key: getattr(model, key) for key in model.model_fields_set}


def _merge_group(base: Group, changes: Group) -> Group:
    """Options merge by key, but those of one congestion control do not pass to another."""
    old, new = _given(base), _given(changes)
    given = old | new
    if new.get("cc") in (None, old.get("cc")) and old.get("cc_options"):
        given["cc_options"] = old["cc_options"] | new.get("cc_options", {})
    elif not new.get("cc_options"):
        given.pop("cc_options", None)
    # `class` and `dscp` both select the class, so a case that gives one drops the inherited other.
    if len(named := new.keys() & _CLASS_KEYS) == 1:
        given.pop((_CLASS_KEYS - named).pop(), None)
    return Group.model_construct(**given)


def _merge(base: Scenario, changes: Scenario) -> Scenario:
    """Groups merge by name and goals add up. Any other key replaces the inherited one."""
    traffic = dict(base.traffic)
    for name, group in changes.traffic.items():
        traffic[name] = _merge_group(traffic[name], group) if name in traffic else group
    merged = _given(changes) | {"traffic": traffic, "goals": base.goals + changes.goals}
    return base.model_copy(update=merged)


def _scenario(values: Mapping[str, Any]) -> Scenario:
    """Builds a scenario from keys such as `k` and `cx.cc_options.pmax`, or raises ValueError."""
    data: dict[str, Any] = {}
    for key, value in values.items():
        *parents, setting = ["traffic", *key.split(".")] if "." in key else [key]
        section = data
        for parent in parents:
            section = section.setdefault(parent, {})
            if not isinstance(section, dict):
                raise ValueError(f"{key}: {parent} is set as a whole too; keep one")
        section[setting] = value
    try:
        return Scenario.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error", first["msg"])
        key = ".".join(str(part) for part in first["loc"] if part != "traffic")
        raise ValueError(f"{key}: {cause}") from None


def _check_key(key: str, scenario: Scenario) -> None:
    if key not in SWEPT and ("." not in key or key.partition(".")[0] not in scenario.traffic):
        raise ValueError(f"cannot vary {quoted(key)}; use GROUP.KEY or one of {', '.join(SWEPT)}")


def _points(scenario: Scenario) -> Iterator[dict[str, Any]]:
    """Every combination of the axes. Keys that share an axis, as in `a, b`, move together."""
    if math.prod(map(len, scenario.sweep.values())) > MAX_CASES:
        raise ValueError(f"more than {MAX_CASES} points; thin the sweep")
    axes = []
    for axis, values in scenario.sweep.items():
        keys = [key.strip() for key in axis.split(",")]
        for key in keys:
            _check_key(key, scenario)
        rows = [v if isinstance(v, list) and len(keys) > 1 else [v] * len(keys) for v in values]
        if any(len(row) != len(keys) for row in rows):
            raise ValueError(
                f"each value of {quoted(axis)} needs {len(keys)} parts, or one for all"
            )
        axes.append([dict(zip(keys, row, strict=True)) for row in rows])
    for combination in itertools.product(*axes):
        yield {key: value for part in combination for key, value in part.items()}


def _family(name: str, scenario: Scenario) -> list[Case]:
    try:
        return [
            Case(name, point, _merge(scenario, _scenario(point))) for point in _points(scenario)
        ]
    except ValueError as error:
        raise LocatedError(["sweep"], str(error)) from None


def _overridden(case: Case, overrides: Mapping[str, Any]) -> Case:
    try:
        for key in overrides.keys() - {"policies", "seeds"}:
            _check_key(key, case.scenario)
            if key in case.point:
                raise ValueError(
                    f"{case.family} sweeps {key}; choose its points, or other cases, with --case"
                )
        return Case(case.family, case.point, _merge(case.scenario, _scenario(overrides)))
    except ValueError as error:
        raise UserError(f"on the command line: {error}") from None


def _chosen(case: Case, patterns: Sequence[str]) -> bool:
    # Brackets are part of a point's name, so only * and ? are wildcards.
    wild = [pattern.replace("[", "[[]") for pattern in patterns] or ["*"]
    return any(fnmatchcase(name, p) for name in (case.family, case.name) for p in wild)


def _check_references(case: Case, families: Mapping[str, Scenario]) -> None:
    for goal in case.every_goal():
        other = goal.relative_to and goal.relative_to.case
        if other and other.partition("[")[0] not in families:
            raise LocatedError(
                ["goals"], f"no case {quoted(other)}; choose from {', '.join(families)}"
            )


def load(
    name: str | Path, patterns: Sequence[str] = (), overrides: Mapping[str, Any] | None = None
) -> tuple[str, str, list[Case]]:
    """An experiment's name, its description, and those of its cases that match a pattern."""
    return cases_of(yamlfile.read(locate(name)), patterns, overrides)


def cases_of(
    document: yamlfile.Document,
    patterns: Sequence[str] = (),
    overrides: Mapping[str, Any] | None = None,
) -> tuple[str, str, list[Case]]:
    if is_topology(document) and "traffic" not in document.root.entries:
        raise document.error((), "this is a topology, not an experiment; use `rdlab up`")
    if document.root.data is None:
        raise document.error(
            (), "the file is empty; an experiment needs 'topology:' and 'traffic:'"
        )
    experiment = document.validate(Experiment)
    inherited = {k: v for k, v in _given(experiment).items() if k in Scenario.model_fields}
    base = Scenario().model_copy(update=inherited | {"description": ""})
    families = experiment.cases or {"main": Scenario()}
    cases: dict[str, Case] = {}
    points = []
    for family, changes in families.items():
        try:
            for point in _family(family, _merge(base, changes)):
                points.append(point.point)
                if _chosen(point, patterns):
                    case = cases[point.name] = _overridden(point, overrides or {})
                    case.check()
                    _check_references(case, families)
        except LocatedError as error:
            own = _given(changes).get(str(error.location[0])) if error.location else None
            if own is not None and error.location[0] == "traffic" and error.location[1:]:
                own = own.get(error.location[1])
            location = error.location if own is None else ("cases", family, *error.location)
            within = f" (in case {family})" if experiment.cases and own is None else ""
            raise document.error(location, f"{error}{within}") from None
        if len(cases) > MAX_CASES:
            raise document.error(["cases"], f"more than {MAX_CASES} cases; split the file")
    for location, scenario in [((), base), *((("cases", f), s) for f, s in families.items())]:
        for index, goal in enumerate(scenario.goals):
            if not any(map(goal.applies_at, points)):
                message = "matches no point; write its keys and values as the sweep does"
                raise document.error((*location, "goals", index, "at"), message)
    for pattern in patterns:
        if not any(_chosen(case, [pattern]) for case in cases.values()):
            raise UserError(f"no case matches {quoted(pattern)}; choose from {', '.join(families)}")
    return document.path.stem, experiment.description, list(cases.values())
