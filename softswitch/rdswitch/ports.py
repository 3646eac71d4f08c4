"""Keeps a port attached to whichever interface has its name, and says how it is doing."""

import logging
import math
import time
from collections import Counter
from typing import TYPE_CHECKING, Any, Literal

from rdcommon.errors import UserError
from rdcommon.quantities import counted
from rdswitch.core import Core, Losses
from rdswitch.interfaces import Interface, LinkState, index_of

if TYPE_CHECKING:
    from rdswitch.settings import WireEnd

log = logging.getLogger("rdswitch")

type State = LinkState | Literal["missing", "failed"]

_STATES: dict[State, str] = {
    "up": "is up",
    "no_carrier": "has no carrier",
    "down": "is down",
    "missing": "does not exist; waiting for it",
    "failed": "cannot be opened",
}
_CAUSES = {
    "ring_overrun": "the switch did not read its ring in time",
    "bad_offload": "the switch cannot undo that kind of offload",
    "oversize": "raise the interface's MTU",
    "port_down": "the interface was down or missing",
    "send_failed": "the interface or its qdisc had no room",
}
_LOSS_LOG_S = 10.0


class Port:
    """Only status() and losses() may be called while another method runs."""

    def __init__(
        self,
        core: Core,
        number: int,
        end: WireEnd,
        ring_bytes: int,
        *,
        timed: bool,
        bring_up: bool,
    ) -> None:
        """With `timed`, the interface's qdisc sends each frame at the time that it carries."""
        self._core = core
        self._number = number
        self._end = end
        self._ring_bytes = ring_bytes
        self._timed = timed
        self._bring_up = bring_up
        self._interface: Interface | None = None
        self._refused: Counter[str] = Counter()
        """What the kernel has dropped at the ring, by cause."""
        self._logged = Losses()
        self._logged_s = -math.inf
        self.state: State = "up"
        core.detach(number)
        self.follow()

    def follow(self) -> None:
        """Catch up with what has happened to the interface."""
        index = index_of(self._end.interface)
        state: State = "missing"
        cause = ""
        try:
            if self._interface and not self._interface.is_bound_to(index):
                self._core.detach(self._number)
                self._replace(None)
            if index is not None:
                state = (self._interface or self._adopt()).state()
        except (OSError, UserError) as error:
            if index_of(self._end.interface) is not None:
                state, cause = "failed", f": {getattr(error, 'strerror', None) or error}"
        if state != self.state:
            self.state = state
            self._say(_STATES[state] + cause)

    def check_ring(self) -> None:
        """Count what the kernel has dropped, and renew a ring that takes no more frames."""
        if self._interface is None:
            return
        dropped, stuck = self._interface.take_drops()
        if dropped:
            self._refused["bad_offload" if stuck else "ring_overrun"] += dropped
        if stuck:
            try:
                self._open()
            except OSError, UserError:
                self._core.detach(self._number)
                self._replace(None)
                self.follow()

    def losses(self) -> Losses:
        counts = self._core.read_losses(self._number)._asdict()
        return Losses(*(count + self._refused[cause] for cause, count in counts.items()))

    def log_losses(self, *, last: bool = False) -> None:
        """Log the losses that are new, unless it has done so lately."""
        if not last and time.monotonic() < self._logged_s + _LOSS_LOG_S:
            return
        losses = self.losses()
        for cause, count, before in zip(Losses._fields, losses, self._logged, strict=True):
            if count > before:
                self._say(f"lost {counted(count - before, 'frame')} ({cause}): {_CAUSES[cause]}")
                self._logged_s = time.monotonic()
        self._logged = losses

    def status(self) -> dict[str, Any]:
        lost = self.losses()._asdict()
        return {"interface": self._end.interface, "state": self.state, "lost_frames": lost}

    def _adopt(self) -> Interface:
        interface = self._open()
        try:
            if interface.turn_lro_off():
                self._say("had LRO on, which alters frames; it is now off")
        except OSError as error:
            self._say(f"may have LRO on, which alters frames: {error.strerror}")
        if self._bring_up:
            try:
                interface.bring_up()
            except OSError as error:
                self._say(f"cannot be brought up: {error.strerror}")
        return interface

    def _open(self) -> Interface:
        interface = Interface(self._end.interface, self._ring_bytes, self._end.ring_frames)
        if self._timed:
            interface.time_sending()
        socket = interface.socket.fileno()
        self._core.attach(self._number, socket, interface.slot_bytes, interface.slots)
        self._replace(interface)
        return interface

    def _replace(self, interface: Interface | None) -> None:
        if self._interface:
            self._refused["ring_overrun"] += self._interface.take_drops()[0]
            self._interface.socket.close()
        self._interface = interface

    def _say(self, text: str) -> None:
        log.warning("port %d: %s %s", self._number, self._end.interface, text)
