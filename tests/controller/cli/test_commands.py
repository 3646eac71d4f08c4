"""The commands beside a running controller: show, top, set, check, completion and metrics."""

import json
import os
import pty
import re
import select
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

from rdcommon.errors import UserError
from rdctl.api import client
from rdctl.cli import tables, top
from rdctl.cli.commands import app
from tests.controller.rig import CONFIG, RDCTL, fetch_metrics, free_address, parse, scrape
from tests.support.frames import udp
from tests.support.lab import eventually
from tests.support.prometheus import alert_rules, promtool

DASHBOARD = Path(__file__).parents[3] / "deploy/grafana-dashboard.json"
FRAMES = 50


@pytest.fixture(scope="module")
def metrics_address():
    return free_address()


@pytest.fixture(scope="module")
def daemon(shared_site, metrics_address):
    switch, daemon = shared_site.running(CONFIG.replace("off", metrics_address))
    shared_site.s1 = switch
    return daemon


@pytest.fixture
def site(shared_site, daemon):
    """All tests share one controller, which must stay primary on its first connection."""
    text = shared_site.config.read_text()
    yield shared_site
    daemon.ask("set", k="2", d="10ms", share_by="flow")
    shared_site.config.write_text(text)
    assert (daemon.health()["state"], daemon.health()["failures"]) == ("primary", 0)


def forward(site, daemon):
    """Send frames in each class out of port 2, and return that link once it shows them."""
    switch = site.s1
    before = daemon.ask("show")["links"][1]["classes"]["D"]["packets"]
    for number in range(FRAMES):
        for dscp in (0, 46):
            switch.inject(switch.now_ns + number * 10**7, 1, udp(dscp=dscp, size=1000))
    switch.run_until(switch.now_ns + 10**9)

    def shown():
        link = daemon.ask("show")["links"][1]
        status = link["classes"]["D"]
        return status["packets"] == before + FRAMES and status["wait_ms"] and link

    return eventually(shown)


def test_show_gives_the_same_status_as_json_and_as_a_table(site, daemon):
    forward(site, daemon)
    link = json.loads(site.rdctl("show", "--json").stdout)["links"][1]
    assert {"switch": "s1", "port": 2, "policy": "rd", "k": 2, "d_ms": 10}.items() <= link.items()
    for status in link["classes"].values():
        assert status["bytes"] == 1000 * status["packets"] > 0
        assert status["drops"] == {"tail": 0, "late": 0, "early": 0, "flood": 0}
    heading, r_row, d_row = site.rdctl("show", "s1:2").stdout.splitlines()
    assert heading.split()[:8] == ["LINK", "POLICY", "k", "RATIO", "d", "CLASS", "FLOWS", "SHARE"]
    assert re.match(r"s1:2 +rd +2 +\S+ +10ms +R ", r_row)
    assert re.match(r" +D +\d+ +[\d.]+[kM]bit ", d_row)


def test_the_table_has_a_share_column_only_if_some_link_has_a_share(site, daemon):
    report = daemon.ask("show")
    for link, shares_bps in zip(report["links"], [(None, None), (3e6, 1.5e6)], strict=True):
        for status, share_bps in zip(link["classes"].values(), shares_bps, strict=True):
            status["share_bps"] = share_bps
    heading, *rows = tables.render(report).splitlines()
    end = heading.index("SHARE") + len("SHARE")
    assert [row[:end].split()[-1] for row in rows] == ["-", "-", "3Mbit", "1.5Mbit"]
    assert "SHARE" not in tables.render(report | {"links": report["links"][:1]})


def test_check_prints_share_by_where_it_is_used_and_rds_block_where_it_is_changed():
    text = CONFIG.replace("20Mbit", "20Mbit, share_by: source, rd: {promote: false}")
    _, first, second, note, _ = tables.render_plans(parse(text).plans).splitlines()
    assert (first.split()[-1], second.split()[-1]) == ("flow", "source")
    assert note == "s1:2 rd: {promote: false}"
    other = parse(text.replace("20Mbit", "20Mbit, policy: droptail")).plans
    assert "source" not in tables.render_plans(other)


