"""The logarithms by which the data plane divides."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdctl.pipeline import costs
from rdctl.pipeline.constants import P4

OVERHEAD_BYTES = 24


@given(st.integers(0, costs.LENGTHS_END - 1), st.sampled_from(costs.HEADER_BYTES))
def test_each_length_has_one_entry_that_is_at_most_a_tenth_too_long(length, header_bytes):
    def matches(match):
        value, mask = match.get("low_byte", (0, 0))
        fields = (match["header_bytes"], match["high_byte"], value)
        return fields == (header_bytes, length >> 8, length & mask)

    entries = costs.length_entries(OVERHEAD_BYTES)
    [log] = [own.param("log") for key, own in entries.items() if matches(dict(key.match))]
    size = max(length + header_bytes, costs.LEAST_FRAME_BYTES) + OVERHEAD_BYTES
    assert 0.98 <= 2 ** (log / costs.LOG_STEPS) / size <= 1.1


@given(st.floats(1e4, 1e10))
def test_a_dithered_rate_is_right_on_average(rate_bps):
    logs = [costs.rate_log(rate_bps, 1e-6, (n + 0.5) / 100) for n in range(100)]
    mean = sum((log ^ 0x8000) - 0x8000 for log in logs) / 100
    units_per_byte = 2 ** (mean / costs.LOG_STEPS - P4["RD_LOG_BIAS"])
    assert 8e6 * costs.UNITS_PER_TICK / units_per_byte == pytest.approx(rate_bps, rel=0.001)
