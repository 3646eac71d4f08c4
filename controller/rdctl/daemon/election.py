"""Election IDs, which decide who is primary. The highest wins.

From the top, an ID holds a mark that it is one of ours, a term that each takeover may raise, the
priority, and the start time counted backwards. So controllers with one config never clash, every
switch elects the same one, and a restarted controller does not unseat an equal.
"""

import time

_MARK = int.from_bytes(b"rd")
_MARK_SHIFT = 112
_TERM_SHIFT = 72
_PRIORITY_SHIFT = 64


class Candidate:
    """This controller's standing, shared by its sessions. It only ever rises."""

    def __init__(self, priority: int) -> None:
        self._term = _MARK << _MARK_SHIFT >> _TERM_SHIFT
        self._priority = priority
        self._seniority = (1 << 63) - time.time_ns()

    @property
    def election_id(self) -> int:
        """What to bid."""
        return self._term << _TERM_SHIFT | self._priority << _PRIORITY_SHIFT | self._seniority

    def outbid(self, rival_id: int) -> None:
        """Rise above an ID."""
        self._term = max(self._term, rival_id >> _TERM_SHIFT)
        if self.election_id <= rival_id:
            self._term += 1

    def outranks(self, rival_id: int) -> bool:
        """Whether the ID is of a controller like this one, but with a lower priority."""
        return is_rdctl(rival_id) and (rival_id >> _PRIORITY_SHIFT) & 0xFF < self._priority

    def step_aside(self) -> None:
        """Leave an ID that is in use, as it is while a switch still holds our last stream."""
        self._seniority += 1


def is_rdctl(election_id: int) -> bool:
    """Whether the ID is of a controller like this one, whose silence means that it is dead."""
    return election_id >> _MARK_SHIFT == _MARK