def test_metrics_hold_the_status_of_show_and_the_loops_health(site, daemon, metrics_address):
    link = forward(site, daemon)
    samples = scrape(metrics_address)
    assert samples["ratedelay_bytes_total", "D", "2", "s1"] == link["classes"]["D"]["bytes"]
    assert samples["ratedelay_drops_total", "late", "D", "2", "s1"] == 0
    assert 0 < samples["ratedelay_share_bytes_per_second", "D", "2", "s1"] <= 2.5e6
    assert samples["ratedelay_link_rate_bytes_per_second", "2", "s1"] == 2.5e6
    assert samples["ratedelay_link_delay_bound_seconds", "2", "s1"] == 0.01
    assert samples["ratedelay_switch_state", "primary", "s1"] == 1
    assert samples["ratedelay_pipeline_pushes_total", "s1"] == 1
    assert samples["ratedelay_loop_ticks_total", "s1"] > 0


@pytest.mark.promtool
def test_promtool_finds_no_fault_in_the_metrics_under_traffic(site, daemon, metrics_address):
    forward(site, daemon)
    page = fetch_metrics(metrics_address)
    assert "ratedelay_wait_seconds_bucket" in page
    assert promtool("check", "metrics", text=page) == (0, "")


def test_the_dashboard_and_the_alerts_ask_only_for_metrics_that_exist(site, metrics_address):
    served = set(re.findall(r"^(?:# TYPE )?(\w+)", fetch_metrics(metrics_address), re.MULTILINE))
    dashboard = json.loads(DASHBOARD.read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [variable["query"] for variable in dashboard["templating"]["list"][1:]]
    queries += [rule["expr"] for rule in alert_rules()]
    for query in queries:
        assert set() < set(re.findall(r"ratedelay_\w+", query)) <= served, query


def test_set_is_in_force_and_stored_when_it_returns(site, daemon):
    limit = site.s1.d_limit(2)
    done = site.rdctl("set", "-k", "4", "-d", "5ms", "s1:2")
    assert done.stdout == f"k = 4, d = 5ms on 1 link; stored in {site.config}\n"
    assert site.s1.d_limit(2) < limit
    assert daemon.settings() == {"s1:1": (2, 10), "s1:2": (4, 5)}
    assert "2: {rate: 20Mbit, k: 4, d: 5ms}   # the uplink" in site.config.read_text()
    assert "s1:2: k 2 -> 4, d 10ms -> 5ms (rdctl set)" in daemon.log


def test_share_by_is_set_stored_logged_and_shown(site, daemon):
    done = site.rdctl("set", "--share-by", "source", "s1:2")
    assert done.stdout == f"share_by = source on 1 link; stored in {site.config}\n"
    assert "2: {rate: 20Mbit, share_by: source}   # the uplink" in site.config.read_text()
    assert "s1:2: share_by flow -> source (rdctl set)" in daemon.log
    report = daemon.ask("show")
    assert [link["share_by"] for link in report["links"]] == ["flow", "source"]
    assert tables.render(report).splitlines()[5:] == ["s1:2 rd: {share_by: source}"]


def test_a_rate_is_in_force_and_shown_but_neither_stored_nor_logged_each_time(site, daemon):
    stored, logged = site.config.stat(), len(daemon.log)
    done = site.rdctl("set", "--rate", "12.5Mbit", "s1:2")
    assert done.stdout == "rate = 12.5Mbit on 1 link; the rate is not stored\n"
    for mbit in (30, 20, 5):
        daemon.ask("set", rate=f"{mbit}Mbit", scope="s1:2")
        assert site.s1.get_queues()["ports"]["2"]["rate_bps"] == mbit * 1e6
    report = daemon.ask("show")
    rates = [(link["rate_bps"], link["configured_rate_bps"]) for link in report["links"]]
    assert rates == [(100e6, None), (5e6, 20e6)]
    assert "s1:2 rate: 5Mbit by 'rdctl set'; the config has 20Mbit" in tables.render(report)
    assert os.path.samestat(stored, site.config.stat())
    assert daemon.log[logged:].count("rate") == 1

    assert not daemon.ask("set", k="3", rate="6Mbit", scope="s1:2")["unloaded_edits"]
    assert "2: {rate: 20Mbit, k: 3}" in site.config.read_text()
    daemon.ask("set", rate="config", scope="s1:2")
    assert site.s1.get_queues()["ports"]["2"]["rate_bps"] == 20e6
    assert daemon.ask("show")["links"][1]["configured_rate_bps"] is None


def test_a_refused_set_is_one_line_and_changes_nothing(site, daemon):
    text = site.config.read_text()
    done = site.rdctl("set", "-k", "-1")
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(r"rdctl: k must be above 0.*\n", done.stderr)
    assert (site.config.read_text(), daemon.settings()["s1:1"]) == (text, (2, 10))


def test_sets_at_the_same_time_are_all_kept(site, daemon):
    changes = [
        {key: value, "scope": f"s1:{port}"}
        for port in "12"
        for key, value in (("k", "3"), ("d", "7ms"))
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda change: daemon.ask("set", **change), changes))
    assert set(daemon.settings().values()) == {(3, 7)}
    stored = parse(site.config.read_text()).plans["s1"].links
    assert {(link.k, link.d_s) for link in stored} == {(3, 0.007)}


