"""A process's scheduling priority, processor time and run-queue wait."""

import os
from contextlib import suppress
from pathlib import Path


def renice(pid: int, nice: int) -> None:
    """Sets a priority so that packets do not wait for other work. Does nothing if not permitted."""
    with suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, pid, nice)


def renice_session(pid: int, nice: int) -> None:
    """Renices a session leader and its autogroup.

    With autogroups (sched(7)), a process's own nice value counts only within its session.
    """
    renice(pid, nice)
    with suppress(OSError):
        Path(f"/proc/{pid}/autogroup").write_text(str(nice))


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def waited_s(pid: int) -> float:
    """The total time for which the process's threads were runnable but had no processor."""
    waited_ns = 0
    for path in Path(f"/proc/{pid}/task").glob("*/schedstat"):
        with suppress(OSError):
            waited_ns += int(path.read_text().split()[1])
    return waited_ns * 1e-9
