"""The server, as clients on loopback see it."""

import asyncio
import json
from queue import SimpleQueue

import finsy
import grpc
import pytest
from finsy.proto import U128, p4r, p4r_grpc, rpc_code, rpc_status

from rdcommon.errors import UserError
from rdswitch.virtual import VirtualSwitch
from tests.softswitch import kit

Code = grpc.StatusCode
Set = p4r.SetForwardingPipelineConfigRequest
Get = p4r.GetForwardingPipelineConfigRequest


class Client:
    def __init__(self, channel, election_id, device_id=1):
        self.stub = p4r_grpc.P4RuntimeStub(channel)
        self.requests = SimpleQueue()
        self.stream = self.stub.StreamChannel(iter(self.requests.get, None), timeout=60)
        self.bid(election_id, device_id)

    def bid(self, election_id, device_id=1):
        self.identity = {"device_id": device_id, "election_id": U128.encode(election_id)}
        self.requests.put(p4r.StreamMessageRequest(arbitration=self.identity))

    def standing(self):
        update = next(self.stream).arbitration
        return update.status.code, update.election_id.low

    def push(self, data=None, action=Set.VERIFY_AND_COMMIT):
        config = p4r.ForwardingPipelineConfig(
            p4info=kit.p4info(),
            p4_device_config=data or kit.JSON.read_bytes(),
            cookie={"cookie": 7},
        )
        self.stub.SetForwardingPipelineConfig(Set(**self.identity, action=action, config=config))

    def insert(self, *entities):
        updates = [p4r.Update(type=kit.INSERT, entity=entity) for entity in entities]
        self.stub.Write(p4r.WriteRequest(**self.identity, updates=updates))

    def read(self, *entities):
        responses = self.stub.Read(p4r.ReadRequest(device_id=1, entities=entities))
        return [entity for response in responses for entity in response.entities]


@pytest.fixture
def switch():
    return VirtualSwitch([1, 2])


@pytest.fixture
def address(switch):
    with switch.serve() as server:
        yield server.address


@pytest.fixture
def channel(address):
    with grpc.insecure_channel(address) as channel:
        yield channel


@pytest.fixture
def primary(channel):
    client = Client(channel, 10)
    assert client.standing() == (rpc_code.OK, 10)
    client.push()
    return client


def failure(call, *arguments):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments)
    return caught.value


def test_a_backup_reads_but_does_not_write(channel, primary):
    backup = Client(channel, 5)
    assert backup.standing() == (rpc_code.ALREADY_EXISTS, 10)
    assert len(backup.read(kit.counter())) == 8
    assert failure(backup.insert, kit.group(1)).code() == Code.PERMISSION_DENIED
    assert failure(backup.push).code() == Code.PERMISSION_DENIED


def test_a_higher_election_id_takes_over_and_both_are_told(channel, primary):
    assert Client(channel, 11).standing() == (rpc_code.OK, 11)
    assert primary.standing() == (rpc_code.ALREADY_EXISTS, 11)
    assert failure(primary.insert, kit.group(1)).code() == Code.PERMISSION_DENIED


def test_when_the_primary_goes_a_backup_is_told_and_must_bid_as_high(channel, primary):
    backup = Client(channel, 5)
    backup.standing()
    primary.stream.cancel()
    assert backup.standing() == (rpc_code.NOT_FOUND, 10)
    assert failure(primary.insert, kit.group(1)).code() == Code.PERMISSION_DENIED
    backup.bid(10)
    assert backup.standing() == (rpc_code.OK, 10)
    backup.insert(kit.group(1))


def test_a_used_election_id_or_a_wrong_device_ends_only_that_stream(channel, primary):
    assert failure(Client(channel, 10).standing).code() == Code.INVALID_ARGUMENT
    assert failure(Client(channel, 20, device_id=2).standing).code() == Code.NOT_FOUND
    primary.insert(kit.group(1))


