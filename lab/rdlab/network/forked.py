"""Starts one of our Python programs by forking, where starting an interpreter is slow.

On the virtual clock a page fault costs ten times what it does on the host, so importing the same
libraries in every program would take most of a short run.
"""

import ctypes
import gc
import os
import re
import runpy
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NoReturn

from rdlab.network import netns

INTERPRETER = [sys.executable, "-P", "-m"]
_PR_SET_PDEATHSIG = 1
_MADV_POPULATE_WRITE = 23
_POLL_S = 0.005
_WRITABLE = re.compile(r"^(\w+)-(\w+) rw.p .*?^Anonymous: +(\d+) kB", re.MULTILINE | re.DOTALL)
_libc = ctypes.CDLL(None)
_copied: list[tuple[int, int]] = []
"""The address and size of each mapping that a child copies as it starts."""


def can_run(words: Sequence[str]) -> bool:
    return [*words[: len(INTERPRETER)]] == INTERPRETER


def copy_present_memory() -> None:
    """Has each later child copy the mappings that are now mostly in use, with one call for each.

    Counting references writes to most of those pages, so it would otherwise copy them one fault at
    a time. What this process allocates later is left out, as that can be far larger.
    """
    _copied.clear()
    for first, last, used_kib in _WRITABLE.findall(Path("/proc/self/smaps").read_text()):
        start, size = int(first, 16), int(last, 16) - int(first, 16)
        if 1024 * int(used_kib) >= size / 2:
            _copied.append((start, size))


class Forked:
    """The part of `subprocess.Popen` that `Process` uses. The parent must have a single thread."""

    def __init__(self, words: Sequence[str], namespace: str, log: IO[bytes]) -> None:
        self._words = words
        self.returncode: int | None = None
        reader, writer = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            _run(words[len(INTERPRETER) :], namespace, reader, log.fileno())
        os.close(reader)
        self.stdin = os.fdopen(writer, "wb")

    def poll(self) -> int | None:
        if self.returncode is None:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            self.returncode = os.waitstatus_to_exitcode(status) if ended else None
        return self.returncode

    def wait(self, timeout: float = float("inf")) -> int:
        deadline = time.monotonic() + timeout
        while (status := self.poll()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(self._words, timeout)
            time.sleep(_POLL_S)
        return status

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)


def _run(arguments: Sequence[str], namespace: str, stdin: int, log: int) -> NoReturn:
    status = 1
    try:
        for start, size in _copied:
            # This fails harmlessly for a mapping that has gone since.
            _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), _MADV_POPULATE_WRITE)
        # Collecting the parent's garbage would close its descriptors, whose numbers we reuse.
        gc.freeze()
        os.setsid()
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        for source, standard in ((stdin, 0), (log, 1), (log, 2)):
            os.dup2(source, standard)
        # Some builds of Python close every number in turn, and a guest allows a million.
        os.closerange(3, max(int(fd.name) for fd in Path("/proc/self/fd").iterdir()) + 1)
        sys.argv = [*arguments]
        with netns.inside(namespace):
            runpy.run_module(arguments[0], run_name="__main__")
        status = 0
    except SystemExit as end:
        if isinstance(end.code, str):
            os.write(2, f"{end.code}\n".encode())
        else:
            status = int(end.code or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
