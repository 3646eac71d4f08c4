// TMD: each class may fill only its own partition of the FIFO.
//
// Ingress cannot see the queue, so the partitions are enforced in egress. A packet that leaves
// begins an interval, which covers all the packets that had arrived by then: exactly what the queue
// held at that moment. Those beyond their class's partition are dropped. The first packet to have
// arrived later begins the next interval.
#pragma once
#include <fifo_target.p4>
#include "intervals.p4"

control RdTmd(
    in rd_departure_t packet,
    in rd_bridge_h bridge,
    in rd_number_t queue,
    in rd_time_t departed,
    inout rd_verdict_t verdict)
{
    @name(".rd_tmd_intervals") RdIntervals(RD_QUEUES) intervals;
    @name(".rd_tmd_bytes") RdByteCount(RD_QUEUES) byte_count;

    rd_bytes_t limit;
    rd_time_t ended;
    rd_bytes_t ahead;
    rd_bytes_t excess;

    @name(".rd_tmd_partition")
    action partition(rd_bytes_t bytes) {
        limit = bytes;
    }

    @name(".rd_tmd")
    table partitions {
        key = {
            packet.port  : exact @name("port");
            bridge.class : exact @name("traffic_class");
        }
        actions = { partition; }
        const default_action = partition(RD_UNLIMITED);
        size = RD_QUEUES;
    }

    @hidden
    action compare() {
        excess = ahead |-| limit;
    }

    @hidden
    action keep_verdict() {}

    @hidden
    action discard() {
        verdict = RD_DROP_EARLY;
    }

    @hidden
    table rules {
        key = {
            excess : ternary;
            ended  : ternary;
        }
        actions = { keep_verdict; discard; }
        const entries = {
            (0, _) : keep_verdict();
            (_, 0) : discard();
        }
        const default_action = keep_verdict();
    }

    apply {
        partitions.apply();
        if (RD_WORTH_RUNNING(limit != RD_UNLIMITED)) {
            intervals.apply(queue, bridge.arrived, departed, ended);
            byte_count.apply(queue, ended, packet.length, ahead);
            compare();
            rules.apply();
        }
    }
}
