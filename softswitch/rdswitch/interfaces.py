"""Linux's network interfaces: their state, and packet sockets with receive rings for the core."""

import ctypes
import fcntl
import os
import select
import socket
import struct
import time
from contextlib import suppress
from typing import Literal

from rdcommon.errors import UserError, quoted

# From linux/if_packet.h, linux/sockios.h, linux/if.h, linux/ethtool.h and asm-generic/socket.h.
_SOL_PACKET = 263
_PACKET_ADD_MEMBERSHIP = 1
_PACKET_RX_RING = 5
_PACKET_STATISTICS = 6
_PACKET_COPY_THRESH = 7
_PACKET_VERSION = 10
_PACKET_VNET_HDR = 15
_PACKET_IGNORE_OUTGOING = 23
_PACKET_MR_PROMISC = 1
_TPACKET_V2 = 1
_SIOCGIFFLAGS = 0x8913
_SIOCSIFFLAGS = 0x8914
_SIOCGIFMTU = 0x8921
_SIOCETHTOOL = 0x8946
_IFF_UP = 0x1
_IFF_RUNNING = 0x40
_ETHTOOL_GFLAGS = 0x25
_ETHTOOL_SFLAGS = 0x26
_ETH_FLAG_LRO = 1 << 15
_SO_SNDBUFFORCE = 32
_SO_RCVBUFFORCE = 33
_SO_TXTIME = 61
_RTMGRP_LINK = 1
_MAX_NAME_BYTES = 15

_SLOT_OVERHEAD_BYTES = 128
"""The ring's header, the offload header, the Ethernet header and VLAN tags."""
_BLOCK_BYTES = 1 << 17
_SEND_BUFFER_BYTES = 64 << 20

type LinkState = Literal["up", "no_carrier", "down"]


def check_name(name: str) -> None:
    """Refuse a name for which it would be no use to wait."""
    odd = any(c in "/:" or c.isspace() or not c.isprintable() for c in name)
    if odd or not 0 < len(os.fsencode(name)) <= _MAX_NAME_BYTES:
        raise UserError(f"{quoted(name)} cannot be an interface's name; 'ip link' lists them")


def index_of(name: str) -> int | None:
    try:
        return socket.if_nametoindex(name)
    except OSError:
        return None


def packet_socket() -> socket.socket:
    try:
        # Protocol 0 receives nothing until the bind, so no other interface's frame gets in.
        return socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    except PermissionError:
        raise UserError("opening an interface needs root or CAP_NET_RAW") from None


