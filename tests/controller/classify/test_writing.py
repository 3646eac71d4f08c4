"""Rules as people write them, and what the commands and the metrics then show."""

import json
import re
import signal
from pathlib import Path

import pytest

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdctl.api.flows import PROTOCOL_NAMES
from rdctl.classify.classification import MAX_ENTRIES
from rdctl.classify.match import Match
from rdctl.config import loading
from rdctl.pipeline import program
from tests.controller.rig import CONFIG, free_address, parse, scrape
from tests.support.frames import D, R, udp
from tests.support.lab import eventually

DOCS = Path(__file__).parents[3] / "docs/classification.md"


def with_rules(*rules, more=""):
    """The first rule is on line 16."""
    return CONFIG + "    rules:\n" + "".join(f"      - {{{rule}}}\n" for rule in rules) + more


def one(keys, more=""):
    return with_rules(f"name: a, class: D, {keys}", more=more)


def steps(text):
    return parse(text).switches["s1"].classification.steps


@pytest.mark.parametrize(
    "spellings",
    [
        ["dscp: EF", "dscp: ef", "dscp: 46", "dscp: 0x2e", "dscp: [EF, 46]", "dscp: '46'"],
        ["dscp: [CS4, 33, AF41]", "dscp: CS4-AF41", "dscp: 32-34", "dscp: 'CS4, 33,AF41'"],
        ["ecn: [ect1, ce]", "ecn: [ECT(1), CE]", "ecn: [1, 3]"],
        ["ecn: not-ect", "ecn: Not-ECT", "ecn: 0"],
        ["protocol: udp", "protocol: UDP", "protocol: 17"],
        ["either_port: 80-83", "either_port: 80 - 83", "either_port: 80\N{EN DASH}83"],
        ["source_port: [80-81, 82, 81-83]", "source_port: 80-83, protocol: [tcp, udp]"],
        ["source: 10.0.0.0/23", "source: [10.0.1.0/24, 10.0.0.0/255.255.255.0, 10.0.0.7]"],
        ["source: 2001:db8::/32", "source: '2001:DB8:0::/32'"],
    ],
)
def test_spellings_of_one_match_give_the_same_entries(spellings):
    first, *others = (steps(one(keys)) for keys in spellings)
    assert all(other == first for other in others)


def test_untrusted_ports_have_a_short_form():
    forms = ["1-2", "[1, 2]", "1, 2", "{ports: [2, 1]}"]
    first, *others = (steps(CONFIG + f"    untrusted: {form}\n") for form in forms)
    assert all(other == first for other in others)
    for nothing in ("untrusted: []", "rules: []", "rules:"):
        assert parse(f"{CONFIG}    {nothing}\n").plans == parse(CONFIG).plans


