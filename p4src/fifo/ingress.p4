// The ingress half of the policies that keep one FIFO. Apply it after RdEnqueue.
#pragma once
#include <rd_target.p4>
#include "../net/headers.p4"
#if RD_WITH_RIO
#include "tag.p4"
#endif
#if RD_WITH_RIO || RD_WITH_TMD
#include "sort.p4"
#endif
#if RD_WITH_RED || RD_WITH_RIO || RD_WITH_TMD
#include "shed.p4"
#endif

control FifoIngress(
    in frame_t frame,
    in rd_arrival_t packet,
    in rd_port_t ingress_port,
    in rd_port_t port,
    inout bit<6> dscp,
    inout rd_bridge_h bridge,
    inout rd_drop_t drop,
    inout bit<1> early)
{
    apply {
#if RD_WITH_RIO
        RdTag.apply(frame, packet, ingress_port, dscp);
#endif
        if (RD_WORTH_RUNNING(bridge.one_queue == 1)) {
#if RD_WITH_RIO || RD_WITH_TMD
            bit<1> slow_start = 0;
#if RD_WITH_TMD
            if (frame.after_ports.tcp.isValid()) {
                slow_start = frame.after_ports.tcp.slow_start;
            }
#endif
            RdSort.apply(port, slow_start, dscp, bridge.class);
#endif
#if RD_WITH_RED || RD_WITH_RIO || RD_WITH_TMD
            RdShed.apply(port, bridge.class, drop, early);
#endif
        }
    }
}
