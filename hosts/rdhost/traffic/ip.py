"""What differs between IPv4 and IPv6 for a socket."""

import socket


def header_bytes(address: str) -> int:
    return 40 if ":" in address else 20


def open_socket(address: str, kind: int, dscp: int, ecn: int = 0) -> socket.socket:
    """A socket of the address's family, whose packets carry this DSCP and ECN field."""
    if ":" in address:
        sock = socket.socket(socket.AF_INET6, kind)
        sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_TCLASS, dscp << 2 | ecn)
    else:
        sock = socket.socket(socket.AF_INET, kind)
        sock.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, dscp << 2 | ecn)
    return sock
