"""The first process of a guest. It sets the machine up, serves one request, and turns it off."""

import ctypes
import os
from pathlib import Path

from rdlab import virtual, worker
from rdswitch.build import cache_home

FOLDER = Path("/run/worker")
_POWER_OFF = 0x4321FEDC
_SYSCTLS = {
    # A burst takes no time, so all of it is in the backlog at once.
    "net/core/netdev_max_backlog": 1 << 20,
    "fs/file-max": 1 << 22,
}
_libc = ctypes.CDLL(None, use_errno=True)


def _mount(kind: str, point: Path, options: str = "") -> None:
    point.mkdir(exist_ok=True)
    if _libc.mount(b"none", bytes(point), kind.encode(), 0, options.encode()):
        raise OSError(ctypes.get_errno(), f"cannot mount {kind} on {point}")


def _set_up() -> None:
    for kind, point in (
        ("proc", "/proc"),
        ("sysfs", "/sys"),
        ("devtmpfs", "/dev"),
        ("tmpfs", "/run"),
    ):
        _mount(kind, Path(point))
    # The host resolves this path, to the folder in which it started the kernel.
    _mount("hostfs", FOLDER, "/proc/self/cwd")
    os.chdir(FOLDER)
    for key, value in _SYSCTLS.items():
        Path("/proc/sys", key).write_text(str(value))


def _lend_cache() -> None:
    """A cache of the guest's own, which starts with the code that the host has compiled."""
    own = Path("/run/cache/rdswitch")
    own.mkdir(0o700, parents=True)
    for library in cache_home().glob("rdswitch/*.so"):
        (own / library.name).symlink_to(library)
    os.environ["XDG_CACHE_HOME"] = str(own.parent)


def main() -> None:
    _set_up()
    worker.take_context()
    _lend_cache()
    os.environ |= {virtual.VARIABLE: "1", "TMPDIR": "/run"}
    os.environ["PATH"] = virtual.root_path()
    worker.serve()
    _libc.reboot(_POWER_OFF)


if __name__ == "__main__":
    main()
