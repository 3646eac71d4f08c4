"""How the session with a switch is doing, and when it tries again after a failure."""

import logging
import math
import time

from rdcommon.errors import UserError
from rdctl.api.status import Health, State

log = logging.getLogger("rdctl")

FIRST_RETRY_S = 0.05
_EAGER_S = 3.0
_RETRY_S = 0.25
_REFUSED_RETRY_S = 1.0


def describe(error: Exception) -> str:
    """A failure in one printable line. It may hold a switch's own words."""
    text = str(error) or ("no answer in time" if isinstance(error, TimeoutError) else repr(error))
    return "".join(c if c.isprintable() else " " for c in text)[:400]


class Monitor:
    """Keeps one switch's Health, and logs each change of it once."""

    def __init__(self, switch: str) -> None:
        self.health = Health()
        self._switch = switch
        self._down_since = 0.0

    def become(self, state: State, reason: str) -> None:
        if state != self.health.state:
            log.info("%s: %s, %s", self._switch, state, reason)
        self.health.state, self.health.error = state, None

    def failed(self, error: Exception) -> float:
        """Record a failure, and return how long to wait before the next attempt."""
        lost = isinstance(error, ConnectionError | TimeoutError)
        cause = describe(error)
        if self.health.state != "down":
            self.health.failures += 1
            self._down_since = time.monotonic()
        if cause != self.health.error:
            trace = None if lost or isinstance(error, UserError) else error
            log.warning("%s: %s; retrying", self._switch, cause, exc_info=trace)
        self.health.state, self.health.error = "down", cause
        if not lost:
            return _REFUSED_RETRY_S
        return FIRST_RETRY_S if time.monotonic() - self._down_since < _EAGER_S else _RETRY_S

    def missed(self, late_s: float, period_s: float) -> None:
        self.health.missed_periods += math.ceil(late_s / period_s)
        log.warning(
            "%s: missed a period: a tick ended %.2f s after it was due", self._switch, late_s
        )
