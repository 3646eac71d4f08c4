"""P4Runtime's Write and Read."""

import json

import pytest
from finsy.proto import p4r, rpc_code

from rdswitch.p4runtime.status import StatusError, WriteError
from rdswitch.virtual import VirtualSwitch
from tests.softswitch import kit
from tests.softswitch.kit import DELETE, INSERT, MODIFY, Op, ask, entry, exact, write


@pytest.fixture
def switch():
    return kit.probe_switch()


def codes(switch, kind, *entities):
    with pytest.raises(WriteError) as caught:
        write(switch, kind, *entities)
    return [rpc_code.Code.Name(error.canonical_code) for error in caught.value.errors]


def test_entries_of_every_kind_read_back_as_written(switch):
    for written in (
        entry("by_exact", exact(0), answer=0, metadata=b"note"),
        entry("by_ternary", kit.ternary(2**127, 2**127 + 1), exact(2), answer=1, priority=9),
        entry("by_lpm", kit.lpm(2**127, 3), answer=4095),
        entry("by_range", kit.between(0, 7), answer=1, priority=1),
    ):
        write(switch, INSERT, written)
        whole_table = p4r.Entity(table_entry={"table_id": written.table_entry.table_id})
        assert switch.service.read([whole_table]) == switch.service.read([written]) == [written]
    constant = switch.service.read([entry("fixed")])
    assert [found.table_entry.is_const for found in constant] == [True, True]
    assert len(switch.service.read([p4r.Entity(table_entry={})])) == 6


def test_padded_byte_strings_name_the_same_entry_and_read_back_canonical(switch):
    write(switch, INSERT, entry("by_exact", exact(b"\0\0\5"), answer=b"\0\1"))
    canonical = entry("by_exact", exact(b"\5"), answer=b"\1")
    assert switch.service.read([entry("by_exact")]) == [canonical]
    assert codes(switch, INSERT, canonical) == ["ALREADY_EXISTS"]


def test_modify_and_delete_reach_the_packets(switch):
    for kind, answer in ((INSERT, 1), (MODIFY, 2), (DELETE, 0)):
        write(switch, kind, entry("by_exact", exact(9), answer=answer))
        assert ask(switch, Op.EXACT, key=9).result == answer
    assert codes(switch, DELETE, entry("by_exact", exact(9))) == ["NOT_FOUND"]


def test_a_batch_reports_each_update_and_keeps_the_good_ones(switch):
    batch = [entry("by_exact", exact(key), answer=1) for key in (1, 1, 2, 3, 4, 5)]
    expected = ["OK", "ALREADY_EXISTS", "OK", "OK", "OK", "RESOURCE_EXHAUSTED"]
    assert codes(switch, INSERT, *batch) == expected
    assert len(switch.service.read([entry("by_exact")])) == 4


def test_bad_updates_get_the_codes_that_the_specification_gives(switch):
    cases = [
        (entry("by_exact", exact(2**16), answer=1), "OUT_OF_RANGE"),
        (entry("by_exact", exact(b""), answer=1), "OUT_OF_RANGE"),
        (entry("by_exact", exact(1), answer=4096), "OUT_OF_RANGE"),
        (entry("by_exact", exact(1)), "INVALID_ARGUMENT"),
        (entry("by_exact", answer=1), "INVALID_ARGUMENT"),
        (entry("by_exact", exact(1), exact(1), answer=1), "INVALID_ARGUMENT"),
        (entry("by_exact", exact(1), answer=1, priority=1), "INVALID_ARGUMENT"),
        (entry("by_exact", kit.lpm(0, 1), answer=1), "INVALID_ARGUMENT"),
        (entry("by_ternary", None, exact(1), answer=1), "INVALID_ARGUMENT"),
        (entry("by_lpm", kit.lpm(1, 8), answer=1), "INVALID_ARGUMENT"),
        (entry("by_lpm", kit.lpm(0, 0), answer=1), "INVALID_ARGUMENT"),
        (entry("by_lpm", kit.lpm(0, 129), answer=1), "INVALID_ARGUMENT"),
        (entry("by_range", kit.between(2, 1), answer=1, priority=1), "INVALID_ARGUMENT"),
        (entry("keyless", answer=1, is_default_action=True), "INVALID_ARGUMENT"),
        (entry("fixed", kit.ternary(1, 1), answer=1, priority=1), "PERMISSION_DENIED"),
        (p4r.Entity(table_entry={"table_id": 1}), "NOT_FOUND"),
        (p4r.Entity(register_entry={}), "UNIMPLEMENTED"),
        (p4r.Entity(), "INVALID_ARGUMENT"),
        (kit.counter(0), "INVALID_ARGUMENT"),
        (kit.group(0), "INVALID_ARGUMENT"),
        (kit.group(1, (2, 0), (2, 0)), "INVALID_ARGUMENT"),
        (kit.group(1, (512, 0)), "OUT_OF_RANGE"),
    ]
    entities, expected = zip(*cases, strict=True)
    assert codes(switch, INSERT, *entities) == list(expected)


