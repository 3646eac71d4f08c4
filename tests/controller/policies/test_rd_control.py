"""Routing and link control traffic under `rd`: it survives any overload, and cannot cause one."""

import struct
from dataclasses import replace

import pytest

from rdctl.classify.classification import Classification
from rdctl.policies.rd.policy import RdSettings
from tests.controller.policies.traffic import RATE_BPS, Packet, Traffic, outcome
from tests.support.frames import TCP, D, R, between
from tests.support.virtual import IN, SECOND

CS6, CS7 = 48, 56
MACS = b"\2\0\0\0\0\2\2\0\0\0\0\1"
PEER, ICMPV6 = 9000, 58
END_S = 3
NO_PROMOTION = {"blocks": frozenset({RdSettings(promote=False)})}


def link_frame(kind, size=64):
    return (MACS + struct.pack("!H", kind)).ljust(size, b"\0")


def icmpv6(hop_limit):
    frame = bytearray(between(PEER, PEER + 1, 135 << 8, R, 86, protocol=ICMPV6, version=6))
    frame[21] = hop_limit
    return bytes(frame)


HELLOS = {
    "BFD": between(PEER, PEER + 1, 49152, CS6, 66),
    "LACP": link_frame(0x8809, 124),
    "ARP": link_frame(0x0806),
    "ND": icmpv6(255),
}
CONTROL = HELLOS | {"BGP": between(PEER, PEER + 1, 179, CS7, 1500, protocol=TCP)}
LOOKALIKES = {
    "BFD": between(PEER, PEER + 1, 49153, R, 66),
    "LACP": link_frame(0x88B5, 124),
    "ND": icmpv6(64),
}


class Link(Traffic):
    def __init__(self, end_s=END_S, classification=None, **link):
        super().__init__(end_s, **link)
        if classification:
            block = Classification.model_validate(classification)
            self.rig.reconfigure(replace(self.rig.plan, blocks=(block,)))

    def frames(self, frame, times_s):
        packets = [Packet(at_s, len(frame)) for at_s in times_s]
        for packet in packets:
            self.rig.send(packet.sent_s * SECOND, frame[:-4] + len(self._packets).to_bytes(4))
            self._packets.append(packet)
        return packets

    def hellos(self, frames):
        """Twenty a second of each, or five if they are long, with BFD's jitter of a quarter."""
        found = []
        for frame in frames.values():
            gap_s = 0.05 if len(frame) < 200 else 0.2
            count, offset_s = round(self.end_s / gap_s) - 1, self._random.random() * gap_s
            found += self.frames(
                frame, [(n + self._random.random() / 4) * gap_s + offset_s for n in range(count)]
            )
        return found


def heavy(link, dscp):
    link.flows(4, dscp, RATE_BPS * 0.4)


def crowd(link, dscp):
    link.flows(300, dscp, 100e3, size=1000)


OVERLOADS = {
    "heavy R": [(heavy, R)],
    "crowd in R": [(crowd, R)],
    "heavy D": [(heavy, D)],
    "crowd in D": [(crowd, D)],
    "too many calls": [(heavy, R), (lambda link, dscp: link.calls(300, dscp), D)],
    "both": [(heavy, R), (heavy, D), (crowd, D)],
}


def overloaded(name, **settings):
    link = Link(**settings)
    for add, dscp in OVERLOADS[name]:
        add(link, dscp)
    return link


