"""A program that runs in one of the lab's namespaces and does not outlive the lab."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from rdcommon import iproute
from rdcommon.errors import UserError
from rdlab.network import forked, scheduling

# Long enough for the embedded switch to compile a pipeline on a busy machine.
READY_TIMEOUT_S = 120.0


def python(command: str, *arguments: object) -> list[str]:
    """One of our own commands, from this installation whatever PATH says."""
    return [*forked.INTERPRETER, command, *map(str, arguments)]


class Process:
    """A program whose output goes to the file `log`. It can be started again after it has ended."""

    def __init__(
        self,
        title: str,
        namespace: str,
        words: Sequence[str],
        log: Path,
        nice: int = 0,
        fork: bool = False,
    ) -> None:
        """With `fork`, one of our own commands starts as a copy of this process."""
        self.title = title
        self.log = log
        self._namespace, self._words = namespace, words
        self._forks = fork and forked.can_run(words)
        self._nice = nice
        self._child: subprocess.Popen[bytes] | forked.Forked | None = None
        self._log_start = 0

    def start(self) -> None:
        """The kernel kills the program when the calling thread ends."""
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            if self._forks:
                self._child = forked.Forked(self._words, self._namespace, log)
            else:
                self._child = subprocess.Popen(
                    [
                        "setpriv",
                        "--pdeathsig",
                        "KILL",
                        *iproute.in_namespace(self._namespace, self._words),
                    ],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        scheduling.renice_session(self.pid, self._nice)

    @property
    def pid(self) -> int:
        assert self._child
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def output(self) -> str:
        """What it has written since it was last started."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def tell(self, line: str) -> None:
        assert self._child
        assert self._child.stdin
        os.write(self._child.stdin.fileno(), f"{line}\n".encode())

    def failure(self, what: str = "stopped") -> UserError:
        last = self.output().strip().splitlines()[-1:] or ["it wrote nothing"]
        return UserError(f"{self.title} {what}: {last[0]}")

    def wait_for(self, ready: Callable[[], bool], beside: Sequence[Process] = ()) -> None:
        """Waits until `ready()`. Fails at once if this program, or one in `beside`, ends first."""
        deadline = time.monotonic() + READY_TIMEOUT_S
        while True:
            ended = [process for process in (*beside, self) if not process.running]
            if ready():
                return
            if ended:
                raise ended[0].failure()
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready within {READY_TIMEOUT_S:.0f} s")
            time.sleep(0.02)

    def wait_until_ready(self) -> None:
        """Waits until the program prints a line that starts with `ready`."""
        self.wait_for(lambda: "\nready" in f"\n{self.output()}")

    def wait(self) -> int:
        """The exit status of a program that ends by itself."""
        assert self._child
        self.wait_for(lambda: not self.running)
        return self._child.wait()

    def send(self, number: int) -> None:
        if self._child:
            self._child.send_signal(number)

    def stop(self, number: int = signal.SIGTERM) -> None:
        """Signals the program and waits for its end, by force after five seconds."""
        if self._child is None:
            return
        self.send(number)
        try:
            self._child.wait(5)
        except subprocess.TimeoutExpired:
            self.send(signal.SIGKILL)
            self._child.wait()
        assert self._child.stdin
        self._child.stdin.close()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def cpu_s(self) -> float:
        """The processor time that it has used, or 0 once it is known to have ended."""
        assert self._child
        return scheduling.cpu_s(self.pid) if self._child.returncode is None else 0.0
