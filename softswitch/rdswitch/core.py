"""The C++ core, through ctypes. native/core.cc is the other side, and trusts its arguments."""

import ctypes
import functools
import os
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from ctypes import c_char_p, c_double, c_int, c_int64, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rdcommon.errors import UserError
from rdswitch.build import build_core

# The settings load pydantic, which `rdswitch compile` and `--help` do without.
if TYPE_CHECKING:
    from rdswitch.settings import Emulation, Line, QueueSettings

MAX_DIGEST_WORDS = 256

# Each function's result type, then the types of the arguments that follow the handle.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "destroy": (None,),
    "add_port": (None, c_uint32, c_int, c_void_p, c_int64, c_double),
    "delay_flow": (None, c_uint32, c_uint32, c_int64),
    "set_queues": (None, c_uint32, c_void_p, c_void_p, c_int),
    "read_queues": (None, c_uint32, c_void_p),
    "load": (c_char_p, c_char_p),
    "add_table": (None, c_uint32, c_uint32, c_uint32),
    "start": (None,),
    "put_row": (None, c_uint32, c_void_p),
    "erase_row": (None, c_uint32, c_void_p),
    "set_default": (None, c_uint32, c_void_p),
    "set_group": (None, c_uint32, c_void_p, c_uint32),
    "read_counters": (None, c_void_p, c_uint32, c_void_p),
    "write_counters": (None, c_uint32, c_uint32, c_uint64, c_uint64),
    "set_meter": (None, c_uint32, c_void_p),
    "watch_digests": (None, c_int),
    "take_digest": (c_uint32, c_void_p),
    "receive": (None, c_int64, c_uint32, c_char_p, c_uint32),
    "advance": (None, c_int64),
    "take_sent": (c_void_p, c_void_p),
    "attach": (c_char_p, c_uint32, c_int, c_uint32, c_uint32),
    "detach": (None, c_uint32),
    "close_replaced": (None,),
    "read_losses": (None, c_uint32, c_void_p),
    "use_virtual_clock": (None, c_int64),
    "run": (None, c_int),
    "read_stats": (None, c_void_p),
}


class Departure(NamedTuple):
    """A sent frame. Its first and last bits' times include any emulated delay."""

    port: int
    start_ns: int
    end_ns: int
    frame: bytes


class Stats(NamedTuple):
    frames: int
    late_frames: int
    max_late_ns: int


class Losses(NamedTuple):
    """Frames that a port has lost outside its queues."""

    ring_overrun: int = 0
    bad_offload: int = 0
    oversize: int = 0
    port_down: int = 0
    send_failed: int = 0


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(build_core()))
    except OSError as error:
        raise UserError(f"cannot load {error}; delete that file to have it rebuilt") from None
    library.rd_create.restype = c_void_p
    library.rd_create.argtypes = (c_uint64, c_int64)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"rd_{name}")
        function.restype = result
        function.argtypes = (c_void_p, *arguments)
    return library


def _words(values: Iterable[int]) -> bytes:
    return array("Q", values).tobytes()


def _line(line: Line) -> bytes:
    return array("d", (line.rate_bps, line.overhead_bytes, line.min_frame_bytes)).tobytes()


def _check(failure: bytes | None, doing: str) -> None:
    if failure is not None:
        raise UserError(f"cannot {doing}: {os.fsdecode(failure)}")


