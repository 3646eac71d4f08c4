// The router with RD, for v1model. The numbers are the steps of docs/own-pipeline.md.
#include <rd_target.p4>
#include <rd/egress.p4>
#include <rd/ingress.p4>
#include <rd/mark.p4>
#include <loop.p4>  // 6
#include "router.p4"

struct headers_t {
    rd_bridge_h      bridge;  // 1
    loop_h           loop;
    router_headers_t own;
}

parser RouterSwitchParser(
    packet_in packet,
    out headers_t hdr,
    inout rd_arrival_t arrival,
    inout standard_metadata_t standard)
{
    RouterParser() own_parser;

    state start {
        transition select(standard.ingress_port) {
            256 &&& 256 : looped;  // 6
            default     : own;
        }
    }

    state looped {
        packet.extract(hdr.bridge);
        packet.extract(hdr.loop);
        transition own;
    }

    state own {
        own_parser.apply(packet, hdr.own, arrival);  // 2
        transition accept;
    }
}

control RouterIngress(
    inout headers_t hdr, inout rd_arrival_t arrival, inout standard_metadata_t standard)
{
    Route() route;
    RdIngress() rd;

    apply {
        if (hdr.loop.isValid()) {
            standard.egress_spec = standard.ingress_port & 255;  // 6
        } else if (hdr.own.ipv4.isValid()) {
            route.apply(hdr.own.ipv4, standard.egress_spec);
            rd_queue_id_t queue_id;
            rd_drop_t drop = 0;
            rd.apply(arrival, standard.ingress_global_timestamp << 10, standard.egress_spec,
                     hdr.bridge, queue_id, drop);  // 3
            standard.priority = (bit<3>)queue_id;
            if (drop == 1) {
                mark_to_drop(standard);
            }
        } else {
            mark_to_drop(standard);
        }
    }
}

control RouterEgress(
    inout headers_t hdr, inout rd_arrival_t arrival, inout standard_metadata_t standard)
{
    RdEgress() rd;
    RdMarkIpv4() mark;

    apply {
        if (standard.egress_port >= 256) {  // 6
            hdr.loop = LOOP_HEADER(hdr.bridge);
            return;
        }
        rd_departure_t departure = {
            standard.egress_port, standard.packet_length, hdr.own.ipv4.ecn
        };
        rd_verdict_t verdict;
        rd.apply(departure, standard.egress_global_timestamp << 10, hdr.bridge, verdict);  // 4
        if (verdict == RD_MARK) {                                                          // 5
            mark.apply(hdr.own.ipv4.ecn, hdr.own.ipv4.checksum);
        } else if (verdict != RD_FORWARD) {
            mark_to_drop(standard);
        }
        hdr.bridge.setInvalid();  // 1
        hdr.loop.setInvalid();
    }
}

control RouterDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

control KeepChecksums(inout headers_t hdr, inout rd_arrival_t arrival) {
    apply {}
}

V1Switch(RouterSwitchParser(), KeepChecksums(), RouterIngress(), RouterEgress(), KeepChecksums(),
         RouterDeparser()) main;
