"""A BF Runtime server for tests. It enforces the SDE's own table schemas, and follows the SDE's
source in the behaviour that the driver relies on. It forwards no packets."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import grpc
from finsy.proto import rpc_code, rpc_status

WIDTHS = {"uint8": 1, "uint16": 2, "uint32": 4, "uint64": 8}
READ_BACK = {
    "BF_FEC_TYP_FIRECODE": "BF_FEC_TYP_FC",
    "BF_FEC_TYP_RS": "BF_FEC_TYP_REED_SOLOMON",
    "0": "LOW",
    "HIGH": "7",
}


@dataclass(frozen=True)
class Silicon:
    """The SDE's defaults for a chip, from traffic_mgr/init."""

    prefix: str
    ports_per_group: int
    queues_per_port: int
    ingress_pool_cells: int
    guaranteed_cells: int
    pool_max_cells: int


SILICON = {
    "tf1": Silicon("tf1", 4, 8, 89_440, 20, 13),
    "tf2": Silicon("tf2", 8, 16, 80_664, 36, 43),
}


class RefusedError(Exception):
    def __init__(self, message, code=rpc_code.INVALID_ARGUMENT):
        super().__init__(message)
        self.code = code


def require(condition, message, code=rpc_code.INVALID_ARGUMENT):
    if not condition:
        raise RefusedError(message, code)


class Schema:
    """One table's schema: turns messages into dicts and back, refusing what it does not allow."""

    def __init__(self, table):
        self.name = table["name"].removeprefix("tf1.").removeprefix("tf2.")
        self.keys = {key["id"]: key for key in table["key"]}
        self.actions = {0: (None, table["data"])}
        for action in table.get("action_specs", []):
            self.actions[action["id"]] = (action["name"], table["data"] + action["data"])

    def fields(self, action_id):
        require(action_id in self.actions, f"no action {action_id}")
        specs = [field | field["singleton"] for field in self.actions[action_id][1]]
        return {spec["id"]: spec for spec in specs}

    def key(self, message):
        given = {field.field_id: field.exact.value for field in message.fields}
        require(given.keys() == self.keys.keys(), "wrong key fields")
        return tuple(
            self._string(spec, given[number].decode())
            if spec["type"]["type"] == "string"
            else self._integer(spec, given[number])
            for number, spec in self.keys.items()
        )

    def data(self, message):
        require(message.action_id or len(self.actions) == 1, "an action is needed")
        specs = self.fields(message.action_id)
        values = {}
        for field in message.fields:
            require(field.field_id in specs, f"no field {field.field_id}")
            spec = specs[field.field_id]
            require(not spec["read_only"], f"{spec['name']} is read-only")
            kind = {"string": "str_val", "bool": "bool_val"}.get(spec["type"]["type"], "stream")
            require(field.WhichOneof("value") == kind, f"{spec['name']} needs a {kind}")
            value = getattr(field, kind)
            if kind == "str_val":
                value = self._string(spec, value)
            elif kind == "stream":
                value = self._integer(spec, value)
            values[spec["name"]] = value
        return self.actions[message.action_id][0], values

    def answer(self, entry, asked, key, row):
        entry.table_id = asked.table_id
        for (number, spec), value in zip(self.keys.items(), key, strict=True):
            entry.key.fields.add(field_id=number).exact.value = self._bytes(spec, value)
        entry.data.action_id = asked.data.action_id
        specs = self.fields(asked.data.action_id)
        for wanted in asked.data.fields:
            require(wanted.field_id in specs, f"no field {wanted.field_id}")
            spec = specs[wanted.field_id]
            field, value = entry.data.fields.add(field_id=wanted.field_id), row[spec["name"]]
            if spec["repeated"]:
                field.int_arr_val.val.extend(value)
            elif spec["type"]["type"] == "string":
                field.str_val = value
            elif spec["type"]["type"] == "bool":
                field.bool_val = value
            else:
                field.stream = self._bytes(spec, value)

    @staticmethod
    def _string(spec, value):
        require(value in spec["type"]["choices"], f"{value} is no {spec['name']}")
        return READ_BACK.get(value, value)

    @staticmethod
    def _integer(spec, value):
        require(len(value) == WIDTHS[spec["type"]["type"]], f"{spec['name']} has the wrong width")
        return int.from_bytes(value)

    @staticmethod
    def _bytes(spec, value):
        kind = spec["type"]["type"]
        return value.encode() if kind == "string" else value.to_bytes(WIDTHS[kind])


