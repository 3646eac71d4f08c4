"""Indexed meters, through the one that the shipped program has."""

from dataclasses import replace

import pytest
from finsy.proto import p4r

from rdctl.policies.rio.edge import Edge
from rdswitch.p4runtime.status import WriteError
from tests.support.frames import DSCP_IN, R, dscp_of, udp
from tests.support.virtual import SECOND, Rig, wire


@pytest.fixture
def rig():
    return Rig(replace(wire(), blocks=(Edge(profiles={"all": {"port": 1, "rate": "1Mbit"}}),)))


def meter(rig, index=0, **config):
    meter_id = rig.pipeline.meters["rd_buckets.cells"].preamble.id
    entry = p4r.MeterEntry(meter_id=meter_id, index={"index": index}, config=config or None)
    return p4r.Entity(meter_entry=entry)


def write(rig, entity, kind=p4r.Update.MODIFY):
    rig.switch.service.write([p4r.Update(type=kind, entity=entity)])


def green_of_ten(rig):
    for _ in range(10):
        rig.send(rig.now_ns, udp(R, size=100))
    left = rig.run(rig.now_ns + SECOND, controller=False)
    return [dscp_of(one.frame) for one in left].count(DSCP_IN)


@pytest.mark.parametrize(("cburst", "pburst"), [(500, 900), (900, 500)])
def test_green_needs_both_buckets_which_start_full_and_fill_at_their_rates(rig, cburst, pburst):
    write(rig, meter(rig, cir=300, cburst=cburst, pir=300, pburst=pburst))
    assert [green_of_ten(rig) for _ in range(3)] == [5, 3, 3]


def test_a_config_reads_back_and_without_one_all_is_green(rig):
    written = meter(rig, cir=1, cburst=2, pir=3, pburst=4)
    write(rig, written)
    assert rig.switch.service.read([meter(rig), meter(rig, 1)]) == [written, meter(rig, 1)]
    assert green_of_ten(rig) == 0
    write(rig, meter(rig))
    assert rig.switch.service.read([meter(rig)]) == [meter(rig)]
    assert green_of_ten(rig) == 10


def test_a_config_does_not_follow_the_message_that_wrote_it(rig):
    update = p4r.Update(type=p4r.Update.MODIFY, entity=meter(rig, cir=1, pir=3))
    rig.switch.service.write([update])
    update.entity.meter_entry.config.cir = 2
    assert rig.switch.service.read([meter(rig)]) == [meter(rig, cir=1, pir=3)]


def test_bad_updates_are_refused(rig):
    for entity in (meter(rig, cir=2, pir=1), meter(rig, cburst=-2), meter(rig, 128)):
        with pytest.raises(WriteError):
            write(rig, entity)
    with pytest.raises(WriteError):
        write(rig, meter(rig), p4r.Update.INSERT)
