"""The logarithms by which the data plane divides."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdctl.pipeline import costs
from rdctl.pipeline.constants import P4

OVERHEAD_BYTES = 24


def length_log(length, header_bytes):
    def matches(match):
        value, mask = match["length"]
        return (match["header_bytes"], value) == (header_bytes, length & mask)

    entries = costs.length_entries(OVERHEAD_BYTES)
    best = max((key for key in entries if matches(dict(key.match))), key=lambda key: key.priority)
    return entries[best].param("log_0")


def reckoned_bps(length, header_bytes, rate_log):
    """The rate at which the switch takes such frames to leave."""
    log = (length_log(length, header_bytes) + rate_log) & 0xFFFF
    units = 2 ** (log / costs.LOG_STEPS - P4["RD_LOG_BIAS"])
    size = max(length + header_bytes, costs.LEAST_FRAME_BYTES) + OVERHEAD_BYTES
    return size * 8e6 * costs.UNITS_PER_TICK / units


headers = st.sampled_from(costs.HEADER_BYTES)
rates = st.floats(1e5, 1e11)


@given(st.integers(0, costs.LENGTHS_END - 1), headers, rates)
def test_a_cost_that_is_rounded_up_is_never_too_low_nor_far_too_high(length, header, rate_bps):
    log = costs.rate_log(rate_bps, 1e-6, OVERHEAD_BYTES, dither=1)
    assert 0.88 <= reckoned_bps(length, header, log) / rate_bps <= 1


@given(headers, rates)
def test_a_dithered_rate_is_right_on_average_for_full_frames(header, rate_bps):
    logs = [costs.rate_log(rate_bps, 1e-6, OVERHEAD_BYTES, (n + 0.5) / 100) for n in range(100)]
    reckoned = {log: reckoned_bps(1514 - header, header, log) for log in set(logs)}
    assert sum(map(reckoned.get, logs)) / 100 == pytest.approx(rate_bps, rel=0.001)