def test_a_default_entry_is_changed_read_and_reset(switch):
    default = entry("keyless", is_default_action=True)
    for written, answer in ((entry("keyless", answer=8, is_default_action=True), 8), (default, 7)):
        write(switch, MODIFY, written)
        assert ask(switch, Op.KEYLESS).result == answer
        found = switch.service.read([default])
        assert found == [entry("keyless", answer=answer, is_default_action=True)]
    constant = entry("fixed", answer=1, is_default_action=True)
    assert codes(switch, MODIFY, constant) == ["PERMISSION_DENIED"]


def test_counters_are_written_and_wrap_at_64_bits(switch):
    write(switch, MODIFY, kit.counter(2, data={"packet_count": 2**63 - 1, "byte_count": -10}))
    ask(switch, Op.COUNT, key=2, size=100)
    expected = kit.counter(2, data={"packet_count": -(2**63), "byte_count": 90})
    assert switch.service.read([kit.counter(2)]) == [expected]
    assert codes(switch, MODIFY, kit.counter(8)) == ["OUT_OF_RANGE"]


def test_multicast_groups_are_modified_read_and_deleted(switch):
    write(switch, INSERT, kit.group(1, (1, 0)), kit.group(2, (1, 0)))
    write(switch, MODIFY, kit.group(1, (b"\0\3", 0)))
    write(switch, DELETE, kit.group(2))
    assert switch.service.read([kit.group(0)]) == [kit.group(1, (3, 0))]
    ports = [[d.port for d in kit.send(switch, kit.frame(Op.FLOOD, key=key))] for key in (1, 2)]
    assert ports == [[3], []]


def sampled(switch, *keys):
    for key in keys:
        ask(switch, Op.DIGEST, key=key, address=2**100)
    return switch.service.take_digests()


def test_digests_come_only_once_configured_and_in_lists_of_the_size_asked(switch):
    assert sampled(switch, 1) == []
    write(switch, INSERT, kit.digest(max_list_size=2))
    first, second = sampled(switch, 1, 2, 1, 3)
    assert len(first.data) == 2
    assert [m.bitstring for m in second.data[0].struct.members] == [b"\3", kit.number(2**100)]


def test_every_call_of_one_digest_type_is_delivered(switch):
    document = kit.document()
    # p4c writes a learn list for each call, all under the type's name.
    called = document["learn_lists"][0]
    document["learn_lists"] = [called | {"id": 2}, called, called | {"id": 3}]
    switch.service.set_pipeline(kit.p4info(), json.dumps(document).encode())
    write(switch, INSERT, kit.digest())
    (sent,) = sampled(switch, 7)
    assert sent.data[0].struct.members[0].bitstring == b"\7"


def test_a_sample_is_not_repeated_until_acknowledged_or_timed_out(switch):
    write(switch, INSERT, kit.digest(ack_timeout_ns=1000))
    (sent,) = sampled(switch, 1)
    assert sampled(switch, 1) == []
    switch.service.acknowledge(p4r.DigestListAck(digest_id=sent.digest_id, list_id=sent.list_id))
    assert len(sampled(switch, 1)) == 1
    switch.run_until(1000)
    assert len(sampled(switch, 1)) == 1


def test_a_pipeline_push_clears_all_state(switch):
    write(switch, INSERT, entry("by_exact", exact(1), answer=1), kit.group(1, (2, 0)))
    ask(switch, Op.COUNT)
    ask(switch, Op.SWAP, address=5)
    switch.service.set_pipeline(kit.p4info(), kit.JSON.read_bytes())
    found = switch.service.read([entry("by_exact"), kit.group(0), kit.counter(0)])
    assert found == [kit.counter(0, data={})]
    assert ask(switch, Op.SWAP).result == ask(switch, Op.EXACT, key=1).result == 0


def test_without_a_pipeline_frames_are_dropped_and_reads_fail():
    switch = VirtualSwitch([1, 2])
    assert kit.send(switch, kit.frame()) == []
    with pytest.raises(StatusError) as caught:
        switch.service.read([kit.counter()])
    assert caught.value.code == rpc_code.FAILED_PRECONDITION
