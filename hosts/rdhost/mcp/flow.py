"""A sender's logic without its socket: pacing, loss detection and timeouts."""

from collections import OrderedDict
from dataclasses import replace

from rdhost.mcp import modes
from rdhost.mcp.modes import Feedback, Load

# One process can send about this many packets a second and read their acknowledgements.
MAX_PACKETS_PER_S = 20_000
MAX_GAP_S = 1.0
# Catching up after a longer stall would send a burst into the queue that MCP keeps short.
CATCH_UP_S = 0.001
REORDERING = 3
SILENCE_S = 1.0
GIVE_UP_S = 5.0


class Flow:
    def __init__(self, packet_bytes: int, now_s: float, max_bps: float | None = None) -> None:
        self._packet_bits = 8 * packet_bytes
        ceiling_bps = MAX_PACKETS_PER_S * self._packet_bits
        self._max_bps = min(max_bps or ceiling_bps, ceiling_bps)
        self.state = replace(modes.start(now_s), rate_bps=min(modes.INITIAL_BPS, self._max_bps))
        self.sent = self.acknowledged = self.lost = 0
        self.skipped = 0.0
        """The packets that stalls have cost it, since it catches up only so far."""
        self.load: Load | None = None
        self.rtt_s: float | None = None
        self._in_flight: OrderedDict[int, float] = OrderedDict()
        self._slot_s = now_s - self.gap_s
        self._unanswered_since_s: float | None = None

    @property
    def gap_s(self) -> float:
        return min(self._packet_bits / self.state.rate_bps, MAX_GAP_S)

    @property
    def due_s(self) -> float:
        """When the next packet is to leave. It moves with the rate (thesis 3.2.3)."""
        return self._slot_s + self.gap_s

    def silence_s(self, now_s: float) -> float:
        return 0.0 if self._unanswered_since_s is None else now_s - self._unanswered_since_s

    def send(self, now_s: float) -> int:
        """Notes that the packet that is due leaves now, and returns its number."""
        due_s = self.due_s
        self._slot_s = max(due_s, now_s - CATCH_UP_S)
        self.skipped += (self._slot_s - due_s) / self.gap_s
        if self._unanswered_since_s is None:
            self._unanswered_since_s = now_s
        elif self.silence_s(now_s) > SILENCE_S:
            self._advance(Feedback(None, lost=True), now_s)
        self._in_flight[self.sent] = now_s
        self.sent += 1
        return self.sent - 1

    def acknowledge(self, number: int, code: int | None, fairing: bool, now_s: float) -> None:
        """Ignores a duplicate, and the acknowledgement of a packet that was never sent."""
        if (sent_s := self._in_flight.pop(number, None)) is None:
            return
        self.acknowledged += 1
        self.load = None if code is None else Load(code)
        self.rtt_s, self._unanswered_since_s = now_s - sent_s, None
        lost_before = self.lost
        while next(iter(self._in_flight), number) <= number - REORDERING:
            self._in_flight.popitem(last=False)
            self.lost += 1
        self._advance(Feedback(self.load, fairing, self.lost > lost_before), now_s)

    def _advance(self, feedback: Feedback, now_s: float) -> None:
        self.state = modes.advance(self.state, feedback, now_s, self._max_bps)
