// Runs ingress on a frame whose egress port is known, for RD and the other policies. If it sets
// `sampled`, send the controller a SAMPLE.
#pragma once
#include "../fifo/ingress.p4"
#include "../rd/enqueue.p4"
#include "classify.p4"
#include "remark.p4"
#include "watch.p4"

control Arrive(
    inout frame_t frame,
    inout rd_arrival_t arrival,
    in rd_port_t ingress_port,
    in rd_port_t port,
    in rd_clock_t now,
    inout rd_bridge_h bridge,
    out rd_queue_id_t queue_id,
    inout rd_drop_t drop,
    inout bit<8> form,
    inout bit<1> sampled)
{
    Classify() classify;
    RdEnqueue() rd;
    FifoIngress() fifo;
#if !RD_WITHOUT_SAMPLING
    Sample() sample;
    @name(".rd_watched_in") CountWatched() watched;
#endif

    apply {
        bit<6> dscp;
        rd_choice_t choice = { RD_CLASS_R, 0, 0 };
        rd_outcome_t outcome = { 0, 0, 0 };
        classify.apply(frame, ingress_port, arrival, dscp, choice);
        rd.apply(arrival, choice, now, port, bridge, queue_id, drop, outcome);
        fifo.apply(frame, arrival, ingress_port, port, dscp, bridge, drop, outcome.excess);
#if RD_WITH_RIO || !RD_WITHOUT_RULES
        Remark.apply(frame, dscp);
#endif
#if !RD_WITHOUT_SAMPLING
        sample.apply(frame, port, bridge, outcome, form, sampled);
        watched.apply(port, bridge, outcome.excess ++ outcome.refused);
#endif
    }
}
