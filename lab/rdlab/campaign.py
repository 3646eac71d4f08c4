"""All the runs of an experiment. Each is stored as it ends, so an interruption loses only one."""

import hashlib
import json
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from rdcommon.errors import UserError, quoted
from rdlab import clocks, folder, results
from rdlab.clocks import Clock
from rdlab.experiment.case import Case
from rdlab.results import RESULTS, Json
from rdlab.worker import POLL_S, Worker

DRAW_S = 0.25
UNFINISHED = "unfinished-runs"
LOGS = "invalid-runs"


@dataclass(frozen=True)
class Job:
    case: Case
    policy: str
    seed: int
    clock: str

    @cached_property
    def key(self) -> str:
        """A hash of everything that affects the run, under which its result is stored."""
        facts = [version("ratedelay"), self.case.name, self.case.settings(), self.policy, self.seed]
        facts += [] if self.clock == "real" else [self.clock]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return f"{self.case.name}, {self.policy}, seed {self.seed}"


def jobs(cases: Sequence[Case], clock: str) -> list[Job]:
    """Policies alternate, so that a period of load on the machine does not bias one of them."""
    return [
        Job(case, policy, seed, clock)
        for case in cases
        for seed in dict.fromkeys(case.scenario.seeds)
        for policy in dict.fromkeys(case.scenario.policies)
    ]


class Shard(NamedTuple):
    """Part `number` of `total` parts of an experiment's runs, counted from 1."""

    number: int
    total: int

    @classmethod
    def parse(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UserError(f"--shard {quoted(text)}: write I/N with I from 1 to N, such as 2/8")
        return cls(int(match[1]), int(match[2]))

    def of(self, everything: list[Job]) -> list[Job]:
        """Runs are assigned round-robin, so that each shard gets its share of the slow cases."""
        return everything[self.number - 1 :: self.total]


WHOLE = Shard(1, 1)


class Campaign:
    def __init__(
        self,
        cases: Sequence[Case],
        out: Path,
        console: Console,
        clock: Clock,
        shard: Shard = WHOLE,
    ) -> None:
        clock.require(cases)
        self.jobs = shard.of(jobs(cases, clock.name))
        self._cases, self._clock = cases, clock
        self._out, self._store = out, out / UNFINISHED
        self._console = console
        self._done: dict[str, Json] = {}

    @contextmanager
    def session(self, fresh: bool, redo_invalid: bool) -> Iterator[None]:
        """Locks the output folder and loads its stored runs.

        If anything fails inside the block, the finished runs stay stored for the next attempt.
        """
        with folder.locked(self._out):
            try:
                self._load_stored_runs(fresh, redo_invalid)
                yield
            except BaseException as error:
                # pydantic wraps whatever is raised in a serialiser, a Ctrl-C too.
                if not any(isinstance(own, KeyboardInterrupt) for own in (error, error.__cause__)):
                    raise
                self._console.print("rdlab: interrupted; the same command resumes")
                raise KeyboardInterrupt from None
            if len(self.runs) == len(self.jobs):
                self._delete_stored_runs()

    def _load_stored_runs(self, fresh: bool, redo_invalid: bool) -> None:
        """Loads the runs of an interrupted command, or with `redo_invalid` all valid runs."""
        if fresh:
            self._delete_stored_runs()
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

    def work(self, limit: int | None, parallel: int = 1) -> None:
        console = self._console
        pending = [job for job in self.jobs if job.key not in self._done]
        if kept := len(self.jobs) - len(pending):
            console.print(f"Resuming after {kept} of {len(self.jobs)} runs; --fresh starts again.")
        waiting = list(enumerate(pending[:limit], kept + 1))
        title = TextColumn("{task.description}", markup=False)
        columns = title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console, auto_refresh=False) as bar, ExitStack() as stack:
            task = bar.add_task("", total=sum(job.case.scenario.duration for _, job in waiting))
            idle = [self._worker(stack) for _ in waiting[:parallel]]
            active: dict[Worker, Job] = {}
            finished_s = drawn_s = 0.0
            while waiting or active:
                while waiting and idle:
                    worker, (number, job) = idle.pop(), waiting.pop(0)
                    worker.submit(clocks.measure, job.case, job.policy, job.seed)
                    active[worker] = job
                    bar.update(task, description=(label := f"{number}/{len(self.jobs)} {job}"))
                    if not console.is_terminal:
                        console.print(label)
                time.sleep(POLL_S)
                for worker in [worker for worker in active if not worker.busy]:
                    finished_s += active[worker].case.scenario.duration
                    self._collect(worker, active.pop(worker))
                    # An idle guest would spin, since its clock runs as fast as it can.
                    if len(waiting) > len(idle):
                        idle.append(worker)
                    else:
                        worker.close()
                if not active or time.monotonic() > drawn_s + DRAW_S:
                    drawn_s, under_way_s = time.monotonic(), sum(w.progress for w in active)
                    bar.update(task, completed=finished_s + under_way_s, refresh=True)

    def _worker(self, stack: ExitStack) -> Worker:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rdlab-"))
        return stack.enter_context(closing(self._clock.worker(Path(folder), self._cases)))

    def _collect(self, worker: Worker, job: Job) -> None:
        try:
            outcome = worker.result()
        except UserError as error:
            where = self._save_logs(worker, job)
            raise UserError(f"{error}\n{where}; the same command resumes.") from None
        if outcome["faults"]:
            self._save_logs(worker, job)
        self._keep({"key": job.key, **outcome})

    def _save_logs(self, worker: Worker, job: Job) -> str:
        """Returns a sentence that says where the logs are.

        A failure to save them is not raised, since it would hide the run's result or its error.
        """
        logs = self._out / LOGS / job.key
        try:
            logs.mkdir(parents=True, exist_ok=True)
            for file in (worker.log, *worker.folder.glob(f"{clocks.LOGS}/*")):
                shutil.copy(file, logs)
            shutil.rmtree(worker.folder / clocks.LOGS, ignore_errors=True)
        except OSError as error:
            return f"The logs could not be saved ({error.strerror})"
        return f"The logs are in {logs}"

    def _stored(self, key: str) -> Path:
        return self._store / f"{key}.json"

    def _keep(self, outcome: Json) -> None:
        self._done[outcome["key"]] = outcome
        results.write(self._stored(outcome["key"]), json.dumps(outcome))

    def publish(self, name: str, description: str) -> Json:
        plan = [case.planned() for case in self._cases]
        document = results.assemble(name, description, plan, self.runs, len(self.jobs))
        folder.publish(self._out, document, self._console.print)
        return document

    def _delete_stored_runs(self) -> None:
        """Leaves alone the stored runs of cases that this call did not choose."""
        for job in self.jobs:
            self._stored(job.key).unlink(missing_ok=True)
        with suppress(OSError):
            self._store.rmdir()
