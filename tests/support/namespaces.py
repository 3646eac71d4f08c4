"""Network namespaces as Linux makes them, with none of the lab's settings."""

import os
from contextlib import contextmanager

OWN = "/proc/thread-self/ns/net"


@contextmanager
def _returning():
    home = os.open(OWN, os.O_RDONLY)
    try:
        yield
    finally:
        os.setns(home, os.CLONE_NEWNET)
        os.close(home)


class Namespace:
    """It has no name, so nothing is left behind. `path` stands for it in `ip link`."""

    def __enter__(self):
        with _returning():
            os.unshare(os.CLONE_NEWNET)
            self._descriptor = os.open(OWN, os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self._descriptor}"
        return self

    def __exit__(self, *_):
        os.close(self._descriptor)

    @contextmanager
    def inside(self):
        """Moves this thread there. Sockets and processes that it makes stay there."""
        with _returning():
            os.setns(self._descriptor, os.CLONE_NEWNET)
            yield
