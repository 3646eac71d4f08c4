"""Opens network interfaces as packet sockets with receive rings, for the core to use."""

import fcntl
import socket
import struct
import time
from contextlib import suppress

from rdcommon.errors import UserError, quoted

# From linux/if_packet.h, linux/if_ether.h, linux/sockios.h and asm-generic/socket.h.
_SOL_PACKET = 263
_PACKET_ADD_MEMBERSHIP = 1
_PACKET_RX_RING = 5
_PACKET_STATISTICS = 6
_PACKET_VERSION = 10
_PACKET_IGNORE_OUTGOING = 23
_PACKET_MR_PROMISC = 1
_TPACKET_V2 = 1
_ETH_P_ALL = 3
_SIOCGIFMTU = 0x8921
_SO_SNDBUFFORCE = 32
_SO_TXTIME = 61

_SLOT_OVERHEAD_BYTES = 128
"""The ring's header, the Ethernet header and VLAN tags."""
_BLOCK_BYTES = 1 << 17
_SEND_BUFFER_BYTES = 64 << 20


class Interface:
    """A promiscuous socket that receives only what arrives, not what is sent."""

    def __init__(self, name: str, ring_bytes: int, ring_frames: int = 0) -> None:
        """The ring holds `ring_frames` if that is given, and else takes `ring_bytes`."""
        try:
            index = socket.if_nametoindex(name)
        except OSError, ValueError:
            raise UserError(f"there is no network interface {quoted(name)}") from None
        try:
            # Protocol 0 receives nothing until the bind, so no other interface's frame gets in.
            self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
            self._make_ring(name, ring_bytes, ring_frames)
            self._set(_PACKET_IGNORE_OUTGOING, struct.pack("i", 1))
            self._set(_PACKET_ADD_MEMBERSHIP, struct.pack("iH10x", index, _PACKET_MR_PROMISC))
            # Frames stay charged to this socket while they wait in a qdisc further on.
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
            with suppress(PermissionError):
                self.socket.setsockopt(socket.SOL_SOCKET, _SO_SNDBUFFORCE, _SEND_BUFFER_BYTES)
            self.socket.bind((name, _ETH_P_ALL))
        except PermissionError:
            raise UserError(f"opening {name} needs root or CAP_NET_RAW") from None
        except OSError as error:
            raise UserError(f"cannot open {name}: {error.strerror}") from None

    def time_sending(self) -> None:
        """Lets each frame carry the time at which the interface's qdisc is to send it."""
        clock = struct.pack("iI", time.CLOCK_MONOTONIC, 0)
        self.socket.setsockopt(socket.SOL_SOCKET, _SO_TXTIME, clock)

    def take_overruns(self) -> int:
        """The frames lost to a full ring since the last call."""
        counts = self.socket.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8)
        return int(struct.unpack("II", counts)[1])

    def _make_ring(self, name: str, ring_bytes: int, ring_frames: int) -> None:
        reply = fcntl.ioctl(self.socket, _SIOCGIFMTU, struct.pack("16s24x", name.encode()))
        mtu: int = struct.unpack_from("i", reply, 16)[0]
        # A power of two divides a block, so that slots lie end to end.
        self.slot_bytes = min(1 << (mtu + _SLOT_OVERHEAD_BYTES).bit_length(), _BLOCK_BYTES)
        blocks = -(-ring_frames * self.slot_bytes // _BLOCK_BYTES) or ring_bytes // _BLOCK_BYTES
        self.slots = blocks * _BLOCK_BYTES // self.slot_bytes
        self._set(_PACKET_VERSION, struct.pack("i", _TPACKET_V2))
        ring = struct.pack("4I", _BLOCK_BYTES, blocks, self.slot_bytes, self.slots)
        self._set(_PACKET_RX_RING, ring)

    def _set(self, option: int, value: bytes) -> None:
        self.socket.setsockopt(_SOL_PACKET, option, value)