def test_the_pipeline_and_its_cookie_read_back(primary):
    def get(kind):
        return primary.stub.GetForwardingPipelineConfig(Get(device_id=1, response_type=kind)).config

    assert get(Get.COOKIE_ONLY) == p4r.ForwardingPipelineConfig(cookie={"cookie": 7})
    assert get(Get.P4INFO_AND_COOKIE).p4info == kit.p4info()
    assert get(Get.ALL).p4_device_config == kit.JSON.read_bytes()


def test_a_refused_or_merely_verified_pipeline_leaves_the_old_one_running(primary):
    primary.insert(kit.group(1))
    error = failure(primary.push, b"{")
    assert (error.code(), error.details()[:8]) == (Code.INVALID_ARGUMENT, "not JSON")
    primary.push(action=Set.VERIFY)
    assert primary.read(kit.group(0)) == [kit.group(1)]


def test_a_failed_write_carries_an_error_for_each_update(primary):
    error = failure(primary.insert, kit.group(1), kit.group(1))
    status = rpc_status.Status.FromString(
        dict(error.trailing_metadata())["grpc-status-details-bin"]
    )
    codes = [p4r.Error.FromString(detail.value).canonical_code for detail in status.details]
    assert (error.code(), codes) == (Code.UNKNOWN, [rpc_code.OK, rpc_code.ALREADY_EXISTS])


def test_a_repeated_counter_read_follows_traffic_and_pipeline_pushes(switch, primary):
    def packets():
        return [e.counter_entry.data.packet_count for e in primary.read(*map(kit.counter, (1, 0)))]

    assert packets() == [0, 0]
    kit.ask(switch, kit.Op.COUNT, key=1)
    assert packets() == packets() == [1, 0]
    primary.push()
    assert packets() == [0, 0]


def test_a_repeated_read_of_counters_and_entries_follows_both(primary):
    wanted = kit.counter(0), kit.group(0), kit.counter(1)
    first, second = kit.counter(0, data={}), kit.counter(1, data={})
    assert primary.read(*wanted) == [first, second]
    primary.insert(kit.group(1))
    assert primary.read(*wanted) == [first, kit.group(1), second]


def test_a_digest_reaches_the_primary(switch, primary):
    primary.insert(kit.digest())
    kit.ask(switch, kit.Op.DIGEST, key=9)
    assert next(primary.stream).digest.data[0].struct.members[0].bitstring == b"\t"


def test_queues_are_set_and_read_as_json(channel):
    queue = {"weight": 0.5, "limit_bytes": 9, "guaranteed_bps": 1, "burst_bytes": 2}
    set_, get = (channel.unary_unary(f"/rdswitch.Queues/{name}") for name in ("Set", "Get"))
    assert set_(json.dumps({"ports": {"2": {"queues": [queue] * 2}}}).encode()) == b"{}"
    state = {**queue, "dropped_packets": 0, "backlog_bytes": 0}
    line = {"rate_bps": 0, "overhead_bytes": 0, "min_frame_bytes": 0}
    assert json.loads(get(b"{}"))["ports"]["2"] == {**line, "queues": [state] * 2}
    assert failure(set_, b"[]").code() == Code.INVALID_ARGUMENT


def test_a_second_switch_cannot_share_the_port(address):
    with pytest.raises(UserError, match="in use"):
        VirtualSwitch([]).serve(address)


def test_finsy_connects_pushes_and_writes(switch, address):
    async def program():
        options = finsy.SwitchOptions(p4info=kit.P4INFO, p4blob=kit.JSON)
        async with finsy.Switch("s1", address, options) as client:
            action = finsy.P4TableAction("answer", value=42)
            match = finsy.P4TableMatch(key=1)
            await client.insert([finsy.P4TableEntry("by_exact", match=match, action=action)])

    asyncio.run(program())
    assert kit.ask(switch, kit.Op.EXACT, key=1).result == 42
