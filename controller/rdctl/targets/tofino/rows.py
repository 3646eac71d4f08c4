"""A link's settings as rows of the SDE's traffic manager tables (bf_rt_tm_tf1.json and _tf2)."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rdctl.model import PerClass
from rdctl.targets.base import PortQueues, QueueSettings
from rdctl.targets.tofino import arithmetic
from rdctl.targets.tofino.arithmetic import Chip
from rdctl.targets.tofino.settings import QueueChoice, pipe_of

PORT_BURST_BYTES = 9216  # BF_TM_PORT_SCH_BURST_SIZE, the SDE's default

Value = int | bool | str | list[int]
Fields = Mapping[str, Value]

# The action buffer_only would not make a queue's limit static: bf_tm_q_app_pool_usage_disable
# zeroes the queue's part of the pool, but leaves dynamic sharing on.
_UNSHARED: Fields = {"pool_max_cells": 0, "dynamic_baf": "DISABLE"}


class RowId(NamedTuple):
    """One row of one table. A table that has no key has one row."""

    table: str
    pipe: int
    key: tuple[tuple[str, int | str], ...]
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


def pipe_row(pipe: int) -> RowId:
    return RowId("tm.pipe.sched_cfg", pipe, ())


def holds(read: Fields, wanted: Fields) -> bool:
    """Whether a row that was read is what writing `wanted` would leave.

    On hardware, a read of a shaper gives the rate and burst as the chip has rounded them
    (bf_tm_sch_get_port_max_rate). A burst keeps at least four bits.
    """

    def same(name: str, value: Value, found: Value) -> bool:
        if isinstance(value, int) and isinstance(found, int):
            if name.endswith("_rate"):
                return abs(found - value) <= arithmetic.rounding_kbps(value)
            if name.endswith("_burst_size"):
                return value * 7 / 8 <= found <= value
        return found == value

    return all(same(name, value, read[name]) for name, value in wanted.items())


def managed(port: PortQueues, site: Site, chip: Chip, choice: QueueChoice) -> Rows:
    """The rows that put a link's settings in force."""
    weights = arithmetic.weights(PerClass(port.queues.R.weight, port.queues.D.weight))
    limits = arithmetic.queue_cells(port, site.budget_cells, chip)
    rows = _shaper(port, site, chip)
    for queue, asked, weight, cells in zip(site.queues, port.queues, weights, limits, strict=True):
        rows |= _guarantee(queue, asked, port, chip)
        first = choice.guarantee_priority if asked.guaranteed_bps else None
        rows |= _scheduler(queue, weight, choice.priority, first)
        rows |= _buffer(queue, cells, _UNSHARED)
    return rows


def signature(queues: Iterable[Queue]) -> Rows:
    """What `managed` leaves in these queues whatever the link's settings, and `released` undoes."""
    return {queue.row("tm.queue.buffer", "shared_pool"): _UNSHARED for queue in queues}


def released(port: int, queues: Iterable[Queue], chip: Chip) -> Rows:
    """The rows that return a port to the SDE's defaults (bf_tm_tofino_set_default_for_q)."""
    rows: Rows = {port_row("tm.port.sched_cfg", port): {"max_rate_enable": False}}
    shared: Fields = {"pool_max_cells": chip.default_pool_cells, "dynamic_baf": "80%"}
    for queue in queues:
        rows |= _scheduler(queue, arithmetic.MAX_WEIGHT, 0, None)
        rows |= _buffer(queue, chip.default_guaranteed_cells, shared)
    return rows


def priority_name(priority: int) -> str:
    """As a read returns it."""
    return str(priority or "LOW")


def _shaper(port: PortQueues, site: Site, chip: Chip) -> Rows:
    link = port.link
    # The shaper has charged for a packet by the time that egress drops it.
    rate_bps = min((link.rate_bps + port.discard_bps) * port.rate_factor, site.speed_bps)
    shaped = arithmetic.needs_shaper(link, site.speed_bps)
    rows: Rows = {}
    if shaped:
        rows[port_row("tm.port.sched_shaping", link.port)] = {
            "unit": "BPS",
            "provisioning": "LOWER",
            "max_rate": arithmetic.shaper_kbps(rate_bps),
            "max_burst_size": arithmetic.burst_bytes(PORT_BURST_BYTES, link, chip),
        }
    rows[port_row("tm.port.sched_cfg", link.port)] = {"max_rate_enable": shaped}
    return rows


def _guarantee(queue: Queue, asked: QueueSettings, port: PortQueues, chip: Chip) -> Rows:
    if not asked.guaranteed_bps:
        return {}
    # With `provisioning` as well, BfRtTMQueueSchedShapingTable would zero the maximum rate.
    return {
        queue.row("tm.queue.sched_shaping"): {
            "unit": "BPS",
            "min_rate": arithmetic.kbps(asked.guaranteed_bps * port.rate_factor),
            "min_burst_size": arithmetic.burst_bytes(asked.burst_bytes, port.link, chip),
        }
    }


def _scheduler(queue: Queue, weight: int, priority: int, guarantee_priority: int | None) -> Rows:
    # min_priority applies within the guaranteed rate and max_priority beyond it, where weights
    # count only among equals (traffic_mgr_sch_intf.h).
    return {
        queue.row("tm.queue.sched_cfg"): {
            "min_rate_enable": guarantee_priority is not None,
            "min_priority": priority_name(guarantee_priority or 0),
            "max_rate_enable": False,
            "max_priority": priority_name(priority),
            "dwrr_weight": weight,
        }
    }


def _buffer(queue: Queue, own_cells: int, sharing: Fields) -> Rows:
    return {
        queue.row("tm.queue.buffer", "shared_pool"): {
            "guaranteed_cells": own_cells,
            **sharing,
            "hysteresis_cells": arithmetic.HYSTERESIS_CELLS,
            "tail_drop_enable": True,
        }
    }
