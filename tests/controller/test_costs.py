"""The logarithms by which the data plane divides."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rdctl.model import LEAST_FRAME_BYTES, Framing
from rdctl.pipeline import costs
from rdctl.pipeline.constants import P4

FRAMINGS = Framing(24, 84), Framing(-14), Framing(4, 256), Framing(242)
NUMBERS, ENTRIES = costs.number_framings(FRAMINGS, {})


@cache
def row_for(length, header_bytes):
    def matches(match):
        value, mask = match["length"]
        return (match["header_bytes"], value) == (header_bytes, length & mask)

    return max((key for key in ENTRIES if matches(dict(key.match))), key=lambda key: key.priority)


def reckoned_bps(length, header_bytes, framing, rate_log):
    """The rate at which the switch takes such frames to leave."""
    length_log = ENTRIES[row_for(length, header_bytes)].param(f"log_{NUMBERS[framing]}")
    units = 2 ** (((length_log + rate_log) & 0xFFFF) / costs.LOG_STEPS - P4["RD_LOG_BIAS"])
    size = framing.size(max(length + header_bytes, LEAST_FRAME_BYTES))
    return size * 8e6 * costs.UNITS_PER_TICK / units


lengths = st.integers(1, costs.LENGTHS_END - 1)
headers = st.sampled_from(costs.HEADER_BYTES)
framings = st.sampled_from(FRAMINGS)
rates = st.floats(1e5, 1e11)


@given(lengths, headers, framings, rates)
def test_a_cost_that_is_rounded_up_is_never_too_low_nor_far_too_high(length, header, framing, bps):
    log = costs.RateScale(framing, 1e-6).log(bps, dither=1)
    # A range of 8 bytes is a larger part of a packet that is counted without its Ethernet header.
    least = 0.88 if framing.overhead_bytes >= 0 else 0.84
    assert least <= reckoned_bps(length, header, framing, log) / bps <= 1


@given(headers, framings, rates)
def test_a_dithered_rate_is_right_on_average_for_full_frames(header, framing, rate_bps):
    logs = [costs.RateScale(framing, 1e-6).log(rate_bps, (n + 0.5) / 100) for n in range(100)]
    reckoned = {log: reckoned_bps(1514 - header, header, framing, log) for log in set(logs)}
    assert sum(map(reckoned.get, logs)) / 100 == pytest.approx(rate_bps, rel=0.001)


@given(headers, framings, rates)
def test_a_jumbo_frame_is_overcharged_by_less_than_a_step(header, framing, rate_bps):
    log = costs.RateScale(framing, 1e-6).log(rate_bps)
    full, jumbo = (reckoned_bps(size - header, header, framing, log) for size in (1514, 9014))
    assert 2 ** (-1 / costs.LOG_STEPS) < jumbo / full <= 1


def test_a_frame_of_unknown_length_costs_what_a_full_one_does():
    unknown, full = (row_for(length, P4["RD_FRAME_LENGTH"]) for length in (0, 1514))
    assert ENTRIES[unknown] == ENTRIES[full]


@settings(max_examples=25)
@given(st.lists(st.sets(st.sampled_from([*FRAMINGS, Framing(), Framing(32)]), max_size=4)))
def test_through_any_reloads_a_framing_keeps_its_column_and_a_restart_changes_nothing(configs):
    def column(entries, number):
        return [own.param(f"log_{number}") for own in entries.values()]

    before, installed = {}, {}
    for framings in configs:
        numbers, installed = costs.number_framings(framings, installed)
        assert all(numbers[kept] == before[kept] for kept in framings & before.keys())
        assert costs.number_framings(framings, installed) == (numbers, installed)
        for framing, number in numbers.items():
            assert column(installed, number) == column(costs.number_framings([framing], {})[1], 0)
        before = numbers
