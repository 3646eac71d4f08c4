"""Carries the control loop's reads and writes to BF Runtime.

Requests name the program, so they need no subscription or binding, and the owner's controller keeps
both. They are built from the SDE's own message classes: its client's objects would cost ten times
as much for each cell.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from finsy.proto import p4r, rpc_code

from rdcommon.errors import UserError
from rdctl.model import SwitchPlan
from rdctl.pipeline import columns
from rdctl.pipeline.forwarding import flood_group
from rdctl.pipeline.p4info import Pipeline
from rdctl.targets.channel import open_channel
from rdctl.targets.guest import Guest
from rdctl.targets.tofino import sde
from rdctl.targets.tofino.bfrt import ALL_PIPES, CLIENT_ID, no_device, was_pushed
from rdctl.targets.tofino.errors import RefusedError, reporting
from rdctl.targets.tofino.settings import TofinoSettings
from rdctl.targets.tofino.tables import counters, entries, learning, program
from rdctl.targets.tofino.tables.multicast import Groups
from rdctl.targets.tofino.worker import Worker

EVERY_DIRECTION = EVERY_PARSER = 0xFF
# Enough for a watch, and for the reads of the largest switch, whose links' histograms take turns.
PREPARED_READS = 128


class BfRuntimeTables(Guest):
    def __init__(
        self, settings: TofinoSettings, address: str, device_id: int, timeout_s: float
    ) -> None:
        self._settings = settings
        self._address = address
        self._device_id = device_id
        self._timeout_s = timeout_s
        self._channel = open_channel(address, None)
        self._read_call = self._channel.unary_stream("/bfrt_proto.BfRuntime/Read")
        self._worker = Worker(settings, address, device_id)
        self._binding = learning.Binding(device_id, timeout_s)
        self._strays: dict[bytes, Any] = {}
        """Updates that delete the entries on which the pipelines disagree, by their encoding."""

    async def attach(self) -> Pipeline:
        install = sde.find(self._settings.sde_install)
        self._client = await asyncio.to_thread(sde.load_client, install)
        self._pb = self._client.bfruntime_pb2
        self._stub = self._client.bfruntime_pb2_grpc.BfRuntimeStub(self._channel)
        reply = await self._programs()
        self._fixed_schemas = reply.non_p4_config.bfruntime_info
        self._program = found = await asyncio.to_thread(program.find, reply.config)
        target = {
            "device_id": self._device_id,
            "pipe_id": ALL_PIPES,
            "direction": EVERY_DIRECTION,
            "prsr_id": EVERY_PARSER,
        }
        self._header = {"target": target, "client_id": CLIENT_ID, "p4_name": found.name}
        self._prepare = lru_cache(PREPARED_READS)(
            lambda request: counters.PreparedRead(found, request, self._pb.ReadRequest())
        )
        return found.pipeline

    async def check(self, plan: SwitchPlan) -> list[str]:
        if fault := await self._worker.call(lambda bfrt: bfrt.version_fault(self._fixed_schemas)):
            return [fault]
        if plan.forwarding and (ports := plan.forwarding.bridge_ports):
            return (await self._worker.call(Groups)).clashes(map(flood_group, ports))
        return []

    async def subscribe(self, digest_id: int, batching: p4r.DigestEntry.Config) -> None:
        """The chip has one timeout for all digests, which is the owner's to set."""
        await self._binding.want(digest_id, self._pb, self._stub, self._program)

    async def unsubscribe(self, digest_id: int) -> None:
        await self._binding.release(digest_id)

    def digests(self) -> AsyncIterator[p4r.DigestList]:
        return self._binding.digests()

    async def close(self) -> None:
        await self._binding.close()
        self._worker.close()
        await self._channel.close()

    async def read_columns(self, requests: Sequence[bytes]) -> columns.Columns:
        reads = [self._prepare(request) for request in requests]
        sync = self._pb.WriteRequest(**self._header)
        for table_id in {table_id: None for read in reads for table_id in read.to_sync}:
            operation = sync.updates.add(type="INSERT").entity.table_operation
            operation.table_id, operation.table_operations_type = table_id, "Sync"
        await self._write(sync, "sync its counters")
        try:
            answer = await self._read(b"".join(read.request for read in reads), "its counters")
        except RefusedError as error:
            if {*error.failures.values()} == {rpc_code.NOT_FOUND}:
                return columns.Columns(0, [], [], [], [])
            raise
        return counters.decode(reads, answer)

    async def read_encoded(self, request: bytes) -> bytes:
        response = p4r.ReadResponse()
        for entity in p4r.ReadRequest.FromString(request).entities:
            match entity.WhichOneof("entity"):
                case "table_entry":
                    for entry in await self._read_table(entity.table_entry):
                        response.entities.add(table_entry=entry)
                case "packet_replication_engine_entry":
                    for number, ports in (await self._worker.call(Groups)).ours().items():
                        engine = response.entities.add().packet_replication_engine_entry
                        group = engine.multicast_group_entry
                        group.multicast_group_id = number
                        group.replicas.extend(p4r.Replica(egress_port=port) for port in ports)
                case other:
                    raise NotImplementedError(f"reading a {other} over BF Runtime")
        return response.SerializeToString()

    async def write(self, updates: Sequence[p4r.Update]) -> None:
        request = self._pb.WriteRequest(updates=self._strays.values(), **self._header)
        self._strays = {}
        groups: dict[int, list[int] | None] = {}
        for update in updates:
            entity = update.entity
            if entity.HasField("packet_replication_engine_entry"):
                group = entity.packet_replication_engine_entry.multicast_group_entry
                ports = [replica.egress_port for replica in group.replicas]
                groups[group.multicast_group_id] = None if update.type == update.DELETE else ports
            else:
                self._translate(update, request)
        if groups:
            await self._worker.call(lambda bfrt: Groups(bfrt).change(groups))
        await self._write(request, "write")

    def _translate(self, update: p4r.Update, request: Any) -> None:
        """Add the update to the request, once for each pipeline that has its table."""
        kind, entity = p4r.Update.Type.Name(update.type), update.entity

        def each_copy(table_id: int) -> Iterator[tuple[program.Table, program.Copy, Any]]:
            table = self._program.tables[table_id]
            for copy in table.copies:
                yield table, copy, request.updates.add(type=kind).entity.table_entry

        match entity.WhichOneof("entity"):
            case "table_entry":
                for table, copy, out in each_copy(entity.table_entry.table_id):
                    entries.put_entry(table, copy, entity.table_entry, out)
            case "counter_entry":
                cell = entity.counter_entry
                values = entries.counter_values(cell.data)
                for table, copy, out in each_copy(cell.counter_id):
                    entries.put_cell(table, copy, cell.index.index, values, out)
                    values = dict.fromkeys(values, 0)  # a read adds the copies up
            case "meter_entry":
                meter = entity.meter_entry
                values = entries.meter_values(meter.config)
                for table, copy, out in each_copy(meter.meter_id):
                    entries.put_cell(table, copy, meter.index.index, values, out)
            case other:
                raise NotImplementedError(f"writing a {other} over BF Runtime")

    async def _read_table(self, asked: p4r.TableEntry) -> list[p4r.TableEntry]:
        """The entries on which all pipelines agree. The next write deletes any others."""
        table = self._program.tables[asked.table_id]
        held: list[dict[bytes, tuple[p4r.TableEntry, Any]]] = []
        for copy in table.copies[:1] if asked.is_default_action else table.copies:
            request = self._pb.ReadRequest()
            entries.put_entry(table, copy, asked, request.entities.add().table_entry)
            answer = await self._read(request.SerializeToString(), table.name)
            held.append({})
            for entity in self._pb.ReadResponse.FromString(answer).entities:
                # An answer for a whole table ends with its default entry.
                if (found := entity.table_entry).is_default_entry == asked.is_default_action:
                    entry = entries.get_entry(asked.table_id, table, copy, found)
                    held[-1][entry.SerializeToString()] = entry, found
        agreed = set(held[0]).intersection(*held)
        for encoded, (_, found) in (item for each in held for item in each.items()):
            if encoded not in agreed:
                stray = {"table_entry": {"table_id": found.table_id, "key": found.key}}
                update = self._pb.Update(type="DELETE", entity=stray)
                self._strays[update.SerializeToString()] = update
        return [entry for encoded, (entry, _) in held[0].items() if encoded in agreed]

    async def _programs(self) -> Any:
        request = self._pb.GetForwardingPipelineConfigRequest(
            device_id=self._device_id, client_id=CLIENT_ID
        )
        try:
            with self._reporting("name its program"):
                reply = await self._stub.GetForwardingPipelineConfig(
                    request, timeout=self._timeout_s
                )
        except RefusedError as error:
            if was_pushed(error):
                raise UserError(
                    "its program was loaded over P4Runtime, and BF Runtime cannot describe it; "
                    "start bf_switchd with the program, or give the P4Runtime server as 'address'"
                ) from None
            raise
        if not reply.config:
            raise no_device(self._address, self._device_id)
        return reply

    async def _read(self, entities: bytes, what: str) -> bytes:
        """Encoded messages merge when joined, which adds the header to a request."""
        request = entities + self._pb.ReadRequest(**self._header).SerializeToString()
        with self._reporting(f"read {what}"):
            replies = self._read_call(request, timeout=self._timeout_s)
            return b"".join([reply async for reply in replies])

    async def _write(self, request: Any, operation: str) -> None:
        def table_name(position: int) -> str:
            table_id = request.updates[position].entity.table_entry.table_id
            return "".join(
                f" {table.name}"
                for table in self._program.tables.values()
                if any(copy.table_id == table_id for copy in table.copies)
            )

        if request.updates:
            with self._reporting(operation, table_name):
                await self._stub.Write(request, timeout=self._timeout_s)

    def _reporting(
        self, operation: str, item: Callable[[int], str] = lambda _: ""
    ) -> AbstractContextManager[None]:
        return reporting(self._client, self._address, operation, item)
