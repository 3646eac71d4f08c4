"""When a switch's ticks are due.

All switches share one thread. If they ticked together, each would end only when the last did, and
any other work would make them all late. So each takes another phase of the period.
"""

from rdctl.loop.link import GOLDEN_STEP

# A tick moves toward its phase by at most this part of an epoch, which flow counts do not notice.
_MOST_DRIFT = 0.05


class Pace:
    """The ticks of the `number`th switch, which may have started together with the others."""

    def __init__(self, number: int) -> None:
        self._phase = number * GOLDEN_STEP % 1
        self._owed_s = 0.0
        self.due = 0.0
        """When the next tick is."""

    def start(self, now: float, tick_s: float, period_s: float) -> None:
        """Also after a stall, which brings all the switches back into step."""
        self.due, self._owed_s = now + tick_s, self._phase * period_s

    def advance(self, tick_s: float) -> None:
        drift_s = min(self._owed_s, _MOST_DRIFT * tick_s)
        self._owed_s -= drift_s
        self.due += tick_s + drift_s
