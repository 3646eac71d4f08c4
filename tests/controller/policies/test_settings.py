"""The settings of red, rio, tmd and mcp, from the config to `rdctl show` and the metrics."""

import pytest

from rdcommon.errors import UserError
from rdctl.cli import tables
from rdctl.policies.red import RedSettings
from rdctl.policies.rio.policy import RioSettings
from tests.controller.rig import CONFIG, free_address, parse, scrape
from tests.support.frames import mcp, udp
from tests.support.lab import eventually

PROFILE = "    edge: {profiles: {gold: {port: 1, rate: 1Mbit%s}}}\n"


def with_link(settings):
    return CONFIG.replace("20Mbit", f"20Mbit, {settings}")


def test_a_block_takes_the_papers_defaults_and_replaces_an_inherited_one():
    text = with_link("rio: {in: {pmax: 0.1}}").replace("  k: 2", "  rio: {out: {min: 1ms}}\n  k: 2")
    first, second = (link.settings(RioSettings) for link in parse(text).plans["s1"].links)
    assert (first.out.min, first.out.max, first.out.pmax) == (0.001, 0.01, 0.5)
    assert (second.in_.min, second.in_.max, second.in_.pmax) == (0.01, 0.02, 0.1)
    assert second.out.min == 0.005
    assert RioSettings.model_validate(second.model_dump(mode="json")) == second
    assert RedSettings() == RedSettings(min="5ms", max="20ms", pmax=0.05, smoothing="500ms")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_link("red: {min: 30ms}"), r"14: .*red: min \(30ms\) must be below max \(20ms\)"),
        (with_link("red: {min: 5}"), "red.min: 5 has no unit; write 5ms"),
        (with_link("red: {max: 2s}"), "use at most 1s"),
        (with_link("red: {pmax: 5}"), "red.pmax: .*less than or equal to 1"),
        (with_link("red: {pmax: 5%}"), "red.pmax: .*write 0.05"),
        (with_link("rio: {inn: {}}"), "did you mean 'in'"),
        (with_link("rio: {in: {p_max: 1}}"), "did you mean 'pmax'"),
        (with_link("tmd: {k: 0}"), "tmd.k: .*greater than 0"),
        (with_link("policy: red, red: {max: 300ms}"), "max = 300ms .* buffer = 250ms"),
        (CONFIG + PROFILE % ", source: 10.0.0.1/24", "15: .*write 10.0.0.0/24, or 10.0.0.1 for"),
        (CONFIG.replace("20Mbit", "200Gbit, policy: mcp"), "mcp measures at most 170Gbit"),
        (CONFIG + PROFILE % ", source: h1", "not an address or prefix"),
        (CONFIG + PROFILE % ", source: 10.0.0.1, destination: 'fd00::1'", "one address is IPv4"),
        (CONFIG + PROFILE % ", tagger: bucket", "'token-bucket' or 'tsw'"),
        (CONFIG + "    edge: {profiles: {gold: {rate: 1Mbit}}}\n", "'port' is missing"),
    ],
)
def test_bad_settings_are_refused_with_the_location_and_the_fix(text, message):
    with pytest.raises(UserError, match=message):
        parse(text)


def test_show_and_the_metrics_name_the_classes_the_codes_and_the_profiles(site):
    address = free_address()
    text = with_link("policy: mcp").replace("100Mbit", "100Mbit, policy: rio") + PROFILE % ""
    switch, daemon = site.running(text.replace("off", address))
    for number, frame in enumerate([mcp(), udp(0), mcp()]):
        switch.inject(switch.now_ns + (number + 1) * 10**9, 1, frame)
    switch.run_until(switch.now_ns + 4 * 10**9)

    def counted():
        report = daemon.ask("show")
        done = (
            report["profiles"][0]["in"]["packets"] == 3
            and report["links"][1]["mcp"]["periods"][0] == 2
        )
        return done and report

    rows = [" ".join(line.split()) for line in tables.render(eventually(counted)).splitlines()]
    assert (rows[1].split()[5], rows[2].split()[0]) == ("OUT", "IN")
    assert rows[5].startswith("s1:1 rio: {in: {min: 10ms, max: 20ms, pmax: 0.02}, out: ")
    assert rows[6].endswith("periods: [2, 0, 0, 0]}")
    assert rows[8] == "gold token-bucket s1:1 1Mbit 192B 0B"

    samples = scrape(address)
    assert samples["ratedelay_profile_bytes_total", "gold", "s1", "IN"] == 192
    assert samples["ratedelay_mcp_periods_total", "0", "2", "s1"] == 2
    assert samples["ratedelay_marks_total", "OUT", "1", "s1"] == 0
