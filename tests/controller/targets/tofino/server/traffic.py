"""Gives the test server one port that carries traffic, on a virtual clock.

The embedded switch runs the v1model program with the server's table entries, and its scheduler gets
the server's queue settings. The overheads are what the controller assumes unless a test changes
them, so this shows that the self-test measures them, and nothing of what a chip does.
"""

import asyncio
import math

from finsy.proto import p4r

from rdctl.pipeline.constants import BRIDGE_BYTES
from rdctl.pipeline.entries import action, key
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.tables import Tables
from rdctl.targets.tofino.tables.entries import MAX_PRIORITY
from rdswitch.virtual import VirtualSwitch
from tests.support.virtual import SECOND, DirectClient, program

FCS_BYTES = 4


class Traffic:
    def __init__(self, switch, port, source_port):
        self.switch, self.port, self.source_port = switch, port, source_port
        self.counted_bytes = FCS_BYTES + BRIDGE_BYTES
        self.shaped_bytes = FCS_BYTES + BRIDGE_BYTES
        """What the counters and the shaper add to a frame. The shaper also adds the gap."""
        self.heeds_weights = True
        self.sync_s = 0.0
        self.own_streams = []
        """Frames that arrive on `source_port`, each with its gap in ns."""

        self._plane = VirtualSwitch({port, source_port})
        self._plane.service.set_pipeline(*program())
        self._pipeline = Pipeline(program()[0])
        self._tables = Tables(self._pipeline, DirectClient(self._plane))
        self._counted, self._drops, self._apps, self._stale = {}, [0, 0], {}, set()
        self._reads = {}
        self._frame_bytes = 1500
        switch.before_sync = self._sync
        switch.before_call = self._notice_apps

    def now(self):
        return self._plane.now_ns / SECOND

    async def sleep(self, span_s):
        await asyncio.sleep(0)
        self._want_entries()
        await self._tables.flush()
        with self.switch.lock:
            self._notice_apps()
            self._run(span_s)

    @property
    def _padding(self):
        """The scheduler counts only a frame's own bytes, so frames are longer by the overhead."""
        gap = self.switch.row("tm.pipe.sched_cfg", 0, ())["packet_ifg_compensation"]
        return self.shaped_bytes + gap

    def _want_entries(self):
        entries = {}
        for name, table in self.switch.tables.items():
            for match, call, params in table.named() if hasattr(table, "named") else ():
                priority = MAX_PRIORITY - match.pop("$MATCH_PRIORITY", MAX_PRIORITY)
                at = key(name.removeprefix("pipe."), priority=priority, **match)
                entries[at] = action(call, **params)
        self._tables.want("all", entries)

    def _notice_apps(self):
        """A one-shot application sends its frames once each time that it is enabled."""
        for number in range(8):
            app = self.switch.row("pktgen.app_cfg", 0, (number,))
            if not app["app_enable"]:
                self._apps.pop(number, None)
            elif number not in self._apps:
                frames = (app["batch_count_cfg"] + 1) * (app["packets_per_batch_cfg"] + 1)
                self._apps[number] = self._plane.now_ns + frames * app["ipg"]

    def _streams(self, end_ns):
        yield from ((frame, gap_ns, end_ns) for frame, gap_ns in self.own_streams)
        if self.switch.port("pktgen.port_cfg", self.switch.silicon.generator_port)["pktgen_enable"]:
            for number, last_ns in self._apps.items():
                app = self.switch.row("pktgen.app_cfg", 0, (number,))
                assert app["pipe_local_source_port"] == self.source_port
                [template] = (
                    row["buffer"]
                    for (table, _, at), row in self.switch.rows.items()
                    if table == "pktgen.pkt_buffer" and at[0] == app["pkt_buffer_offset"]
                )
                yield bytes(6) + bytes(template[: app["pkt_len"]]), app["ipg"], min(end_ns, last_ns)

    def _run(self, span_s):
        end_ns = self._plane.now_ns + round(span_s * SECOND)
        up = self.port in self.switch.ports and self.switch.is_up(self.port)
        streams = list(self._streams(end_ns)) if up else []
        for frame, gap_ns, last_ns in streams:
            self._frame_bytes, padded = len(frame), frame + bytes(self._padding)
            for at_ns in range(math.ceil(self._plane.now_ns / gap_ns) * gap_ns, last_ns, gap_ns):
                self._plane.inject(at_ns, self.source_port, padded)
        if streams:
            self._stale = {*self._pipeline.counters}
            self._set_queues()
        sent = self._plane.run_until(end_ns)

        mac = self.switch.port("$PORT_STAT", self.port)
        mac["$FramesTransmittedAll"] += len(sent)
        mac["$OctetsTransmittedTotal"] += sum(
            len(s.frame) - self._padding + FCS_BYTES for s in sent
        )
        for number, queue in enumerate(self._plane.get_queues()["ports"][str(self.port)]["queues"]):
            row = self.switch.queue("tm.counter.queue", self.port, number)
            row["drop_count_packets"] = queue["dropped_packets"]

    def _set_queues(self):
        chip, queues = self.switch.silicon, []
        frame_cells = math.ceil((self._frame_bytes + FCS_BYTES + BRIDGE_BYTES) / chip.cell_bytes)
        for number in (0, 1):
            scheduler, shaper, buffer = (
                self.switch.queue(f"tm.queue.{table}", self.port, number)
                for table in ("sched_cfg", "sched_shaping", "buffer")
            )
            cells = buffer["guaranteed_cells"]
            resumes = cells > chip.hysteresis_cells(buffer["hysteresis_cells"])
            queues.append(
                {
                    "weight": scheduler["dwrr_weight"] / 1023 if self.heeds_weights else 1,
                    "limit_bytes": resumes
                    * cells
                    // frame_cells
                    * (self._frame_bytes + self._padding),
                    "guaranteed_bps": shaper["min_rate"] * 1000 * scheduler["min_rate_enable"],
                    "burst_bytes": shaper["min_burst_size"],
                }
            )
        assert self.switch.port("tm.port.sched_cfg", self.port)["max_rate_enable"]
        rate_bps = self.switch.port("tm.port.sched_shaping", self.port)["max_rate"] * 1000
        self._plane.set_queues({"ports": {self.port: {"rate_bps": rate_bps, "queues": queues}}})

    def _sync(self, full_name):
        if (name := full_name.removeprefix("pipe.")) in self._stale:
            self._stale.remove(name)
            self._copy_counter(name)
        if self.sync_s:
            self._run(self.sync_s)

    def _copy_counter(self, name):
        if name not in self._reads:
            wildcard = p4r.CounterEntry(counter_id=self._pipeline.counters[name].preamble.id)
            self._reads[name] = self._plane.service.pipeline.counters.prepare([wildcard])
        for entity in self._reads[name].refresh().entities:
            cell = entity.counter_entry
            if cell.data.packet_count:
                at, new = (name, cell.index.index), (cell.data.packet_count, cell.data.byte_count)
                old, self._counted[at] = self._counted.get(at, (0, 0)), new
                packets = new[0] - old[0]
                size_bytes = new[1] - old[1] + packets * (self.counted_bytes - self._padding)
                self.switch.tables[f"pipe.{name}"].count(cell.index.index, packets, size_bytes)
