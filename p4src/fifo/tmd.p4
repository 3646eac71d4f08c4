// TMD: each class may fill only its own partition of the FIFO.
//
// Ingress cannot see the queue, so the partitions are enforced in egress. What leaves while a packet
// waits is exactly what the queue held when it arrived. So a class is within its partition if it
// sends at most that much in one wait, or a fraction of it in that fraction of a wait. Egress cuts
// time into such intervals, and drops what a class sends beyond its allowance in each.
//
// Drops come in a run at the end of an interval, and a long run costs TCP a timeout. A's intervals
// are therefore short. S's are longer, since slow start sends in bursts.
#pragma once
#include <fifo_target.p4>
#include "intervals.p4"

// An interval is the wait shifted right by this.
#define RD_TMD_A_SHIFT 3
#define RD_TMD_S_SHIFT 1

control RdTmd(
    in rd_departure_t packet,
    in rd_bridge_h bridge,
    in rd_number_t queue,
    in rd_time_t departed,
    in rd_time_t wait,
    inout rd_verdict_t verdict)
{
    @name(".rd_tmd_intervals") RdIntervals(RD_QUEUES) intervals;
    @name(".rd_tmd_bytes") RdByteCount(RD_QUEUES) byte_count;

    rd_bytes_t limit;
    rd_time_t span;
    rd_time_t since;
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
    action scale_a() {
        span = wait >> RD_TMD_A_SHIFT;
        limit = limit >> RD_TMD_A_SHIFT;
    }

    @hidden
    action scale_s() {
        span = wait >> RD_TMD_S_SHIFT;
        limit = limit >> RD_TMD_S_SHIFT;
    }

    @hidden
    table scales {
        key = { bridge.class : ternary; }
        actions = { scale_a; scale_s; }
        const entries = { 1 : scale_s(); }
        const default_action = scale_a();
    }

    @hidden
    action look_back() {
        since = departed - span;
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
            scales.apply();
            look_back();
            intervals.apply(queue, since, departed, ended);
            byte_count.apply(queue, ended, packet.length, ahead);
            compare();
            rules.apply();
        }
    }
}
