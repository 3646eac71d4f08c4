"""Joins the results of several folders, such as the shards of one experiment."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rdcommon.errors import UserError
from rdlab import results
from rdlab.results import Json


def _runs(documents: Mapping[Path, Json]) -> list[Json]:
    """All runs. If a run appears more than once, the first valid copy is kept."""
    runs: dict[tuple[str, str, int], Json] = {}
    for path, document in documents.items():
        for run in document["runs"]:
            kept = runs.setdefault(run_id := (run["case"], run["policy"], run["seed"]), run)
            if kept["faults"] and not run["faults"]:
                runs[run_id] = run
            if results.clock_of(run) != results.clock_of(next(iter(runs.values()))):
                raise UserError(f"{path} was run on another clock; report each clock by itself")
    return list(runs.values())


def _cases(documents: Mapping[Path, Json]) -> list[Json]:
    """All cases, in the experiment's order. Every shard lists even those that it did not run."""
    cases: dict[str, Json] = {}
    for path, document in documents.items():
        if "plan" not in document:
            raise UserError(
                f"{path} is from a release that did not store its goals; report it alone"
            )
        for case in document["plan"]:
            known = cases.setdefault(case["name"], case)
            if known["settings"] != case["settings"]:
                raise UserError(
                    f"{path} ran the case {case['name']} with other settings; report it alone"
                )
            cases[case["name"]] = known | {
                key: list(dict.fromkeys(known[key] + case[key])) for key in ("policies", "seeds")
            }
    return list(cases.values())


def merge(paths: Sequence[Path]) -> Json:
    documents = {path: results.read(path) for path in paths}
    first = documents[paths[0]]
    for path, document in documents.items():
        if document["experiment"] != first["experiment"]:
            raise UserError(
                f"{path} is of the experiment {document['experiment']}, and {paths[0]} of "
                f"{first['experiment']}; give the folders of one experiment"
            )
    plan = _cases(documents)
    planned = [
        (case["name"], policy, seed)
        for case in plan
        for seed in case["seeds"]
        for policy in case["policies"]
    ]
    order = {run_id: number for number, run_id in enumerate(planned)}
    runs = sorted(_runs(documents), key=lambda r: order[r["case"], r["policy"], r["seed"]])
    merged = results.assemble(first["experiment"], first["description"], plan, runs, len(planned))
    machines = [
        machine for d in documents.values() for machine in d.get("machines", [d["machine"]])
    ]
    distinct = [machine for n, machine in enumerate(machines) if machine not in machines[:n]]
    return merged | {"machine": distinct[0], "machines": distinct}
