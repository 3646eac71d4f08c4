"""Timers and socket events. asyncio's loop costs several times as much for each packet."""

import heapq
import itertools
import os
import select
import socket
import time
from collections.abc import Callable
from io import FileIO

Action = Callable[[], None]
# Timers that are due within this time of each other share a wake-up.
SLACK_S = 50e-6
# A run may have no end, but a timer must have a time.
NEVER_S = 1e9


class Events:
    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._watchers: dict[int, Action] = {}
        self._sockets: set[socket.socket] = set()
        self._timers: list[tuple[float, int, Action]] = []
        self._order = itertools.count()
        self._origin = 0.0
        self.woke_s = 0.0
        """When the loop last woke for its timers. They use it to avoid reading the clock."""

    def now(self) -> float:
        return time.monotonic() - self._origin

    def at(self, when_s: float, action: Action) -> None:
        heapq.heappush(self._timers, (when_s, next(self._order), action))

    def watch(self, sock: socket.socket, mask: int, action: Action) -> None:
        change = self._epoll.modify if sock.fileno() in self._watchers else self._epoll.register
        change(sock, mask)
        self._watchers[sock.fileno()] = action
        self._sockets.add(sock)

    def close(self, sock: socket.socket) -> None:
        self._watchers.pop(sock.fileno(), None)
        self._sockets.discard(sock)
        sock.close()

    def close_all(self) -> None:
        """Closes the watched sockets, or TCP would go on sending from their buffers."""
        for sock in [*self._sockets]:
            self.close(sock)

    def run(self, start_unix_s: float, duration_s: float) -> None:
        self._origin = time.monotonic() + start_unix_s - time.time()
        with FileIO(os.timerfd_create(time.CLOCK_MONOTONIC, flags=os.TFD_CLOEXEC)) as alarm:
            self._epoll.register(alarm, select.EPOLLIN)
            self._loop(alarm.fileno(), duration_s)

    def _loop(self, alarm: int, duration_s: float) -> None:
        """System calls are most of a packet's cost, above all on the virtual clock.

        So the alarm is set only when the next timer changes, and the clock is read only when it has
        rung. epoll's own timeout will not do, since it counts whole milliseconds.
        """
        timers, set_s = self._timers, None
        while True:
            if (wake_s := min(timers[0][0], duration_s) if timers else duration_s) != set_s:
                set_s, rings_s = wake_s, self._origin + min(wake_s + SLACK_S, NEVER_S)
                os.timerfd_settime(alarm, flags=os.TFD_TIMER_ABSTIME, initial=rings_s)
            has_rung = False
            for descriptor, _ in self._epoll.poll():
                if descriptor == alarm:
                    has_rung = True
                else:
                    self._watchers[descriptor]()
            if has_rung:
                self.woke_s = now_s = self.now()
                if now_s >= duration_s:
                    return
                while timers and timers[0][0] <= now_s:
                    heapq.heappop(timers)[2]()