def test_a_match_reads_back_what_it_writes():
    """The lab stores profiles in its results, and writes them into the controller's config."""
    written = {
        "vlan": [1, "5-9"],
        "source": "10.0.0.0/8",
        "destination": ["10.0.0.1/32", "fd00::/8"],
        "protocol": "tcp",
        "destination_port": 80,
        "dscp": 46,
        "ecn": "not-ect",
    }
    assert Match.model_validate(written).model_dump(mode="json", exclude_none=True) == written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one("port: 53"), "16: switches.s1.rules.0.port: say which: ingress_port"),
        (one("destination_prot: 53"), "did you mean 'destination_port'"),
        (one("source_port: 80,443"), "rules.0.443: unknown key"),
        (one("source: "), "rules.0.source: has no value"),
        (one("source: []"), "an empty list matches nothing"),
        (one("source: 10.0.0.1/24"), "write 10.0.0.0/24, or 10.0.0.1 for one host"),
        (one("source: 10.0.0.1, either_address: '::1'"), "one address is IPv4 and the other IPv6"),
        (one("source_port: 65536"), "is not a TCP or UDP port; write 0 to 65535"),
        (one("source_port: 5060:5061"), "a range like 5060-5061"),
        (one("source_port: sip"), "'sip' is not a TCP or UDP port"),
        (one("source_port: true"), "True is not a TCP or UDP port"),
        (one("source_port: [[1, 2]]"), "is not a TCP or UDP port"),
        (one("source_port: 90-80"), "runs backwards; write 80-90"),
        (one("protocol: sctp, source_port: 1"), "only tcp and udp are matched by port"),
        (one("protocol: quic"), "or one of icmp, igmp, tcp, udp"),
        (one("vlan: 4096"), "is not a VLAN ID; write 0 to 4095"),
        (one("vlan_priority: 8"), "write 0 to 7"),
        (one("dscp: 184"), "184 is the TOS byte of DSCP 46"),
        (one("remark: 184"), "184 is the TOS byte of DSCP 46"),
        (one("ecn: ect"), "not-ect, ect0, ect1 or ce"),
        (one("ingress_port: 53"), "ingress_port: names no port that is in 'forwarding'"),
        (with_rules("name: a, class: fast"), "'fast' is not a class; write R, D or control"),
        (with_rules("name: a"), "'class' is missing"),
        (with_rules("class: D"), "'name' is missing"),
        (with_rules("name: untrusted, class: D"), "rename the rule"),
        (with_rules(*["name: a, class: D"] * 2), "17: switches.s1.rules.1.name: two rules are"),
        (CONFIG + "    rules: {a: {class: D}}\n", "begin each with '- name: NAME'"),
        (CONFIG + "    untrusted:\n", "untrusted: has no value"),
        (CONFIG + "    untrusted: {ports: 1, remark: }\n", "remark: has no value"),
        (CONFIG + "    untrusted: eth0\n", "untrusted: 'eth0' is not a switch port"),
        (CONFIG + "    untrusted: {port: 1}\n", "did you mean 'ports'"),
        (CONFIG + "    untrusted: 3\n", "untrusted: names no port that is in 'forwarding'"),
        (one("dscp: EF", "    untrusted: 1-2\n"), "looks at marks and every port is untrusted"),
        (one("source_port: 1, destination_port: 2, either_port: 3"), "keys contradict each other"),
        (
            with_rules("name: all, class: R", "name: sip, class: D, source_port: 5060"),
            "17: switches.s1.rules.1: sip can never match, since all its frames go to all first",
        ),
        (
            with_rules(
                "name: a, class: R, source: 10.0.0.0/8",
                "name: b, class: R, protocol: [tcp, udp], source: 11.0.0.0/8",
                "name: c, class: D, source: [10.1.0.0/16, 11.1.0.0/16], protocol: tcp",
            ),
            "c can never match, since all its frames go to a, b first",
        ),
    ],
)
def test_a_bad_rule_is_refused_with_its_line_and_the_fix(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        parse(text)


def test_a_port_that_the_target_lacks_is_refused():
    with pytest.raises(UserError, match="port 300 is outside this target's 0 to 254"):
        loading.prepare(yamlfile.Document.parse(Path("c.yaml"), one("ingress_port: 1-300")))


def test_rules_that_would_need_billions_of_entries_are_counted_without_being_expanded():
    hosts = [f"10.0.{n}.1" for n in range(200)]
    keys = f"source: {hosts}, destination: {hosts}, vlan: 1-4094, inner_vlan: 1-4094"
    text = with_rules(
        "name: small, class: R, vlan: 5",
        f"name: huge, class: D, {keys}, source_port: 1-65534, destination_port: 1-65534",
    )
    needed = 200 * 200 * 22 * 22 * 30 * 30
    message = (
        f"need {needed + 1:,} table entries, {needed:,} of them for huge, and the switch holds"
    )
    with pytest.raises(UserError, match=f"{message} 4,096"):
        parse(text)
    assert program.load(None).pipeline.tables["rd_rules"].size == MAX_ENTRIES


def test_the_configs_in_the_docs_are_valid_and_take_the_entries_that_they_say():
    text = DOCS.read_text()
    [example] = re.findall(r"```yaml\n(switches:.*?)```", text, re.DOTALL)
    shown = dict(re.findall(r"(?m)^s1 +(\S+) +\S+ +\S+ +(\d+) ", text))
    assert {step.name: str(len(step.entries)) for step in steps(example)} == shown


def test_check_show_and_the_metrics_give_each_rule_across_a_reload_and_a_restart(site):
    address = free_address()
    text = with_rules(
        "name: sip, class: D, source_port: 5060, remark: EF",
        more="    untrusted: 1\n",
    )
    switch, daemon = site.running(text.replace("off", address))
    checked = site.rdctl("check", site.config).stdout
    assert "s1: 1 rule and 1 untrusted port; table entries: 4" in checked
    for frame in (udp(R, 5060, 100), udp(R, 5060, 200), udp(D, 1, 64)):
        switch.inject(switch.now_ns, 1, frame)
    switch.run_until(switch.now_ns + 10**9)

    def packets():
        return {rule["name"]: rule["packets"] for rule in daemon.ask("show")["rules"]}

    eventually(lambda: packets() == {"sip": 2, "untrusted": 1})
    assert [line.split() for line in site.rdctl("show").stdout.splitlines()[-3:]] == [
        ["SWITCH", "RULE", "CLASS", "REMARK", "ENTRIES", "PACKETS", "BYTES"],
        ["s1", "sip", "D", "EF", "1", "2", "300B"],
        ["s1", "untrusted", "R", "-", "3", "1", "64B"],
    ]
    assert json.loads(site.rdctl("show", "--json", "s1").stdout)["rules"][0] == {
        **{"switch": "s1", "name": "sip", "class": "D", "remark": 46},
        **{"entries": 1, "packets": 2, "bytes": 300},
    }
    assert daemon.ask("show", scope="s1:2")["rules"] == []
    samples = scrape(address)
    assert samples["ratedelay_rule_packets_total", "sip", "s1"] == 2
    assert samples["ratedelay_rule_bytes_total", "untrusted", "s1"] == 64

    site.edit("    rules:\n", "    rules:\n      - {name: dns, class: D, destination_port: 53}\n")
    daemon.signal(signal.SIGHUP)
    eventually(lambda: packets() == {"dns": 0, "sip": 2, "untrusted": 1})
    daemon.ask("set", k="3", d=None, scope=None, share_by=None)
    daemon.kill()
    daemon = site.start()
    daemon.reach("primary")
    assert packets() == {"dns": 0, "sip": 2, "untrusted": 1}


def test_a_rule_takes_every_protocol_by_the_name_that_flows_prints():
    for number, name in PROTOCOL_NAMES.items():
        assert Match(protocol=name).protocol == ((number, number),)
        assert f"`{name}`" in DOCS.read_text()
