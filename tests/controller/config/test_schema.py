"""A config reads as the clean file does, or is refused with its file, line and cause."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdctl.config.diff import differences
from rdctl.config.loading import prepare
from rdctl.config.schema import Config
from rdctl.model import Forwarding, Link, SwitchPlan
from rdctl.pipeline import program
from rdctl.policies.rd.policy import RdSettings
from tests.controller.rig import CONFIG, parse


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "c.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return prepare(yamlfile.read(path))

    return load


def test_a_config_becomes_a_plan():
    assert parse(CONFIG).plans == {
        "s1": SwitchPlan("s1", (Link(1, 100e6), Link(2, 20e6)), Forwarding(((1, 2),)), period_s=0.1)
    }


def test_the_narrowest_setting_wins():
    text = CONFIG.replace("    links:", "    defaults: {k: 3, mtu: 9000}\n    links:")
    first, second = parse(text.replace("20Mbit", "20Mbit, k: 4")).plans["s1"].links
    assert (first.k, second.k, second.mtu_bytes, second.d_s) == (3, 4, 9000, 0.01)


@pytest.mark.parametrize(
    ("old", "new", "ports"),
    [
        ("  d: 10ms", "  d: 10ms\n  share_by: source\n  rd: {promote: false}", "1,2"),
        ("    links:", "    defaults: {share_by: source, rd: {promote: false}}\n    links:", "1,2"),
        ("20Mbit", "20Mbit, share_by: source, rd: {promote: false}", "2"),
    ],
)
def test_rds_settings_hold_at_each_level_and_a_reload_names_them(old, new, ports):
    before, after = (parse(text).plans["s1"] for text in (CONFIG, CONFIG.replace(old, new)))
    link = after.links[1]
    assert (link.share_by, link.settings(RdSettings).promote) == ("source", False)
    assert list(differences(before, after)) == [
        f"s1:{ports}: share_by flow -> source, rd {{promote: true}} -> {{promote: false}}"
    ]


def test_a_link_may_take_back_rds_defaults():
    inherited = "    defaults: {share_by: source, rd: {promote: false}}\n    links:"
    own = "20Mbit, share_by: flow, rd: {promote: true}"
    text = CONFIG.replace("    links:", inherited).replace("20Mbit", own)
    assert parse(text).plans["s1"].links[1] == Link(2, 20e6)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("share_by: host", "share_by: cannot share a link by 'host'; choose from flow, source"),
        ("share_by: [source]", "share_by: cannot share a link by"),
        ("rd: {promote: 2}", "rd.promote: .*boolean"),
        ("rd: {promot: false}", "did you mean 'promote'"),
        ("rd: false", "rd: .*is not a mapping"),
    ],
)
def test_a_bad_setting_of_rd_is_refused_at_its_line(load, setting, message):
    with pytest.raises(UserError, match=rf"c\.yaml:14: .*{message}"):
        load(CONFIG.replace("20Mbit", f"20Mbit, {setting}"))


def test_the_defaults_are_safe():
    config = parse("switches: {a: {target: tofino, address: '127.0.0.1:1'}}")
    assert config.metrics == "127.0.0.1:9464"
    assert config.switches["a"].device == 0
    assert config.plans["a"] == SwitchPlan("a", ())


@pytest.mark.parametrize(
    "text",
    [
        CONFIG.replace("\n", "\r\n"),
        yamlfile.BOM + CONFIG,
        yamlfile.BOM + CONFIG.replace("\n", "  \r\n\r\n"),
        CONFIG.rstrip(),
        f"---\n{CONFIG}...\n",
        f"%YAML 1.2\n---\n{CONFIG}---\n",
        CONFIG.replace("      2:", "      '2':").replace("k: 2", 'k: "2.0"'),
        CONFIG.replace("      2:", "      02:"),
        CONFIG.replace("1: {", "1: &fast {").replace("2: {", "2: {<<: *fast, "),
        CONFIG + "class_d: [nqb, 0x2e]\nversion: 1\n",
        json.dumps(yamlfile.yamltree.parse(CONFIG).data, indent=2),
    ],
)
def test_another_way_to_save_or_type_it_reads_the_same(load, text):
    assert load(text).config.plans == parse(CONFIG).plans


@pytest.mark.parametrize("spelling", ["EF", "[ef]", "[46]", "[0x2e]", "['46', EF]"])
def test_class_d_takes_names_and_numbers(spelling):
    assert parse(f"{CONFIG}class_d: {spelling}").plans["s1"].d_dscps == {46}


def test_a_mac_address_of_digits_needs_no_quotes():
    bridge = "bridge: {ports: [1, 2], macs: {02:00:00:00:00:10: 2}}"
    plan = parse(CONFIG.replace("pairs: [[1, 2]]", bridge)).plans["s1"]
    assert plan.forwarding.static_macs == {0x020000000010: 2}


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("defaults:", "default:", 4, "unknown key; did you mean 'defaults'?"),
        ("address:", "adress:", 10, "unknown key; did you mean 'address'?"),
        (
            "{rate: 20",
            "{Rate: 20",
            14,
            "switches.s1.links.2.Rate: unknown key; did you mean 'rate'",
        ),
        ("{rate: 20", "{rate:20", 14, "space after the colon"),
        ("  k: 2", "  zzz: 2", 5, "the keys here are policy, k, d, buffer, mtu"),
        ("  d: 10ms", "  k: 3", 6, "'k' is given twice, first on line 5"),
        ("      2:", "      1:", 14, "1 is given twice, first on line 13"),
        ("      2:", "      '1':", 14, "given twice"),
        ("      2:", "      '01':", 14, "port is listed twice"),
        ("      2:", "      0x1:", 14, "given twice"),
        ("[[1, 2]]", "[[1, 2], [2, 3]]", 11, "port 2 is listed twice"),
        ("[[1, 2]]", "[[1, 1]]", 11, "port 1 is listed twice"),
        ("[[1, 2]]", "[[1, 2]], bridge: {ports: [2, 3]}", 11, "port 2 is listed twice"),
        ("[[1, 2]]", "[1, 2]", 11, "is not a list"),
        ("[[1, 2]]", "[[1]]", 11, "two ports"),
        ("pairs: [[1, 2]]", "bridge: {ports: [1], macs: {'02:00:00:00:00:01': 2}}", 11, "not in"),
        ("pairs: [[1, 2]]", "bridge: {ports: [1], macs: {h1: 1}}", 11, "not a MAC address"),
        ("d: 10ms", "d: 10", 6, "defaults.d: 10 has no unit; write 10ms"),
        ("d: 10ms", "d: 0", 6, "above zero"),
        ("d: 10ms", "d: 500us", 14, "one 1500-byte packet at 20Mbit; use 606us or more"),
        ("d: 10ms", "d: 10s", 13, "at most 1s"),
        ("d: 10ms", "buffer: 1us", 13, "buffer = 1us is less than"),
        ("20Mbit", "100MB", 14, "is in bytes"),
        ("{rate: 20Mbit}", "{k: 3}", 14, "'rate' is missing"),
        ("{rate: 20Mbit}", "20Mbit", 14, "is not a mapping"),
        ("{rate: 20Mbit}", "", 14, "has no value"),
        ("k: 2", "k: 0", 5, "above 0"),
        ("k: 2", "k: true", 5, "not a number"),
        ("k: 2", "k: nan", 5, "finite"),
        ("k: 2", "k: 1,5", 5, "number"),
        ("k: 2", "policy: fifo", 5, "not a policy; choose from"),
        ("100ms", "1ms", 3, "from 100ms to 2s"),
        ("metrics: off", "class_d: [EF, 184]", 2, "184 is the TOS byte of DSCP 46"),
        ("metrics: off", "metrics: 9464", 2, "not HOST:PORT"),
        ("metrics: off", "version: 2", 2, "reads version 1, not 2"),
        ("127.0.0.1:9559", "127.0.0.1", 10, "not HOST:PORT"),
        ("embedded", "p4", 9, "'bmv2', 'embedded' or 'tofino'"),
        ("  s1:", "  $(reboot):", 8, "cannot be a name"),
        ("  s1:", '  "a\\e[2J\\n":', 8, "cannot be a name"),
        ("    links:", "    netns: lab\n    links:", 12, "only for target bmv2"),
        ("    links:", "    tls:\n    links:", 12, "has no value"),
        ("    links:", "    tls: {ca: a, cert: b}\n    links:", 12, "both 'cert' and 'key'"),
        ("    links:", "    tls: {ca: no.pem}\n    links:", 12, "no.pem: No such file"),
        ("    links:", "    tls: {ca: c.yaml}\n    links:", 12, "holds no certificate"),
        ("    links:", "    pipeline: build\n    links:", 12, "build is not a directory"),
        ("    links:", "    pipeline: .\n    links:", 12, "holds 0 files"),
        ("      2:", "      300:", 8, "port 300 is outside"),
        ("embedded", "tofino\n    tls: {ca: a}", 10, "no TLS"),
        ("  d: 10ms", "\td: 10ms", 6, "indent with spaces"),
        ("defaults:", "defaults:\xa0", 4, "no-break space"),
        ("# The edge.", "```yaml", 1, "cannot start with `"),
        ("  d: 10ms", " d: 10ms", 6, "not valid YAML"),
        ("k: 2", "k: *missing", 5, "no finished &missing"),
        ("k: 2", "k: &loop [*loop]", 5, "no finished &loop"),
        ("k: 2", "k: !!python/name:os.getcwd", 5, "the tag"),
        ("k: 2", "k: \0", 5, "control character"),
        ("defaults:", "---\ndefaults:", 5, "a second document"),
    ],
)
def test_a_fault_is_refused_with_its_file_line_and_cause(load, tmp_path, old, new, line, cause):
    assert old in CONFIG
    with pytest.raises(UserError) as refusal:
        load(CONFIG.replace(old, new))
    message = str(refusal.value)
    assert message.startswith(f"{tmp_path / 'c.yaml'}:{line}: ")
    assert cause in message
    assert message.isprintable()


@pytest.mark.parametrize("rate", ["1bit", "1kbit", "12kbit", "13kbit", "64kbit", "1Mbit"])
@pytest.mark.parametrize(
    "settings", ["d: 10ms", "d: 3ms, mtu: 9000", "policy: droptail, buffer: 1ms"]
)
def test_each_cure_that_is_offered_for_a_slow_link_leads_to_a_valid_config(rate, settings):
    def follow(link, steps):
        try:
            parse(CONFIG.replace("{rate: 20Mbit}", str(link)))
        except UserError as error:
            message = str(error)
        else:
            return
        assert steps, message
        key, span, least = re.search(
            r"(\w+) = .*; use (?:(\S+) or more, or )?a rate of (\S+) or more", message
        ).groups()
        follow(link | {"rate": least}, 0)
        if span:
            follow(link | {key: span}, steps - 1)

    link = {"rate": rate} | dict(item.split(": ") for item in settings.split(", "))
    with pytest.raises(AssertionError):
        follow(link, 0)
    follow(link, 2)


@pytest.mark.parametrize("key", ["ca", "cert", "key", "p4info", "program"])
@pytest.mark.parametrize("kind", ["device", "pipe", "folder", "huge"])
def test_a_named_file_that_would_never_end_is_refused_at_once(load, tmp_path, key, kind):
    names = {"p4info": "own.p4info.txtpb", "program": "own.json"}
    for name in ("ca", "cert", "key", *names.values()):
        (tmp_path / name).write_text("#")
    (bad := tmp_path / names.get(key, key)).unlink()
    if kind == "huge":
        bad.touch()
        os.truncate(bad, 1 << 33)
    else:
        {"device": lambda p: p.symlink_to("/dev/zero"), "pipe": os.mkfifo, "folder": os.mkdir}[
            kind
        ](bad)
    line = "pipeline: ." if key in names else "tls: {ca: ca, cert: cert, key: key}"
    with pytest.raises(
        UserError, match=f":15: .*{bad.name}.* (regular file|larger than the limit)"
    ):
        load(f"{CONFIG}    {line}\n")


def test_one_device_cannot_be_listed_as_two_switches():
    twice = CONFIG + "  s2: {target: embedded, address: '127.0.0.1:9559'}\n"
    with pytest.raises(UserError, match=r":15: switches\.s2: has another switch's address"):
        parse(twice)
    assert len(parse(twice.replace("9559'", "9559', device_id: 2")).plans) == 2


def test_a_tofino_port_must_exist():
    with pytest.raises(UserError, match=r":14: .*100 is not a Tofino device port"):
        parse(CONFIG.replace("embedded", "tofino").replace("      2:", "      100:"))


def test_more_links_than_the_pipeline_serves_are_refused(load):
    links = "".join(f"      {port}: {{rate: 1Gbit}}\n" for port in range(3, 200))
    with pytest.raises(UserError, match=r":8: switches\.s1: 199 links .* serves"):
        load(CONFIG + links)


def test_the_sde_is_found_beside_the_config_or_at_home(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    for written, meant in ("sde", tmp_path / "sde"), ("~/sde", Path("/home/someone/sde")):
        switch = f"{{target: tofino, address: 'box:9559', tofino: {{sde_install: {written}}}}}"
        assert load(f"switches: {{s1: {switch}}}").endpoints["s1"].own_setting.sde_install == meant


def test_a_pipeline_is_found_beside_the_config_and_known_by_its_content(load, tmp_path):
    (tmp_path / "own").mkdir()
    for path in program.BUILT_IN.parent.glob("v1model.*"):
        shutil.copy(path, tmp_path / "own")
    own = CONFIG + "    pipeline: own\n"
    assert load(own).endpoints == load(CONFIG).endpoints
    with (tmp_path / "own/v1model.json").open("a") as file:
        file.write("\n")
    assert load(own).endpoints != load(CONFIG).endpoints
    (tmp_path / "own/v1model.p4info.txtpb").write_text("{}")
    with pytest.raises(UserError, match=r":15: .*not a P4Info"):
        load(own)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", ":1: the file is empty; it needs 'switches:'"),
        ("# nothing yet\n", "the file is empty"),
        ("- a\n- b\n", "is not a mapping"),
        (CONFIG.encode("utf-16"), ":1: not UTF-8 text"),
        (CONFIG.replace("uplink", "caf\xe9").encode("latin-1"), ":14: not UTF-8 text"),
        (CONFIG + "#" * yamlfile.MAX_BYTES, "larger than the limit of 1 MiB"),
        ("a: " + "[" * 40 + "]" * 40, "nested more than 32 deep"),
        ("a: " + "[" * 500_000, ":1: .*nest"),
        ("a: [" + "1," * 300_000 + "]", "more than 200,000 values"),
    ],
    ids=range(9),
)
def test_a_file_that_is_no_config_is_refused(load, content, cause):
    with pytest.raises(UserError, match=cause):
        load(content)


@pytest.mark.parametrize("level", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb_is_refused_before_it_is_expanded(load, level):
    lines = [f"a{n}: &a{n} {level.format(', '.join([f'*a{n - 1}'] * 9))}" for n in range(1, 60)]
    with pytest.raises(UserError, match=r":[67]: more than 200,000 values once aliases"):
        load("\n".join(["a0: &a0 {x: 1}", *lines]))


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/dev/zero", "larger than"), ("/", "Is a directory"), ("/no/such", "No such file")],
)
def test_a_path_that_is_no_file_is_refused(path, cause):
    with pytest.raises(UserError, match=cause):
        yamlfile.load(path, Config)


@settings(max_examples=300)
@given(
    st.integers(0, len(CONFIG)), st.integers(0, 8), st.text(" \n\t:-[]{},#&*!|>'\"?%1a", max_size=4)
)
def test_any_slip_of_the_keyboard_gives_a_config_or_a_placed_error(at, cut, typed):
    try:
        parse(CONFIG[:at] + typed + CONFIG[at + cut :])
    except UserError as error:
        message = str(error)
    else:
        return
    assert message.startswith("c.yaml:")
    assert message.isprintable()
