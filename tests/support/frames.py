"""Frames built without scapy, for tests that need a great many."""

import struct

R, D = 0, 46
NOT_ECT, ECT1, ECT0, CE = range(4)
DSCP_IN, DSCP_OUT = 10, 12
SLOW_START = 0x08
THIS_PATH, FAIRING, SEEN = 0x01, 0x02, 0x10
TCP, UDP = 6, 17
SMALLEST = 64
_HEADERS = struct.Struct("!6s6sH BBHIBBHII HHHH I")


def udp(dscp, flow=0, size=SMALLEST, serial=0, ecn=NOT_ECT):
    """Consecutive flows have consecutive ports, the hardest case for a linear hash."""
    ethernet = b"\2\0\0\0\0\2", b"\2\0\0\0\0\1", 0x0800
    ip = 0x45, dscp << 2 | ecn, size - 14, 0, 64, 17, 0, 0x0A000001 + (flow >> 16), 0x0A000102
    ports = flow & 0xFFFF, 5000 + dscp, size - 34, 0
    return _HEADERS.pack(*ethernet, *ip, *ports, serial).ljust(size, b"\0")


def between(source, destination, port, dscp, size, ecn=NOT_ECT, protocol=UDP, version=4):
    """A frame from one numbered host to another. All that follows its ports is zero."""
    tos = dscp << 2 | ecn
    if version == 4:
        ip = struct.pack("!HBBHIBBH", 0x0800, 0x45, tos, size - 14, 0, 64, protocol, 0)
        hosts = [(0x0A000000 + host).to_bytes(4) for host in (source, destination)]
    else:
        ip = struct.pack("!HIHBB", 0x86DD, 6 << 28 | tos << 20, size - 54, protocol, 64)
        hosts = [(0xFD << 120 | host).to_bytes(16) for host in (source, destination)]
    ports = struct.pack("!HH", port, 5000)
    return b"".join([b"\2\0\0\0\0\2\2\0\0\0\0\1", ip, *hosts, ports]).ljust(size, b"\0")


def dscp_of(frame):
    return frame[15] >> 2


def ecn_of(frame):
    return frame[15] & 3


def flow_of(frame):
    return int.from_bytes(frame[34:36])


def serial_of(frame):
    return int.from_bytes(frame[42:46])


def tcp(flow=0, size=SMALLEST, serial=0, reserved=0):
    """`reserved` is the four bits after the data offset. The serial is the acknowledgment."""
    frame = bytearray(udp(R, flow, size, serial))
    frame[23], frame[46] = 6, 0x50 | reserved
    return bytes(frame)


def shim(code=0, bits=0):
    bits |= code << 2
    return struct.pack("!IHH", 0xD34D4350, bits, bits ^ 0xFFFF)


def mcp(code=0, bits=0, flow=0, size=SMALLEST):
    frame = udp(R, flow, size)
    return frame[:42] + shim(code, bits) + frame[50:]


def code_of(frame):
    return frame[47] >> 2 & 3
