// RD's half of ingress. Apply it once the egress port is known. Then send the packet to
// `queue_id` with the bridge header in front, unless `drop` has been set.
#pragma once
#include <rd_target.p4>
#include "classify.p4"
#include "enqueue.p4"

control RdIngress(
    in rd_arrival_t packet,
    in rd_clock_t now,
    in rd_port_t port,
    inout rd_bridge_h bridge,
    out rd_queue_id_t queue_id,
    inout rd_drop_t drop)
{
    RdClassify() classify;
    RdEnqueue() enqueue;

    apply {
        rd_choice_t choice;
        rd_outcome_t outcome = { 0, 0, 0 };
        classify.apply(packet, choice);
        enqueue.apply(packet, choice, 0, now, port, bridge, queue_id, drop, outcome);
    }
}
