"""The tables that a chip has under any program: ports, queues, multicast and packet generator."""

from finsy.proto import rpc_code

from rdctl.targets.tofino import sde
from tests.controller.targets.tofino.server.schema import Schema, require
from tests.controller.targets.tofino.server.silicon import SILICON

NEW_PORT = {
    "$N_LANES": 4,
    "$AUTO_NEGOTIATION": "PM_AN_DEFAULT",
    "$PORT_ENABLE": False,
    "$LOOPBACK_MODE": "BF_LPBK_NONE",
    "$TX_MTU": 10240,
    "$RX_PAUSE_FRAME_EN": False,
    "$RX_PFC_EN_MAP": 0,
}
APP_NUMBERS = (
    *("timer_nanosec", "pkt_len", "pkt_buffer_offset", "pipe_local_source_port"),
    *("batch_count_cfg", "packets_per_batch_cfg", "ibg", "ipg"),
)
NOT_FROM_HARDWARE = ("pktgen.port_cfg", "pktgen.pkt_buffer")


class FixedTables:
    def __init__(self, install, prefix):
        self.silicon = SILICON[prefix]
        self.pipes = 4
        self.ingress_pool_cells = self.silicon.ingress_pool_cells
        self.json = sde.fixed_tables(install, prefix)
        self.schemas = {table["id"]: Schema(table) for table in self.json}
        self.cabled = set()
        """The ports that have a signal once they are enabled."""
        self.reset()

    def reset(self):
        self.ports, self.rows = {}, {}
        self.multicast = {"$pre.mgid": {}, "$pre.node": {}}

    def add_port(self, port, fields):
        require(port not in self.ports, "the port exists", rpc_code.ALREADY_EXISTS)
        require({"$SPEED", "$FEC"} <= fields.keys(), "speed and FEC are needed")
        self.port("tm.port.sched_cfg", port)["max_rate_enable"] = False
        self.ports[port] = NEW_PORT | fields

    def is_up(self, port):
        fields = self.ports[port]
        looped = fields["$LOOPBACK_MODE"] != "BF_LPBK_NONE"
        return fields["$PORT_ENABLE"] and (looped or port in self.cabled)

    def port(self, table, port):
        require(port >> 7 < self.pipes and port & 127 < 72, "no such port")
        return self.row(table, port >> 7, (port,))

    def queue(self, table, port, queue_id):
        mapping = self.port("tm.port.cfg", port)
        return self.row(
            table, port >> 7, (mapping["pg_id"], mapping["egress_qid_queues"][queue_id])
        )

    def row(self, table, pipe, key):
        if (table, pipe, key) not in self.rows:
            self.rows[table, pipe, key] = self._defaults(table, key)
        return self.rows[table, pipe, key]

    def changes(self):
        """A copy of all that differs from a new chip's, leaving out what it has counted."""
        rows = {
            at: dict(row)
            for at, row in self.rows.items()
            if row != self._defaults(at[0], at[2])
            and at[0] not in ("tm.counter.queue", "$PORT_STAT")
        }
        return rows | {("$PORT", port): dict(fields) for port, fields in self.ports.items()}

    def _defaults(self, table, key):
        chip = self.silicon
        if table == "tm.port.cfg":
            group, place = divmod(key[0] & 127, chip.ports_per_group)
            first = place * chip.queues_per_port
            queues = [first + n % chip.queues_per_port for n in range(chip.queue_ids)]
            return {"pg_id": group, "egress_qid_queues": queues}
        if table == "pktgen.pkt_buffer":
            return {"buffer": [0] * key[1]}
        shaping = {
            "unit": "BPS",
            "provisioning": "UPPER",
            "max_rate": chip.rate_kbps(10**8, "UPPER"),
            "max_burst_size": 9216,
        }
        return {
            "$PORT_STAT": {"$FramesTransmittedAll": 0, "$OctetsTransmittedTotal": 0},
            "pktgen.port_cfg": {"pktgen_enable": False},
            "pktgen.app_cfg": {"app_enable": False} | dict.fromkeys(APP_NUMBERS, 0),
            "tm.pipe.sched_cfg": {"packet_ifg_compensation": 20},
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
                "scheduling_enable": True,
                **({"pg_l1_node": 0} if chip.prefix == "tf2" else {}),
            },
            "tm.queue.buffer": {
                "guaranteed_cells": chip.guaranteed_cells,
                "pool_max_cells": chip.pool_max_cells,
                "dynamic_baf": "80%",
                "hysteresis_cells": 32,
                "tail_drop_enable": True,
            },
        }[table]

    def _keyed(self, name):
        """The rows of a table to which rows can be added."""
        return self.ports if name == "$PORT" else self.multicast.get(name)

    def _find(self, name, pipe, key):
        if name == "tm.pool.cfg":
            return {"size_cells": self.ingress_pool_cells if key == ("IG_APP_POOL_0",) else 0}
        if (rows := self._keyed(name)) is not None:
            require(key[0] in rows, f"{name} has no {key[0]}", rpc_code.NOT_FOUND)
            return rows[key[0]]
        if name.startswith(("tm.port.", "pktgen.port_cfg", "$PORT_STAT")):
            return self.port(name, key[0])
        require(pipe < self.pipes, "this table needs a single pipe")
        return self.row(name, pipe, key)

    def read(self, schema, pipe, asked, response):
        name, field_ids = schema.name, [field.field_id for field in asked.data.fields]
        from_hardware = asked.table_flags.from_hw or asked.table_read_flag.from_hw
        unsupported = rpc_code.UNIMPLEMENTED
        require(not (from_hardware and name in NOT_FROM_HARDWARE), "not from hardware", unsupported)
        require(from_hardware or name != "$PORT_STAT", "the test refuses stale MAC counters")
        require(not (field_ids and name in self.multicast), "no list of fields", unsupported)
        require(asked.is_default_entry == (not schema.keys), "only a table without a key has one")
        if asked.HasField("key") or asked.is_default_entry:
            keys = [schema.key(asked.key)]
        else:
            keys = [(number,) for number in self._keyed(name)]
        for key in keys:
            row, action = self._find(name, pipe, key), schema.action(asked.data.action_id)
            if name == "$PORT":
                row = row | {"$PORT_UP": self.is_up(key[0])}
            elif name == "pktgen.app_cfg":
                action = row.get("trigger", "trigger_timer_one_shot")
            schema.answer(response.entities.add().table_entry, key or None, action, row, field_ids)

    def update(self, schema, pipe, update):
        """Return the row's key."""
        entry, name = update.entity.table_entry, schema.name
        key, rows = schema.key(entry.key), self._keyed(name)
        action, fields = schema.data(entry.data)
        if rows is not None and update.type == update.DELETE:
            self._find(name, pipe, key)
            require(name != "$pre.node" or not self._has_group(key[0]), "a group has the node")
            del rows[key[0]]
        elif name == "$PORT" and update.type == update.INSERT:
            self.add_port(key[0], fields)
        elif rows is not None and update.type == update.INSERT:
            require(key[0] not in rows, f"{name} has {key[0]}", rpc_code.ALREADY_EXISTS)
            nodes = fields.get("$MULTICAST_NODE_ID", [])
            require({*nodes} <= self.multicast["$pre.node"].keys(), "no such node")
            for flags in ("$MULTICAST_NODE_L1_XID_VALID", "$MULTICAST_NODE_L1_XID"):
                require(len(fields.get(flags, [])) == len(nodes), "lists of different lengths")
            rows[key[0]] = fields
        else:
            require(update.type == update.MODIFY, "fixed rows can only be modified")
            require(entry.is_default_entry == (not key), "only a table without a key has one")
            row = self._find(name, pipe, key)
            row.update(self._stored(name, key, action, fields, row))
        return key

    def _has_group(self, node):
        return any(
            node in row["$MULTICAST_NODE_ID"] for row in self.multicast["$pre.mgid"].values()
        )

    def _stored(self, name, key, action, fields, row):
        """The fields as a later read gives them."""
        require(fields.get("dwrr_weight", 0) <= 1023, "the weight has ten bits")
        require(action or name != "tm.queue.buffer", "an action is needed")
        if action == "buffer_only":
            fields["pool_max_cells"] = 0
        if "max_rate" in fields:
            provisioning = fields.get("provisioning", row["provisioning"])
            fields["max_rate"] = self.silicon.rate_kbps(fields["max_rate"], provisioning)
        if "min_rate" in fields:
            fields["min_rate"] = self.silicon.rate_kbps(fields["min_rate"], "UPPER")
        for burst in fields.keys() & {"min_burst_size", "max_burst_size"}:
            fields[burst] = self.silicon.burst_bytes(fields[burst])
        if name == "pktgen.pkt_buffer":
            require(key[0] % 16 == 0 and len(fields["buffer"]) == key[1], "a bad buffer")
        if name == "pktgen.app_cfg" and action:
            require(fields.get("pkt_len", 0) + 10 >= 64, "the packet is too small")
            require(fields.get("pkt_buffer_offset", 0) % 16 == 0, "the offset is not aligned")
            fields = dict.fromkeys(APP_NUMBERS, 0) | fields | {"trigger": action}
        return fields
