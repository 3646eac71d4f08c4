"""A worker that is a virtual machine, called a guest. It needs no privileges.

It sees the host's files read-only, except for its own folder. Its kernel has no network device that
leads outside.
"""

import itertools
import json
import mmap
import os
import random
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from importlib.resources import files
from pathlib import Path

from rdlab.virtual import init, kernel, memory
from rdlab.virtual.kernel import Kernel
from rdlab.worker import Worker
from rdswitch.build import build_core, build_program
from rdswitch.compiler import translate

BASE_MEMORY_BYTES = 1 << 30
# BMv2 keeps each cell of a register as two large integers.
BMV2_BYTES = 400 << 20
CALL_MEMORY_BYTES = BASE_MEMORY_BYTES + 5 * BMV2_BYTES
MAX_GUESTS_A_CORE = 64
# A page fault is slow in a guest, so its programs keep the memory that they free.
MALLOC = f"glibc.malloc.mmap_threshold={32 << 20}:glibc.malloc.trim_threshold={1 << 30}"
PROGRAM = "compiled/v1model.json"
MAP_LIMIT = Path("/proc/sys/vm/max_map_count")
STALL_S = 5.0


def _claim_core() -> tuple[int, socket.socket]:
    """Picks the core with the fewest guests of any user, and returns it with a socket.

    The socket's abstract name reserves a slot on that core until it is closed. A guest is pinned
    because its kernel and processes take turns, and do so three times as fast on one core.
    """
    cores = random.sample(allowed := sorted(os.sched_getaffinity(0)), len(allowed))
    claim = socket.socket(socket.AF_UNIX)
    for slot, core in itertools.product(range(MAX_GUESTS_A_CORE), cores):
        with suppress(OSError):
            claim.bind(f"\0rdlab core {core} {slot}")
            break
    return core, claim


def _most_mappings(kernel_pid: int) -> int:
    """Of any of a guest's processes. Each is a process of the host too."""
    counts = [0]
    with suppress(OSError):
        for pid in Path(f"/proc/{kernel_pid}/task/{kernel_pid}/children").read_text().split():
            counts.append(Path("/proc", pid, "maps").read_bytes().count(b"\n"))
    return max(counts)


class Guest(Worker):
    title = "the virtual clock's kernel"
    # A guest has nothing to clean up, and its processes die with it.
    stop_signal = signal.SIGKILL

    def __init__(
        self, folder: Path, kernel: Kernel, memory_bytes: int, *, preload: bool = False
    ) -> None:
        """Only the memory that it touches is taken from the host.

        With `preload`, it first loads the programs that runs of experiments fork.
        """
        self._kernel, self._memory_bytes, self._preload = kernel, memory_bytes, preload
        self._core, self._core_claim = _claim_core()
        self._checked_s, self._checked_progress = time.monotonic(), 0.0
        self._out_of_mappings = False
        super().__init__(folder)

    @property
    def busy(self) -> bool:
        """A guest's process whose page the host refuses to map would fault on it for ever."""
        if time.monotonic() > self._checked_s + STALL_S:
            stalled = self.progress == self._checked_progress
            if stalled and _most_mappings(self._child.pid) >= int(MAP_LIMIT.read_text()):
                self._out_of_mappings = True
                self.close()
            self._checked_s, self._checked_progress = time.monotonic(), self.progress
        return super().busy

    def command(self) -> Sequence[str]:
        imports = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        return [
            *("taskset", "--cpu-list", str(self._core)),
            *memory.prefix(self._memory_bytes),
            str(self._kernel.image),
            f"mem={self._memory_bytes >> 20}M",
            "time-travel=inf-cpu",
            # With seccomp, a system call costs a fraction of what it does with ptrace.
            "seccomp=auto",
            "uml_dir=.",
            "rootfstype=hostfs",
            "ro",
            "quiet",
            "con=null",
            "con0=null,fd:1",
            f"GLIBC_TUNABLES={MALLOC}",
            f'PYTHONPATH="{os.pathsep.join(map(os.path.abspath, filter(None, imports)))}"',
            f'init="{sys.executable}"',
            *("--", "-P", "-m", init.__name__),
            *([init.PRELOAD] if self._preload else []),
        ]

    def close(self) -> None:
        super().close()
        self._core_claim.close()

    def cause(self, log: Sequence[str]) -> str:
        """The log line with the cause. It is not the last, since a panic ends with a stack dump."""
        if self._out_of_mappings:
            return (
                "it needs more memory mappings than this machine allows; "
                f"run `sysctl vm.max_map_count={self._memory_bytes // mmap.PAGESIZE}` as root"
            )
        keywords = ("Out of memory", "Error", "panic")
        return next((line for word in keywords for line in log if word in line), log[-1])


def compile_switch() -> None:
    """Fills the host's cache, since a guest would compile the embedded switch anew each time."""
    build_core()
    build_program(translate(json.loads(files("rdctl").joinpath(PROGRAM).read_bytes())).source)


def call[T](function: Callable[..., T], *arguments: object) -> T:
    """Runs an importable function on the virtual clock, as root, and returns what it returns."""
    built = kernel.obtain()
    compile_switch()
    with (
        tempfile.TemporaryDirectory(prefix="rdlab-") as folder,
        closing(Guest(Path(folder), built, CALL_MEMORY_BYTES)) as guest,
    ):
        guest.submit(function, *arguments)
        result: T = guest.result()
    return result
