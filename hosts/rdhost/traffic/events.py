"""Timers and socket events. asyncio's loop costs several times as much for each packet."""

import heapq
import itertools
import select
import socket
import time
from collections.abc import Callable

Action = Callable[[], None]


class Events:
    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._watchers: dict[int, Action] = {}
        self._sockets: set[socket.socket] = set()
        self._timers: list[tuple[float, int, Action]] = []
        self._order = itertools.count()
        self._origin = 0.0
        self.woke_s = 0.0
        """The time of the loop's latest wake-up. Timers use it to avoid reading the clock."""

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
        timers = self._timers
        while (now := self.now()) < duration_s:
            self.woke_s = now
            while timers and timers[0][0] <= now:
                heapq.heappop(timers)[2]()
            wake_s = min(timers[0][0], duration_s) if timers else duration_s
            # epoll's own timeout counts whole milliseconds, and select's microseconds.
            if select.select([self._epoll], [], [], max(wake_s - self.now(), 0))[0]:
                for descriptor, _ in self._epoll.poll(0):
                    self._watchers[descriptor]()
