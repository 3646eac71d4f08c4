"""All the runs of an experiment. Each is stored as it ends, so an interruption loses only one."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

import rdhost.programs
from rdctl.errors import UserError
from rdhost.traffic.tcp import has_congestion_control
from rdlab import earlier, results
from rdlab.experiment import controls
from rdlab.experiment.case import Case
from rdlab.measure.run import run
from rdlab.network import programs
from rdlab.results import REPORT, RESULTS, Json

UNFINISHED = "unfinished-runs"
LOGS = "invalid-runs"


@dataclass(frozen=True)
class Job:
    case: Case
    policy: str
    seed: int

    @cached_property
    def key(self) -> str:
        """Differs whenever the run would."""
        facts = [version("ratedelay"), self.case.name, self.case.settings(), self.policy, self.seed]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return f"{self.case.name}, {self.policy}, seed {self.seed}"


def jobs(cases: Sequence[Case]) -> list[Job]:
    """Policies take turns, so that a slow spell of the machine does not fall on one of them."""
    return [
        Job(case, policy, seed)
        for case in cases
        for seed in dict.fromkeys(case.scenario.seeds)
        for policy in dict.fromkeys(case.scenario.policies)
    ]


def _require(cases: Sequence[Case]) -> None:
    for target in {case.scenario.target for case in cases}:
        programs.require(target)
    groups = (group for case in cases for group in case.groups.values())
    for name in {group.cc for group in groups if group.cc and not controls.is_ours(group)}:
        if not has_congestion_control(name):
            known = Path("/proc/sys/net/ipv4/tcp_available_congestion_control").read_text().split()
            known += rdhost.programs.controls()
            raise UserError(
                f"this kernel has no congestion control {name}; load it, or use {', '.join(known)}"
            )


class Campaign:
    def __init__(self, cases: Sequence[Case], out: Path, console: Console) -> None:
        _require(cases)
        self.jobs = jobs(cases)
        self._out, self._store = out, out / UNFINISHED
        self._console = console
        self._done: dict[str, Json] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self._out.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._out, os.O_RDONLY)
        except OSError as error:
            raise UserError(
                f"cannot use {self._out}: {error.strerror}; give another --out"
            ) from None
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"another run writes to {self._out}; give another --out") from None
            yield
        finally:
            os.close(descriptor)

    def recall(self, fresh: bool, redo_invalid: bool) -> None:
        """Takes up the runs of an unfinished call, or with `redo_invalid` all that are valid."""
        if fresh:
            self._forget()
        known = []
        if redo_invalid and not fresh and (self._out / RESULTS).exists():
            known = results.read(self._out / RESULTS)["runs"]
        for path in filter(Path.exists, (self._stored(job.key) for job in self.jobs)):
            try:
                known.append(results.read_run(path))
            except UserError as error:
                self._console.print(f"{error}; that run will be repeated.")
        self._done = {r["key"]: r for r in known if not (redo_invalid and r["faults"])}

    @property
    def runs(self) -> list[Json]:
        return [self._done[job.key] for job in self.jobs if job.key in self._done]

    def work(self, limit: int | None) -> None:
        console = self._console
        pending = [job for job in self.jobs if job.key not in self._done]
        if kept := len(self.jobs) - len(pending):
            console.print(f"Resuming after {kept} of {len(self.jobs)} runs; --fresh starts again.")
        pending = pending[:limit]
        title = TextColumn("{task.description}", markup=False)
        columns = title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        # Drawn only when updated: a thread of its own would compete with the captures.
        with Progress(*columns, console=console, auto_refresh=False) as bar:
            task = bar.add_task("", total=sum(job.case.scenario.duration for job in pending))
            behind_s = 0.0
            for number, job in enumerate(pending, kept + 1):

                def progress(seconds: float, behind_s: float = behind_s) -> None:
                    bar.update(task, completed=behind_s + seconds, refresh=True)

                label = f"{number}/{len(self.jobs)} {job}"
                bar.update(task, description=label, refresh=True)
                if not console.is_terminal:
                    console.print(label)
                logs = self._out / LOGS / job.key
                outcome = results.plain(run(job.case, job.policy, job.seed, logs, progress))
                self._keep({"key": job.key, **outcome})
                progress(job.case.scenario.duration)
                behind_s += job.case.scenario.duration

    def _stored(self, key: str) -> Path:
        return self._store / f"{key}.json"

    def _keep(self, outcome: Json) -> None:
        self._done[outcome["key"]] = outcome
        results.write(self._stored(outcome["key"]), json.dumps(outcome))

    def publish(self, document: Json) -> None:
        if folder := earlier.set_aside(self._out, document):
            self._console.print(f"The earlier results are now in {folder}.")
        results.write(self._out / RESULTS, json.dumps(document))
        (self._out / REPORT).unlink(missing_ok=True)

    def finish(self) -> None:
        """Comes last, so that whatever fails before it, the same command repeats no run."""
        if len(self.runs) == len(self.jobs):
            self._forget()

    def _forget(self) -> None:
        """Leaves alone the stored runs of cases that this call did not choose."""
        for job in self.jobs:
            self._stored(job.key).unlink(missing_ok=True)
        with suppress(OSError):
            self._store.rmdir()
