"""Records the name and settings of each loaded program in the kernel.

A note is JSON in an eBPF map that is bound to the program and freed with it. This leaves no state
file to go stale, and needs no mounted BPF file system.
"""

import ctypes
import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_uint32, c_uint64
from typing import Any

from rdhost.libbpf import call

KEY = bytes(4)
"""The key of a map's only entry."""

_NAME = b"rdhost_note"
_BPF_MAP_TYPE_ARRAY = 2
_MAP_INFO = struct.Struct("6I16s")


@contextmanager
def closing_fd(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _info(descriptor: int) -> tuple[int, int, bytes]:
    """The ID of a map or program, and a map's value size and name."""
    info = ctypes.create_string_buffer(_MAP_INFO.size)
    call("bpf_obj_get_info_by_fd", descriptor, info, byref(c_uint32(len(info))))
    _, number, _, value_bytes, _, _, name = _MAP_INFO.unpack(info.raw)
    return number, value_bytes, name.rstrip(b"\0")


def id_of(descriptor: int) -> int:
    return _info(descriptor)[0]


def only_value(map_fd: int) -> bytes:
    value = ctypes.create_string_buffer(_info(map_fd)[1])
    call("bpf_map_lookup_elem", map_fd, KEY, value)
    return value.raw


def write(program_fd: int, note: dict[str, Any]) -> None:
    text = json.dumps(note).encode()
    created = call("bpf_map_create", _BPF_MAP_TYPE_ARRAY, _NAME, len(KEY), len(text), 1, None)
    with closing_fd(created) as map_fd:
        call("bpf_map_update_elem", map_fd, KEY, text, c_uint64(0))
        call("bpf_prog_bind_map", program_fd, map_fd, None)


def open_maps(name: bytes) -> Iterator[int]:
    """The kernel's maps of this name, oldest first. Each is closed when the next is asked for."""
    number = c_uint32(0)
    while True:
        try:
            call("bpf_map_get_next_id", number, byref(number))
        except FileNotFoundError:
            return
        # A map may be freed at any moment.
        with (
            suppress(FileNotFoundError),
            closing_fd(call("bpf_map_get_fd_by_id", number)) as map_fd,
        ):
            if _info(map_fd)[2] == name:
                yield map_fd


def read_all() -> Iterator[dict[str, Any]]:
    """A program, and so its note, may linger for a while after it is detached."""
    for map_fd in open_maps(_NAME):
        # A note that was just created may not be written yet.
        with suppress(ValueError):
            yield json.loads(only_value(map_fd))
