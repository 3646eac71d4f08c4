"""The first process of a guest. It sets the machine up, and then serves as a worker."""

import ctypes
import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

from rdcommon import cache
from rdlab import virtual, worker
from rdlab.virtual.preload import preload

PRELOAD = "--preload"
FOLDER = Path("/run/worker")
HOST_TMP = Path("/run/host-tmp")
_MS_RDONLY = 1
_SYSCTLS = {
    # A burst takes no virtual time, so the whole of it is in the backlog at once.
    "net/core/netdev_max_backlog": 1 << 20,
    # The default is a tenth of the memory, which the send buffers of 300 flows exceed. Those
    # buffers all refer to the same pages, and the guest has memory for the rest.
    "net/ipv4/tcp_mem": f"{1 << 30} {1 << 30} {1 << 30}",
    "fs/file-max": 1 << 22,
}
_libc = ctypes.CDLL(None, use_errno=True)


def _mount(kind: str, point: Path, options: str = "", flags: int = 0) -> None:
    point.mkdir(exist_ok=True)
    if _libc.mount(b"none", bytes(point), kind.encode(), flags, options.encode()):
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
    # BMv2 needs a writable /tmp. The files in the host's /tmp stay visible through symlinks.
    _mount("hostfs", HOST_TMP, "/tmp", _MS_RDONLY)
    _mount("tmpfs", Path("/tmp"))
    for entry in HOST_TMP.iterdir():
        Path("/tmp", entry.name).symlink_to(entry)
    for key, value in _SYSCTLS.items():
        Path("/proc/sys", key).write_text(str(value))


def _link_host_cache() -> None:
    """Gives the guest a writable cache, with links to the code that the host has compiled."""
    own = Path("/run/cache/rdswitch")
    own.mkdir(0o700, parents=True)
    for library in cache.home().glob("rdswitch/*.so"):
        (own / library.name).symlink_to(library)
    os.environ["XDG_CACHE_HOME"] = str(own.parent)


def main() -> None:
    _set_up()
    # The kernel gives its first process a hard limit of 4,096, and each flow takes several files.
    resource.setrlimit(resource.RLIMIT_NOFILE, (1 << 20, 1 << 20))
    worker.take_context()
    _link_host_cache()
    os.environ |= {virtual.VARIABLE: "1", "TMPDIR": "/tmp"}
    os.environ["PATH"] = virtual.root_path()
    if PRELOAD in sys.argv:
        # A run that needs the missing library names it.
        with suppress(ModuleNotFoundError):
            preload()
    worker.serve()


if __name__ == "__main__":
    main()