class Core:
    """One switch. The methods from add_table to take_digests need a loaded program."""

    def __init__(self, seed: int, now_ns: int = 0) -> None:
        self._c = _library()
        self._handle = self._c.rd_create(seed, now_ns)
        self.digest_event = os.eventfd(0)
        """Readable once there are digests to take."""
        weakref.finalize(self, os.close, self.digest_event)
        # At exit a thread may still be inside the core, and the kernel frees it anyway.
        weakref.finalize(self, self._c.rd_destroy, self._handle).atexit = False

    def add_port(self, port: int, emulation: Emulation, peer: int = -1) -> None:
        """Frames from a port with a peer go straight to that port's queue."""
        delay_ns = round(emulation.delay_s * 1e9)
        self._c.rd_add_port(self._handle, port, peer, _line(emulation), delay_ns, emulation.loss)
        for flow_port, delay_s in emulation.flow_delays_s.items():
            self._c.rd_delay_flow(self._handle, port, flow_port, round(delay_s * 1e9))

    def set_queues(
        self, port: int, shaper: Line, queues: Sequence[QueueSettings], *, fifo: bool
    ) -> None:
        values = array("d")
        for queue in queues:
            values.extend(
                (queue.weight, queue.limit_bytes, queue.guaranteed_bps, queue.burst_bytes)
            )
        self._c.rd_set_queues(self._handle, port, _line(shaper), values.tobytes(), fifo)

    def read_queues(self, port: int) -> list[tuple[int, int]]:
        """Each queue's dropped packets and backlog in bytes."""
        out = (c_uint64 * 4)()
        self._c.rd_read_queues(self._handle, port, out)
        return [(out[0], out[1]), (out[2], out[3])]

    def load(self, library: Path) -> None:
        """Replace the program and its state. Frames are dropped until start()."""
        _check(self._c.rd_load(self._handle, os.fsencode(library)), "load the compiled program")

    def add_table(self, exact_words: int, key_words: int, result_words: int) -> None:
        self._c.rd_add_table(self._handle, exact_words, key_words, result_words)

    def start(self) -> None:
        self._c.rd_start(self._handle)

    def put_row(self, table: int, row: Iterable[int]) -> None:
        self._c.rd_put_row(self._handle, table, _words(row))

    def erase_row(self, table: int, match: Iterable[int]) -> None:
        self._c.rd_erase_row(self._handle, table, _words(match))

    def set_default(self, table: int, result: Iterable[int]) -> None:
        self._c.rd_set_default(self._handle, table, _words(result))

    def set_group(self, group: int, replicas: Sequence[tuple[int, int]]) -> None:
        """Each replica is a port and an instance."""
        values = array("I", (value for replica in replicas for value in replica))
        self._c.rd_set_group(self._handle, group, values.tobytes(), len(replicas))

    def read_counters(self, cells: array[int]) -> array[int]:
        """A snapshot: packets, then bytes, of each cell in an array of type Q."""
        out = array("Q", bytes(16 * len(cells)))
        self._c.rd_read_counters(self._handle, *cells.buffer_info(), out.buffer_info()[0])
        return out

    def write_counters(self, cells: range, packets: int, size: int) -> None:
        self._c.rd_write_counters(self._handle, cells.start, len(cells), packets, size)

    def set_meter(self, cell: int, buckets: Sequence[int] | None) -> None:
        """The committed rate and burst, then the peak ones."""
        self._c.rd_set_meter(self._handle, cell, array("d", buckets).tobytes() if buckets else None)

    def watch_digests(self, wanted: bool) -> None:
        self._c.rd_watch_digests(self._handle, self.digest_event if wanted else -1)

    def take_digests(self) -> Iterator[tuple[int, ...]]:
        """Each sample is its learn list's ID, then the words of its fields."""
        out = (c_uint64 * MAX_DIGEST_WORDS)()
        while count := self._c.rd_take_digest(self._handle, out):
            yield tuple(out[:count])

    def receive(self, at_ns: int, port: int, frame: bytes) -> None:
        self._c.rd_receive(self._handle, at_ns, port, frame, len(frame))

    def advance(self, until_ns: int) -> None:
        self._c.rd_advance(self._handle, until_ns)

    def take_sent(self) -> Iterator[Departure]:
        out = (c_int64 * 4)()
        while data := self._c.rd_take_sent(self._handle, out):
            yield Departure(out[0], out[1], out[2], ctypes.string_at(data, out[3]))

    def attach(self, port: int, socket: int, slot_bytes: int, slots: int) -> None:
        """Give a port a socket, in place of any other. The core keeps a descriptor of its own."""
        _check(self._c.rd_attach(self._handle, port, socket, slot_bytes, slots), "map a ring")

    def detach(self, port: int) -> None:
        """Leave a port without a socket. Each port needs this or attach() before run()."""
        self._c.rd_detach(self._handle, port)

    def close_replaced(self) -> None:
        """Close the sockets that the packet thread has let go of."""
        self._c.rd_close_replaced(self._handle)

    def read_losses(self, port: int) -> Losses:
        out = (c_uint64 * len(Losses._fields))()
        self._c.rd_read_losses(self._handle, port, out)
        return Losses(*out)

    def use_virtual_clock(self, latency_s: float) -> None:
        """Before run(), in a kernel where computing takes no time."""
        self._c.rd_use_virtual_clock(self._handle, round(latency_s * 1e9))

    def run(self, stop: int) -> None:
        """Move frames between the attached sockets until the descriptor `stop` is readable."""
        self._c.rd_run(self._handle, stop)

    def read_stats(self) -> Stats:
        out = (c_uint64 * len(Stats._fields))()
        self._c.rd_read_stats(self._handle, out)
        return Stats(*out)
