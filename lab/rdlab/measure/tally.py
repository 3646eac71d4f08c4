"""Matches each received packet with its capture at the sender, and adds it to running totals.

Only totals are kept, so memory does not grow with the packet count. A packet's wait is its one-way
delay minus propagation and sending time. A packet that never arrives is lost.

Records are selected with `compress` and `take`, which copy them whole. Indexing is slower, because
it copies field by field.
"""

import numpy as np
from numpy.typing import NDArray

from rdhost.traffic.udp import LANES
from rdlab.experiment.flows import FIRST_PORT
from rdlab.measure.capture import MARKED, OUTGOING, PACKET, Packets, join
from rdlab.measure.order import Order
from rdlab.measure.timeline import BIN_S, Floats, Timeline

# Passing through software switches adds up to this much to a wait, even without queueing.
SLACK_S = 0.001
WAIT_EDGES_S = 1e-5 * 1.005 ** np.arange(3200)
"""Upper edges of the wait histogram's buckets, from 10 us to over a minute."""
GIVE_UP_S = 20.0
Indices = NDArray[np.intp]


class Tally:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        shape, flows = timeline.flow_seconds.shape, timeline.active_s.shape
        # By group, and by the bin in which a packet was sent.
        self.sent = np.zeros(shape)
        self.delivered = np.zeros(shape)
        self.marked = np.zeros(shape)
        self.late = np.zeros(shape)
        self.reordered = np.zeros(shape)
        self.wait_sum_s = np.zeros(shape)
        self.wait_max_s = np.zeros(shape)
        # By group, and by the bin in which a packet left its queue.
        self.bytes = np.zeros(shape)
        self.ack_bytes = np.zeros(shape)
        # By the timeline's interval, and then by group and histogram bucket, or by flow.
        self.waits = np.zeros((flows[0], shape[0], len(WAIT_EDGES_S)))
        self.flow_sent = np.zeros(flows)
        self.flow_delivered = np.zeros(flows)
        self.flow_bytes = np.zeros(flows)
        self.flow_wait_sum_s = np.zeros(flows)

        self.last_arrival_s = 0.0
        self._in_flight: list[Packets] = []
        self._seen = 0
        self._order = Order(GIVE_UP_S)
        self._early: Packets = np.empty(0, PACKET)

    def add(self, packets: Packets) -> None:
        """Takes what all hosts have captured since the last call, timed from the run's start.

        Each host's packets must be in the order in which it saw them.
        """
        packets["serial"] = np.arange(self._seen, self._seen + len(packets))
        self._seen += len(packets)
        started, outgoing = packets["time_s"] >= 0, packets["flags"] & OUTGOING != 0
        data = self._is_flow(packets["destination_port"]) & started
        acks = self._is_flow(packets["source_port"]) & started
        self._count_acks(packets.compress(acks & ~outgoing))
        self._count_sent(packets.compress(data & outgoing))
        received = packets.compress(data & ~outgoing)
        # Hosts are read one after another, so a packet's arrival can be seen one call before its
        # departure.
        self._match(self._early)
        self._early = self._match(received)

    def _is_flow(self, ports: NDArray[np.uint16]) -> NDArray[np.bool_]:
        return (ports >= FIRST_PORT) & (ports < FIRST_PORT + len(self.timeline.group_of))

    def _flows(self, packets: Packets) -> Indices:
        ports = packets["destination_port"].astype(np.intp) - FIRST_PORT
        flows: Indices = self.timeline.flow_of.ravel()[ports * LANES + packets["lane"]]
        return flows

    def _cells(self, flows: Indices, times_s: NDArray[np.float64]) -> tuple[Indices, Indices]:
        """The packets that fall within the run, and their flat indices by group and bin."""
        bins = (times_s / BIN_S).astype(np.intp)
        within = np.flatnonzero(bins < self.timeline.bins)
        return within, self.timeline.group_of[flows[within]] * self.timeline.bins + bins[within]

    def _by_interval(self, cells: Indices, indices: Indices, totals: Floats) -> Indices:
        """Flat indices into an array of totals whose first axis is the interval."""
        intervals: Indices = self.timeline.interval_of[cells % self.timeline.bins]
        return intervals * int(totals[0].size) + indices

    def _count_acks(self, acks: Packets) -> None:
        within, cells = self._cells(
            acks["source_port"].astype(np.intp) - FIRST_PORT, acks["time_s"]
        )
        np.add.at(self.ack_bytes.ravel(), cells, acks["frame_bytes"][within].astype(float))

    def _count_sent(self, sent: Packets) -> None:
        flows = self._flows(sent)
        within, cells = self._cells(flows, sent["time_s"])
        np.add.at(self.sent.ravel(), cells, 1.0)
        np.add.at(
            self.flow_sent.ravel(), self._by_interval(cells, flows[within], self.flow_sent), 1.0
        )
        if len(sent := sent.take(within)):
            oldest_s = sent["time_s"][0] - GIVE_UP_S
            self._in_flight = [b for b in self._in_flight if len(b) and b["time_s"][0] > oldest_s]
            self._in_flight.append(sent.take(np.argsort(sent["key"])))

    def _match(self, received: Packets) -> Packets:
        """Counts the packets whose departure has been seen, and returns the others."""
        received = received.take(np.argsort(received["key"]))
        arrivals, sendings = [], []
        # Newest first: nearly all are found in a batch or two, and lost packets are not searched.
        for index in reversed(range(len(self._in_flight))):
            batch = self._in_flight[index]
            if not len(received):
                break
            if not len(batch):
                continue
            indices = np.searchsorted(batch["key"], received["key"]).clip(max=len(batch) - 1)
            found = batch["key"][indices] == received["key"]
            if found.any():
                arrivals.append(received.compress(found))
                sendings.append(batch.take(indices[found]))
                missing = np.ones(len(batch), bool)
                missing[indices[found]] = False
                self._in_flight[index] = batch.compress(missing)
                received = received.compress(~found)
        if arrivals:
            self._count_delivered(join(arrivals), join(sendings))
        return received

    def _count_delivered(self, packets: Packets, sent: Packets) -> None:
        timeline, sent_s = self.timeline, sent["time_s"]
        flows, sizes = self._flows(packets), packets["frame_bytes"] * 1.0
        groups = timeline.group_of[flows]
        fixed_s = timeline.one_way_s[flows] + timeline.byte_time_s[groups] * sizes
        waits_s = np.maximum(packets["time_s"] - sent_s - fixed_s, 0)
        self.last_arrival_s = max(self.last_arrival_s, float(packets["time_s"].max()))

        within, cells = self._cells(flows, sent_s + waits_s)
        np.add.at(self.bytes.ravel(), cells, sizes[within])
        indices = self._by_interval(cells, flows[within], self.flow_bytes)
        np.add.at(self.flow_bytes.ravel(), indices, sizes[within])

        _, cells = self._cells(flows, sent_s)
        np.add.at(self.delivered.ravel(), cells, 1.0)
        np.add.at(self.marked.ravel(), cells[packets["flags"] & MARKED != 0], 1.0)
        np.add.at(
            self.late.ravel(), cells[waits_s > timeline.bound_s.ravel()[cells] + SLACK_S], 1.0
        )
        overtaken = self._order.overtaken(flows << 16 | packets["source_port"], packets, sent)
        np.add.at(self.reordered.ravel(), cells[overtaken], 1.0)
        np.add.at(self.wait_sum_s.ravel(), cells, waits_s)
        np.maximum.at(self.wait_max_s.ravel(), cells, waits_s)

        indices = self._by_interval(cells, flows, self.flow_delivered)
        np.add.at(self.flow_delivered.ravel(), indices, 1.0)
        np.add.at(self.flow_wait_sum_s.ravel(), indices, waits_s)
        buckets = groups * len(WAIT_EDGES_S) + np.searchsorted(WAIT_EDGES_S[:-1], waits_s)
        np.add.at(self.waits.ravel(), self._by_interval(cells, buckets, self.waits), 1.0)
