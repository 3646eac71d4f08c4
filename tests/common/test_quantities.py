"""Rates, durations and DSCPs mean what they say, or are refused with a spelling that works."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdcommon.errors import UserError
from rdcommon.quantities import format_duration, format_rate, parse_dscp, parse_duration, parse_rate


@pytest.mark.parametrize(
    "text",
    ["100Mbit", "100 Mbps", "0.1gbit", "100mbit", "100 Mbit/s", "100Mb/s", "100000Kbps", "1e8bit"],
)
def test_a_rate_is_read_however_it_is_spelt(text):
    assert parse_rate(text) == 100e6


@pytest.mark.parametrize(
    "text", ["10ms", "10 ms", "10MS", "0.01s", ".01 s", "10000us", "10000\xb5s", "10\xa0ms"]
)
def test_a_duration_is_read_however_it_is_spelt(text):
    assert parse_duration(text) == 0.01


def test_500us_is_half_a_millisecond():
    assert parse_duration("500us") == 0.0005


@pytest.mark.parametrize(
    ("parse", "text", "cause", "offer"),
    [
        (parse_rate, "100MB", "in bytes", "100Mbit"),
        (parse_rate, "100 MB/s", "in bytes", "800Mbit"),
        (parse_rate, "100MBps", "in bytes", "800Mbit"),
        (parse_rate, 20, "no unit", "20Mbit"),
        (parse_rate, "10G", "no unit", "10Gbit"),
        (parse_rate, 20_000_000, "no unit", "20Mbit"),
        (parse_rate, "20 furlongs", "unknown unit", "20Mbit"),
        (parse_rate, "1,000Mbit", "not a rate", "100Mbit"),
        (parse_rate, 0, "above zero", "100Mbit"),
        (parse_rate, "0Mbit", "above zero", "100Mbit"),
        (parse_rate, "-5Mbit", "above zero", "100Mbit"),
        (parse_rate, "inf", "not a rate", "100Mbit"),
        (parse_duration, 10, "no unit", "10ms"),
        (parse_duration, "10m", "unknown unit", "10ms"),
        (parse_duration, "2,5ms", "not a duration", "2.5s"),
        (parse_duration, 0, "above zero", "10ms"),
        (parse_duration, "0ms", "above zero", "10ms"),
        (parse_duration, True, "not a duration", "10ms"),
    ],
)
def test_a_refusal_gives_the_cause_and_a_spelling_that_works(parse, text, cause, offer):
    with pytest.raises(UserError, match=f"{cause}.*; write.* {re.escape(offer)}"):
        parse(text)
    assert parse(offer) > 0


@pytest.mark.parametrize(
    ("number", "offer"),
    [
        (85_000, "85Mbit"),
        (85, "85Mbit"),
        (85_000_000, "85Mbit"),
        (512, "512kbit or 512Mbit"),
        (1000, "1Mbit or 1Gbit"),
        (2.5, "2.5Mbit or 2.5Gbit"),
        (100_000_000_000, "100Gbit"),
        (1e-9, "100Mbit"),
    ],
)
def test_a_bare_number_is_offered_as_each_rate_that_a_link_is_likely_to_have(number, offer):
    with pytest.raises(UserError, match=f"no unit; write it like {offer}$"):
        parse_rate(number)


def test_only_a_delay_may_be_zero():
    assert parse_duration(0, allow_zero=True) == parse_duration("0ms", allow_zero=True) == 0


@given(st.integers(1, 10**12 - 1))
def test_what_is_formatted_reads_back(number):
    assert parse_rate(format_rate(number)) == number
    assert parse_duration(format_duration(number / 1e9)) == number / 1e9


@given(st.text(alphabet="0123456789.e+- kKmMgGbBitps/\n\xb5\u212a\u0130x", max_size=12))
def test_any_text_gives_a_positive_number_or_a_one_line_error(text):
    for parse in (parse_rate, parse_duration):
        try:
            assert parse(text) > 0
        except UserError as error:
            message = str(error)
        else:
            continue
        assert message.isprintable()


@pytest.mark.parametrize("value", ["EF", "ef", 46, "46", "0x2e", "0X2E", "046"])
def test_a_dscp_is_read_by_name_or_number(value):
    assert parse_dscp(value) == 46


def test_dscp_names_have_their_standard_values():
    names = ["NQB", "CS5", "AF11", "af41", "AF43", "LE"]
    assert [parse_dscp(name) for name in names] == [45, 40, 10, 34, 38, 1]


@pytest.mark.parametrize("value", [184, "184", "0xb8"])
def test_a_tos_byte_is_refused_with_its_dscp(value):
    with pytest.raises(UserError, match="184 is the TOS byte of DSCP 46; write 46"):
        parse_dscp(value)


@pytest.mark.parametrize("value", [-1, 256, 4.5, True, "", "AF14", "voice"])
def test_anything_else_is_no_dscp(value):
    with pytest.raises(UserError, match="is not a DSCP"):
        parse_dscp(value)
