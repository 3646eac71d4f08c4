"""Marks on each software target, with every D flow far enough ahead of its share to get one."""

from functools import partial
from itertools import count

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from rdctl.loop.entries import class_entries
from rdctl.pipeline.entries import action, key
from rdctl.policies.rd.heavy import T_S
from rdctl.targets.base import Traits
from tests.p4src.dataplane.raw import judge, serve
from tests.p4src.dataplane.shapes import MPLS, OPTIONS, PPPOE, ethernet, v4, v6
from tests.support.frames import CE, ECT0, NOT_ECT
from tests.support.lab import eventually

pytestmark = pytest.mark.live

EVERY_DSCP_BUT_0 = class_entries(range(1, 64), Traits(d_queue_id=0))


def frame(ip, tos, port=1, carry=ethernet):
    header = ip(tos)
    if header.version == 4 and header.options:
        # The switch does not see the ports behind options.
        header.src = f"10.1.{port >> 8 & 255}.{port & 255}"
    return carry(header / UDP(sport=port) / bytes(100))


def check_marks(switch, cases, carry=ethernet):
    """A case is a maker of IP headers, the TOS that is sent, and the TOS after a signal.

    Each is sent as a new flow of four packets. One of them is heavy and has a lead of 2.8 T, unless
    the machine pauses between them, so the cases are repeated until each has shown its mark.
    """
    bits = 8 * len(frame(*cases[0][:2], carry=carry))
    limits = judge(3, d_heavy=bits / (0.7 * T_S), d=bits / (1.4 * T_S))
    switch.reset(EVERY_DSCP_BUT_0 | serve(3) | limits)
    ports, epochs, pending = count(1024), count(1), list(cases)

    def all_seen():
        flows = [(case, next(ports)) for case in pending]
        sent = [frame(ip, tos, port, carry) for (ip, tos, _), port in flows]
        wanted = [frame(ip, tos, port, carry) for (ip, _, tos), port in flows]
        switch.want("lease", {key("rd_lease"): action("rd_renew", epoch=next(epochs))})
        received = set(switch.exchange([own for own in sent for _ in range(4)])["h3"])
        assert received <= {*sent, *wanted}
        pending[:] = [c for c, own in zip(pending, wanted, strict=True) if own not in received]
        return not pending

    eventually(all_seen, timeout_s=60)


@pytest.mark.parametrize("ip", [v4, partial(v4, options=OPTIONS), v6])
def test_for_all_256_tos_values_only_ect_in_d_is_marked_and_nothing_else_changes(switch, ip):
    def signalled(tos):
        in_r = tos in (NOT_ECT, ECT0)
        return tos if in_r or tos & CE == NOT_ECT else tos | CE

    check_marks(switch, [(ip, tos, signalled(tos)) for tos in range(256)])


@pytest.mark.parametrize("carrier", PPPOE | MPLS)
def test_a_mark_goes_into_the_inner_header(switch, carrier):
    marks = {184: 184, 185: 187, 186: 187, 187: 187}
    for ip in (v4, v6):
        check_marks(switch, [(ip, *own) for own in marks.items()], (PPPOE | MPLS)[carrier])


def test_the_checksum_is_right_where_it_borrows(switch):
    cases = []
    for tos in (185, 186):
        zero_at = Ether(frame(partial(v4, id=0), tos))[IP].chksum
        cases += [(partial(v4, id=n), tos, tos | CE) for n in range(zero_at - 4, zero_at + 4)]
    assert {0, 1, 2} <= {Ether(frame(ip, tos))[IP].chksum for ip, tos, _ in cases}
    check_marks(switch, cases)
