"""From bytes, bit rates and fractions to the chip's cells, kbit/s and weights.

File names in comments are those of the SDE's bf-drivers, version 9.13.4.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from rdctl.model import ETHERNET_HEADER_BYTES, LEAST_FRAME_BYTES, VLAN_TAG_BYTES, Link, PerClass
from rdctl.pipeline.constants import BRIDGE_BYTES
from rdctl.targets.base import PortQueues

FCS_BYTES = 4
GAP_BYTES = 20  # preamble and gap: BF_TM_IFG_COMPENSATION in tm_tofino_default.h

MAX_WEIGHT = 1023  # bf_tm_sched_q_dwrr_weight_set; 0 would turn the weights off
# The least that the chip is given: tm_tofino_hw_intf.c and tm_tof2_hw_intf.c raise a smaller one to
# QAC_POR_HYSTERESIS, though a read still returns what was asked.
HYSTERESIS_CELLS = 32

# Weights are off by up to 0.2%, and a shaper runs up to 0.2% below the link's rate.
RATE_MARGIN = 0.995


@dataclass(frozen=True)
class Chip:
    """What differs between the two generations, from traffic_mgr/init and traffic_mgr/hw_intf."""

    name: str
    prefix: str
    cell_bytes: int
    max_speed_bps: float
    max_burst_bytes: int
    generator_port: int
    """The packet generator's port in each pipe."""
    default_guaranteed_cells: int
    default_pool_cells: int
    default_ingress_cells: int
    """The size of IG_APP_POOL_0. A running switch is asked for its own."""


# Tofino 1 could hold a burst of 15 << 15 bytes, but bf_tm_burst_size_to_mant_exp_form never picks
# an exponent above 12, and overflows the 4-bit mantissa instead.
TOFINO1 = Chip("Tofino 1", "tf1", 80, 100e9, 15 << 12, 68, 20, 13, 89_440)
TOFINO2 = Chip("Tofino 2", "tf2", 176, 400e9, 255 << 15, 6, 36, 43, 80_664)
CHIPS = (TOFINO1, TOFINO2)


def weights(asked: PerClass[float]) -> PerClass[int]:
    """The two weights whose ratio is nearest to that asked.

    Rounding the smaller against 1023 would be 17% off at 400:1.
    """
    small, large = sorted(asked)
    ratio = max(Fraction(small / large).limit_denominator(MAX_WEIGHT), Fraction(1, MAX_WEIGHT))
    scale = MAX_WEIGHT // ratio.denominator
    low, high = ratio.numerator * scale, ratio.denominator * scale
    return PerClass(low, high) if asked.R < asked.D else PerClass(high, low)


def kbps(rate_bps: float) -> int:
    return max(1, round(rate_bps / 1000))


def rounding_kbps(rate_kbps: float) -> float:
    """The most by which the chip rounds a rate: a step of the mantissa, at the least exponent."""
    return max(rate_kbps / 512, 5)


def shaper_kbps(rate_bps: float) -> int:
    """What to ask of a shaper that must not exceed this rate, lest a queue form at the next hop.

    `provisioning: LOWER` does not ensure that. bf_tm_rate_to_mant_exp_form_adv goes on to pick the
    nearest step on Tofino 1, and Tofino 2 always takes the next of its steps, a quarter as large.
    """
    return max(1, math.floor(rate_bps / 1000 - max(rate_bps / 1000 / 1024, 4)))


def needs_shaper(link: Link, speed_bps: float) -> bool:
    """Whether the port could overrun the link's line by sending frames of some size."""
    if link.framing is None:
        return link.rate_bps < speed_bps
    return any(
        (size + FCS_BYTES + GAP_BYTES) * link.rate_bps < link.framing.size(size) * speed_bps
        for size in (LEAST_FRAME_BYTES, link.mtu_bytes + ETHERNET_HEADER_BYTES)
    )


def burst_bytes(asked_bytes: int, link: Link, chip: Chip) -> int:
    """A bucket that holds two frames, since the SDE rounds it down, and that the chip can store."""
    # bf_tm_rate_to_mant_exp_form_adv coarsens the rate until its 12-bit mantissa fits the bucket.
    return min(max(asked_bytes, 2 * link.frame_bytes, 1 << 12), chip.max_burst_bytes)


def least_cells(link: Link, chip: Chip) -> int:
    """The shortest queue that works. A full one drops until it has drained by the hysteresis."""
    headers_bytes = BRIDGE_BYTES + ETHERNET_HEADER_BYTES + 2 * VLAN_TAG_BYTES
    stored_bytes = headers_bytes + link.mtu_bytes + FCS_BYTES
    return math.ceil(stored_bytes / chip.cell_bytes) + HYSTERESIS_CELLS


def d_cells(limit_bytes: int, chip: Chip) -> int:
    """The most cells that never take longer to send than `limit_bytes` would.

    A packet's last cell may be nearly empty, which only shortens the wait. The worst case is
    packets of exactly one cell, each of which also costs a gap.
    """
    return math.floor(limit_bytes * RATE_MARGIN / (chip.cell_bytes + GAP_BYTES))


def fair_shares(total: int, wants: Sequence[int]) -> list[int]:
    """Max-min fair shares: small wants are met, and the others split what is left evenly."""
    shares = [0] * len(wants)
    for served, index in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        shares[index] = min(wants[index], total // (len(wants) - served))
        total -= shares[index]
    return shares


def link_budgets(links: Sequence[Link], pool_cells: int, chip: Chip) -> dict[int, int]:
    """The cells that each link's two queues may hold, by port.

    Every stored cell also counts against the ingress pool, which refuses packets of either class
    as it fills. So the links get half of it, and the rest is left to the switch's other ports.
    """
    wants = [
        max(
            math.ceil(link.rate_bps * link.buffer_s / 8 / chip.cell_bytes),
            2 * least_cells(link, chip),
        )
        for link in links
    ]
    shares = fair_shares(pool_cells // 2, wants)
    return {link.port: share for link, share in zip(links, shares, strict=True)}


def queue_cells(port: PortQueues, budget_cells: int, chip: Chip) -> PerClass[int]:
    """The two queues' limits, within the link's budget."""
    asked = (
        math.ceil(port.queues.R.limit_bytes / chip.cell_bytes),
        d_cells(int(port.queues.D.limit_bytes * min(port.rate_factor, 1)), chip),
    )
    least = least_cells(port.link, chip)
    return PerClass(*fair_shares(budget_cells, [max(cells, least) for cells in asked]))
