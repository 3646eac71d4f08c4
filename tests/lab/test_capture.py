"""What a capture makes of frames from a real interface."""

import socket
import struct

import pytest

from rdcommon import iproute
from rdlab.measure.capture import OUTGOING, Capture
from rdlab.virtual import guest

ACK, RST = 0x10, 0x04


def segment(identification, checksum, flags=ACK):
    ethernet = bytes(12) + b"\x08\x00"
    ip = struct.pack("!BxHH3xB10x", 0x45, 40, identification, socket.IPPROTO_TCP)
    return ethernet + ip + struct.pack("!HHIIBB2xH2x", 1, 2, 7, 0, 0x50, flags, checksum)


def keys(frames):
    """Of each frame as it leaves, and as it arrives."""
    iproute.batch("ip", ["link set lo up"])
    capture = Capture("lo", 100)
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
        for frame in frames:
            sender.sendto(frame, ("lo", 0))
    seen = capture.read(0)
    leaving = seen["flags"] & OUTGOING != 0
    return seen["key"][leaving].tolist(), seen["key"][~leaving].tolist()


@pytest.mark.virtual
def test_repeats_of_a_segment_have_keys_of_their_own_and_resets_are_left_out():
    retransmitted = [segment(5, 100), segment(6, 100)]
    from_time_wait = [segment(0, 100), segment(0, 101)]
    left, arrived = guest.call(keys, [*retransmitted, *from_time_wait, *[segment(0, 9, RST)] * 2])
    assert left == arrived
    assert len(left) == len(set(left)) == 4
