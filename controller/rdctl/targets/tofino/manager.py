"""The traffic manager of one chip. Every call blocks."""

import logging
import time
from collections import deque
from collections.abc import Sequence

from rdcommon.errors import UserError
from rdctl.model import Link, PerClass
from rdctl.targets.base import PortQueues
from rdctl.targets.tofino import ports, rows, survey
from rdctl.targets.tofino.bfrt import BfRuntime
from rdctl.targets.tofino.rows import Rows, Site
from rdctl.targets.tofino.settings import TofinoSettings, pipe_of

log = logging.getLogger("rdctl.tofino")

LINKS_AN_AUDIT = 4
AUDIT_GAP_S = 1.5


class TrafficManager:
    """Remembers what the chip holds, so as to write only what changes."""

    def __init__(self, settings: TofinoSettings) -> None:
        self.budgets_bytes: dict[int, int] = {}
        """What each link's two queues may hold, by port."""
        self.speeds_bps: dict[int, float] = {}
        self._settings = settings
        self._sites: dict[int, Site] = {}
        self._asked: dict[int, PortQueues] = {}
        self._held: Rows = {}
        self._unaudited: deque[int] = deque()
        self._audited_at = time.monotonic()

    def open(self, bfrt: BfRuntime, links: Sequence[Link]) -> None:
        present, sites, problems, _ = survey.take(bfrt, self._settings, links)
        if problems:
            raise UserError(problems[0])
        if ports.bring_up(bfrt, self._settings.ports, present):
            # Adding a port resets its scheduler, and may share out its group's queues anew.
            sites = survey.take(bfrt, self._settings, links).sites
        self._held = {}

        self.release(bfrt, [*self._sites.keys() - sites.keys()])
        changes: Rows = {}
        if (gap_bytes := self._settings.ifg_compensation) is not None:
            for port in sites:
                changes[rows.pipe_row(pipe_of(port))] = {"packet_ifg_compensation": gap_bytes}
        self._write(bfrt, changes)
        self._sites = sites
        self._unaudited.clear()
        self.budgets_bytes = {
            port: site.budget_cells * bfrt.chip.cell_bytes for port, site in sites.items()
        }
        self.speeds_bps = {port: site.speed_bps for port, site in sites.items()}
        # The links that stay may now have a different share of the buffer.
        self._asked = {port: asked for port, asked in self._asked.items() if port in sites}
        self.apply(bfrt, list(self._asked.values()))

    def release(self, bfrt: BfRuntime, numbers: Sequence[int]) -> None:
        """Return these ports' shapers, and RD's two queues of each, to the SDE's defaults."""
        changes: Rows = {}
        for port, by_id in survey.queue_maps(bfrt, numbers).items():
            changes |= rows.released(port, [by_id[n] for n in self._settings.queues.ids], bfrt.chip)
        self._write(bfrt, changes)

    def apply(self, bfrt: BfRuntime, settings: Sequence[PortQueues]) -> None:
        self._asked.update((asked.link.port, asked) for asked in settings)
        self._write(bfrt, self._rows(bfrt, [asked.link.port for asked in settings]))

    def tail_drops(self, bfrt: BfRuntime) -> dict[int, PerClass[int]]:
        table, field = "tm.counter.queue", "drop_count_packets"
        counts = bfrt.read(
            {queue.row(table): [field] for site in self._sites.values() for queue in site.queues}
        )
        return {
            port: PerClass(*(counts[queue.row(table)][field] for queue in site.queues))
            for port, site in self._sites.items()
        }

    def audit(self, bfrt: BfRuntime) -> None:
        """Read the next few links' settings back, and restore any that have been changed.

        The switch's owner resets them by adding a port again, as when a LAG's member returns.
        """
        if time.monotonic() - self._audited_at < AUDIT_GAP_S:
            return
        self._audited_at, waiting = time.monotonic(), self._unaudited
        waiting.extend(() if waiting else self._asked)
        turn = [waiting.popleft() for _ in range(min(LINKS_AN_AUDIT, len(waiting)))]
        for port, by_id in survey.queue_maps(bfrt, turn).items():
            if tuple(by_id[n] for n in self._settings.queues.ids) != self._sites[port].queues:
                raise ConnectionError(f"the queues of port {port} have been mapped anew")
        wanted = self._rows(bfrt, turn)
        for row_id in wanted:
            self._held.pop(row_id, None)
        if changes := self._write(bfrt, wanted):
            changed = [port for port in turn if changes.keys() & self._rows(bfrt, [port]).keys()]
            for port in changed:
                log.warning("port %d: something else changed its queues; restored them", port)

    def _rows(self, bfrt: BfRuntime, numbers: Sequence[int]) -> Rows:
        wanted: Rows = {}
        for port in numbers:
            asked, site = self._asked[port], self._sites[port]
            wanted |= rows.managed(asked, site, bfrt.chip, self._settings.queues)
        return wanted

    def _write(self, bfrt: BfRuntime, wanted: Rows) -> Rows:
        """Return the rows that had to be written."""
        unknown = {row_id: fields for row_id, fields in wanted.items() if row_id not in self._held}
        for row_id, found in bfrt.read(unknown).items():
            self._held[row_id] = wanted[row_id] if rows.holds(found, wanted[row_id]) else found
        # A rate goes before the row that enables it.
        order = sorted(wanted, key=lambda row_id: "shaping" not in row_id.table)
        changes = {
            row_id: wanted[row_id] for row_id in order if wanted[row_id] != self._held[row_id]
        }
        # A batch that fails may have been carried out in part, so its rows are read again.
        for row_id in changes:
            del self._held[row_id]
        bfrt.write(changes)
        self._held.update(changes)
        return changes
