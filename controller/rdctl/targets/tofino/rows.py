"""A link's settings as rows of the SDE's traffic manager tables (bf_rt_tm_tf1.json and _tf2)."""

from collections.abc import Mapping
from typing import NamedTuple

from rdctl.model import Link, PerClass
from rdctl.targets.base import PortQueues, QueueSettings
from rdctl.targets.tofino import arithmetic
from rdctl.targets.tofino.arithmetic import Chip
from rdctl.targets.tofino.settings import pipe_of

PORT_BURST_BYTES = 9216  # BF_TM_PORT_SCH_BURST_SIZE, the SDE's default

Value = int | bool | str
Fields = Mapping[str, Value]


class RowId(NamedTuple):
    """One row of one table."""

    table: str
    pipe: int
    key: tuple[tuple[str, Value], ...]
    action: str | None = None


Rows = dict[RowId, Fields]


class Queue(NamedTuple):
    """A queue as the tables name it: by its group of ports, and its number in that group."""

    pipe: int
    group: int
    number: int

    def row(self, table: str, action: str | None = None) -> RowId:
        return RowId(table, self.pipe, (("pg_id", self.group), ("pg_queue", self.number)), action)


class Site(NamedTuple):
    """What the chip offers one link."""

    queues: PerClass[Queue]
    speed_bps: float
    budget_cells: int


def port_row(table: str, port: int) -> RowId:
    return RowId(table, pipe_of(port), (("dev_port", port),))


def managed(port: PortQueues, site: Site, chip: Chip) -> Rows:
    """The rows that put a link's settings in force."""
    weights = arithmetic.weights(PerClass(port.queues.R.weight, port.queues.D.weight))
    limits = arithmetic.queue_cells(port, site.budget_cells, chip)
    rows = _shaper(port.link, site, chip)
    for queue, asked, weight, cells in zip(site.queues, port.queues, weights, limits, strict=True):
        rows |= _guarantee(queue, asked, port.link, chip)
        rows |= _scheduler(queue, weight, guaranteed=asked.guaranteed_bps > 0)
        # The action buffer_only would not make the limit static: bf_tm_q_app_pool_usage_disable
        # zeroes the queue's part of the pool, but leaves dynamic sharing on.
        rows |= _buffer(queue, cells, 0, "DISABLE", arithmetic.HYSTERESIS_CELLS)
    return rows


def released(port: int, site: Site, chip: Chip) -> Rows:
    """The rows that return a port to the SDE's defaults (bf_tm_tofino_set_default_for_q)."""
    rows: Rows = {port_row("tm.port.sched_cfg", port): {"max_rate_enable": False}}
    for queue in site.queues:
        rows |= _scheduler(queue, arithmetic.MAX_WEIGHT, guaranteed=False)
        rows |= _buffer(queue, chip.default_guaranteed_cells, chip.default_pool_cells, "80%", 32)
    return rows


def _shaper(link: Link, site: Site, chip: Chip) -> Rows:
    shaped = link.rate_bps < site.speed_bps
    rows: Rows = {}
    if shaped:
        rows[port_row("tm.port.sched_shaping", link.port)] = {
            "unit": "BPS",
            "provisioning": "LOWER",  # so that the queue forms here and not at the next hop
            "max_rate": arithmetic.kbps(link.rate_bps),
            "max_burst_size": arithmetic.burst_bytes(PORT_BURST_BYTES, link, chip),
        }
    rows[port_row("tm.port.sched_cfg", link.port)] = {"max_rate_enable": shaped}
    return rows


def _guarantee(queue: Queue, asked: QueueSettings, link: Link, chip: Chip) -> Rows:
    if not asked.guaranteed_bps:
        return {}
    # With `provisioning` as well, BfRtTMQueueSchedShapingTable would zero the maximum rate.
    return {
        queue.row("tm.queue.sched_shaping"): {
            "unit": "BPS",
            "min_rate": arithmetic.kbps(asked.guaranteed_bps),
            "min_burst_size": arithmetic.burst_bytes(asked.burst_bytes, link, chip),
        }
    }


def _scheduler(queue: Queue, weight: int, *, guaranteed: bool) -> Rows:
    # min_priority applies within the guaranteed rate and max_priority beyond it, where weights
    # count only among equals (traffic_mgr_sch_intf.h). The names are those that a read returns.
    return {
        queue.row("tm.queue.sched_cfg"): {
            "min_rate_enable": guaranteed,
            "min_priority": "7" if guaranteed else "LOW",
            "max_rate_enable": False,
            "max_priority": "LOW",
            "dwrr_weight": weight,
        }
    }


def _buffer(queue: Queue, own_cells: int, pool_cells: int, sharing: str, hysteresis: int) -> Rows:
    return {
        queue.row("tm.queue.buffer", "shared_pool"): {
            "guaranteed_cells": own_cells,
            "pool_max_cells": pool_cells,
            "dynamic_baf": sharing,
            "hysteresis_cells": hysteresis,
            "tail_drop_enable": True,
        }
    }
