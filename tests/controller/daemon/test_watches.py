"""`rdctl flows` against a running controller: clients, failures, and addresses kept quiet."""

import json
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import pytest
from finsy.proto import p4r

from rdcommon.errors import UserError
from rdctl.cli.flows import fetch
from rdctl.daemon.watches import MOST_CLIENTS
from rdctl.pipeline import watching
from rdctl.pipeline.p4info import Pipeline
from rdswitch.p4runtime.status import invalid
from tests.controller.rig import CONFIG, RDCTL, fetch_metrics, free_address
from tests.support.frames import D, R, between
from tests.support.lab import eventually
from tests.support.virtual import program

TABLE_IDS = [
    Pipeline(program()[0]).tables[name].preamble.id
    for name in (watching.LINKS, *(f"{side}.flows" for side in watching.SIDES))
]
SOURCE, SOURCE6 = 0x4D5859, 0xABCDEF
# As text, as a number, in hexadecimal, and as Python and protobuf print its bytes.
SPELLINGS = re.compile(
    rf"10\.77\.88\.89|{10 << 24 | SOURCE}|4d5859|MXY|ab:cdef|{0xFD << 120 | SOURCE6}|abcdef", re.I
)


@contextmanager
def traffic(switch):
    """Two flows to port 2 and one to port 1, as the switch's clock follows the real one."""
    done = threading.Event()

    def send():
        while not done.wait(0.01):
            switch.inject(switch.now_ns, 1, between(SOURCE, 2, 1, D, 1000))
            switch.inject(switch.now_ns, 1, between(SOURCE6, 2, 1, R, 500, version=6))
            switch.inject(switch.now_ns, 2, between(2, SOURCE, 1, R, 100))
            switch.run_until(switch.now_ns + 10_000_000)

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        try:
            yield
        finally:
            done.set()
            sending.result()


def entries(switch):
    return switch.service.read([p4r.Entity(table_entry={"table_id": n}) for n in TABLE_IDS])


def is_counting(switch):
    link, *_ = entries(switch)
    return any(link.table_entry.action.action.params[0].value)


def flows(daemon, scope="s1:2", duration="500ms"):
    return fetch(partial(daemon.ask, "flows", scope=scope, duration=duration))


