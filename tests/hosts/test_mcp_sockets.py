"""The shim, and both ends and their commands on loopback."""

import re
import socket
import subprocess
import time

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from rdcommon.errors import UserError
from rdhost.cli import app
from rdhost.mcp import shim
from rdhost.mcp.receiver import Receiver
from rdhost.mcp.sender import Sender
from rdhost.mcp.shim import ACK, DATA, Shim
from rdhost.traffic.events import Events
from rdhost.traffic.plan import Outcome, Source
from tests.support.lab import SCRIPTS


class SteppedEvents(Events):
    """Real sockets, but the clock jumps from timer to timer."""

    def now(self):
        return self.woke_s

    def at(self, when_s, action):
        self._timers.append((when_s, next(self._order), action))
        self._timers.sort()

    def play(self, settled=lambda: True):
        """The clock moves only while `settled`, and until no timer is left."""
        while True:
            while not settled():
                self._watchers[self._epoll.poll(10)[0][0]]()
            if not self._timers:
                return
            when_s, _, action = self._timers.pop(0)
            self.woke_s = max(self.woke_s, when_s)
            action()


@pytest.fixture
def peer():
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.bind(("127.0.0.1", 0))
        sock.settimeout(10)
        yield sock


def test_the_shim_is_laid_out_as_documented():
    assert Shim(DATA, 5, None, True, True).pack().hex() == "d34d43500003fffc00000005"
    assert Shim(ACK, 2**32 + 5, 2, True).pack().hex() == "d34d4341001affe500000005"


@given(st.integers(0, 2**32 - 1), st.sampled_from([None, 0, 1, 2, 3]), st.booleans(), st.booleans())
def test_a_shim_reads_back_as_it_was_written(number, code, fairing, this_path):
    written = Shim(DATA, number, code, fairing, this_path)
    assert shim.parse(written.pack() + b"payload", DATA) == written


def test_the_receiver_echoes_code_and_fairing_and_answers_nothing_else(peer):
    events = Events()
    receiver = Receiver("127.0.0.1", 0, 0, events)
    good = Shim(DATA, 7, 2, True, True).pack()
    others = [b"", b"hello, is anybody there?", good[:-1], good[:7] + b"\0" + good[8:]]
    for payload in [*others, Shim(ACK, 1).pack(), good + bytes(1000)]:
        peer.sendto(payload, receiver.socket.getsockname())
    while not receiver.packets:
        events.run(time.time(), 0.01)
    assert peer.recv(2000) == Shim(ACK, 7, 2, True, False).pack()
    assert receiver.ignored == 5


def test_many_flows_share_a_process_and_without_a_switch_rise_slowly_and_stop_on_time():
    events, outcome = SteppedEvents(), Outcome()
    receiver = Receiver("127.0.0.1", 0, 0, events)
    source = Source(*receiver.socket.getsockname(), 0, 1000, 1, 3.2)
    senders = [Sender(source, events, outcome) for _ in range(20)]
    events.play(lambda: all(sender.flow.acknowledged == sender.flow.sent for sender in senders))
    assert {sender.flow.state.rate_bps for sender in senders} == {6 * 80_000}
    assert events.woke_s == pytest.approx(3.2, abs=0.1)
    assert outcome.datagrams == receiver.packets


def test_a_sender_that_hears_nothing_asks_for_fairing_sends_little_and_gives_up(peer):
    events, outcome = SteppedEvents(), Outcome()
    Sender(Source(*peer.getsockname(), 0, 500, 0, 3600), events, outcome)
    events.play()
    assert peer.recv(2000) == Shim(DATA, 0, None, True, True).pack() + bytes(500 - 28 - 12)
    assert outcome.failed_connections == 1
    assert events.woke_s < 6
    assert outcome.datagrams < 50


def test_the_commands_talk_on_loopback_by_default_and_say_that_no_switch_is_there():
    words = [SCRIPTS / "rdhost", "mcp", "recv", "--port", "0", "--duration", "60s"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as receiver:
        try:
            ready = re.fullmatch(
                r"listening on 127.0.0.1, port (\d+)\n", receiver.stdout.readline()
            )
            result = CliRunner().invoke(
                app, f"mcp send 127.0.0.1 --port {ready[1]} --duration 1.5s"
            )
        finally:
            receiver.kill()
    assert re.search(r"sent \d+ packets: [1-9]\d* acknowledged", result.output)
    assert "no link on the path runs the mcp policy" in result.output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("send 127.0.0.1 --duration 10", "--duration: expected a time .* not '10'"),
        ("send 127.0.0.1 --max-rate 5MB", "--max-rate: expected a rate .* not '5MB'"),
        ("send 127.0.0.1 --max-rate 0", "--max-rate: expected a rate"),
        ("send 127.0.0.1 --duration 50ms", "no answer from '127.0.0.1', port .*rdhost mcp recv"),
        ("send a..b", "cannot send to 'a..b', port .*: not a host name"),
        ("recv", "cannot listen on '127.0.0.1', port .*: Address already in use"),
    ],
)
def test_a_mistake_is_named_in_one_line(words, message, peer):
    result = CliRunner().invoke(app, f"mcp {words} --port {peer.getsockname()[1]}")
    assert isinstance(result.exception, UserError)
    assert re.match(message, str(result.exception))
