"""A network namespace of the test's own, and the rdhost command in it."""

import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.namespaces import Namespace

RDHOST = str(Path(sys.executable).with_name("rdhost"))


def sh(command):
    return subprocess.run(command.split(), check=True, capture_output=True, text=True).stdout


@contextmanager
def namespace():
    """Moves this thread, and so what it starts, to a new namespace that has only loopback."""
    with Namespace() as own, own.inside():
        sh("ip link set lo up mtu 1500")
        yield


@contextmanager
def connection(control, address="127.0.0.1"):
    """Both ends, of which the first uses the control."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with (
        socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=True) as listener,
        socket.socket(family) as sender,
    ):
        sender.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, control.encode())
        sender.settimeout(30)
        sender.connect((address, listener.getsockname()[1]))
        with listener.accept()[0] as receiver:
            yield sender, receiver


def carry(sender, receiver, size):
    for _ in range(size // 50_000):
        sender.sendall(bytes(50_000))
        assert len(receiver.recv(50_000, socket.MSG_WAITALL)) == 50_000


def window_of(sock):
    return struct.unpack_from("I", sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 84), 80)[0]
