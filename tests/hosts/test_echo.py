import pytest

from rdhost import controls, markers
from tests.hosts.kit import window_of
from tests.hosts.peer import ECHOES_IN, INTERFACE, peers

pytestmark = pytest.mark.live

IN, OUT = 10 << 2, 12 << 2
ECT, CE = 2, 3


@pytest.fixture(scope="module")
def connect():
    with peers() as make:
        markers.attach("echo", [INTERFACE])
        yield make


@pytest.fixture(scope="module")
def control():
    with controls.private("rd_diffserv") as name:
        yield name


def answer(peer, tos, flags="A"):
    """Whether the ACK of such a packet has ECE, and whether it echoes IN."""
    peer.send(flags, b"data", tos)
    ack = peer.read()
    assert ack.reserved in (0, ECHOES_IN)
    return bool(ack.flags.E), bool(ack.reserved)


@pytest.mark.parametrize("version", [4, 6])
def test_a_receiver_echoes_a_mark_on_in_until_the_sender_has_reacted(connect, version):
    peer = connect(version=version)
    peer.accept()
    assert answer(peer, IN | ECT) == (False, False)
    assert answer(peer, OUT | CE) == (True, False)
    assert answer(peer, IN | ECT) == (True, False)
    assert answer(peer, IN | CE) == (True, True)
    assert answer(peer, OUT | CE) == (True, True)
    assert answer(peer, IN | ECT, "AC") == (False, False)
    assert answer(peer, CE) == (True, False)
    assert answer(peer, IN | CE, "AC") == (True, True)


def test_a_mark_is_echoed_only_on_its_own_connection(connect):
    one, other = connect(), connect()
    one.accept()
    other.accept()
    assert answer(one, IN | CE) == (True, True)
    assert answer(other, OUT | CE) == (True, False)


def test_a_connection_without_ecn_echoes_nothing(connect):
    peer = connect()
    peer.accept(ecn=False)
    assert answer(peer, IN | CE) == (False, False)


def window_after(peer, flags, reserved):
    """The window of a sender with 10 segments in flight, after it has reacted to such an ACK."""
    peer.accept()
    sent = peer.take(10)
    peer.acknowledge(sent[0], flags, reserved=reserved)
    peer.acknowledge(sent[-1])
    peer.acknowledge(peer.take(1)[0])
    return window_of(peer.socket)


@pytest.mark.parametrize("version", [4, 6])
def test_the_sender_falls_to_one_segment_for_in_and_to_half_for_out(connect, control, version):
    # The last ACK is also the first of slow start.
    assert window_after(connect(control, version), "AE", ECHOES_IN) == 2
    assert window_after(connect(control, version), "AE", 0) == 5


def test_a_control_that_is_loaded_after_the_marker_or_again_hears_it_too(connect):
    with controls.private("rd_diffserv") as name:
        assert window_after(connect(name), "AE", ECHOES_IN) == 2


def test_the_echo_means_nothing_without_ece_or_to_another_control(connect, control):
    assert window_after(connect(control), "A", ECHOES_IN) >= 10
    assert window_after(connect("reno"), "AE", ECHOES_IN) == 5
