"""Finds the packets that arrive after a later one of their connection, as RFC 4737 does."""

import numpy as np
from numpy.typing import NDArray

from rdlab.measure.capture import Packets

Numbers = NDArray[np.int64]


class Order:
    """Detects reordering. It compares `serial`, since a burst's packets can share a timestamp."""

    def __init__(self, memory_s: float) -> None:
        """A connection is forgotten once nothing of it has arrived for `memory_s`."""
        self._memory_s = memory_s
        self._connections: Numbers = np.empty(0, np.int64)
        self._latest: Numbers = np.empty(0, np.int64)
        """For each connection, the highest sender's serial that has arrived."""
        self._heard_s = np.empty(0)

    def overtaken(self, connections: Numbers, arrived: Packets, sent: Packets) -> NDArray[np.bool_]:
        """Which of these packets are reordered. Calls must come in the order of arrival."""
        known, now_s = len(self._connections), arrived["time_s"].max()
        # The state from earlier calls is treated as arrivals that precede all the new ones.
        connections = np.append(self._connections, connections)
        sendings = np.append(self._latest, sent["serial"])
        positions = np.append(
            np.zeros(known, np.int64), arrived["serial"] - arrived["serial"].min() + 1
        )
        order = np.argsort(connections << 32 | positions)
        connections, sendings = connections[order], sendings[order]

        # Adding an offset for each connection lets one running maximum serve all connections.
        last = np.append(connections[1:] != connections[:-1], True)
        offsets = (last.cumsum() - last) * (sendings.max() + 1)
        latest = np.maximum.accumulate(sendings + offsets) - offsets
        overtaken = np.empty(len(order), bool)
        overtaken[order] = sendings < latest

        heard_s = np.append(self._heard_s, arrived["time_s"])[order[last]]
        kept = heard_s > now_s - self._memory_s
        self._connections, self._latest = connections[last][kept], latest[last][kept]
        self._heard_s = heard_s[kept]
        return overtaken[known:]
