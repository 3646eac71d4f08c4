"""Which labs exist on this machine, and the clean-up after those that died.

A lab is a directory whose owner holds a lock on it. The directory lists the lab's namespaces
before they are made, so whenever the owner dies, the next lab finds exactly what to remove.
"""

import fcntl
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rdcommon import iproute
from rdlab.network import netns

ROOT = Path("/run/ratedelay/labs")


def _lock(directory: Path, flags: int = 0) -> int:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


@contextmanager
def _registry() -> Iterator[int]:
    ROOT.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = _lock(ROOT)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _remove(directory: Path) -> None:
    listed = directory / "namespaces.json"
    if listed.exists():
        netns.destroy(json.loads(listed.read_text()))
    shutil.rmtree(directory)


def sweep() -> list[Path]:
    """Removes what dead labs left, and returns the directories of those that are running."""
    living = []
    with _registry():
        for directory in sorted(ROOT.iterdir()):
            try:
                os.close(_lock(directory, fcntl.LOCK_NB))
            except BlockingIOError:
                living.append(directory)
            else:
                _remove(directory)
    return living


def publish(path: Path, content: object) -> None:
    """Writes JSON atomically, so that a reader never finds a partial file."""
    draft = path.with_suffix(".new")
    draft.write_text(json.dumps(content))
    draft.replace(path)


class Claim:
    """A lab's name, its directory, and the names of its namespaces."""

    def __init__(self, hosts: Iterable[str]) -> None:
        self.name = secrets.token_hex(4)
        self.directory = ROOT / self.name
        self.fabric = f"rdlab-{self.name}"
        self.hosts = {host: f"{self.fabric}-{host}" for host in hosts}

    @property
    def namespaces(self) -> list[str]:
        return [self.fabric, *self.hosts.values()]

    @contextmanager
    def held(self) -> Iterator[None]:
        """Makes the namespaces, and removes them with all that they hold at the end."""
        sweep()
        with _registry():
            self.directory.mkdir()
            descriptor = _lock(self.directory)
        try:
            publish(self.directory / "namespaces.json", self.namespaces)
            # The first `ip netns add` on a machine mounts /run/netns, and two at once can race.
            with _registry() as lock:
                iproute.batch("ip", (f"netns add {name}" for name in self.namespaces), locks=[lock])
            yield
        finally:
            try:
                with _registry():
                    _remove(self.directory)
            finally:
                os.close(descriptor)
