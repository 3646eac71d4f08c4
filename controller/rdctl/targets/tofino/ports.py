"""Brings ports up, through the table $PORT (bf_rt_port_table_impl.cpp)."""

import logging
import re
from collections.abc import Mapping

from rdctl.targets.tofino.bfrt import ALL_PIPES, BfRuntime
from rdctl.targets.tofino.rows import Fields, RowId, Rows, Value
from rdctl.targets.tofino.settings import PortSettings

log = logging.getLogger("rdctl.tofino")

FIELDS = ("$SPEED", "$FEC", "$N_LANES", "$AUTO_NEGOTIATION", "$PORT_ENABLE")
# Each code has two names. These are the ones that a read returns.
FEC = {"none": "BF_FEC_TYP_NONE", "fc": "BF_FEC_TYP_FC", "rs": "BF_FEC_TYP_REED_SOLOMON"}
AUTONEG = {None: "PM_AN_DEFAULT", True: "PM_AN_FORCE_ENABLE", False: "PM_AN_FORCE_DISABLE"}


def existing(bfrt: BfRuntime) -> dict[int, Fields]:
    """The ports that have been added, whether or not they have a signal."""
    return {key["$DEV_PORT"]: fields for key, fields in bfrt.read_all("$PORT", *FIELDS)}


def row(port: int, table: str = "$PORT") -> RowId:
    return RowId(table, ALL_PIPES, (("$DEV_PORT", port),))


def wanted(options: PortSettings) -> Fields:
    needs_fec = options.speed in ("200G", "400G")
    fields: dict[str, Value] = {
        "$SPEED": f"BF_SPEED_{options.speed}",
        "$FEC": FEC[options.fec or ("rs" if needs_fec else "none")],
        "$AUTO_NEGOTIATION": AUTONEG[options.autoneg],
        "$PORT_ENABLE": True,
    }
    if options.lanes:
        fields["$N_LANES"] = options.lanes
    return fields


def speed_bps(fields: Fields) -> float:
    """Zero for BF_SPEED_NONE, which a recirculation port has."""
    gigabits = re.search(r"\d+", str(fields["$SPEED"]))
    return int(gigabits[0]) * 1e9 if gigabits else 0.0


def bring_up(
    bfrt: BfRuntime, ports: Mapping[int, PortSettings], present: Mapping[int, Fields]
) -> bool:
    """Add the ports that are missing or set otherwise, and say if there were any."""
    additions: Rows = {}
    removals: Rows = {}
    for port, options in ports.items():
        fields = wanted(options)
        if fields.items() <= present.get(port, {}).items():
            continue
        log.info("bringing up port %d at %s", port, options.speed)
        additions[row(port)] = fields
        if port in present:
            removals[row(port)] = {}
    # All removals come first, because a port may need lanes that its neighbour gives up.
    bfrt.write(removals, "entry_del")
    bfrt.write(additions, "entry_add")
    return bool(additions)
