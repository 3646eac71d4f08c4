// Stands for the pipeline that you already have: headers, a parser and a routing table.
// router_v1model.p4 and router_tna.p4 add RD to it, by the steps of docs/own-pipeline.md.
#pragma once
#include <core.p4>
#include <rd/types.p4>

header ethernet_h {
    bit<48> destination;
    bit<48> source;
    bit<16> type;
}

header ipv4_h {
    bit<4>  version;
    bit<4>  ihl;
    bit<6>  dscp;
    bit<2>  ecn;
    bit<16> total_length;
    bit<16> identification;
    bit<2>  flags;
    bit<14> fragment;
    bit<8>  ttl;
    bit<8>  protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}

header ports_h {
    bit<32> both;
}

struct router_headers_t {
    ethernet_h ethernet;
    ipv4_h     ipv4;
    ports_h    ports;
}

parser RouterParser(packet_in packet, out router_headers_t hdr, inout rd_arrival_t arrival) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.type) {
            0x0800  : ipv4;
            default : accept;
        }
    }

    state ipv4 {
        packet.extract(hdr.ipv4);
        arrival.key.source[31:0] = hdr.ipv4.source;  // 2
        arrival.key.destination[31:0] = hdr.ipv4.destination;
        arrival.key.protocol = hdr.ipv4.protocol;
        arrival.dscp = hdr.ipv4.dscp;
        arrival.ecn = hdr.ipv4.ecn;
        arrival.length[15:0] = hdr.ipv4.total_length;
        arrival.header_bytes = RD_IPV4_TOTAL_LENGTH;
        transition select(hdr.ipv4.ihl, hdr.ipv4.fragment, hdr.ipv4.protocol) {
            (5, 0, 6)  : ports;
            (5, 0, 17) : ports;
            default    : accept;
        }
    }

    state ports {
        packet.extract(hdr.ports);
        arrival.key.ports = hdr.ports.both;  // 2
        transition accept;
    }
}

control Route(in ipv4_h ipv4, out bit<9> port) {
    @name(".route_to")
    action route_to(bit<9> next) {
        port = next;
    }

    @name(".routes")
    table routes {
        key = { ipv4.destination : lpm @name("destination"); }
        actions = { route_to; }
        default_action = route_to(1);
        size = 1024;
    }

    apply {
        routes.apply();
    }
}
