"""A BF Runtime server for tests. It enforces the SDE's own table schemas, and follows the SDE's
source in the behaviour that the controller relies on. It forwards no packets."""

import json
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial

import grpc
from finsy.proto import rpc_code, rpc_status

from tests.controller.targets.tofino.server.bfrt_json import bfrt_json
from tests.controller.targets.tofino.server.fixed import FixedTables
from tests.controller.targets.tofino.server.p4_tables import KINDS, Counter
from tests.controller.targets.tofino.server.schema import RefusedError, require

ALL_PIPES = 0xFFFF


class Switch(FixedTables):
    """One chip. `writes` lists the table and key of every update that it has carried out."""

    def __init__(self, client, install, prefix):
        super().__init__(install, prefix)
        self.pb = client.bfruntime_pb2
        self.program = "ratedelay"
        self.pushed_by_p4runtime = True
        self.tables = {}
        """The program's, by their full names."""
        self.writes, self.syncs = [], []
        self.cells_read = 0
        self.client_ids = set()
        self.refuse_table = None
        self.before_call = lambda: None
        self.before_sync = lambda name: None
        self.lock = threading.RLock()
        self.awake = threading.Event()
        self.awake.set()
        self.asked = threading.Event()
        self.subscribers, self.bound = {}, None
        self._schema, self._scopes, self._by_id = {"tables": []}, {}, {}
        self._plan = lru_cache(256)(self._plan_read)
        self.tcp_port = 0
        self.start()

    def start(self):
        pb, encode = self.pb, lambda message: message.SerializeToString()
        unary = partial(grpc.unary_unary_rpc_method_handler, response_serializer=encode)
        handlers = {
            "Read": grpc.unary_stream_rpc_method_handler(self._read),
            "Write": unary(self._write, pb.WriteRequest.FromString),
            "GetForwardingPipelineConfig": unary(
                self._get_config, pb.GetForwardingPipelineConfigRequest.FromString
            ),
            "SetForwardingPipelineConfig": unary(
                self._set_config, pb.SetForwardingPipelineConfigRequest.FromString
            ),
            "StreamChannel": grpc.stream_stream_rpc_method_handler(
                self._stream, pb.StreamMessageRequest.FromString, encode
            ),
        }
        service = grpc.method_handlers_generic_handler("bfrt_proto.BfRuntime", handlers)
        options = [("grpc.max_receive_message_length", -1)]
        self.server = grpc.server(ThreadPoolExecutor(8), [service], options=options)
        self.tcp_port = self.server.add_insecure_port(f"127.0.0.1:{self.tcp_port}")
        self.server.start()

    def stop(self):
        self.awake.set()
        self.server.stop(None).wait()

    def load(self, p4infos, scopes=None, name="ratedelay", schema=None):
        """As if bf_switchd had been started with these pipelines, which are given by name."""
        with self.lock:
            self.reset()
            self.program, self.pushed_by_p4runtime = name, False
            self._schema = schema or bfrt_json(p4infos)
            self._scopes = scopes or dict.fromkeys(p4infos, range(self.pipes))
            self.tables = {
                table["name"]: KINDS[table["table_type"]](table)
                for table in self._schema["tables"]
                if table["table_type"] in KINDS
            }
            self._by_id = {table.schema.id: table for table in self.tables.values()}
            self._plan.cache_clear()

    def digest(self, **values):
        """Send the digest that has these fields to the bound client, if one wants it."""
        messages, wants_digests = self.subscribers.get(self.bound, (None, False))
        if wants_digests:
            *_, digest = (
                each
                for each in self._schema["learn_filters"]
                if {field["name"] for field in each["fields"]} == values.keys()
            )
            message = self.pb.StreamMessageResponse(digest={"digest_id": digest["id"]})
            fields = message.digest.data.add().fields
            for spec in digest["fields"]:
                size = (spec["type"]["width"] + 7) // 8
                fields.add(field_id=spec["id"], stream=values[spec["name"]].to_bytes(size))
            messages.put(message)

    @contextmanager
    def _serving(self, header, context):
        """`header` is the request's client, program and device."""
        client_id, program, device_id = header
        self.asked.set()
        self.awake.wait()
        self.client_ids.add(client_id)
        if (program or (self.bound == client_id and self.program)) != self.program or device_id:
            context.abort(grpc.StatusCode.NOT_FOUND, "Unable to obtain BF_RT info")
        with self.lock:
            self.before_call()
            yield

    def _each(self, context, steps):
        """Carry out all steps, and give their results unless one has failed."""
        results, failures = [], {}
        for step in steps:
            try:
                results.append(step())
            except RefusedError as error:
                failures[len(results) + len(failures)] = error
        if failures:
            status = rpc_status.Status(code=rpc_code.UNKNOWN)
            for position in range(len(steps)):
                error = failures.get(position)
                fields = {"canonical_code": error.code, "message": str(error)} if error else {}
                status.details.add().Pack(self.pb.Error(**fields))
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
            context.abort(grpc.StatusCode.UNKNOWN, "Error Status")
        return results

    def _plan_read(self, encoded):
        """Requests recur, so each is parsed only once."""
        request = self.pb.ReadRequest.FromString(encoded)
        steps, cells = [], 0
        for entity in request.entities:
            table = self._by_id.get(entity.table_entry.table_id)
            if isinstance(table, Counter):
                steps.append(table.reader(entity.table_entry, self.pb.ReadResponse()))
                cells += 1
            else:
                steps.append(partial(self._read_entity, request.target.pipe_id, entity))
        return (request.client_id, request.p4_name, request.target.device_id), steps, cells

    def _read(self, encoded, context):
        header, steps, cells = self._plan(encoded)
        with self._serving(header, context):
            self.cells_read += cells
            answer = b"".join(self._each(context, steps))
        yield answer

    def _read_entity(self, pipe, entity):
        response, asked = self.pb.ReadResponse(), entity.table_entry
        if entity.HasField("object_id"):
            name = entity.object_id.table_object.table_name
            found = [table["id"] for table in self.json if table["name"] == name]
            require(found, "Table not found.", rpc_code.NOT_FOUND)
            response.entities.add().object_id.id = found[0]
        elif schema := self.schemas.get(asked.table_id):
            self.read(schema, pipe, asked, response)
        else:
            self._p4_table(asked.table_id, pipe).read(asked, response)
        return response.SerializeToString()

    def _p4_table(self, table_id, pipe):
        require(table_id in self._by_id, "Table not found", rpc_code.NOT_FOUND)
        require(pipe == ALL_PIPES, "a symmetric table takes all pipes at once")
        return self._by_id[table_id]

    def _write(self, request, context):
        pipe = request.target.pipe_id
        with self._serving((request.client_id, request.p4_name, request.target.device_id), context):
            self._each(context, [partial(self._update, pipe, each) for each in request.updates])
        return self.pb.WriteResponse()

    def _update(self, pipe, update):
        if update.entity.HasField("table_operation"):
            operation = update.entity.table_operation
            table = self._p4_table(operation.table_id, pipe)
            require(operation.table_operations_type == "Sync", "Operation not supported")
            self.before_sync(table.schema.name)
            table.sync()
            self.syncs.append(table.schema.name)
            return
        table_id = update.entity.table_entry.table_id
        schema = self.schemas.get(table_id) or self._p4_table(table_id, pipe).schema
        require(schema.name != self.refuse_table, "the test refuses this table")
        if table_id in self.schemas:
            key = self.update(schema, pipe, update)
        else:
            key = self._by_id[table_id].update(update)
        self.writes.append((schema.name, key))

    def _get_config(self, request, context):
        self.client_ids.add(request.client_id)
        response = self.pb.GetForwardingPipelineConfigResponse()
        if request.device_id != 0:
            return response
        if self.pushed_by_p4runtime:
            message = f"Error opening file {self.program}-bf-rt.json..a1B2c3"
            context.abort(grpc.StatusCode.NOT_FOUND, message)
        response.non_p4_config.bfruntime_info = json.dumps({"tables": self.json}).encode()
        config = response.config.add(p4_name=self.program)
        config.bfruntime_info = json.dumps(self._schema).encode()
        for name, pipes in self._scopes.items():
            config.profiles.add(profile_name=name, pipe_scope=pipes)
        return response

    def _set_config(self, request, context):
        if request.action != request.BIND:
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "the test refuses to load a program")
        with self.lock:
            if request.client_id not in self.subscribers:
                context.abort(grpc.StatusCode.UNAVAILABLE, "Unknown client")
            if self.bound is not None:
                message = f"Client ID {self.bound} already owns this P4"
                context.abort(grpc.StatusCode.ALREADY_EXISTS, message)
            self.bound = request.client_id
        return self.pb.SetForwardingPipelineConfigResponse()

    def _stream(self, requests, context):
        first, messages = next(requests), queue.SimpleQueue()
        wants_digests = first.subscribe.notifications.enable_learn_notifications
        with self.lock:
            if first.client_id in self.subscribers:
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, "two clients with the same id")
            self.subscribers[first.client_id] = messages, wants_digests

        def await_end():
            """The SDE ends the stream of a client that acknowledges a digest, too."""
            try:
                next(requests, None)
            except grpc.RpcError:
                pass
            finally:
                with self.lock:
                    del self.subscribers[first.client_id]
                    self.bound = None if self.bound == first.client_id else self.bound
                messages.put(None)

        threading.Thread(target=await_end, daemon=True).start()
        yield self.pb.StreamMessageResponse(subscribe={"status": {}})
        yield from iter(messages.get, None)
