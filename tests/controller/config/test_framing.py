"""A link's overhead and mpu, as people write them."""

import pytest

from rdcommon.errors import UserError
from rdctl.cli.tables import render_plans
from rdctl.config.diff import differences
from tests.controller.rig import CONFIG, parse


def plans(settings, defaults=""):
    text = CONFIG.replace("    links:", f"    defaults: {{{defaults}}}\n    links:")
    return parse(text.replace("20Mbit", f"20Mbit, {settings}")).plans


@pytest.mark.parametrize(
    ("settings", "defaults", "full_bytes", "least_bytes"),
    [
        ("overhead: ethernet", "", 1538, 84),
        ("overhead: 38, mpu: 84", "", 1538, 84),
        ("overhead: '38'", "", 1538, 38),
        ("overhead: DOCSIS", "", 1518, 64),
        ("overhead: PPPoE", "", 1546, 84),
        ("overhead: pppoe ether-vlan", "", 1550, 84),
        ("overhead: ethernet  ether-vlan ether-vlan", "", 1546, 84),
        ("overhead: 0", "", 1500, 0),
        ("mpu: 60", "", 1514, 60),
        ("overhead: ethernet, mpu: 0", "", 1538, 38),
        ("mpu: 100", "overhead: docsis", 1518, 100),
        ("overhead: raw", "overhead: docsis", 1514, 14),
    ],
)
def test_a_packet_counts_as_it_does_in_cake(settings, defaults, full_bytes, least_bytes):
    link = plans(settings, defaults)["s1"].links[1]
    assert (link.frame_bytes, link.framing.size(14)) == (full_bytes, least_bytes)
    assert link.frame_time_s == full_bytes * 8 / 20e6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("overhead: -4", "from 0 to 256 bytes"),
        ("overhead: 1538", "from 0 to 256 bytes"),
        ("overhead: 3.5", "a number of bytes, or one of raw, ethernet, docsis, pppoe"),
        ("overhead: 5%", "a number of bytes"),
        ("overhead: true", "a number of bytes"),
        ("overhead: ''", "a number of bytes"),
        ("overhead: [ethernet]", "a number of bytes"),
        ("overhead: ether-vlan", "followed by ether-vlan"),
        ("overhead: ethernet docsis", "followed by ether-vlan"),
        ("overhead: pppoe-ptm", "write 30, and give 64/65"),
        ("overhead: pppoe-vcmux", "ATM's cells"),
        ("overhead: 40 atm", "ATM's cells"),
        ("mpu: 1500", "less than or equal to 256"),
        ("mpu: true", "not a number"),
        ("overhead: 256, d: 650us", "time to send one 1500-byte packet"),
    ],
)
def test_what_cannot_be_counted_is_refused_with_what_can(settings, message):
    with pytest.raises(UserError, match=message):
        plans(settings)


def test_a_fifth_framing_on_a_switch_is_refused_at_its_link():
    def config(*more):
        same = "overhead: ethernet", "overhead: 38, mpu: 84"
        links = ["k: 2", *same, "overhead: docsis", "overhead: pppoe", *more]
        lines = (f"      {port}: {{rate: 20Mbit, {own}}}\n" for port, own in enumerate(links))
        return "switches:\n  s1:\n    target: embedded\n    address: a:1\n    links:\n" + "".join(
            lines
        )

    assert len(parse(config()).plans["s1"].links) == 5
    with pytest.raises(UserError, match=r":11: .*4 different.*default, overhead 38 mpu 84, "):
        parse(config("overhead: 30"))


def test_check_and_a_reload_say_what_is_counted():
    new = plans("overhead: docsis")
    assert "s1:2 overhead 18 mpu 64: a 1500-byte packet counts as 1518 bytes" in render_plans(new)
    assert list(differences(parse(CONFIG).plans["s1"], new["s1"])) == [
        "s1:2: framing default -> overhead 18 mpu 64"
    ]


@pytest.mark.parametrize(("target", "overhead"), [("embedded", 14), ("bmv2", 14), ("tofino", 38)])
def test_an_mpu_alone_keeps_the_targets_overhead(target, overhead):
    links = "{2: {rate: 20Mbit, mpu: 90}}"
    config = parse(f"switches: {{s1: {{target: {target}, address: 'a:1', links: {links}}}}}")
    [link] = config.plans["s1"].links
    assert (link.framing.packet_overhead_bytes, link.framing.least_bytes) == (overhead, 90)
