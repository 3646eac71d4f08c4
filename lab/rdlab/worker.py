"""Calls functions, one after another, in a separate process, which may be a virtual machine.

The two sides share only a folder. The caller writes each request to a file there, and the worker
writes its progress, its log and its reply.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from rdcommon.errors import UserError

POLL_S = 0.01
_CONTEXT, _REQUEST, _PROGRESS, _REPLY = "context", "request", "progress", "reply"


def _write_message(path: Path, value: object) -> None:
    """Writes atomically, so that the other side never reads a partial file."""
    draft = path.with_suffix(".new")
    draft.write_bytes(pickle.dumps(value))
    draft.replace(path)


def _take_message(path: Path) -> Any:
    data = path.read_bytes()
    path.unlink()
    return pickle.loads(data)


class Worker:
    """The caller's handle on a worker. The worker is killed when the thread that made it ends."""

    title = "the run"
    stop_signal = signal.SIGTERM

    def __init__(self, folder: Path) -> None:
        """`folder` must be empty. It becomes the working directory of the functions."""
        self.folder, self.log = folder, folder / "worker.log"
        _write_message(folder / _CONTEXT, ([*map(os.path.abspath, sys.path)], dict(os.environ)))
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

    def submit(self, function: Callable[..., Any], *arguments: object) -> None:
        """Starts an importable function. The previous result must have been collected."""
        (self.folder / _PROGRESS).unlink(missing_ok=True)
        _write_message(self.folder / _REQUEST, (function, arguments))

    @property
    def busy(self) -> bool:
        return self._child.poll() is None and not (self.folder / _REPLY).exists()

    @property
    def progress(self) -> float:
        """What the function last gave to `report_progress`."""
        with suppress(FileNotFoundError, ValueError):
            return float((self.folder / _PROGRESS).read_text())
        return 0.0

    def result(self) -> Any:
        """Waits for the function, and returns what it returned or raises its UserError."""
        while self.busy:
            time.sleep(POLL_S)
        try:
            value = _take_message(self.folder / _REPLY)
        except FileNotFoundError:
            lines = self.log.read_text(errors="replace").strip().splitlines()
            cause = self.cause(lines or [f"exit status {self._child.returncode}"])
            raise UserError(f"{self.title} stopped: {cause}") from None
        if isinstance(value, Exception):
            raise value
        return value

    def cause(self, log: Sequence[str]) -> str:
        return log[-1]

    def close(self) -> None:
        """Stops the worker and waits for it to exit."""
        self._child.send_signal(self.stop_signal)
        self._child.wait()


def report_progress(value: float) -> None:
    """Called by the function that a worker runs. A failure to write the progress is ignored."""
    with suppress(OSError):
        descriptor = os.open(_PROGRESS, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, b"%16.3f" % value)
        finally:
            os.close(descriptor)


def take_context() -> None:
    """Gives this process the caller's import path and environment."""
    sys.path[:], environment = _take_message(Path(_CONTEXT))
    os.environ.update(environment)


def serve() -> NoReturn:
    """The worker's main loop, which runs each request and writes its reply."""
    while True:
        while not Path(_REQUEST).exists():
            time.sleep(POLL_S)
        try:
            function, arguments = _take_message(Path(_REQUEST))
            value = function(*arguments)
        except (UserError, OSError) as error:
            value = UserError(str(error))
        except ModuleNotFoundError as error:
            # The command then names the extra to install.
            value = error
        except Exception:
            value = RuntimeError(traceback.format_exc())
        _write_message(Path(_REPLY), value)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    take_context()
    serve()
