// Runs egress on a frame, for RD and the other policies, and marks or drops it by the verdict.
#pragma once
#include "../fifo/egress.p4"
#define RD_EXTENSION FifoEgress
#define RD_EXTENSION_HEADERS fifo_headers_t
#include "../rd/egress.p4"
#include "../rd/mark.p4"
#include "headers.p4"
#include "watch.p4"

control Depart(
    inout frame_t frame,
    in rd_bridge_h bridge,
    in rd_port_t port,
    in rd_bytes_t length,
    in rd_clock_t now,
    inout rd_drop_t drop)
{
    RdEgress() rd;
    RdMarkIpv4() mark_ipv4;
#if !RD_WITHOUT_SAMPLING
    @name(".rd_watched_out") FindWatched() find;
    @name(".rd_watched_out.fates") RdCounter(WATCHED_CELLS) fates;
#endif

    apply {
        rd_departure_t departure = { port, length, 0 };
        if (frame.ipv4.isValid()) {
            departure.ecn = frame.ipv4_start.ecn;
        } else if (frame.ipv6.isValid()) {
            departure.ecn = frame.ipv6_start.ecn;
        }

#if !RD_WITHOUT_SAMPLING
        rd_index_t slot = 0;
        find.apply(bridge, slot);
#endif
        rd_verdict_t verdict;
        rd.apply(departure, now, bridge, frame.after_ports, verdict);
#if !RD_WITHOUT_SAMPLING
        if (bridge.counted == 1) {
            fates.apply(WATCHED_CELL(slot, verdict));
        }
#endif

        if (verdict == RD_MARK) {
            if (frame.ipv4.isValid()) {
                mark_ipv4.apply(frame.ipv4_start.ecn, frame.ipv4.checksum);
            } else {
                frame.ipv6_start.ecn = 3;
            }
        } else if (verdict != RD_FORWARD) {
            drop = 1;
        }
    }
}
