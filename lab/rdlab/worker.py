"""Calls a function in a process of its own, which may be a virtual machine.

The two sides share nothing but a folder. The caller leaves a request there, and the worker its
progress, its log and its reply.
"""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rdctl.errors import UserError
from rdhost.errors import HostError

_CONTEXT, _REQUEST, _PROGRESS, _REPLY = "context", "request", "progress", "reply"


class Worker:
    """The caller's side. The worker dies with the thread that made it."""

    title = "the run"
    stop_signal = signal.SIGTERM

    def __init__(self, folder: Path, function: Callable[..., Any], *arguments: object) -> None:
        """The function runs with the folder as its working directory. It must be importable."""
        self.folder, self.log = folder, folder / "worker.log"
        folder.mkdir(parents=True)
        (folder / _CONTEXT).write_bytes(
            pickle.dumps(([*map(os.path.abspath, sys.path)], dict(os.environ)))
        )
        (folder / _REQUEST).write_bytes(pickle.dumps((function, arguments)))
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig", self.stop_signal.name, *self.command()],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def command(self) -> Sequence[str]:
        return [sys.executable, "-P", "-m", __name__]

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    @property
    def progress(self) -> float:
        """What the function last gave to `report_progress`."""
        with suppress(FileNotFoundError, ValueError):
            return float((self.folder / _PROGRESS).read_text())
        return 0.0

    def result(self) -> Any:
        """Waits for the function, and returns what it returned or raises its UserError."""
        try:
            self._child.wait()
        finally:
            self.stop()
        try:
            value = pickle.loads((self.folder / _REPLY).read_bytes())
        except (FileNotFoundError, EOFError, pickle.UnpicklingError):
            lines = self.log.read_text(errors="replace").strip().splitlines()
            cause = self.cause(lines or [f"exit status {self._child.returncode}"])
            raise UserError(f"{self.title} stopped: {cause}") from None
        if isinstance(value, Exception):
            raise value
        return value

    def cause(self, log: Sequence[str]) -> str:
        return log[-1]

    def stop(self) -> None:
        """Returns once it has ended."""
        self._child.send_signal(self.stop_signal)
        self._child.wait()


def report_progress(value: float) -> None:
    """For the function that a worker runs. Progress is not worth failing for."""
    with suppress(OSError):
        descriptor = os.open(_PROGRESS, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, b"%16.3f" % value)
        finally:
            os.close(descriptor)


def take_context() -> None:
    """Gives this process the caller's import path and environment."""
    sys.path[:], environment = pickle.loads(Path(_CONTEXT).read_bytes())
    os.environ.update(environment)


def serve() -> None:
    """The worker's side."""
    try:
        function, arguments = pickle.loads(Path(_REQUEST).read_bytes())
        value = function(*arguments)
    except (UserError, HostError, OSError) as error:
        value = UserError(str(error))
    except Exception:
        value = RuntimeError(traceback.format_exc())
    Path(_REPLY).write_bytes(pickle.dumps(value))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    take_context()
    serve()