@contextmanager
def long_watch(site, switch):
    """A client whose watch has chosen its flows."""
    words = [*RDCTL, "flows", "--socket", site.socket, "--for", "60s", "s1:2"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as client:
        try:
            eventually(lambda: len(entries(switch)) == 5, 30)
            yield client
        finally:
            client.kill()


@pytest.fixture(scope="module")
def running(shared_site):
    metrics = free_address()
    switch = shared_site.switch()
    shared_site.configure(switch, CONFIG.replace("metrics: off", f"metrics: {metrics}"))
    daemon = shared_site.start("--verbose")
    daemon.reach("primary")
    with traffic(switch):
        yield switch, daemon
    assert "watching its flows" in daemon.log
    for text in (daemon.log, fetch_metrics(metrics), json.dumps(daemon.ask("show"))):
        assert not SPELLINGS.search(text)
    assert daemon.health()["failures"] == 0


def test_the_command_prints_text_and_json_and_no_address_goes_elsewhere(shared_site, running):
    """The fixture looks for addresses after all of these tests."""
    text = shared_site.rdctl("flows", "--for", "500ms", "s1:2").stdout
    assert SPELLINGS.search(text)
    assert re.search(r"(?m)^udp 10\.77\.88\.89:1 > 10\.0\.0\.2:5000 +D .*bit +0%$", text)
    assert "Listed: 2 flows, with 100% of the bytes" in text
    words = "flows", "--json", "--for", "500ms", "--host", "fd00::ab:cdef", "s1:2"
    assert [f["source"] for f in json.loads(shared_site.rdctl(*words).stdout)["flows"]] == [
        "fd00::ab:cdef"
    ]
    assert entries(running[0]) == []


def test_clients_take_turns_and_each_gets_its_own_link(running, capsys):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(partial(flows, running[1]), ("s1:1", "s1:2"))
    assert [flow["source"] for flow in first["flows"]] == ["10.0.0.2"]
    assert [flow["source"] for flow in second["flows"]] == ["10.77.88.89", "fd00::ab:cdef"]
    assert capsys.readouterr().err.count("Waiting for another client") == 1


def test_a_watch_ends_when_its_client_is_killed(shared_site, running):
    with long_watch(shared_site, running[0]):
        pass
    eventually(lambda: not entries(running[0]), 20)


def test_only_so_many_clients_may_wait_and_those_that_leave_give_way(running):
    def start(_):
        try:
            return running[1].ask("flows", scope="s1:2", duration="60s")["ticket"]
        except UserError as error:
            return str(error)

    def watched():
        with suppress(UserError):
            return flows(running[1])

    with ThreadPoolExecutor(MOST_CLIENTS + 1) as pool:
        replies = [*pool.map(start, range(MOST_CLIENTS + 1))]
    assert f"{MOST_CLIENTS} clients are waiting to watch s1; try again later" in replies
    assert len(eventually(watched, 20)["flows"]) == 2


def test_ticks_go_on_while_a_watchs_call_is_slow_and_a_refusal_ends_only_the_watch(
    running, monkeypatch
):
    switch, daemon = running
    write = switch.service.write

    def refuse(updates):
        if updates[0].entity.table_entry.table_id == TABLE_IDS[1]:
            time.sleep(0.1)
            daemon.tick(2)
            raise invalid("no room for 10.77.88.89")
        write(updates)

    monkeypatch.setattr(switch.service, "write", refuse)
    with pytest.raises(UserError, match=r"cannot watch s1:2: .*no room for 10\.77"):
        flows(daemon)
    eventually(lambda: not entries(switch))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scope": None}, "there are 2 links; name one, as in 'rdctl flows s1:1'"),
        ({"scope": "s1"}, "there are 2 links"),
        ({"scope": "s1:3"}, "port 3 of s1 is not a managed link"),
        ({"scope": "10.77.88.89"}, "no switch is named"),
        ({"duration": "2"}, "has no unit"),
        ({"duration": None}, "is not a duration"),
        ({"duration": "1ms"}, "give --for from 500ms to 60s"),
        ({"duration": "10min"}, "give --for from 500ms to 60s"),
        ({"host": "10.77.88.89:80"}, "is not an address or a prefix"),
        ({"host": ["10.77.88.89"]}, "is not an address or a prefix"),
        ({"ticket": {"of": "10.77.88.89"}}, "the watch has ended"),
    ],
)
def test_bad_input_is_refused_with_its_cause(running, arguments, message):
    with pytest.raises(UserError, match=message):
        running[1].ask("flows", **{"scope": "s1:2", "duration": "1s"} | arguments)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_a_watch_ends_with_its_controller_and_a_standby_says_what_it_is(site, number):
    switch, first = site.running()
    with traffic(switch):
        if number == signal.SIGKILL:
            second = site.start(socket=site.directory / "second.sock")
            second.reach("standby")
            with pytest.raises(UserError, match="is a standby; run the command on the primary"):
                flows(second)
        with long_watch(site, switch) as client:
            first.signal(number)
            assert client.wait(20) == 1
            assert re.fullmatch(r"rdctl: .*controller.*\n", client.stderr.read())
        eventually(lambda: not entries(switch), 20)
    assert "Traceback" not in first.log


def test_the_client_is_told_when_the_switch_goes_away(site):
    switch, daemon = site.running()
    with traffic(switch), long_watch(site, switch) as client:
        # Until it counts, the watch makes calls of its own, and reports the one that fails.
        eventually(lambda: is_counting(switch))
        daemon.tick(2)
        switch.server.stop()
        assert client.wait(20) == 1
        assert "cannot watch s1:2: this controller has lost control" in client.stderr.read()
    with pytest.raises(UserError, match="s1 is not under control at the moment"):
        flows(daemon)
    assert not SPELLINGS.search(daemon.log)
    assert "Traceback" not in daemon.log
