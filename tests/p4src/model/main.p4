// The controls of p4src/tna/main.p4, for the embedded switch.
#include "stimulus.p4"
#include <net/arrive.p4>
#include <net/depart.p4>
#include <net/forward.p4>
#include <net/parser.p4>

struct headers_t {
    stimulus_h  stimulus;
    rd_bridge_h bridge;
    frame_t     frame;
}

parser ReferenceParser(
    packet_in packet,
    out headers_t hdr,
    inout rd_arrival_t arrival,
    inout standard_metadata_t standard)
{
    state start {
        packet.extract(hdr.stimulus);
        FrameParser.apply(packet, hdr.frame, arrival);
        transition accept;
    }
}

control ReferenceIngress(
    inout headers_t hdr, inout rd_arrival_t arrival, inout standard_metadata_t standard)
{
    Arrive() arrive;

    apply {
        rd_port_t port = NO_PORT;
        bool learn = false;
        rd_drop_t drop = 0;
        rd_queue_id_t queue;
        Forward.apply(hdr.frame.ethernet, standard.ingress_port, port, standard.mcast_grp, learn, drop);
        if (learn) {
            digest<learn_t>(1, { hdr.frame.ethernet.source, standard.ingress_port });
        }
        bit<8> form = 0;
        bit<1> sampled = 0;
        arrive.apply(hdr.frame, arrival, standard.ingress_port, port, hdr.stimulus.arrived,
                     hdr.bridge, queue, drop, form, sampled);
        hdr.stimulus.queue = (bit<8>)queue;
        standard.egress_spec = port;
        if (drop == 1) {
            mark_to_drop(standard);
        }
    }
}

control ReferenceEgress(
    inout headers_t hdr, inout rd_arrival_t arrival, inout standard_metadata_t standard)
{
    Depart() depart;

    apply {
        rd_drop_t drop = 0;
        depart.apply(hdr.frame, hdr.bridge, standard.egress_port, hdr.stimulus.length,
                     hdr.stimulus.departed, drop);
        if (drop == 1) {
            mark_to_drop(standard);
        }
    }
}

REFERENCE_SWITCH
