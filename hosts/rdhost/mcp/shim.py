"""MCP's header at the start of a UDP payload. Switches parse only a data packet's first 8 bytes."""

import struct
from typing import NamedTuple

DATA = 0xD34D4350
ACK = 0xD34D4341
_THIS_PATH, _FAIRING, _SEEN = 0x01, 0x02, 0x10
_CODE_SHIFT = 2
# The bits are followed by their complement, so a switch that rewrites both keeps the UDP checksum.
_LAYOUT = struct.Struct("!IHHI")
BYTES = _LAYOUT.size
NUMBERS = 1 << 32


class Shim(NamedTuple):
    magic: int
    number: int
    code: int | None = None
    """None until a switch has written one."""
    fairing: bool = False
    this_path: bool = False

    def pack(self) -> bytes:
        bits = _FAIRING * self.fairing | _THIS_PATH * self.this_path
        if self.code is not None:
            bits |= _SEEN | self.code << _CODE_SHIFT
        return _LAYOUT.pack(self.magic, bits, bits ^ 0xFFFF, self.number % NUMBERS)


def parse(payload: bytes, magic: int) -> Shim | None:
    """None for anything but a shim with this magic."""
    if len(payload) < BYTES:
        return None
    found, bits, complement, number = _LAYOUT.unpack_from(payload)
    if found != magic or bits ^ complement != 0xFFFF:
        return None
    code = bits >> _CODE_SHIFT & 3 if bits & _SEEN else None
    return Shim(magic, number, code, bool(bits & _FAIRING), bool(bits & _THIS_PATH))
