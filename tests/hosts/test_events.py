"""The traffic agents' loop, on the virtual clock."""

import math
import select
import socket
import time
from contextlib import suppress
from functools import partial

import pytest

from rdhost.traffic.events import SLACK_S, Events
from rdlab.virtual import guest

DUE_S = [0.0, 0.0003, 0.0003, 0.00032, 0.25, 0.2501]


def play():
    """Each timer sends a byte, and reading the first sets a timer earlier than any other."""
    events, rung_s = Events(), []
    sender, receiver = socket.socketpair()

    def ring():
        rung_s.append(events.now())
        sender.send(b"x")

    def read():
        receiver.recv(1)
        if len(rung_s) == 1:
            events.at(0.0001, ring)

    def interrupt():
        raise KeyboardInterrupt

    events.watch(receiver, select.EPOLLIN, read)
    for due_s in [*reversed(DUE_S), 0.4]:
        events.at(due_s, ring)
    events.run(time.time() + 1, 0.3)
    ended_s = events.now()

    endless = Events()
    endless.watch(receiver, select.EPOLLIN, interrupt)
    endless.at(0.1, partial(sender.send, b"x"))
    with suppress(KeyboardInterrupt):
        endless.run(time.time(), math.inf)
    return rung_s, ended_s, endless.now()


@pytest.mark.virtual
def test_timers_ring_in_order_and_on_time_until_the_end():
    rung_s, ended_s, interrupted_s = guest.call(play)
    expected_s = [*sorted([0.0001, *DUE_S]), 0.3, 0.1]
    for actual_s, due_s in zip([*rung_s, ended_s, interrupted_s], expected_s, strict=True):
        assert 0 <= actual_s - due_s < SLACK_S + 10e-6
