// Finds a frame's headers, flow key and IP length. `arrival` must be zero beforehand. Fragments, and
// packets with IPv4 options or IPv6 extension headers, are keyed without ports.
#pragma once
#include <core.p4>
#include "../fifo/parser.p4"
#include "headers.p4"

const bit<16> TYPE_IPV4 = 0x0800;
const bit<16> TYPE_IPV6 = 0x86dd;
const bit<16> TYPE_VLAN = 0x8100;
const bit<16> TYPE_QINQ = 0x88a8;
const bit<16> TYPE_OLD_QINQ = 0x9100;
const bit<8> PROTOCOL_UDP = 17;

parser FrameParser(packet_in packet, out frame_t frame, inout rd_arrival_t arrival) {
    state start {
        packet.extract(frame.ethernet);
        transition select(frame.ethernet.type) {
            TYPE_IPV4     : ipv4_start;
            TYPE_IPV6     : ipv6_start;
            TYPE_VLAN     : outer_vlan;
            TYPE_QINQ     : outer_vlan;
            TYPE_OLD_QINQ : outer_vlan;
            default       : accept;
        }
    }

    state outer_vlan {
        packet.extract(frame.outer_vlan);
        transition select(frame.outer_vlan.type) {
            TYPE_IPV4 : ipv4_start;
            TYPE_IPV6 : ipv6_start;
            TYPE_VLAN : inner_vlan;
            default   : accept;
        }
    }

    state inner_vlan {
        packet.extract(frame.inner_vlan);
        transition select(frame.inner_vlan.type) {
            TYPE_IPV4 : ipv4_start;
            TYPE_IPV6 : ipv6_start;
            default   : accept;
        }
    }

    state ipv4_start {
        packet.extract(frame.ipv4_start);
        transition ipv4;
    }

    state ipv4 {
        packet.extract(frame.ipv4);
        arrival.key.source[31:0] = frame.ipv4.source;
        arrival.key.destination[31:0] = frame.ipv4.destination;
        arrival.key.protocol = frame.ipv4.protocol;
        arrival.length[15:0] = frame.ipv4.total_length;
        arrival.header_bytes = RD_IPV4_TOTAL_LENGTH;
        transition select(frame.ipv4_start.ihl, frame.ipv4.fragment, frame.ipv4.protocol) {
            (5, 0, RD_PROTOCOL_TCP) : tcp;
            (5, 0, PROTOCOL_UDP) : udp;
            default              : accept;
        }
    }

    state ipv6_start {
        packet.extract(frame.ipv6_start);
        transition ipv6;
    }

    state ipv6 {
        packet.extract(frame.ipv6);
        arrival.key.source = frame.ipv6.source;
        arrival.key.destination = frame.ipv6.destination;
        arrival.key.protocol = frame.ipv6.next_header;
        arrival.length[15:0] = frame.ipv6.payload_length;
        arrival.header_bytes = RD_IPV6_PAYLOAD_LENGTH;
        transition select(frame.ipv6.next_header) {
            RD_PROTOCOL_TCP : tcp;
            PROTOCOL_UDP : udp;
            default      : accept;
        }
    }

    state tcp {
        packet.extract(frame.ports);
        arrival.key.ports = frame.ports.both;
        FifoTcpParser.apply(packet, frame.after_ports);
        transition accept;
    }

    state udp {
        packet.extract(frame.ports);
        arrival.key.ports = frame.ports.both;
        FifoUdpParser.apply(packet, frame.after_ports);
        transition accept;
    }
}

// Tofino's parser cannot do this, because the two headers hold the DSCP at different bit offsets.
control FindDscp(in frame_t frame, out bit<6> dscp, out bit<2> ecn) {
    apply {
        dscp = 0;
        ecn = 0;
        if (frame.ipv4_start.isValid()) {
            dscp = frame.ipv4_start.dscp;
            ecn = frame.ipv4_start.ecn;
        } else if (frame.ipv6_start.isValid()) {
            dscp = frame.ipv6_start.dscp;
            ecn = frame.ipv6_start.ecn;
        }
    }
}
