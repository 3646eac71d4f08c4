"""Marks and drops on each software target, with every heavy D packet due a signal."""

import pytest
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether

from rdctl.loop.entries import class_entries
from rdctl.targets.base import Traits
from tests.p4src.dataplane.raw import all_heavy, congest, serve
from tests.p4src.dataplane.shapes import ETHER, OPTIONS, udp, v4, v6

pytestmark = pytest.mark.live

EVERY_DSCP_BUT_0 = class_entries(range(1, 64), Traits(d_queue_id=0))


def congested(switch, warm_up):
    switch.reset(EVERY_DSCP_BUT_0 | serve(3) | all_heavy(3) | congest(3, 0, 1 << 30))
    switch.exchange([bytes(warm_up)] * 4)
    return switch


@pytest.mark.parametrize("ip", [v4, lambda tos: v4(tos, options=OPTIONS), v6])
def test_for_all_256_tos_values_only_ect_is_marked_and_nothing_else_changes(switch, ip):
    sent = [bytes(ETHER / ip(tos) / udp()) for tos in range(256)]
    in_r = sent[:4]
    marked = [sent[tos | 3] for tos in range(4, 256) if tos & 3]
    assert congested(switch, sent[6]).exchange(sent)["h3"] == in_r + marked


def test_the_checksum_is_right_where_it_borrows(switch):
    def frame(tos, identification):
        return bytes(ETHER / v4(tos, id=identification) / udp())

    sent, marked = [], []
    for tos in (185, 186):
        zero_at = Ether(frame(tos, 0))[IP].chksum
        for identification in range(zero_at - 4, zero_at + 4):
            sent.append(frame(tos, identification))
            marked.append(frame(tos | 3, identification))
    assert {0, 1, 2} <= {Ether(own)[IP].chksum for own in sent}
    assert congested(switch, sent[0]).exchange(sent)["h3"] == marked