class Switch:
    """One chip. `writes` lists the table and key of every update that it has carried out."""

    def __init__(self, client, install, prefix, pipes=4):
        self.pb = client.bfruntime_pb2
        self.silicon = SILICON[prefix]
        self.pipes = pipes
        tables = [
            table
            for part in ("tm", "port")
            for table in json.loads(
                (install / f"share/bf_rt_shared/bf_rt_{part}_{prefix}.json").read_text()
            )["tables"]
        ]
        self.names = {table["name"]: table["id"] for table in tables}
        self.tables = {table["id"]: table for table in tables}
        self.program = "ratedelay"
        self.pushed_by_p4runtime = True
        self.ingress_pool_cells = self.silicon.ingress_pool_cells
        self.ports = {}
        self.rows = {}
        self.writes = []
        self.client_ids = set()
        self.refuse_table = None
        self.awake = threading.Event()
        self.awake.set()
        self.asked = threading.Event()

        self.server = grpc.server(ThreadPoolExecutor(2))
        client.bfruntime_pb2_grpc.add_BfRuntimeServicer_to_server(self, self.server)
        self.tcp_port = self.server.add_insecure_port("127.0.0.1:0")
        self.server.start()

    def stop(self):
        self.awake.set()
        self.server.stop(None).wait()

    def add_port(self, port, fields):
        require(port not in self.ports, "the port exists", rpc_code.ALREADY_EXISTS)
        require({"$SPEED", "$FEC"} <= fields.keys(), "speed and FEC are needed")
        self.port("tm.port.sched_cfg", port)["max_rate_enable"] = False
        defaults = {"$N_LANES": 4, "$AUTO_NEGOTIATION": "PM_AN_DEFAULT", "$PORT_ENABLE": False}
        self.ports[port] = defaults | fields

    def port(self, table, port):
        require(port >> 7 < self.pipes and port & 127 < 72, "no such port")
        return self._row(table, port >> 7, (port,))

    def queue(self, table, port, queue_id):
        mapping = self.port("tm.port.cfg", port)
        key = (mapping["pg_id"], mapping["egress_qid_queues"][queue_id])
        return self._row(table, port >> 7, key)

    def _row(self, table, pipe, key):
        return self.rows.setdefault((table, pipe, key), self._defaults(table, key))

    def _defaults(self, table, key):
        chip = self.silicon
        if table == "tm.port.cfg":
            group, place = divmod(key[0] & 127, chip.ports_per_group)
            first = place * chip.queues_per_port
            queues = [first + n % chip.queues_per_port for n in range(32)]
            return {"pg_id": group, "egress_qid_queues": queues}
        shaping = {
            "unit": "BPS",
            "provisioning": "UPPER",
            "max_rate": 10**8,
            "max_burst_size": 9216,
        }
        return {
            "tm.port.sched_cfg": {"max_rate_enable": False},
            "tm.port.sched_shaping": shaping,
            "tm.queue.sched_shaping": shaping | {"min_rate": 0, "min_burst_size": 16384},
            "tm.counter.queue": {"drop_count_packets": 0},
            "tm.queue.sched_cfg": {
                "min_rate_enable": False,
                "min_priority": "LOW",
                "max_rate_enable": False,
                "max_priority": "LOW",
                "dwrr_weight": 1023,
            },
            "tm.queue.buffer": {
                "guaranteed_cells": chip.guaranteed_cells,
                "pool_max_cells": chip.pool_max_cells,
                "dynamic_baf": "80%",
                "hysteresis_cells": 32,
                "tail_drop_enable": True,
            },
        }[table]

    def _find(self, schema, pipe, key):
        if schema.name == "tm.pool.cfg":
            return {"size_cells": self.ingress_pool_cells if key == ("IG_APP_POOL_0",) else 0}
        if schema.name == "$PORT":
            require(key[0] in self.ports, "no such port", rpc_code.NOT_FOUND)
            return self.ports[key[0]]
        if schema.name.startswith("tm.port."):
            return self.port(schema.name, key[0])
        require(pipe < self.pipes, "a queue table needs a single pipe")
        return self._row(schema.name, pipe, key)

    def _read(self, request, entity, response):
        if entity.HasField("object_id"):
            name = entity.object_id.table_object.table_name
            require(name in self.names, "Table not found.", rpc_code.NOT_FOUND)
            response.entities.add().object_id.id = self.names[name]
            return
        asked = entity.table_entry
        schema = Schema(self.tables[asked.table_id])
        everything = schema.name == "$PORT" and not asked.HasField("key")
        for key in [(port,) for port in self.ports] if everything else [schema.key(asked.key)]:
            row = self._find(schema, request.target.pipe_id, key)
            schema.answer(response.entities.add().table_entry, asked, key, row)

    def _update(self, request, update):
        entry = update.entity.table_entry
        schema = Schema(self.tables[entry.table_id])
        require(schema.name != self.refuse_table, "the test refuses this table")
        key = schema.key(entry.key)
        if schema.name == "$PORT" and update.type == update.DELETE:
            self._find(schema, None, key)
            del self.ports[key[0]]
        elif schema.name == "$PORT" and update.type == update.INSERT:
            self.add_port(key[0], schema.data(entry.data)[1])
        else:
            require(update.type == update.MODIFY, "fixed rows can only be modified")
            action, fields = schema.data(entry.data)
            require(fields.get("dwrr_weight", 0) <= 1023, "the weight has ten bits")
            if action == "buffer_only":
                fields["pool_max_cells"] = 0
            self._find(schema, request.target.pipe_id, key).update(fields)
        self.writes.append((schema.name, key))

    def _serve(self, request, context, items, handle):
        self.asked.set()
        self.awake.wait()
        self.client_ids.add(request.client_id)
        if request.p4_name != self.program or request.target.device_id != 0:
            context.abort(grpc.StatusCode.NOT_FOUND, "Unable to obtain BF_RT info")
        status = rpc_status.Status(code=rpc_code.UNKNOWN)
        failed = False
        for item in items:
            result = self.pb.Error()
            try:
                handle(item)
            except RefusedError as error:
                result.canonical_code, result.message, failed = error.code, str(error), True
            status.details.add().Pack(result)
        if failed:
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
            context.abort(grpc.StatusCode.UNKNOWN, "Error Status")

    def Read(self, request, context):
        response = self.pb.ReadResponse()
        self._serve(request, context, request.entities, lambda e: self._read(request, e, response))
        yield response

    def Write(self, request, context):
        self._serve(request, context, request.updates, lambda u: self._update(request, u))
        return self.pb.WriteResponse()

    def GetForwardingPipelineConfig(self, request, context):
        self.client_ids.add(request.client_id)
        if request.device_id != 0:
            return self.pb.GetForwardingPipelineConfigResponse()
        if self.pushed_by_p4runtime:
            message = f"Error opening file {self.program}-bf-rt.json..a1B2c3"
            context.abort(grpc.StatusCode.NOT_FOUND, message)
        return self.pb.GetForwardingPipelineConfigResponse(config=[{"p4_name": self.program}])

    def _not_for_a_guest(self, request, context):
        context.abort(grpc.StatusCode.PERMISSION_DENIED, "another client owns the program")

    SetForwardingPipelineConfig = StreamChannel = _not_for_a_guest
