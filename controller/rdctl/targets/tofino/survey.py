"""What the chip offers each link, and what stands in a link's way. It changes nothing."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rdcommon.errors import UserError
from rdcommon.quantities import format_rate
from rdctl.model import Link, PerClass
from rdctl.targets.tofino import arithmetic, ports, rows
from rdctl.targets.tofino.bfrt import ALL_PIPES, BfRuntime
from rdctl.targets.tofino.rows import Fields, Queue, RowId, Site
from rdctl.targets.tofino.settings import TofinoSettings, pipe_of

INGRESS_POOL = RowId("tm.pool.cfg", ALL_PIPES, (("pool", "IG_APP_POOL_0"),))


class Survey(NamedTuple):
    present: Mapping[int, Fields]
    """The ports that have been added."""
    sites: dict[int, Site]
    """What each link will have once the ports are up."""
    problems: list[str]
    maps: dict[int, list[Queue]]
    """The queue to which each queue ID of a link's port leads."""


def take(bfrt: BfRuntime, settings: TofinoSettings, links: Sequence[Link]) -> Survey:
    chip, present = bfrt.chip, ports.existing(bfrt)
    planned = {port: ports.wanted(options) for port, options in settings.ports.items()}
    problems = [
        f"port {port}: {chip.name} has no speed above {format_rate(chip.max_speed_bps)}"
        for port, fields in planned.items()
        if ports.speed_bps(fields) > chip.max_speed_bps
    ]
    pool_cells = bfrt.read_row(INGRESS_POOL, "size_cells")["size_cells"]
    budgets = arithmetic.link_budgets(links, pool_cells, chip)
    sites = {}
    maps: dict[int, list[Queue]] = {}
    for link in links:
        try:
            speed_bps = _speed_bps(link, planned.get(link.port) or present.get(link.port))
            if budgets[link.port] < 2 * arithmetic.least_cells(link, chip):
                raise UserError(
                    f"its {budgets[link.port]} cells do not hold a frame of each class; "
                    "enlarge IG_APP_POOL_0 in tm.pool.cfg, or manage fewer links"
                )
            maps |= queue_maps(bfrt, [link.port])
            queues = _own_queues(bfrt, maps[link.port], settings.queues.ids)
            sites[link.port] = Site(queues, speed_bps, budgets[link.port])
        except UserError as error:
            problems.append(f"port {link.port}: {error}")
    return Survey(present, sites, problems, maps)


def queue_maps(bfrt: BfRuntime, numbers: Iterable[int]) -> dict[int, list[Queue]]:
    """For each of these ports, the queue to which each queue ID leads."""
    row_ids = {port: rows.port_row("tm.port.cfg", port) for port in numbers}
    found = bfrt.read(dict.fromkeys(row_ids.values(), ("pg_id", "egress_qid_queues")))

    def queues(port: int, mapping: Mapping[str, Any]) -> list[Queue]:
        return [Queue(pipe_of(port), mapping["pg_id"], n) for n in mapping["egress_qid_queues"]]

    return {port: queues(port, found[row_id]) for port, row_id in row_ids.items()}


def _speed_bps(link: Link, fields: Fields | None) -> float:
    """A port that is only disabled will do, as a LAG's member may be at any time."""
    if fields is None:
        raise UserError("it has not been added; add it, or give its speed under tofino.ports")
    speed_bps = ports.speed_bps(fields)
    if fault := speed_fault(link, speed_bps):
        raise UserError(fault)
    return speed_bps


def speed_fault(link: Link, speed_bps: float) -> str | None:
    if link.rate_bps <= speed_bps:
        return None
    return (
        f"rate {format_rate(link.rate_bps)} is above its speed, {format_rate(speed_bps)}; "
        "lower the rate, or give another speed under tofino.ports"
    )


def _own_queues(bfrt: BfRuntime, by_id: Sequence[Queue], ids: PerClass[int]) -> PerClass[Queue]:
    if max(ids) >= len(by_id):
        raise UserError(
            f"{bfrt.chip.name} has no queue ID {max(ids)}; keep tofino.queues below {len(by_id)}"
        )
    queues = PerClass(by_id[ids.R], by_id[ids.D])
    both = f"queue IDs {ids.R} and {ids.D}"
    if queues.R == queues.D:
        raise UserError(
            f"{both} lead to one queue; part them in tm.port.group, or change tofino.queues"
        )
    r, d = bfrt.read({queue.row("tm.queue.sched_cfg"): () for queue in queues}).values()
    if not (r["scheduling_enable"] and d["scheduling_enable"]):
        raise UserError(f"{both} are not both served; set scheduling_enable in tm.queue.sched_cfg")
    # Tofino 2 weighs a queue only against those under the same node.
    if r.get("pg_l1_node") != d.get("pg_l1_node"):
        raise UserError(
            f"{both} are under different L1 nodes; give them one pg_l1_node in tm.queue.sched_cfg"
        )
    return queues
