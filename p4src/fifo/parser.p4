// The policies' part of the parser. Each of these goes on where FrameParser has read the ports.
#pragma once
#include <core.p4>
#include "headers.p4"

parser FifoTcpParser(packet_in packet, out fifo_headers_t headers) {
    state start {
#if RD_WITH_TMD
        packet.extract(headers.tcp);
#endif
        transition accept;
    }
}

parser FifoUdpParser(packet_in packet, out fifo_headers_t headers) {
    state start {
#if RD_WITH_MCP
        packet.extract(headers.udp);
        // A short datagram's padding is not its payload.
        transition select(headers.udp.length) {
            0 &&& 0xfff0 : accept;
            default      : shim;
        }
    }

    state shim {
        packet.extract(headers.shim);
#endif
        transition accept;
    }
}
