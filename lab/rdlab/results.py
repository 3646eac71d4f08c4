"""results.json: every run, each metric's mean and spread over the seeds, and the goals."""

import json
import math
import os
import platform
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rdcommon import files
from rdcommon.errors import UserError
from rdlab import metrics
from rdlab.experiment.goals import evaluate

FORMAT_VERSION = 1
MOST_MIB = 2048
RESULTS, REPORT = "results.json", "report.html"
Json = dict[str, Any]


def plain(value: Any) -> Any:
    """Converts a value to JSON types, with six significant digits and null for NaN or infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value


def write(path: Path, text: str) -> None:
    """Replaces a file atomically."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(exist_ok=True)
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise UserError(
            f"cannot write {path}: {error.strerror}; fix that, and repeat the command"
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _load(path: Path) -> Any:
    try:
        return json.loads(files.read_bytes(path, MOST_MIB))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not JSON: {error}") from None


def _has(value: Any, **kinds: type) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(k), t) for k, t in kinds.items())


def _is_run(value: Any) -> bool:
    tables = dict.fromkeys(("figures", "links", "groups"), dict)
    return _has(value, key=str, case=str, policy=str, faults=list, **tables)


def read(path: Path) -> Json:
    results: Json = _load(path)
    whole = _has(results, planned_runs=int, machine=dict, cases=list, runs=list)
    if (
        not whole
        or results.get("version") != FORMAT_VERSION
        or not all(map(_is_run, results["runs"]))
    ):
        raise UserError(f"{path} does not hold rdlab's results in format {FORMAT_VERSION}")
    return results


@contextmanager
def blaming(paths: Sequence[Path]) -> Iterator[None]:
    """For work on stored results. `read` checks their outline, and this what lies deeper."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else repr(error)
        raise UserError(
            f"{' or '.join(map(str, paths))} is damaged ({cause}); run the experiment again"
        ) from error


def read_run(path: Path) -> Json:
    run: Json = _load(path)
    if not _is_run(run):
        raise UserError(f"{path} does not hold a run")
    return run


def clock_of(run: Json) -> str:
    return str(run.get("clock", "real"))


def _machine() -> Json:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "processor": next(models, platform.machine()),
        "cores": len(os.sched_getaffinity(0)),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "kernel": platform.release(),
        "python": platform.python_version(),
        "ratedelay": version("ratedelay"),
    }


def _spread(values: Sequence[float]) -> Json:
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return {
        "mean": statistics.mean(values),
        "sd": deviation,
        "min": min(values),
        "max": max(values),
    }


def summarise(runs: Sequence[Json]) -> Json:
    """Summarises one policy's runs of one case. Invalid runs count only if none is valid."""
    valid = [run for run in runs if not run["faults"]]
    values: dict[str, list[float]] = {}
    for run in valid or runs:
        for name, value in run["figures"].items():
            if value is not None:
                values.setdefault(name, []).append(value)
    return {
        "valid_runs": len(valid),
        "invalid_runs": len(runs) - len(valid),
        "figures": {name: _spread(numbers) for name, numbers in values.items()},
    }


def assemble(
    name: str, description: str, plan: Sequence[Json], runs: Sequence[Json], planned_runs: int
) -> Json:
    """`plan` has every case as `Case.planned` gives it, those without a run too."""
    grouped: dict[str, dict[str, list[Json]]] = {}
    for run in runs:
        grouped.setdefault(run["case"], {}).setdefault(run["policy"], []).append(run)
    summaries: Mapping[str, Json] = {
        case: {policy: summarise(own) for policy, own in policies.items()}
        for case, policies in grouped.items()
    }
    described = [
        {
            **{key: case[key] for key in ("name", "family", "point", "description", "settings")},
            "policies": plain(summaries[case["name"]]),
            "goals": plain(evaluate(case, summaries)),
        }
        for case in plan
        if case["name"] in summaries
    ]
    return {
        "version": FORMAT_VERSION,
        "experiment": name,
        "description": description,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "planned_runs": planned_runs,
        "machine": _machine(),
        "units": metrics.UNITS,
        "plan": list(plan),
        "cases": described,
        "runs": list(runs),
    }