def assert_prompt(packets, within_s=0.010):
    """The default is d, the most that the fast queue holds."""
    got = outcome(packets)
    assert got.lost == 0
    assert got.waits_s[-1] <= within_s
    assert got.waits_s[got.sent // 2] < within_s / 2


@pytest.mark.parametrize("state", ["running", "without promotion", "stopped"])
@pytest.mark.parametrize("overload", OVERLOADS)
def test_control_traffic_gets_through_an_overload_at_once(overload, state):
    link = overloaded(overload, **(NO_PROMOTION if state == "without promotion" else {}))
    control, lookalikes = link.hellos(CONTROL), link.hellos(LOOKALIKES)
    link.finish(controller=state != "stopped")
    assert_prompt(control)
    # Heavy D flows are held to their share, and leave room for any light flow that is promoted.
    if overload != "heavy D" or state == "without promotion":
        assert outcome(lookalikes).waits_s[-1] > 0.02


def test_a_controller_that_stops_under_load_leaves_control_traffic_protected():
    link = overloaded("both", end_s=8, **NO_PROMOTION)
    control = link.hellos(CONTROL)
    link.run(2)
    link.finish(controller=False)
    assert_prompt(control)


def test_hellos_get_through_a_slow_link_on_which_long_control_packets_must_queue():
    link = Link(rate_bps=2e6)
    link.flows(4, R, 800e3)
    link.flows(300, D, 9e3, size=300)
    hellos, long = link.hellos(HELLOS), link.hellos({"BGP": CONTROL["BGP"]})
    link.finish()
    # A crowd that starts all at once overfills a queue of two frames before ingress holds it back.
    assert_prompt([packet for packet in hellos if packet.sent_s > 0.2], within_s=0.012)
    assert outcome(long).waits_s[-1] > 0.05


def test_control_traffic_is_counted_in_class_r():
    link = Link(end_s=1)
    control = link.hellos(CONTROL)
    link.finish()
    classes = link.rig.status.classes
    assert (classes.R.packets, classes.D.packets) == (len(control), 0)


def test_a_rule_makes_control_traffic_and_an_untrusted_port_has_only_link_control():
    rule = {"name": "bfd", "protocol": "udp", "source_port": 49153, "class": "control"}
    link = overloaded("heavy R", classification={"rules": [rule], "untrusted": IN}, **NO_PROMOTION)
    kept = {name: CONTROL[name] for name in ("LACP", "ARP", "ND")} | {"rule": LOOKALIKES["BFD"]}
    control, marked = link.hellos(kept), link.hellos({"CS6": CONTROL["BFD"]})
    link.finish()
    assert_prompt(control)
    assert outcome(marked, 1).waits_s[0] > 0.05


def bursts(link, dscp, size):
    """Sixty senders at once, twenty times a second."""
    times_s = [0.01 + 0.05 * n for n in range(20 * END_S - 1)]
    frames = (between(7000 + n, PEER, n, dscp, size) for n in range(60))
    return [packet for frame in frames for packet in link.frames(frame, times_s)]


def storm(link, dscp):
    frame = link_frame(0x0806 if dscp else 0x88B5, 128)
    return link.frames(frame, [n * 1e-4 for n in range(END_S * 10_000)])


FLOODS = {
    "one flow": lambda link, dscp: link.flow(dscp, 30e6),
    "a table transfer": lambda link, dscp: link.flow(dscp, 2e6, protocol=TCP),
    "an ARP storm": storm,
    "many flows": lambda link, dscp: link.flow(dscp, 30e6, port=lambda n: n),
    "many sources": lambda link, dscp: link.flows(400, dscp, 75e3, size=1000),
    "bursts": lambda link, dscp: bursts(link, dscp, 1500),
    "short, many flows": lambda link, dscp: link.flow(dscp, 12e6, size=250, port=lambda n: n),
    "short, in bursts": lambda link, dscp: bursts(link, dscp, 250),
}


@pytest.mark.parametrize("settings", [{}, NO_PROMOTION], ids=["default", "without promotion"])
@pytest.mark.parametrize("name", FLOODS)
def test_a_control_mark_gains_a_flood_only_the_allowance_and_harms_no_call(name, settings):
    def run(dscp):
        link = Link(**settings)
        link.downloads()
        calls = link.calls(5) + link.flow(D, 1e6, size=1200)
        hellos = link.hellos({name: CONTROL[name] for name in ("BFD", "LACP")})
        flood = FLOODS[name](link, dscp)
        link.finish()
        return calls, hellos, outcome(flood, 2, END_S).bps

    calls, hellos, marked_bps = run(CS6)
    assert marked_bps <= run(R)[2] + RATE_BPS / 8
    assert_prompt(calls)
    # Nothing tells a hello from one of many short control packets. A storm is told by its lead,
    # which takes it some milliseconds to build up.
    if not name.startswith("short"):
        assert_prompt([packet for packet in hellos if packet.sent_s > 0.5])
