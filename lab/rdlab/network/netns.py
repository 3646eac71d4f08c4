"""Named network namespaces: entering them, configuring them and emptying them."""

import os
import signal
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from rdcommon import iproute

DIRECTORY = Path("/run/netns")


@contextmanager
def inside(name: str) -> Iterator[None]:
    """Moves this thread into a namespace. Sockets and processes made there stay there."""
    with Path("/proc/thread-self/ns/net").open() as home, (DIRECTORY / name).open() as away:
        try:
            os.setns(away, os.CLONE_NEWNET)
            yield
        finally:
            os.setns(home, os.CLONE_NEWNET)


def sysctl(settings: Mapping[str, object]) -> None:
    """Changes settings of the namespace that this thread is in, if the kernel has them."""
    for key, value in settings.items():
        with suppress(FileNotFoundError):
            Path("/proc/sys/net", key).write_text(str(value))


def tcp_counter(name: str) -> int:
    """One of the extended TCP counters of the namespace that this thread is in."""
    lines = Path("/proc/thread-self/net/netstat").read_text().splitlines()
    names, values = (line.split() for line in lines if line.startswith("TcpExt:"))
    return int(values[names.index(name)])


def destroy(names: Collection[str]) -> None:
    """Ends what still runs in the namespaces, which would keep them alive, and deletes them."""
    present = [name for name in names if (DIRECTORY / name).exists()]
    identities = {_identity(DIRECTORY / name) for name in present}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if _identity(process / "ns/net") in identities and int(process.name) != os.getpid():
                os.kill(int(process.name), signal.SIGKILL)
    iproute.batch("ip", (f"netns delete {name}" for name in present))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
