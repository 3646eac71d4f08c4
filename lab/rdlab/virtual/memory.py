"""Where the unlinked file that holds a guest's memory goes. Its kernel makes that in TMPDIR."""

import os
import subprocess
from functools import cache

SHARED = "/dev/shm"


def _on_huge_pages() -> list[str]:
    """Runs the command that follows with a /dev/shm of its own, which has no size limit."""
    without_root = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    script = f'mount -t tmpfs -o huge=always,size=0 none {SHARED} && exec "$@"'
    return ["unshare", "--mount", *without_root, "sh", "-c", script, "sh"]


@cache
def _has_huge_pages() -> bool:
    return subprocess.run([*_on_huge_pages(), "true"], capture_output=True).returncode == 0


def prefix(size_bytes: int) -> list[str]:
    """The words before a kernel's command that give it the fastest place that this user can have.

    Huge pages spare the processor most of its address translations. The host's own /dev/shm comes
    next, but in a container it is small and not executable.
    """
    if _has_huge_pages():
        return [*_on_huge_pages(), "env", f"TMPDIR={SHARED}"]
    status = os.statvfs(SHARED)
    fits = status.f_bavail * status.f_frsize >= size_bytes
    return ["env", f"TMPDIR={SHARED if fits and not status.f_flag & os.ST_NOEXEC else '.'}"]
