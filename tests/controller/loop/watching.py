"""A watch on the virtual clock, and the traffic that it should find."""

import asyncio
import threading
from collections import Counter
from ipaddress import ip_network
from itertools import count

from rdctl.api.flows import document
from tests.support import frames
from tests.support.virtual import OUT, SECOND, Rig

SERIAL_BYTES = 4


class WatchedRig(Rig):
    """It ends each frame with a serial number, so it knows what became of every one."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.offered = []
        self.window_ns = []
        """When the count began and ended."""
        self.before_counting = lambda: None
        self._serials = count()

    def offer(self, name, frame, at_ns):
        serial = next(self._serials).to_bytes(SERIAL_BYTES)
        self.offered.append((name, int(at_ns), serial, len(frame)))
        self.send(at_ns, frame[:-SERIAL_BYTES] + serial)

    def steady(self, name, frame, rate_bps, start_s=0, end_s=5):
        """`frame` may be a function of the packet's number."""
        make = frame if callable(frame) else lambda _: frame
        gap_ns = int(len(make(0)) * 8 * SECOND / rate_bps)
        for number, at_ns in enumerate(range(int(start_s * SECOND), int(end_s * SECOND), gap_ns)):
            self.offer(name, make(number), at_ns)

    def call(self, host, start_s=0, end_s=5, dscp=frames.D):
        """220 bytes every 20 ms, from that host to host 200."""
        frame = frames.between(host, 200, 4000, dscp, 220)
        self.steady(f"10.0.0.{host}", frame, 88e3, start_s, end_s)

    def watch(self, span_s=2, host=None, call_ns=0, port=OUT):
        """The document. Traffic and ticks go on for `call_ns` before each call to the switch."""
        client, links_id = self.client, self.pipeline.tables["rd_watched_links"].preamble.id
        read, write = client.read_encoded, client.write
        self.window_ns = []

        async def sleep(span_s):
            await asyncio.to_thread(self.run, self.now_ns + round(span_s * SECOND))
            for digests in self.switch.service.take_digests():
                self.loop.watcher.take(digests)

        async def slow_read(request):
            if call_ns and threading.current_thread() is threading.main_thread():
                await sleep(call_ns / SECOND)
            return await read(request)

        async def noted_write(updates):
            first = updates[0]
            if first.entity.table_entry.table_id == links_id and first.type != first.INSERT:
                if first.type == first.MODIFY:
                    await asyncio.to_thread(self.before_counting)
                self.window_ns.append(self.now_ns)
            await write(updates)

        client.read_encoded, client.write = slow_read, noted_write
        prefix = host and ip_network(host)
        try:
            findings = asyncio.run(self.loop.watcher.watch(port, span_s, prefix, sleep))
        finally:
            client.read_encoded, client.write = read, write
        return document("s1", findings, prefix)

    def truth(self):
        """By name, of the frames that arrived during the count. It lets the queues drain."""
        self.run(self.now_ns + SECOND)
        left = {each.frame[-SERIAL_BYTES:] for each in self.departures}
        began_ns, ended_ns = self.window_ns[-2:]
        found = {}
        for name, at_ns, serial, size in self.offered:
            if began_ns <= at_ns < ended_ns:
                sent = serial in left
                found.setdefault(name, Counter()).update(
                    offered_packets=1, offered_bytes=size, packets=int(sent), bytes=sent * size
                )
        return {name: dict(counts) for name, counts in found.items()}


def counts(row):
    """As WatchedRig.truth gives them."""
    assert row["offered_packets"] == row["packets"] + sum(row["drops"].values())
    return {key: row[key] for key in ("offered_packets", "offered_bytes", "packets", "bytes")}


def by_source(report):
    return {flow["source"]: flow for flow in report["flows"]}
