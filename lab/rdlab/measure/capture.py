"""Headers of every frame that a host sends or receives, with the kernel's timestamps.

The kernel writes them into a ring of equal slots (packet(7), TPACKET_V2) that numpy reads in place.
No process is woken for a packet, so no scheduling delay enters a measurement.
"""

import mmap
import socket
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rdhost.traffic.udp import SEQUENCE_BITS

_ETH_P_ALL, _ETH_P_IP, _ETH_P_IPV6 = 0x0003, 0x0800, 0x86DD
_SOL_PACKET = 263
_PACKET_RX_RING, _PACKET_STATISTICS, _PACKET_VERSION = 5, 6, 10
_PACKET_IGNORE_OUTGOING = 23
_TPACKET_V2 = 1
_TCP_RST = 0x04
# A slot ends with the checksum of a TCP header over IPv6. A block is whole slots and whole pages.
_SLOT_BYTES = 144
_BLOCK_BYTES = 63 * 4096
_IP = 80
_L4, _L4_OVER_IPV6 = _IP + 20, _IP + 40


def _transport(prefix: str, offset: int) -> dict[str, tuple[str, int]]:
    return {
        f"{prefix}source_port": (">u2", offset),
        f"{prefix}destination_port": (">u2", offset + 2),
        f"{prefix}tcp_sequence": (">u4", offset + 4),
        f"{prefix}udp_tag": (">u4", offset + 8),
        f"{prefix}tcp_flags": ("u1", offset + 13),
        f"{prefix}tcp_checksum": (">u2", offset + 16),
    }


_FIELDS = {
    "status": ("=u4", 0),
    "frame_bytes": ("=u4", 4),
    "seconds": ("=u4", 16),
    "nanoseconds": ("=u4", 20),
    "direction": ("u1", 42),
    "ether_type": (">u2", _IP - 2),
    "ecn_byte": ("u1", _IP + 1),
    "identification": (">u2", _IP + 4),
    "protocol": ("u1", _IP + 9),
    **_transport("", _L4),
    "ipv6_protocol": ("u1", _IP + 6),
    **_transport("ipv6_", _L4_OVER_IPV6),
}
_SLOT = np.dtype(
    {
        "names": list(_FIELDS),
        "formats": [kind for kind, _ in _FIELDS.values()],
        "offsets": [offset for _, offset in _FIELDS.values()],
        "itemsize": _SLOT_BYTES,
    }
)

PACKET = np.dtype(
    [
        ("time_s", "f8"),
        ("key", "u8"),
        ("serial", "i8"),
        ("frame_bytes", "u2"),
        ("source_port", "u2"),
        ("destination_port", "u2"),
        ("lane", "u1"),
        ("flags", "u1"),
    ],
    align=True,
)
"""One captured packet.

`key` identifies it at both sender and receiver. It includes the IP identification, so a
retransmission has a different key. `lane` tells apart UDP flows that share a 5-tuple. `serial` is
filled in by the reader.
"""
OUTGOING, MARKED = 1, 2
Packets = NDArray[np.void]


def join(parts: Sequence[Packets]) -> Packets:
    """Concatenates the arrays as bytes, since numpy would copy records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(PACKET)


class Capture:
    """Captures on an interface of the namespace in which it is made."""

    def __init__(self, interface: str, slots: int, outgoing: bool = True) -> None:
        blocks = -(-slots * _SLOT_BYTES // _BLOCK_BYTES)
        slots = blocks * _BLOCK_BYTES // _SLOT_BYTES
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        self._socket.setsockopt(_SOL_PACKET, _PACKET_VERSION, _TPACKET_V2)
        self._socket.setsockopt(_SOL_PACKET, _PACKET_IGNORE_OUTGOING, not outgoing)
        request = struct.pack("4I", _BLOCK_BYTES, blocks, _SLOT_BYTES, slots)
        self._socket.setsockopt(_SOL_PACKET, _PACKET_RX_RING, request)
        self._memory = mmap.mmap(self._socket.fileno(), blocks * _BLOCK_BYTES)
        self._ring = np.frombuffer(self._memory, _SLOT)
        self._next = 0
        self._socket.bind((interface, _ETH_P_ALL))

    def read(self, origin_unix_s: int) -> Packets:
        """The TCP and UDP packets since the last call, but for resets, timed from the origin."""
        parts = []
        for _ in ("to the end of the ring", "on from its start"):
            ready = self._ring["status"][self._next :] != 0
            count = len(ready) if ready.all() else int(ready.argmin())
            slots = self._ring[self._next : self._next + count]
            parts.append(_decode(slots, origin_unix_s))
            slots["status"] = 0
            self._next = (self._next + count) % len(self._ring)
            if self._next:
                break
        return join(parts)

    def missed(self) -> int:
        """Frames that found the ring full since the last call."""
        statistics = self._socket.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8)
        return int(struct.unpack("2I", statistics)[1])

    def close(self) -> None:
        # The mapping cannot be closed while a traceback holds a view of it. It is freed with its
        # last view instead.
        del self._ring, self._memory
        self._socket.close()


def _decode(slots: NDArray[np.void], origin_unix_s: int) -> Packets:
    ipv6 = slots["ether_type"] == _ETH_P_IPV6
    any_ipv6 = ipv6.any()

    def field(name: str) -> NDArray[np.unsignedinteger[Any]]:
        return np.where(ipv6, slots[f"ipv6_{name}"], slots[name]) if any_ipv6 else slots[name]

    protocol = field("protocol")
    tcp = protocol == socket.IPPROTO_TCP
    tags = np.where(tcp, 0, field("udp_tag"))
    # IPv6 has no identification, and Linux leaves it at zero once a socket has closed. TCP's
    # checksum covers its timestamp, so it serves as one.
    unnumbered = ipv6 | tcp & (slots["identification"] == 0)
    identification = np.where(unnumbered, field("tcp_checksum"), slots["identification"])
    packets = np.empty(len(slots), PACKET)
    packets["time_s"] = slots["seconds"] - float(origin_unix_s) + slots["nanoseconds"] * 1e-9
    packets["frame_bytes"] = slots["frame_bytes"]
    packets["source_port"] = field("source_port")
    packets["destination_port"] = field("destination_port")
    packets["key"] = (
        packets["destination_port"].astype("u8") << np.uint64(48)
        | identification.astype("u8") << np.uint64(32)
        | np.where(tcp, field("tcp_sequence"), tags)
    )
    packets["lane"] = tags >> SEQUENCE_BITS
    ce = np.where(ipv6, np.uint8(0x30), np.uint8(0x03))
    packets["flags"] = np.uint8(MARKED) * (slots["ecn_byte"] & ce == ce) | np.uint8(OUTGOING) * (
        slots["direction"] == socket.PACKET_OUTGOING
    )
    # A closed port's resets are all alike, so none could be matched with its own departure.
    transport = tcp & (field("tcp_flags") & _TCP_RST == 0) | (protocol == socket.IPPROTO_UDP)
    wanted: Packets = packets.compress(transport & (ipv6 | (slots["ether_type"] == _ETH_P_IP)))
    return wanted
