// The controls of p4src/examples/router_tna.p4, for the embedded switch.
#include "stimulus.p4"
#include <examples/router.p4>
#include <rd/egress.p4>
#include <rd/ingress.p4>
#include <rd/mark.p4>

struct headers_t {
    stimulus_h       stimulus;
    rd_bridge_h      bridge;
    router_headers_t frame;
}

parser ReferenceParser(
    packet_in packet,
    out headers_t hdr,
    inout rd_arrival_t arrival,
    inout standard_metadata_t standard)
{
    state start {
        packet.extract(hdr.stimulus);
        RouterParser.apply(packet, hdr.frame, arrival);
        transition accept;
    }
}

control ReferenceIngress(
    inout headers_t hdr, inout rd_arrival_t arrival, inout standard_metadata_t standard)
{
    RdIngress() rd;

    apply {
        rd_drop_t drop = 0;
        if (hdr.frame.ipv4.isValid()) {
            rd_queue_id_t queue;
            Route.apply(hdr.frame.ipv4, standard.egress_spec);
            rd.apply(arrival, hdr.stimulus.arrived, standard.egress_spec, hdr.bridge, queue, drop);
            hdr.stimulus.queue = (bit<8>)queue;
        } else {
            drop = 1;
        }
        if (drop == 1) {
            mark_to_drop(standard);
        }
    }
}

control ReferenceEgress(
    inout headers_t hdr, inout rd_arrival_t arrival, inout standard_metadata_t standard)
{
    RdEgress() rd;

    apply {
        rd_departure_t departure = { standard.egress_port, hdr.stimulus.length, hdr.frame.ipv4.ecn };
        rd_verdict_t verdict;
        rd.apply(departure, hdr.stimulus.departed, hdr.bridge, verdict);
        if (verdict == RD_MARK) {
            RdMarkIpv4.apply(hdr.frame.ipv4.ecn, hdr.frame.ipv4.checksum);
        } else if (verdict != RD_FORWARD) {
            mark_to_drop(standard);
        }
    }
}

REFERENCE_SWITCH