def test_set_keeps_an_edit_that_is_not_loaded_yet_and_does_not_load_it(site, daemon):
    site.edit("100Mbit}", "50Mbit}  # slower from Monday")
    assert daemon.ask("set", k="3")["unloaded_edits"]
    assert "50Mbit}  # slower from Monday" in site.config.read_text()
    assert "k: 3   # as agreed" in site.config.read_text()
    assert daemon.ask("show")["links"][0]["rate_bps"] == 100e6


def test_set_is_not_applied_while_the_file_is_broken(site, daemon):
    site.edit("rate: 100Mbit", "rate: 100MB")
    with pytest.raises(UserError, match=r"not applied, because it cannot be stored: .*yaml:13: "):
        daemon.ask("set", k="3")
    assert daemon.settings()["s1:1"] == (2, 10)
    site.edit("rate: 100MB", "rate: 100Mbit")


def test_check_connect_beside_the_controller_changes_nothing(site, daemon):
    done = site.rdctl("check", "--connect", site.config)
    assert done.returncode == 0
    assert "s1: ready; the pipeline is loaded" in done.stdout
    assert "standby" not in daemon.log


def test_the_socket_is_its_owners_alone(site):
    assert stat.S_IMODE(site.socket.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "junk", [b"\n", b"[]\n", b"\xff\n", b'{"command": 1}\n', b"[" * 9999 + b"\n"]
)
def test_a_bad_request_gets_an_error_and_a_silent_client_blocks_nobody(site, junk):
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as client:
        silent.connect(str(site.socket))
        client.connect(str(site.socket))
        client.sendall(junk)
        assert "error" in json.loads(client.recv(1000))


def test_a_controller_with_another_config_cannot_take_the_socket(site):
    other = site.directory / "other.yaml"
    other.write_text(site.config.read_text())
    done = site.rdctl("run", other)
    assert done.returncode == 1
    assert f"is in use by the controller of {site.config}; give another --socket" in done.stderr


def test_the_shell_completes_links(site):
    assert "_RDCTL_COMPLETE=bash_complete" in site.rdctl("completion", "bash").stdout
    done = site.rdctl(_RDCTL_COMPLETE="bash_complete", COMP_WORDS="rdctl set s", COMP_CWORD="2")
    assert done.stdout.split() == ["plain,s1", "plain,s1:1", "plain,s1:2"]


