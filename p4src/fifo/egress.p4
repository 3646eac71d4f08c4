// The egress half of the policies that keep one FIFO. A build holds those that it asks for.
//
// Each keeps its state in the cells of the packet's own queue or link, and gives no verdict on a
// link for which its table has no entry. Defaults are in default actions, because on Tofino an
// initial value that is not zero costs a stage.
#pragma once
#include <rd_target.p4>
#include "headers.p4"
#if RD_WITH_MCP
#include "mcp.p4"
#endif
#if RD_WITH_TMD
#include "tmd.p4"
#endif
#if RD_WITH_RED || RD_WITH_RIO
#include "red.p4"
#endif

control FifoEgress(
    in rd_departure_t packet,
    in rd_bridge_h bridge,
    in rd_service_t service,
    inout fifo_headers_t headers,
    inout rd_verdict_t verdict)
{
    apply {
        if (RD_WORTH_RUNNING(bridge.one_queue == 1)) {
#if RD_WITH_MCP
            RdMcp.apply(packet, service.queue[15:1], bridge.arrived, service.wait, headers.shim);
#endif
#if RD_WITH_TMD
            RdTmd.apply(packet, bridge, service.queue[14:0], service.departed, verdict);
#endif
#if RD_WITH_RED || RD_WITH_RIO
            RdRed.apply(packet, bridge.class, service.queue[15:1], service.departed, service.wait,
                        verdict);
#endif
        }
    }
}
