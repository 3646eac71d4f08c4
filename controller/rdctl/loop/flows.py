"""Flow counts from the timestamp vector's age counters.

A packet that finds its slot last stamped `age` epochs ago bumps the counter for that age, with
ages above WINDOW_EPOCHS counted as WINDOW_EPOCHS. An epoch's counts are given here as a sequence
from age 1 upward.
"""

import math
from collections import deque
from collections.abc import Sequence

from rdctl.pipeline.counters import MAX_AGE

WINDOW_EPOCHS = MAX_AGE
# Live flows are averaged over fewer epochs, so that a change shows sooner.
LIVE_EPOCHS = 4


def linear_count(used_slots: float, slots: int) -> float:
    """The flows that would fill so many slots. A full vector gives the most that it can tell."""
    return slots * math.log(slots / max(slots - used_slots, 1))


class FlowWindow:
    """The last few epochs of one vector."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._epochs: deque[Sequence[int]] = deque(maxlen=WINDOW_EPOCHS)

    def add(self, ages: Sequence[int]) -> None:
        self._epochs.append(ages)

    def clear(self) -> None:
        self._epochs.clear()

    def seen(self) -> float:
        """Flows with a packet in the window: the thesis's count.

        Each slot is counted at its first packet in the window, whose age reaches back beyond
        the window's start.
        """
        used = 0
        for position, ages in enumerate(self._epochs):
            used += sum(ages[position:])
        return linear_count(used, self._slots)

    def live(self) -> float:
        """The mean number of flows between their first packet and their last.

        A flow that has ended is in `seen` for a whole window more, which would swamp a few long
        flows among many short ones. Here a packet of age j vouches for just the j epochs since
        the one before, and a first packet for its own epoch.
        """
        return self._mean(LIVE_EPOCHS, first_weight=1)

    def latest(self) -> float:
        """As `live`, but of the last period alone."""
        return self._mean(2, first_weight=1)

    def returning(self) -> float:
        """As `live`, but a flow counts only from its second epoch."""
        return self._mean(LIVE_EPOCHS, first_weight=0)

    def _mean(self, epochs: int, first_weight: int) -> float:
        recent = list(self._epochs)[-epochs:]
        slot_epochs = 0
        for one, two, three, four, first in recent:
            slot_epochs += one + 2 * two + 3 * three + 4 * four + first_weight * first
        return linear_count(slot_epochs / max(len(recent), 1), self._slots)
