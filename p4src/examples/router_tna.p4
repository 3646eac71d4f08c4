// The router with RD, for Tofino 1 and 2. The numbers are the steps of docs/own-pipeline.md.
#include <rd_target.p4>
#include <rd/egress.p4>
#include <rd/ingress.p4>
#include <rd/mark.p4>
#include "router.p4"

struct headers_t {
    rd_bridge_h      bridge;  // 1
    router_headers_t own;
}

struct nothing_t {}

parser RouterIngressParser(
    packet_in packet,
    out headers_t hdr,
    out rd_arrival_t arrival,
    out ingress_intrinsic_metadata_t intrinsic)
{
    RouterParser() own_parser;

    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        arrival = { { 0, 0, 0, 0 }, 0, 0, 0, 0 };
        own_parser.apply(packet, hdr.own, arrival);  // 2
        transition accept;
    }
}

control RouterIngress(
    inout headers_t hdr,
    inout rd_arrival_t arrival,
    in ingress_intrinsic_metadata_t intrinsic,
    in ingress_intrinsic_metadata_from_parser_t from_parser,
    inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
    inout ingress_intrinsic_metadata_for_tm_t for_tm)
{
    Route() route;
    RdIngress() rd;

    apply {
        if (hdr.own.ipv4.isValid()) {
            route.apply(hdr.own.ipv4, for_tm.ucast_egress_port);
            rd.apply(arrival, from_parser.global_tstamp, for_tm.ucast_egress_port, hdr.bridge,
                     for_tm.qid, for_deparser.drop_ctl);  // 3
        } else {
            for_deparser.drop_ctl = 1;
        }
    }
}

control RouterIngressDeparser(
    packet_out packet,
    inout headers_t hdr,
    in rd_arrival_t arrival,
    in ingress_intrinsic_metadata_for_deparser_t for_deparser)
{
    apply {
        packet.emit(hdr);  // 1
    }
}

parser RouterEgressParser(
    packet_in packet,
    out headers_t hdr,
    out nothing_t meta,
    out egress_intrinsic_metadata_t intrinsic)
{
    RouterParser() own_parser;

    state start {
        rd_arrival_t unused = { { 0, 0, 0, 0 }, 0, 0, 0, 0 };
        packet.extract(intrinsic);
        packet.extract(hdr.bridge);  // 1
        own_parser.apply(packet, hdr.own, unused);
        transition accept;
    }
}

control RouterEgress(
    inout headers_t hdr,
    inout nothing_t meta,
    in egress_intrinsic_metadata_t intrinsic,
    in egress_intrinsic_metadata_from_parser_t from_parser,
    inout egress_intrinsic_metadata_for_deparser_t for_deparser,
    inout egress_intrinsic_metadata_for_output_port_t for_port)
{
    RdEgress() rd;
    RdMarkIpv4() mark;

    apply {
        rd_departure_t departure = {
            intrinsic.egress_port, (rd_bytes_t)intrinsic.pkt_length, hdr.own.ipv4.ecn
        };
        rd_verdict_t verdict;
        rd.apply(departure, from_parser.global_tstamp, hdr.bridge, verdict);  // 4
        if (verdict == RD_MARK) {                                             // 5
            mark.apply(hdr.own.ipv4.ecn, hdr.own.ipv4.checksum);
        } else if (verdict != RD_FORWARD) {
            for_deparser.drop_ctl = 1;
        }
    }
}

control RouterEgressDeparser(
    packet_out packet,
    inout headers_t hdr,
    in nothing_t meta,
    in egress_intrinsic_metadata_for_deparser_t for_deparser)
{
    apply {
        packet.emit(hdr.own);  // 1
    }
}

Pipeline(RouterIngressParser(), RouterIngress(), RouterIngressDeparser(),
         RouterEgressParser(), RouterEgress(), RouterEgressDeparser()) pipe;
Switch(pipe) main;
