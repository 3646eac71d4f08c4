// Finds a frame's headers, flow key and IP length. `arrival` must be zero beforehand.
//
// The IP header may lie under two VLAN tags, and then under PPPoE or up to four MPLS labels. In the
// key, GTP-U's TEID takes the place of the ports, and so does the flow label of an IPv6 packet that
// shows none. IPv4 fragments and packets with options are keyed without ports.
#pragma once
#include <core.p4>
#include "../fifo/parser.p4"
#include "headers.p4"

const bit<16> TYPE_VLAN = 0x8100;
const bit<16> TYPE_QINQ = 0x88a8;
const bit<16> TYPE_OLD_QINQ = 0x9100;
const bit<8> PROTOCOL_UDP = 17;
const bit<8> PROTOCOL_ESP = 50;
const bit<8> PROTOCOL_ICMPV6 = 58;
const bit<16> PORT_GTP_U = 2152;
// Link control has no DSCP, and is classified as if it had that of routing protocols.
const bit<6> DSCP_CS6 = 48;

// The EtherTypes that may follow any number of tags.
#define PAYLOAD_TYPES                                           \
    0x0800           : ipv4_start;                              \
    0x86dd           : ipv6_start;                              \
    0x8864           : pppoe;                                   \
    0x8847           : mpls_1;                                  \
    0x0806           : arp;                                     \
    0x8809           : link_control;  /* LACP and link OAM */   \
    0x8863           : link_control;  /* PPPoE discovery */     \
    0x888e           : link_control;  /* 802.1X */              \
    0x88cc           : link_control;  /* LLDP */                \
    0x8902           : link_control;  /* CFM */                 \
    0 &&& 0xfc00     : link_control;  /* a length: LLC, */      \
    0x400 &&& 0xfe00 : link_control;  /* as in STP and IS-IS */ \
    default          : accept;

#define MPLS_LABEL(name, deeper)               \
    state name {                               \
        packet.extract(frame.name);            \
        transition select(frame.name.bottom) { \
            1       : under_labels;            \
            default : deeper;                  \
        }                                      \
    }

#define EXTRACT_IPV6                                  \
    packet.extract(frame.ipv6);                       \
    arrival.key.source = frame.ipv6.source;           \
    arrival.key.destination = frame.ipv6.destination; \
    arrival.key.protocol = frame.ipv6.next_header;    \
    arrival.length[15:0] = frame.ipv6.payload_length; \
    arrival.header_bytes = RD_IPV6_PAYLOAD_LENGTH;

parser FrameParser(packet_in packet, out frame_t frame, inout rd_arrival_t arrival) {
    state start {
        packet.extract(frame.ethernet);
        transition select(frame.ethernet.type) {
            TYPE_VLAN     : outer_vlan;
            TYPE_QINQ     : outer_vlan;
            TYPE_OLD_QINQ : outer_vlan;
            PAYLOAD_TYPES
        }
    }

    state outer_vlan {
        packet.extract(frame.outer_vlan);
        transition select(frame.outer_vlan.type) {
            TYPE_VLAN : inner_vlan;
            PAYLOAD_TYPES
        }
    }

    state inner_vlan {
        packet.extract(frame.inner_vlan);
        transition select(frame.inner_vlan.type) {
            PAYLOAD_TYPES
        }
    }

    // ARP is a flow of its own, so that a storm of it does not make the other protocols heavy.
    state arp {
        arrival.dscp = DSCP_CS6;
        arrival.key.ports = 1;
        transition accept;
    }

    state link_control {
        arrival.dscp = DSCP_CS6;
        arrival.key.ports = 2;
        transition accept;
    }

    state pppoe {
        packet.extract(frame.pppoe);
        transition select(frame.pppoe.protocol) {
            0x0021            : ipv4_start;
            0x0057            : ipv6_start;
            0x8000 &&& 0x8000 : link_control;  // LCP, authentication and the NCPs
            default           : accept;
        }
    }

    MPLS_LABEL(mpls_1, mpls_2)
    MPLS_LABEL(mpls_2, mpls_3)
    MPLS_LABEL(mpls_3, mpls_4)
    MPLS_LABEL(mpls_4, accept)

    // MPLS does not name its payload, and a pseudowire without a control word begins with two MAC
    // addresses (RFC 8469). No vendor's unicast addresses look like these first and seventh bytes.
    state under_labels {
        bit<56> first = packet.lookahead<bit<56>>();
        transition select(first[55:48], first[7:0]) {
            (0x45, _)                        : ipv4_start;
            (0x60 &&& 0xf0, 1 &&& 1)         : ipv6_start;  // UDP, and every other odd protocol
            (0x60 &&& 0xf0, RD_PROTOCOL_TCP) : ipv6_start;
            (0x60 &&& 0xf0, PROTOCOL_ESP)    : ipv6_start;
            (0x60 &&& 0xf0, PROTOCOL_ICMPV6) : ipv6_start;
            default                          : accept;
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
            (5, 0, PROTOCOL_UDP)    : udp;
            default                 : accept;
        }
    }

    // Tofino cannot reach back over the addresses for the label, so this looks ahead to choose.
    state ipv6_start {
        packet.extract(frame.ipv6_start);
        transition select(packet.lookahead<bit<40>>()[7:0]) {
            RD_PROTOCOL_TCP : ipv6_tcp;
            PROTOCOL_UDP    : ipv6_udp;
            default         : ipv6_labelled;
        }
    }

    state ipv6_tcp {
        EXTRACT_IPV6
        transition tcp;
    }

    state ipv6_udp {
        EXTRACT_IPV6
        transition udp;
    }

    // Tofino's parser copies whole bytes, so the key lacks the label's top four bits.
    state ipv6_labelled {
        EXTRACT_IPV6
        arrival.key.ports[15:0] = frame.ipv6.label;
        transition accept;
    }

    state tcp {
        packet.extract(frame.ports);
        arrival.key.ports = frame.ports.both;
        FifoTcpParser.apply(packet, frame.after_ports);
        transition accept;
    }

    // Tofino 1 can write a field of the key only once, so these look ahead to choose.
    state udp {
        transition select(packet.lookahead<bit<32>>()[15:0]) {
            PORT_GTP_U : gtp_length;
            default    : datagram;
        }
    }

    // A short datagram's padding is not its payload.
    state gtp_length {
        transition select(packet.lookahead<bit<48>>()[15:0]) {
            0 &&& 0xfff0 : datagram;
            default      : gtp_type;
        }
    }

    state gtp_type {
        transition select(packet.lookahead<bit<80>>()[15:0]) {
            0x30ff &&& 0xf0ff : gtp;  // version 1, with a user's packet
            default           : datagram;
        }
    }

    state gtp {
        packet.extract(frame.ports);
        packet.extract(frame.gtp);
        arrival.key.ports = frame.gtp.teid;
        transition accept;
    }

    state datagram {
        packet.extract(frame.ports);
        arrival.key.ports = frame.ports.both;
        FifoUdpParser.apply(packet, frame.after_ports);
        transition accept;
    }
}
