// ratedelay for BMv2 and the embedded switch.
//
// BMv2's own queues cannot do RD, so there a frame for managed port P leaves by port 256 + P with
// its bridge header on, waits in Linux's queues, and comes back by the same port for egress.
// Which way a frame goes depends only on the port numbers that the controller writes.
#include "../fifo/all.p4"
#include <rd_target.p4>
#include "../net/arrive.p4"
#include "../net/depart.p4"
#include "../net/forward.p4"
#include "../net/parser.p4"
#include "arrivals.p4"
#include "loop.p4"

struct headers_t {
    rd_bridge_h bridge;
    loop_h      loop;
    frame_t     frame;
}

struct metadata_t {
    rd_arrival_t arrival;
}

parser SwitchParser(
    packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard)
{
    FrameParser() frame_parser;

    state start {
        transition select(standard.ingress_port) {
            LOOP_FIRST_PORT &&& LOOP_FIRST_PORT : looped;
            default                             : frame;
        }
    }

    state looped {
        packet.extract(hdr.bridge);
        packet.extract(hdr.loop);
        transition frame;
    }

    state frame {
        frame_parser.apply(packet, hdr.frame, meta.arrival);
        transition accept;
    }
}

control SwitchIngress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    Forward() forward;
    Arrive() arrive;
    CountArrivals() count_arrivals;

    apply {
        if (hdr.loop.isValid()) {
            standard.egress_spec = standard.ingress_port & (LOOP_FIRST_PORT - 1);
            return;
        }

        rd_port_t port = NO_PORT;
        bit<16> flood_group = 0;
        bool learn = false;
        rd_drop_t drop = 0;
        forward.apply(hdr.frame.ethernet, standard.ingress_port, port, flood_group, learn, drop);
        if (learn) {
            digest<learn_t>(1, { hdr.frame.ethernet.source, standard.ingress_port });
        }

        rd_queue_id_t queue_id;
        meta.arrival.length = standard.packet_length;
        meta.arrival.header_bytes = RD_FRAME_LENGTH;
        rd_clock_t now = standard.ingress_global_timestamp << RD_FRACTION_BITS;
        bit<8> form = 0;
        bit<1> sampled = 0;
        arrive.apply(hdr.frame, meta.arrival, standard.ingress_port, port, now, hdr.bridge, queue_id,
                     drop, form, sampled);
        // A packet has one digest at most.
        if (sampled == 1 && !learn) {
            digest<sample_t>(1, SAMPLE(meta.arrival.key, form, port, hdr.bridge));
        }

        standard.egress_spec = port;
        standard.mcast_grp = flood_group;
        standard.priority = (bit<3>)queue_id;
        if (drop == 1) {
            mark_to_drop(standard);
        } else {
            count_arrivals.apply(port, hdr.bridge);
        }
    }
}

control SwitchEgress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    Depart() depart;

    apply {
        if (standard.egress_port >= LOOP_FIRST_PORT) {
            hdr.loop = LOOP_HEADER(hdr.bridge);
            return;
        }

        rd_drop_t drop = 0;
        depart.apply(hdr.frame, hdr.bridge, standard.egress_port, standard.packet_length,
                     standard.egress_global_timestamp << RD_FRACTION_BITS, drop);
        hdr.bridge.setInvalid();
        hdr.loop.setInvalid();
        if (drop == 1) {
            mark_to_drop(standard);
        }
    }
}

control SwitchDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

control KeepChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

V1Switch(SwitchParser(), KeepChecksums(), SwitchIngress(), SwitchEgress(), KeepChecksums(),
         SwitchDeparser()) main;
