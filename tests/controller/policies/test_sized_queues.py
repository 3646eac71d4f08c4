"""The policies that bound D by the size of its queue, with frames through both software targets."""

from contextlib import closing

import pytest

from tests.support.frames import D, R, dscp_of, udp
from tests.support.lab import TARGETS, eventually, one_switch
from tests.support.taps import Taps

pytestmark = pytest.mark.live

BURST = [udp(D, size=1000, serial=serial) for serial in range(30)]
# A frame of the burst takes 40 ms. Either queue holds five, so they outlast the second one's d.
LINKS = [{"policy": "srd", "d": "500ms"}, {"policy": "isolate", "d": "70ms", "buffer": "2s"}]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("link", LINKS, ids=lambda link: link["policy"])
def test_a_burst_is_cut_at_the_tail_and_all_that_was_queued_arrives(target, link):
    with (
        one_switch(target, link={"rate": "200kbit", **link}, silent_hosts=True) as lab,
        closing(Taps(lab)) as taps,
    ):

        def counted():
            [shown] = lab.show()["links"]
            own = shown["classes"]["D"]
            return own if own["packets"] + sum(own["drops"].values()) == len(BURST) else None

        for frame in BURST:
            taps.sockets["h1"].send(frame)
        d = eventually(counted)
        received = []
        while len(received) < d["packets"]:
            received += [own for own in taps.exchange([udp(R)])["h2"] if dscp_of(own) == D]

    assert d["limit_bytes"] // 1000 == 5
    assert 0 < d["drops"]["tail"] <= len(BURST) - 5
    # Only a machine that stalls for 300 ms can make a frame late for srd.
    assert link["policy"] == "srd" or received[:5] == BURST[:5]
    assert len(received) == d["packets"] > 0
    assert received == [frame for frame in BURST if frame in received]