class LinkEvents(socket.socket):
    """Readable when any interface has come, gone or changed."""

    def __init__(self) -> None:
        super().__init__(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
        self.bind((0, _RTMGRP_LINK))

    def clear(self) -> None:
        # It ends when nothing is left, or with word that messages were lost, which is as good.
        with suppress(OSError):
            while self.recv(1, socket.MSG_DONTWAIT):
                pass


class Interface:
    """A promiscuous socket that receives only what arrives. Its methods raise OSError."""

    def __init__(self, name: str, ring_bytes: int, ring_frames: int = 0) -> None:
        """The ring holds `ring_frames` if that is given, and else takes `ring_bytes`."""
        self._name = os.fsencode(name)
        self.index = socket.if_nametoindex(name)
        self.socket = packet_socket()
        try:
            # Each frame then says what offloads have left undone, which native/offload.h does.
            self._set(_PACKET_VNET_HDR, 1)
            self._set(_PACKET_COPY_THRESH, 1)
            self._make_ring(ring_bytes, ring_frames)
            self._set(_PACKET_IGNORE_OUTGOING, 1)
            self._set(_PACKET_ADD_MEMBERSHIP, struct.pack("iH10x", self.index, _PACKET_MR_PROMISC))
            # Frames stay charged to this socket while they wait in a qdisc further on.
            self._size_buffer(socket.SO_SNDBUF, _SO_SNDBUFFORCE, _SEND_BUFFER_BYTES)
            # Aggregates that are too long for a slot wait here.
            self._size_buffer(socket.SO_RCVBUF, _SO_RCVBUFFORCE, self.slots * self.slot_bytes)
            self.socket.bind((name, socket.ETH_P_ALL))
        except OSError:
            self.socket.close()
            raise

    def is_bound_to(self, index: int | None) -> bool:
        """An interface that leaves the namespace and returns may have its old index again."""
        return index == self.index and bool(self.socket.getsockname()[0])

    def state(self) -> LinkState:
        flags = self._ask(_SIOCGIFFLAGS, "H")
        if not flags & _IFF_UP:
            return "down"
        return "up" if flags & _IFF_RUNNING else "no_carrier"

    def bring_up(self) -> None:
        if not (flags := self._ask(_SIOCGIFFLAGS, "H")) & _IFF_UP:
            self._ask(_SIOCSIFFLAGS, "H", flags | _IFF_UP)

    def turn_lro_off(self) -> bool:
        """Whether it was on. Unlike GRO, it merges frames that cannot be told apart again."""
        value = (ctypes.c_uint32 * 2)(_ETHTOOL_GFLAGS, 0)
        self._ask(_SIOCETHTOOL, "P", ctypes.addressof(value))
        if not value[1] & _ETH_FLAG_LRO:
            return False
        value[:] = [_ETHTOOL_SFLAGS, value[1] & ~_ETH_FLAG_LRO]
        self._ask(_SIOCETHTOOL, "P", ctypes.addressof(value))
        return True

    def time_sending(self) -> None:
        """Lets each frame carry the time at which the interface's qdisc is to send it."""
        clock = struct.pack("iI", time.CLOCK_MONOTONIC, 0)
        self.socket.setsockopt(socket.SOL_SOCKET, _SO_TXTIME, clock)

    def take_drops(self) -> tuple[int, bool]:
        """The frames that the ring refused since the last call, and whether it seems stuck.

        In many kernels, one aggregate of a kind that the offload header cannot describe leaves the
        ring refusing every frame for good, although it is empty.
        """
        counts = self.socket.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8)
        offered, dropped = struct.unpack("II", counts)
        if not 0 < dropped == offered:
            return dropped, False
        waiting = select.poll()
        waiting.register(self.socket, select.POLLIN)
        return dropped, not waiting.poll(0)

    def _make_ring(self, ring_bytes: int, ring_frames: int) -> None:
        mtu = self._ask(_SIOCGIFMTU, "i")
        # A power of two divides a block, so that slots lie end to end.
        self.slot_bytes = min(1 << (mtu + _SLOT_OVERHEAD_BYTES).bit_length(), _BLOCK_BYTES)
        blocks = -(-ring_frames * self.slot_bytes // _BLOCK_BYTES) or ring_bytes // _BLOCK_BYTES
        self.slots = blocks * _BLOCK_BYTES // self.slot_bytes
        self._set(_PACKET_VERSION, _TPACKET_V2)
        ring = struct.pack("4I", _BLOCK_BYTES, blocks, self.slot_bytes, self.slots)
        self._set(_PACKET_RX_RING, ring)

    def _size_buffer(self, option: int, forced: int, size: int) -> None:
        """Without CAP_NET_ADMIN, the size is capped by a sysctl."""
        self.socket.setsockopt(socket.SOL_SOCKET, option, size)
        with suppress(PermissionError):
            self.socket.setsockopt(socket.SOL_SOCKET, forced, size)

    def _ask(self, request: int, kind: str, value: int = 0) -> int:
        """An ioctl on a struct ifreq whose value has this struct format."""
        ifreq = struct.pack(f"16s{kind}", self._name, value).ljust(40, b"\0")
        return int(struct.unpack_from(kind, fcntl.ioctl(self.socket, request, ifreq), 16)[0])

    def _set(self, option: int, value: int | bytes) -> None:
        self.socket.setsockopt(_SOL_PACKET, option, value)
