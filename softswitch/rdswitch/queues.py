"""The traffic manager's settings, which P4Runtime does not reach."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from rdcommon.errors import UserError
from rdswitch.core import Core
from rdswitch.settings import Emulation, Line, PortQueues, QueueSettings, parse_queues

# A port whose queues are not set gets a deep FIFO, so that frames are not lost there.
_FIFO_S = 0.25
_FIFO_MIN_BYTES = 1 << 20


def _fifo(rate_bps: float) -> tuple[QueueSettings, ...]:
    limit_bytes = max(_FIFO_MIN_BYTES, round(rate_bps * _FIFO_S / 8))
    # Not validated, because at the highest rates this exceeds the limit that a request may set.
    return tuple(QueueSettings.model_construct(weight=1, limit_bytes=n) for n in (limit_bytes, 0))


class Queues:
    """Creates a core's ports, each as a FIFO until its queues are set."""

    def __init__(
        self,
        core: Core,
        ports: Mapping[int, Emulation],
        status: Callable[[int], dict[str, Any]] = lambda port: {},
        *,
        wired: bool = False,
    ) -> None:
        """`status` adds to what get() says of a port. `wired` joins ports 2n and 2n + 1."""
        self._status = status
        self._core = core
        self._ports = ports
        self._settings: dict[int, tuple[Line, tuple[QueueSettings, ...]]] = {}
        self._lock = threading.Lock()
        for port, emulation in ports.items():
            core.add_port(port, emulation, port ^ 1 if wired else -1)
            self._apply(port, None)

    def set(self, request: object) -> None:
        """Change the ports that the request names: all of them, or on an error none."""
        ports = parse_queues(request)
        if missing := ports.keys() - self._ports.keys():
            known = ", ".join(map(str, sorted(self._ports))) or "none"
            raise UserError(f"the switch has no port {min(missing)}; its ports are {known}")
        with self._lock:
            for port, settings in ports.items():
                self._apply(port, settings)

    def get(self) -> dict[str, Any]:
        """Every port's rate in force, and its queues' settings, drops and backlogs."""
        with self._lock:
            return {"ports": {str(port): self._describe(port) for port in self._ports}}

    def _apply(self, port: int, wanted: PortQueues | None) -> None:
        shaper = wanted or Line()
        queues = wanted.queues if wanted else _fifo(self._ports[port].rate_bps)
        self._core.set_queues(port, shaper, queues, fifo=wanted is None)
        self._settings[port] = shaper, queues

    def _describe(self, port: int) -> dict[str, Any]:
        shaper, queues = self._settings[port]
        rates = (self._ports[port].rate_bps, shaper.rate_bps)
        states = zip(queues, self._core.read_queues(port), strict=True)
        return {
            "rate_bps": min((rate for rate in rates if rate), default=0),
            "overhead_bytes": shaper.overhead_bytes,
            "min_frame_bytes": shaper.min_frame_bytes,
            "queues": [
                {**vars(queue), "dropped_packets": dropped, "backlog_bytes": backlog}
                for queue, (dropped, backlog) in states
            ],
            **self._status(port),
        }
