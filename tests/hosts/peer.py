"""The far end of a TCP connection, played by the test through a tun device."""

import fcntl
import os
import select
import socket
import struct
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scapy.layers.inet import IP, TCP, in4_chksum
from scapy.layers.inet6 import IPv6, in6_chksum

from tests.hosts.kit import namespace, sh

INTERFACE = "tun0"
MSS = 1000
# In scapy's field `reserved`.
SLOW_START, ECHOES_IN = 4, 2
_ADDRESSES = {4: ("10.9.0.1", "10.9.0.2"), 6: ("fd09::1", "fd09::2")}
_TUNSETIFF, _IFF_TUN_NO_PI = 0x400454CA, 0x1001


@contextmanager
def peers():
    """Yields a factory of peers, in a new namespace."""
    with namespace(), ExitStack() as stack:
        tun = stack.enter_context(Path("/dev/net/tun").open("r+b", buffering=0))
        fcntl.ioctl(tun, _TUNSETIFF, struct.pack("16sH22x", INTERFACE.encode(), _IFF_TUN_NO_PI))
        Path("/proc/sys/net/ipv4/tcp_ecn").write_text("1")
        # A stall of the machine must trigger neither a loss probe nor a timeout.
        Path("/proc/sys/net/ipv4/tcp_early_retrans").write_text("0")
        sh(f"ip link set {INTERFACE} up")
        for near, far in _ADDRESSES.values():
            sh(f"ip address add {near} dev {INTERFACE}" + " nodad" * (":" in near))
            sh(f"ip route add {far} dev {INTERFACE} rto_min 30s")

        def make(*arguments, **options):
            peer = Peer(tun.fileno(), *arguments, **options)
            stack.callback(peer.socket.close)
            return peer

        yield make


class Peer:
    """`socket` is the kernel's end, which has sent `syn`."""

    def __init__(self, tun, control="reno", version=4, prepare=None):
        self._tun, self._version = tun, version
        self.socket = socket.socket(socket.AF_INET if version == 4 else socket.AF_INET6)
        self.socket.setblocking(False)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, control.encode())
        self.socket.setsockopt(socket.SOL_SOCKET, 32, 1 << 20)  # SO_SNDBUFFORCE
        if prepare:
            prepare(self.socket)
        self.socket.connect_ex((_ADDRESSES[version][1], 80))
        self._port = self.socket.getsockname()[1]
        self.syn = self.read()
        self._sequence, self._acknowledged = 0, self.syn.seq + 1

    def accept(self, ecn=True):
        """Ends the handshake, and returns its last ACK."""
        self.send("SAE" if ecn else "SA", options=[("MSS", MSS), ("SAckOK", b"")])
        self._sequence += 1
        while (segment := self.read()).flags.S:
            pass
        return segment

    def knock(self, port):
        """Turns to a listener instead, and returns its SYN-ACK."""
        self._port = port
        self.send("S")
        return self.read()

    def send(self, flags="A", data=b"", tos=0, window=16 * MSS, **fields):
        """The kernel has dealt with the segment when this returns."""
        near, far = _ADDRESSES[self._version]
        ip = IP(tos=tos) if self._version == 4 else IPv6(tc=tos)
        ip.src, ip.dst = far, near
        tcp = TCP(sport=80, dport=self._port, flags=flags, window=window, **fields)
        tcp.seq, tcp.ack = self._sequence, self._acknowledged % 2**32
        os.write(self._tun, bytes(ip / tcp / data))
        self._sequence += len(data)

    def acknowledge(self, segment, flags="A", **fields):
        self._acknowledged = segment.seq + len(segment.payload) + bool(segment.flags.F)
        self.send(flags, **fields)

    def read(self):
        """The kernel's next segment, whose checksum must be right."""
        while True:
            assert select.select([self._tun], [], [], 10)[0], "the kernel sent nothing"
            data = os.read(self._tun, 2000)
            packet = IP(data) if data[0] >> 4 == 4 else IPv6(data)
            if TCP in packet and packet.sport == self._port:
                check = in4_chksum if packet.version == 4 else in6_chksum
                assert check(socket.IPPROTO_TCP, packet, bytes(packet[TCP])) == 0
                return packet[TCP]

    def take(self, count):
        """Has the kernel send so many full segments, and returns them."""
        self.socket.sendall(bytes(count * MSS))
        return [self.read() for _ in range(count)]
