"""Gives a command its own cgroup, by which a marker recognises the command's sockets."""

import errno
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rdcommon.errors import UserError

_PREFIX = "rdhost-mark-"
_REMOVAL_TIMEOUT_S = 10


def _hierarchy() -> Path:
    """The cgroup v2 mount. `ip netns exec` hides it, so our ancestors' mounts are searched too."""
    pid = os.getpid()
    while pid:
        process = Path("/proc", str(pid))
        if mount := re.search(r"^\S+ /(\S+) cgroup2 ", (process / "mounts").read_text(), re.M):
            return process / "root" / mount[1]
        pid = int((process / "stat").read_text().rpartition(")")[2].split()[1])
    raise UserError("marking a command needs cgroup v2; mount it, as on /sys/fs/cgroup")


def _own() -> Path:
    lines = Path("/proc/self/cgroup").read_text()
    return _hierarchy() / lines.partition("0::/")[2].partition("\n")[0]


def _remove_tree(cgroup: Path) -> None:
    """Removes a cgroup and its children, and moves any remaining processes to its parent."""
    for inner in filter(Path.is_dir, cgroup.iterdir()):
        _remove_tree(inner)
    deadline_s = time.monotonic() + _REMOVAL_TIMEOUT_S
    while True:
        for pid in (cgroup / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                (cgroup.parent / "cgroup.procs").write_text(pid)
        try:
            return cgroup.rmdir()
        except OSError as error:
            # A process has just forked, or is still exiting.
            if error.errno != errno.EBUSY or time.monotonic() > deadline_s:
                raise
            time.sleep(0.01)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot manage the cgroup {error.filename}: {error.strerror}") from None


@contextmanager
def entered() -> Iterator[tuple[str, int]]:
    """Moves this process to a new cgroup inside its own, and yields the new tag and ID."""
    tag = secrets.token_hex(4)
    with _explained():
        cgroup = _own() / f"{_PREFIX}{tag}"
        cgroup.mkdir()
    try:
        with _explained():
            (cgroup / "cgroup.procs").write_text("0")
        yield tag, cgroup.stat().st_ino
    finally:
        with _explained(), suppress(FileNotFoundError):
            _remove_tree(cgroup)


def remove_empty() -> None:
    """Removes the empty cgroups of killed commands, even if their markers are already gone."""
    with suppress(UserError, FileNotFoundError):
        for cgroup in list(_hierarchy().rglob(f"{_PREFIX}*")):
            with suppress(OSError):
                cgroup.rmdir()


def remove(tag: str) -> None:
    """Removes the cgroup with this tag, which a killed `rdhost mark` left behind."""
    with _explained(), suppress(FileNotFoundError):
        for cgroup in list(_hierarchy().rglob(f"{_PREFIX}{tag}")):
            _remove_tree(cgroup)