def test_top_draws_the_links_until_it_is_interrupted(site):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "20"}
    command = ["env", "--default-signal=INT", *RDCTL, "top", "-n", "50ms", "--socket", site.socket]
    with subprocess.Popen(command, stdout=terminal, env=environment) as process:
        drawn = b""
        while drawn.count(b"s1:2") < 2 and select.select([screen], [], [], 20)[0]:
            drawn += os.read(screen, 1 << 16)
        process.send_signal(signal.SIGINT)
        while process.poll() is None:
            if select.select([screen], [], [], 0.02)[0]:
                os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert (process.returncode, drawn.count(b"s1:2") >= 2) == (0, True)
    assert re.search(rb"LINK .* p99 .*tail +late +early +flood .*MARKS", drawn)


@pytest.mark.parametrize("name", ["s1", "edge-" * 12])
@pytest.mark.parametrize("count", [0, 9999, 123_456, 2**64 - 1])
@pytest.mark.parametrize("width", [80, 100, 132])
def test_top_fits_the_waits_and_drops_of_any_link_in_a_terminal(site, daemon, name, count, width):
    report = daemon.ask("show", scope="s1:2")
    [link] = report["links"]
    link |= {"switch": name, "policy": "rd-published", "k": 2.125, "ratio": 12.34, "d_ms": 0.625}
    for status in link["classes"].values():
        status |= {"flows": 65_000, "rate_bps": 12.3e9, "marks": count}
        status["drops"] = dict.fromkeys(status["drops"], count)
        status["wait_ms"] = {"p50": 1.23, "p99": 4.56, "max": 7.89}
    heading, r, d = top._frame(report, width, 24).plain.splitlines()[1:4]
    assert max(map(len, (heading, r, d))) <= width
    assert {"RATIO", "RATE", "p99", "tail", "late", "early", "flood", "MARKS"} <= {*heading.split()}
    assert r.split()[0].endswith(f"{name[-2:]}:2")
    assert {"12.34", "12.3Gbit", "4.56ms"} <= {*r.split()}
    assert d.split()[-1] in {str(count), {123_456: "123k", 2**64 - 1: "18E"}.get(count)}


def test_top_keeps_room_for_the_links_however_many_ports_have_lost_frames(site, daemon):
    report = daemon.ask("show")
    port = {"interface": "eth0", "state": "up", "lost_frames": {"port_down": 1}}
    report["switches"][0]["ports"] = [{"port": number, **port} for number in range(30)]
    report["switches"].append(report["switches"][0] | {"name": "s2", "state": "down", "ports": []})
    report["links"] *= 10
    title, *lines = top._frame(report, 80, 24).plain.splitlines()
    assert "8 of 20 links" in title
    assert len(lines) == 23
    assert lines[0].endswith(": down")
    assert lines[5] == "'rdctl show' has 26 more such lines."


@pytest.mark.parametrize("words", [["show"], ["set", "-k", "2"], ["set", "--rate=config", "s1:2"]])
def test_show_and_set_import_nothing_heavy(site, words):
    done = site.rdctl(*words, PYTHONPROFILEIMPORTTIME="1")
    imported = set(re.findall(r"\| +([a-z]\w*)", done.stderr))
    assert done.returncode == 0
    assert "click" in imported
    assert not imported & {"pydantic", "grpc", "finsy", "yaml", "rich", "asyncio"}


@pytest.mark.parametrize(
    "command", ["run", "check", "set", "show", "top", "flows", "bmv2 up", "bmv2 down"]
)
def test_help_has_examples(command):
    usage = CliRunner().invoke(app, [*command.split(), "--help"]).output
    assert f"rdctl {command}" in usage.partition("Examples:")[2]
    assert not re.search(r"Default: \S+\s+\[default", usage)


def test_without_a_controller_a_command_says_how_to_start_one(tmp_path):
    with pytest.raises(client.NoController, match="start one with 'rdctl run CONFIG'"):
        client.request(tmp_path / "no", {"command": "show"})
