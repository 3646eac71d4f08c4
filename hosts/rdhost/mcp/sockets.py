"""UDP sockets for either end, over IPv4 or IPv6."""

import socket
from typing import Any

from rdhost.traffic import ip, udp

_IP_PKTINFO, _IP_MTU_DISCOVER, _IP_PMTUDISC_DO = 8, 10, 2
CONTROL_BYTES = 128
"""Room for the ancillary data that comes with a datagram."""


def _open(address: str, port: int, dscp: int) -> tuple[socket.socket, Any]:
    family, kind, _, _, endpoint = socket.getaddrinfo(address, port, type=socket.SOCK_DGRAM)[0]
    sock = ip.open_socket(str(endpoint[0]), kind | socket.SOCK_NONBLOCK, dscp)
    # Fragmentation is turned off, because switches cannot find the shim in a fragment.
    if family == socket.AF_INET6:
        sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_DONTFRAG, 1)
    else:
        sock.setsockopt(socket.IPPROTO_IP, _IP_MTU_DISCOVER, _IP_PMTUDISC_DO)
    return sock, endpoint


def connected(address: str, port: int, dscp: int) -> socket.socket:
    sock, endpoint = _open(address, port, dscp)
    sock.connect(endpoint)
    return sock


def bound(address: str, port: int, dscp: int) -> socket.socket:
    """A reply sent with a datagram's ancillary data comes from that datagram's destination."""
    sock, endpoint = _open(address, port, dscp)
    if sock.family == socket.AF_INET6:
        sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
    else:
        sock.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
    sock.bind(endpoint)
    return sock


def header_bytes(sock: socket.socket) -> int:
    """The size of the IP and UDP headers together."""
    return udp.header_bytes(sock.getsockname()[0])
