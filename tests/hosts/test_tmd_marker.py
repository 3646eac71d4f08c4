import json
import socket
import struct

import pytest

from rdhost import controls, markers
from tests.hosts.kit import RDHOST, carry, connection, sh
from tests.hosts.peer import INTERFACE, MSS, SLOW_START, peers

pytestmark = pytest.mark.live

TCP_MD5SIG = 14
BBR = pytest.param(
    "bbr", marks=pytest.mark.skipif("bbr" not in controls.available(), reason="no BBR")
)


@pytest.fixture(scope="module")
def connect():
    with peers() as make:
        markers.attach("tmd")
        yield make


def flags(segments):
    return {segment.reserved for segment in segments}


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize("control", ["reno", "cubic", BBR])
def test_every_segment_of_a_short_flow_is_flagged(connect, control, version):
    peer = connect(control, version)
    sent = [peer.syn, peer.accept(), *peer.take(4)]
    peer.socket.close()
    fin = peer.read()
    peer.acknowledge(fin)
    peer.send("FA")
    assert fin.flags.F
    assert flags([*sent, fin, peer.read()]) == {SLOW_START}


def test_the_flag_ends_once_the_window_has_outgrown_a_short_transfer(connect):
    peer = connect("reno")
    peer.accept()
    flights = []
    for count in (10, 20, 40, 1):
        flights.append(peer.take(count))
        peer.acknowledge(flights[-1][-1], window=60 * MSS)
    assert [flags(flight) for flight in flights] == [{SLOW_START}] * 3 + [{0}]


def test_the_acks_of_a_long_download_are_not_flagged(connect):
    peer = connect()
    peer.accept()
    acks = []
    for _ in range(12):
        peer.send(data=b"data")
        acks.append(peer.read().reserved)
    assert acks == [SLOW_START] * 10 + [0] * 2


def test_the_answer_of_a_server_is_flagged(connect):
    with socket.create_server(("10.9.0.1", 443)):
        answer = connect().knock(443)
    assert (answer.flags, answer.reserved) == ("SA", SLOW_START)


@pytest.mark.parametrize("control", ["reno", "cubic"])
def test_the_flag_ends_with_slow_start(connect, control):
    peer = connect(control)
    peer.accept()
    peer.acknowledge(peer.take(10)[-1], "AE")
    # The window is under ssthresh here, since nothing was in flight.
    reducing = peer.take(2)
    peer.acknowledge(reducing[-1])
    assert flags([*reducing, *peer.take(4)]) == {0}


@pytest.mark.parametrize("control", [BBR])
def test_the_flag_ends_with_the_start_up_of_bbr(connect, control):
    peer = connect(control)
    peer.accept()
    peer.socket.sendall(bytes(1000 * MSS))
    while (segment := peer.read()).reserved:
        peer.acknowledge(segment)
    assert segment.seq != peer.syn.seq + 1


def test_a_fast_retransmission_is_not_flagged(connect):
    peer = connect()
    peer.accept()
    first, second, *_, last = peer.take(10)
    peer.send(options=[("SAck", (second.seq, last.seq))])
    again = peer.read()
    assert (again.seq, again.reserved) == (first.seq, 0)


def test_slow_start_after_a_timeout_is_flagged_again(connect):
    sh(f"ip route change 10.9.0.2 dev {INTERFACE} rto_min 300ms")
    try:
        peer = connect()
        peer.accept()
    finally:
        sh(f"ip route change 10.9.0.2 dev {INTERFACE} rto_min 30s")
    first = peer.take(10)[0]
    again = peer.read()
    assert (again.seq, again.reserved) == (first.seq, SLOW_START)


def test_a_segment_with_ip_options_is_flagged(connect):
    peer = connect(
        prepare=lambda it: it.setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, b"\1" * 4)
    )
    assert peer.syn.underlayer.ihl == 6
    assert flags([peer.syn]) == {SLOW_START}


def test_a_signed_segment_is_left_alone(connect):
    address = struct.pack("H2x4s", socket.AF_INET, socket.inet_aton("10.9.0.2"))
    key = struct.pack("128s2xH4x80s", address, 3, b"key")
    try:
        peer = connect(prepare=lambda it: it.setsockopt(socket.IPPROTO_TCP, TCP_MD5SIG, key))
    except OSError:
        pytest.skip("this kernel has no TCP MD5 signatures")
    assert flags([peer.syn]) == {0}


@pytest.mark.usefixtures("connect")
def test_a_receiver_that_knows_nothing_of_the_flag_gets_all_of_the_data():
    with connection("reno") as (sender, receiver):
        carry(sender, receiver, 500 * MSS)


@pytest.mark.usefixtures("connect")
def test_the_command_attaches_lists_and_removes_a_marker():
    assert sh(f"{RDHOST} attach echo -i lo") == "loaded echo on lo\n"
    listed = json.loads(sh(f"{RDHOST} list --json"))["markers"]
    assert {"name": "echo", "interfaces": ["lo"], "parameters": {}} in listed
    sh(f"{RDHOST} unload echo")
    assert [marker.name for marker in markers.attached()] == ["tmd"]
