"""The driver's rounding, which needs no SDE."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rdctl.model import Link, PerClass
from rdctl.targets.base import PortQueues, QueueSettings
from rdctl.targets.tofino import arithmetic
from rdctl.targets.tofino.arithmetic import CHIPS, TOFINO1, TOFINO2
from tests.controller.targets.tofino.server.silicon import SILICON

chips = st.sampled_from(CHIPS)
rates_bps = st.floats(1e9, 400e9)
mixes = st.floats(-2, 2).map(lambda exponent: 10**exponent)  # R flows for each D flow
ks = st.floats(1, 10)


def shares(mix, k):
    return PerClass(k * mix / (k * mix + 1), 1 / (k * mix + 1))


@given(mixes, ks)
@example(100, 2)
@example(100, 4)
@example(100, 10)
@example(0.01, 1)
def test_weights_give_the_ratio_within_a_fifth_of_a_percent(mix, k):
    weights = arithmetic.weights(shares(mix, k))
    assert all(1 <= weight <= 1023 for weight in weights)
    assert pytest.approx(k * mix, rel=0.002) == weights.R / weights.D


@pytest.mark.parametrize("small", [0.0, 1e-9, 1 / 5000])
def test_no_weight_is_zero_because_that_turns_weights_off(small):
    assert arithmetic.weights(PerClass(small, 1 - small)) == (1, 1023)
    assert arithmetic.weights(PerClass(1 - small, small)) == (1023, 1)


@given(chips, rates_bps, mixes, ks, st.floats(1e-4, 0.1), st.integers(64, 9216))
@example(TOFINO1, 1e9, 100, 2, 0.01, 69)  # exactly one cell with the bridge header
@example(TOFINO2, 1e9, 100, 2, 0.01, 165)
def test_a_full_d_queue_drains_within_d(chip, rate_bps, mix, k, d_s, wire_frame_bytes):
    asked, rate_bps = shares(mix, k), min(rate_bps, chip.max_speed_bps)
    cells = arithmetic.d_cells(int(asked.D * rate_bps * d_s / 8), chip)

    weights = arithmetic.weights(asked)
    port_bps = SILICON[chip.prefix].rate_kbps(arithmetic.shaper_kbps(rate_bps), "LOWER") * 1000
    stored_bytes = wire_frame_bytes + arithmetic.BRIDGE_BYTES
    packets = cells / math.ceil(stored_bytes / chip.cell_bytes)
    drain_s = packets * (stored_bytes + 20) * 8 / (port_bps * weights.D / sum(weights))
    assert drain_s <= d_s


@given(chips, st.floats(6, 11.6).map(lambda exponent: 10**exponent))
def test_a_shaper_never_exceeds_the_links_rate_however_the_chip_rounds(chip, rate_bps):
    rate_bps = min(rate_bps, chip.max_speed_bps)
    asked_kbps = arithmetic.shaper_kbps(rate_bps)
    real_kbps = SILICON[chip.prefix].rate_kbps(asked_kbps, "LOWER")
    assert rate_bps - max(0.002 * rate_bps, 8000) <= real_kbps * 1000 <= rate_bps
    assert abs(real_kbps - asked_kbps) <= arithmetic.rounding_kbps(asked_kbps)


@pytest.mark.parametrize("chip", CHIPS)
def test_asking_for_the_rate_itself_would_exceed_it(chip):
    rates_kbps = range(10**6, 10**7, 777_777)
    assert any(SILICON[chip.prefix].rate_kbps(kbps, "LOWER") > kbps for kbps in rates_kbps)


@given(chips, st.integers(10_000, 10**9))
def test_d_gets_at_least_three_quarters_of_its_limit(chip, limit_bytes):
    assert arithmetic.d_cells(limit_bytes, chip) * chip.cell_bytes >= 0.75 * limit_bytes


@given(st.integers(0, 10**6), st.lists(st.integers(0, 10**6), min_size=1, max_size=20))
def test_fair_shares_waste_nothing_and_cut_only_the_largest(total, wants):
    got = arithmetic.fair_shares(total, wants)
    assert sum(got) == min(total, sum(wants))
    for share, want in zip(got, wants, strict=True):
        assert share == want or max(got) - 1 <= share < want


@given(chips, st.lists(rates_bps, min_size=1, max_size=64), st.floats(0, 0.98))
def test_default_buffers_are_cut_to_the_chip_and_both_queues_still_work(chip, rates, d_share):
    links = [Link(port, rate_bps) for port, rate_bps in enumerate(rates)]
    budgets = arithmetic.link_budgets(links, 80_000, chip)
    assert sum(budgets.values()) <= 40_000
    for link in links:
        queues = PerClass(
            QueueSettings(0.5, int(link.rate_bps * link.buffer_s / 8)),
            QueueSettings(0.5, int(d_share * link.rate_bps * link.d_s / 8)),
        )
        cells = arithmetic.queue_cells(PortQueues(link, queues), budgets[link.port], chip)
        assert sum(cells) <= budgets[link.port]
        assert min(cells) * chip.cell_bytes >= link.frame_bytes
        assert budgets[link.port] // 2 <= cells.R


def test_a_slow_link_gets_its_whole_buffer_beside_a_fast_one():
    links = [Link(0, 10e6), Link(8, 100e9)]
    assert arithmetic.link_budgets(links, 89_440, TOFINO1) == {0: 3907, 8: 44_720 - 3907}


@given(chips, st.integers(0, 10**9), st.sampled_from([576, 1500, 9000]))
def test_a_burst_holds_two_frames_and_fits_the_mantissa_that_the_sde_computes(chip, asked, mtu):
    link = Link(0, 10e9, mtu_bytes=mtu)
    burst = arithmetic.burst_bytes(asked, link, chip)
    mantissa_bits, top_exponent = {TOFINO1: (4, 12), TOFINO2: (8, 15)}[chip]
    assert burst >= 2 * link.frame_bytes
    assert burst >> top_exponent < 1 << mantissa_bits
