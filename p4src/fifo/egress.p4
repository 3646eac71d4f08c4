// The egress half of the policies that keep one FIFO, as an extension of RdEgress. A build holds
// the policies that it asks for.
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
#if RD_WITH_MCP || RD_WITH_TMD
#define RD_LENGTH_BITS 32
#endif

control FifoEgress(
    in rd_departure_t packet,
    in rd_bridge_h bridge,
    in rd_index_t queue,
    in rd_time_t departed,
    in rd_time_t wait,
    inout fifo_headers_t headers,
    inout rd_verdict_t verdict)
{
    apply {
        if (RD_WORTH_RUNNING(bridge.one_queue == 1)) {
#if RD_WITH_MCP
            RdMcp.apply(packet, queue[15:1], bridge.arrived, wait, headers.shim);
#endif
#if RD_WITH_TMD
            RdTmd.apply(packet, bridge, queue[14:0], departed, wait, verdict);
#endif
#if RD_WITH_RED || RD_WITH_RIO
            RdRed.apply(packet, bridge.class, queue[15:1], departed, wait, verdict);
#endif
        }
    }
}
