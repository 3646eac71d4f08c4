"""Runs a core on real interfaces and the real clock, until a signal stops it."""

import json
import logging
import os
import select
import signal
import threading
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rdcommon.errors import UserError, quoted
from rdswitch.core import Core
from rdswitch.interfaces import LinkEvents, check_name, packet_socket
from rdswitch.ports import Port

if TYPE_CHECKING:
    from rdswitch.settings import WireEnd

log = logging.getLogger("rdswitch")

# The largest ring holds 50 ms of full frames at 1 Gbit/s. Many ports share a budget instead.
_RING_BUDGET_BYTES = 24 << 20
_MAX_RING_BYTES = 8 << 20
_MIN_RING_BYTES = 2 << 20
# A ring that is stuck is renewed within twice this time.
_RING_CHECK_S = 0.1
_REPORT_S = 1.0


class LiveSwitch:
    """Holds the ports, the packet thread and the statistics file."""

    def __init__(
        self,
        core: Core,
        ends: Mapping[int, WireEnd],
        stats: Path | None,
        latency_s: float | None,
        *,
        bring_up: bool = False,
    ) -> None:
        """`latency_s` is given only if the kernel's clock is virtual."""
        for name, count in Counter(end.interface for end in ends.values()).items():
            check_name(name)
            if count > 1:
                raise UserError(f"the interface {quoted(name)} is given twice")
        if ends:
            # Without the right to open interfaces, it would be no use to wait for them.
            packet_socket().close()
        self._core = core
        self._stats = stats
        self._events = LinkEvents()
        share = _RING_BUDGET_BYTES // max(len(ends), 1)
        ring_bytes = min(max(share, _MIN_RING_BYTES), _MAX_RING_BYTES)

        def open_port(number: int) -> Port:
            timed = bool(latency_s)
            return Port(core, number, ends[number], ring_bytes, timed=timed, bring_up=bring_up)

        # Making a ring waits for an RCU grace period, and threads can wait together.
        with ThreadPoolExecutor(32) as pool:
            self._ports = dict(zip(ends, pool.map(open_port, ends), strict=True))
        if latency_s is not None:
            core.use_virtual_clock(latency_s)
        self._write_stats()

    def port_status(self, number: int) -> dict[str, Any]:
        return self._ports[number].status()

    def run(self, ready: str) -> None:
        """Print `ready` once frames flow, and return on SIGTERM or SIGINT."""
        stop = os.eventfd(0)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: os.eventfd_write(stop, 1))
        thread = threading.Thread(target=self._move_frames, args=(stop,), daemon=True)
        thread.start()
        print(ready, flush=True)
        report_s = time.monotonic() + _REPORT_S
        while thread.is_alive():
            if self._watch(stop):
                thread.join()
            elif time.monotonic() >= report_s:
                report_s = time.monotonic() + _REPORT_S
                self._report()
        for port in self._ports.values():
            port.check_ring()
        self._report(last=True)

    def _watch(self, stop: int) -> bool:
        """Tend the ports once, and say whether to stop."""
        waiting = select.poll()
        for descriptor in (stop, self._events.fileno()):
            waiting.register(descriptor, select.POLLIN)
        ready = dict(waiting.poll(_RING_CHECK_S * 1000))
        if changed := self._events.fileno() in ready:
            self._events.clear()
        for port in self._ports.values():
            if changed:
                port.follow()
            port.check_ring()
        self._core.close_replaced()
        return stop in ready

    def _report(self, *, last: bool = False) -> None:
        for port in self._ports.values():
            if port.state == "failed":
                port.follow()
            port.log_losses(last=last)
        try:
            self._write_stats()
        except UserError as error:
            # A full disk is no reason to stop forwarding.
            log.warning("%s", error)

    def _move_frames(self, stop: int) -> None:
        with suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(1))
        self._core.run(stop)

    def _write_stats(self) -> None:
        if self._stats is None:
            return
        stats = self._core.read_stats()
        document = {
            "frames": stats.frames,
            "lost_frames": sum(sum(port.losses()) for port in self._ports.values()),
            "late_frames": stats.late_frames,
            "max_late_s": stats.max_late_ns / 1e9,
        }
        partial = Path(f"{self._stats}.partial")
        try:
            partial.write_text(json.dumps(document) + "\n")
            partial.replace(self._stats)
        except OSError as error:
            raise UserError(f"{self._stats}: cannot write it: {error.strerror}") from None
