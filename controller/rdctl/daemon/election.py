"""Election IDs, which decide who is primary. The highest wins.

From the top, an ID holds a mark that it is one of ours, a term that each takeover may raise, the
priority, and the start time counted backwards. So controllers with one config never clash, every
switch elects the same one, and a restarted controller does not unseat an equal.

Another client may have bid any ID, up to the largest. To lead a switch that has seen one beyond
our terms, a controller raises its bid on that connection alone.
"""

import time

_MARK = int.from_bytes(b"rd")
_MARK_SHIFT = 112
_TERM_SHIFT = 72
_PRIORITY_SHIFT = 64
_LARGEST_ID = (1 << 128) - 1
_FIRST_TERM = _MARK << _MARK_SHIFT >> _TERM_SHIFT
# Half of the terms that bear the mark, so that takeovers cannot use up the rest.
_LAST_SHARED_TERM = _FIRST_TERM + (1 << _MARK_SHIFT - _TERM_SHIFT - 1)


class Candidate:
    """This controller's standing, shared by its sessions. It only ever rises."""

    def __init__(self, priority: int) -> None:
        self.term = _FIRST_TERM
        self._priority = priority
        self._seniority = (1 << 63) - time.time_ns()

    def id_in(self, term: int) -> int:
        return term << _TERM_SHIFT | self._priority << _PRIORITY_SHIFT | self._seniority

    def outranks(self, rival_id: int) -> bool:
        """Whether the ID is of a controller like this one, but with a lower priority."""
        return is_rdctl(rival_id) and (rival_id >> _PRIORITY_SHIFT) & 0xFF < self._priority

    def step_aside(self) -> None:
        """Leave an ID that is in use, as it is while a switch still holds our last stream."""
        self._seniority += 1


class Bid:
    """A candidate's standing on one connection."""

    def __init__(self, candidate: Candidate) -> None:
        self._candidate = candidate
        self._own_term = 0

    @property
    def election_id(self) -> int:
        """What to bid. A switch with no primary accepts a tie with the highest that it has seen."""
        return min(self._candidate.id_in(max(self._candidate.term, self._own_term)), _LARGEST_ID)

    def outbid(self, rival_id: int) -> None:
        """Rise above an ID, or to it if it is the largest."""
        term = rival_id >> _TERM_SHIFT
        if self._candidate.id_in(term) <= rival_id:
            term += 1
        if term <= _LAST_SHARED_TERM:
            self._candidate.term = max(self._candidate.term, term)
        else:
            self._own_term = max(self._own_term, term)


def is_rdctl(election_id: int) -> bool:
    """Whether the ID is of a controller like this one, whose silence means that it is dead."""
    return election_id >> _MARK_SHIFT == _MARK
