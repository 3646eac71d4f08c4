"""The traffic manager of one chip. Every call blocks."""

from collections.abc import Mapping, Sequence

from rdcommon.errors import UserError
from rdcommon.quantities import format_rate
from rdctl.model import Link, PerClass
from rdctl.targets.base import PortQueues
from rdctl.targets.tofino import arithmetic, ports, rows
from rdctl.targets.tofino.bfrt import BfRuntime
from rdctl.targets.tofino.rows import Fields, Queue, Rows, Site
from rdctl.targets.tofino.settings import PortSettings, pipe_of

QUEUE_IDS = PerClass(R=0, D=1)


class TrafficManager:
    """Remembers what the chip holds, so as to write only what changes."""

    def __init__(self, bfrt: BfRuntime, port_options: Mapping[int, PortSettings]) -> None:
        self.bfrt = bfrt
        self.sites: dict[int, Site] = {}
        self._port_options = port_options
        self._asked: dict[int, PortQueues] = {}
        self._held: Rows = {}

    def check(self, links: Sequence[Link]) -> list[str]:
        return self._survey(links, ports.existing(self.bfrt))[1]

    def open(self, links: Sequence[Link]) -> None:
        present = ports.existing(self.bfrt)
        sites, problems = self._survey(links, present)
        if problems:
            raise UserError(problems[0])
        ports.bring_up(self.bfrt, self._port_options, present)
        self._held = {}  # adding a port resets its scheduler

        changes: Rows = {}
        for port in self.sites.keys() - sites.keys():
            changes |= rows.released(port, self.sites[port], self.bfrt.chip)
        self._write(changes)
        self.sites = sites
        # The links that stay may now have a different share of the buffer.
        self._asked = {port: asked for port, asked in self._asked.items() if port in sites}
        self.apply(list(self._asked.values()))

    def apply(self, settings: Sequence[PortQueues]) -> None:
        changes: Rows = {}
        for asked in settings:
            changes |= rows.managed(asked, self.sites[asked.link.port], self.bfrt.chip)
            self._asked[asked.link.port] = asked
        self._write(changes)

    def tail_drops(self) -> dict[int, PerClass[int]]:
        table, field = "tm.counter.queue", "drop_count_packets"
        counts = self.bfrt.read(
            {queue.row(table): [field] for site in self.sites.values() for queue in site.queues}
        )
        return {
            port: PerClass(*(counts[queue.row(table)][field] for queue in site.queues))
            for port, site in self.sites.items()
        }

    def _write(self, wanted: Rows) -> None:
        self._held.update(self.bfrt.read({p: f for p, f in wanted.items() if p not in self._held}))
        # A rate goes before the row that enables it.
        order = sorted(wanted, key=lambda row_id: "shaping" not in row_id.table)
        changes = {
            row_id: wanted[row_id]
            for row_id in order
            if not wanted[row_id].items() <= self._held[row_id].items()
        }
        # A batch that fails may have been carried out in part, so its rows are read again.
        for row_id in changes:
            del self._held[row_id]
        self.bfrt.write(changes)
        self._held.update(changes)

    def _survey(
        self, links: Sequence[Link], present: Mapping[int, Fields]
    ) -> tuple[dict[int, Site], list[str]]:
        """What each link will have once the ports are up, and what stands in the way."""
        chip = self.bfrt.chip
        planned = {port: ports.wanted(options) for port, options in self._port_options.items()}
        problems = [
            f"port {port}: {chip.name} has no speed above {format_rate(chip.max_speed_bps)}"
            for port, fields in planned.items()
            if ports.speed_bps(fields) > chip.max_speed_bps
        ]
        [(_, pool)] = self.bfrt.lookup("tm.pool.cfg", [{"pool": "IG_APP_POOL_0"}], ["size_cells"])
        budgets = arithmetic.link_budgets(links, pool["size_cells"], chip)
        sites = {}
        for link in links:
            fields = planned.get(link.port) or present.get(link.port)
            try:
                sites[link.port] = self._site(link, fields, budgets[link.port])
            except UserError as error:
                problems.append(f"port {link.port}: {error}")
        return sites, problems

    def _site(self, link: Link, fields: Fields | None, budget_cells: int) -> Site:
        if fields is None or not fields["$PORT_ENABLE"]:
            raise UserError("it is not enabled; give its speed under tofino.ports")
        speed_bps = ports.speed_bps(fields)
        if link.rate_bps > speed_bps:
            raise UserError(
                f"rate {format_rate(link.rate_bps)} is above its speed, {format_rate(speed_bps)}; "
                "lower the rate, or give another speed under tofino.ports"
            )
        if budget_cells < 2 * arithmetic.least_cells(link, self.bfrt.chip):
            raise UserError(
                f"its {budget_cells} cells do not hold a frame of each class; "
                "enlarge IG_APP_POOL_0 in tm.pool.cfg, or manage fewer links"
            )
        row_id = rows.port_row("tm.port.cfg", link.port)
        mapping = self.bfrt.read({row_id: ["pg_id", "egress_qid_queues"]})[row_id]
        numbers = [mapping["egress_qid_queues"][queue_id] for queue_id in QUEUE_IDS]
        if numbers[0] == numbers[1]:
            raise UserError("queue IDs 0 and 1 lead to one queue; part them in tm.port.group")
        queues = (Queue(pipe_of(link.port), mapping["pg_id"], number) for number in numbers)
        return Site(PerClass(*queues), speed_bps, budget_cells)
