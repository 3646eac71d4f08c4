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
    Watch() watch;
    Sample() sample;
    @name(".rd_watched_in") FindWatched() find;
    @name(".rd_watched_in.fates") RdCounter(WATCHED_CELLS) fates;
#endif

    apply {
        bit<6> dscp;
        rd_choice_t choice = { RD_CLASS_R, 0, 0 };
        rd_outcome_t outcome = { 0, 0, 0 };
        bit<1> counted = 0;
#if !RD_WITHOUT_SAMPLING
        bit<1> watched = 0;
        watch.apply(port, watched, counted);
        // A frame that forwarding dropped is not the link's.
        if (drop != 0) {
            watched = 0;
        }
#endif
        classify.apply(frame, ingress_port, arrival, dscp, choice);
        rd.apply(arrival, choice, counted, now, port, bridge, queue_id, drop, outcome);
        fifo.apply(frame, arrival, ingress_port, port, dscp, bridge, drop, outcome.excess);
#if RD_WITH_RIO || !RD_WITHOUT_RULES
        Remark.apply(frame, dscp);
#endif
#if !RD_WITHOUT_SAMPLING
        sample.apply(frame, watched, bridge, outcome, form, sampled);
        rd_index_t slot = 0;
        find.apply(bridge, slot);
        if (watched == 1 && bridge.counted == 1) {
            fates.apply(WATCHED_CELL(slot, outcome.excess ++ outcome.refused));
        }
#endif
    }
}
