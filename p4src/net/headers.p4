// The headers that the ready-made programs look at. The rest of a frame stays payload.
#pragma once
#include "../fifo/headers.p4"
#include "../rd/types.p4"

typedef bit<48> mac_t;

header ethernet_h {
    mac_t   destination;
    mac_t   source;
    bit<16> type;
}

header vlan_h {
    bit<16> tag;
    bit<16> type;
}

header pppoe_h {
    bit<48> session;
    bit<16> protocol;  // PPP's
}

header mpls_h {
    bit<23> label_and_class;
    bit<1>  bottom;
    bit<8>  ttl;
}

// The first two bytes of an IP header stand apart, so that a truncated header still has a DSCP.
header ipv4_start_h {
    bit<4> version;
    bit<4> ihl;
    bit<6> dscp;
    bit<2> ecn;
}

header ipv4_h {
    bit<16> total_length;
    bit<16> identification;
    bit<2>  flags;
    bit<14> fragment;  // more-fragments and the offset
    bit<8>  ttl;
    bit<8>  protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}

header ipv6_start_h {
    bit<4> version;
    bit<6> dscp;
    bit<2> ecn;
    bit<4> label;
}

header ipv6_h {
    bit<16>  label;
    bit<16>  payload_length;
    bit<8>   next_header;
    bit<8>   hop_limit;
    bit<128> source;
    bit<128> destination;
}

header ports_h {
    bit<32> both;
}

// What follows the ports of a datagram that carries GTP-U.
header gtp_h {
    bit<32> udp;
    bit<32> start;
    bit<32> teid;
}

struct frame_t {
    ethernet_h   ethernet;
    vlan_h       outer_vlan;
    vlan_h       inner_vlan;
    pppoe_h      pppoe;
    mpls_h       mpls_1;
    mpls_h       mpls_2;
    mpls_h       mpls_3;
    mpls_h       mpls_4;
    ipv4_start_h ipv4_start;
    ipv4_h       ipv4;
    ipv6_start_h ipv6_start;
    ipv6_h       ipv6;
    ports_h      ports;
    gtp_h        gtp;
    fifo_headers_t after_ports;
}

// The key of every table that picks out traffic for the operator.
#define FRAME_MATCH(frame, flow, ingress_port, dscp, ecn)       \
    ingress_port               : ternary @name("port");         \
    frame.outer_vlan.isValid() : ternary @name("tagged");       \
    frame.outer_vlan.tag       : ternary @name("vlan");         \
    frame.inner_vlan.isValid() : ternary @name("twice_tagged"); \
    frame.inner_vlan.tag       : ternary @name("inner_vlan");   \
    frame.ipv4_start.isValid() : ternary @name("ipv4");         \
    frame.ipv6_start.isValid() : ternary @name("ipv6");         \
    dscp                       : ternary @name("dscp");         \
    ecn                        : ternary @name("ecn");          \
    flow.source                : ternary @name("source");       \
    flow.destination           : ternary @name("destination");  \
    flow.protocol              : ternary @name("protocol");     \
    frame.ports.isValid()      : ternary @name("has_ports");    \
    frame.ports.both           : ternary @name("ports");
