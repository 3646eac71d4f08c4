"""Runs a core on real interfaces and the real clock, until a signal stops it."""

import json
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rdcommon.errors import UserError, quoted
from rdswitch.core import Core
from rdswitch.interfaces import Interface

if TYPE_CHECKING:
    from rdswitch.settings import WireEnd

# The largest ring holds 50 ms of full frames at 1 Gbit/s. Many ports share a budget instead.
_RING_BUDGET_BYTES = 24 << 20
_MAX_RING_BYTES = 8 << 20
_MIN_RING_BYTES = 2 << 20


class LiveSwitch:
    """Holds the interfaces, the packet thread and the statistics file."""

    def __init__(
        self, core: Core, ends: Mapping[int, WireEnd], stats: Path | None, latency_s: float | None
    ) -> None:
        """`latency_s` is given only if the kernel's clock is virtual."""
        for name, count in Counter(end.interface for end in ends.values()).items():
            if count > 1:
                raise UserError(f"the interface {quoted(name)} is given twice")
        self._core = core
        self._stats = stats
        self._overruns = 0
        share = _RING_BUDGET_BYTES // max(len(ends), 1)
        ring_bytes = min(max(share, _MIN_RING_BYTES), _MAX_RING_BYTES)

        def open_interface(end: WireEnd) -> Interface:
            return Interface(end.interface, ring_bytes, end.ring_frames)

        # Making a ring waits for an RCU grace period, and threads can wait together.
        with ThreadPoolExecutor(32) as pool:
            self._interfaces = list(pool.map(open_interface, ends.values()))
        for port, interface in zip(ends, self._interfaces, strict=True):
            core.attach(port, interface.socket.fileno(), interface.slot_bytes, interface.slots)
            if latency_s:
                interface.time_sending()
        if latency_s is not None:
            core.use_virtual_clock(latency_s)
        self._write_stats()

    def run(self, ready: str) -> None:
        """Print `ready` once frames flow, and return on SIGTERM or SIGINT."""
        stop = os.eventfd(0)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: os.eventfd_write(stop, 1))
        thread = threading.Thread(target=self._move_frames, args=(stop,), daemon=True)
        thread.start()
        print(ready, flush=True)
        running = True
        while running:
            thread.join(1)
            # Asked before the write, so that the last write comes after the last frame.
            running = thread.is_alive()
            try:
                self._write_stats()
            except UserError as error:
                # A full disk is no reason to stop forwarding.
                print(f"rdswitch: {error}", file=sys.stderr)

    def _move_frames(self, stop: int) -> None:
        with suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(1))
        self._core.run(stop)

    def _write_stats(self) -> None:
        if self._stats is None:
            return
        self._overruns += sum(interface.take_overruns() for interface in self._interfaces)
        stats = self._core.read_stats()
        document = {
            "frames": stats.frames,
            "lost_frames": stats.lost_frames + self._overruns,
            "late_frames": stats.late_frames,
            "max_late_s": stats.max_late_ns / 1e9,
        }
        partial = Path(f"{self._stats}.partial")
        try:
            partial.write_text(json.dumps(document) + "\n")
            partial.replace(self._stats)
        except OSError as error:
            raise UserError(f"{self._stats}: cannot write it: {error.strerror}") from None
