// ratedelay for Tofino 1 and 2.
#include <rd_target.p4>
#include "../net/arrive.p4"
#include "../net/depart.p4"
#include "../net/forward.p4"
#include "../net/parser.p4"
#include "unparsed.p4"

const DigestType_t LEARN = 1;
const DigestType_t SAMPLED = 2;

struct headers_t {
    rd_bridge_h bridge;
    frame_t     frame;
}

struct metadata_t {
    rd_arrival_t arrival;
    rd_port_t    ingress_port;  // for the digests
    bit<8>       form;
    rd_port_t    port;
}

struct nothing_t {}

parser SwitchIngressParser(
    packet_in packet,
    out headers_t hdr,
    out metadata_t meta,
    out ingress_intrinsic_metadata_t intrinsic)
{
    FrameParser() frame_parser;

    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        meta = { { { 0, 0, 0, 0 }, 0, 0, 0, 0 }, 0, 0, NO_PORT };
        frame_parser.apply(packet, hdr.frame, meta.arrival);
        transition accept;
    }
}

control SwitchIngress(
    inout headers_t hdr,
    inout metadata_t meta,
    in ingress_intrinsic_metadata_t intrinsic,
    in ingress_intrinsic_metadata_from_parser_t from_parser,
    inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
    inout ingress_intrinsic_metadata_for_tm_t for_tm)
{
    Forward() forward;
    Arrive() arrive;

    apply {
        bool learn = false;
        forward.apply(hdr.frame.ethernet, intrinsic.ingress_port, meta.port, for_tm.mcast_grp_a,
                      learn, for_deparser.drop_ctl);
        if (learn) {
            for_deparser.digest_type = LEARN;
            meta.ingress_port = intrinsic.ingress_port;
        }
        if (meta.port != NO_PORT) {
            for_tm.ucast_egress_port = meta.port;
        }

        DropUnparsed.apply(from_parser.parser_err, hdr.frame, for_deparser.drop_ctl);
        bit<1> sampled = 0;
        arrive.apply(hdr.frame, meta.arrival, intrinsic.ingress_port, meta.port,
                     from_parser.global_tstamp, hdr.bridge, for_tm.qid, for_deparser.drop_ctl,
                     meta.form, sampled);
        // A packet has one digest at most.
        if (sampled == 1 && !learn) {
            for_deparser.digest_type = SAMPLED;
        }
    }
}

control SwitchIngressDeparser(
    packet_out packet,
    inout headers_t hdr,
    in metadata_t meta,
    in ingress_intrinsic_metadata_for_deparser_t for_deparser)
{
    Digest<learn_t>() learn;
#if !RD_WITHOUT_SAMPLING
    Digest<sample_t>() sample;
#endif

    apply {
        if (for_deparser.digest_type == LEARN) {
            learn.pack({ hdr.frame.ethernet.source, meta.ingress_port });
        }
#if !RD_WITHOUT_SAMPLING
        if (for_deparser.digest_type == SAMPLED) {
            sample.pack(SAMPLE(meta.arrival.key, meta.form, meta.port, hdr.bridge));
        }
#endif
        packet.emit(hdr);
    }
}

parser SwitchEgressParser(
    packet_in packet,
    out headers_t hdr,
    out nothing_t meta,
    out egress_intrinsic_metadata_t intrinsic)
{
    FrameParser() frame_parser;

    state start {
        rd_arrival_t unused = { { 0, 0, 0, 0 }, 0, 0, 0, 0 };
        packet.extract(intrinsic);
        packet.extract(hdr.bridge);
        frame_parser.apply(packet, hdr.frame, unused);
        transition accept;
    }
}

control SwitchEgress(
    inout headers_t hdr,
    inout nothing_t meta,
    in egress_intrinsic_metadata_t intrinsic,
    in egress_intrinsic_metadata_from_parser_t from_parser,
    inout egress_intrinsic_metadata_for_deparser_t for_deparser,
    inout egress_intrinsic_metadata_for_output_port_t for_port)
{
    Depart() depart;

    apply {
        // With a cast, the compiler leaves no room above the field for the upper half.
        rd_bytes_t length = 0;
        length[15:0] = intrinsic.pkt_length;
        depart.apply(hdr.frame, hdr.bridge, intrinsic.egress_port, length,
                     from_parser.global_tstamp, for_deparser.drop_ctl);
    }
}

control SwitchEgressDeparser(
    packet_out packet,
    inout headers_t hdr,
    in nothing_t meta,
    in egress_intrinsic_metadata_for_deparser_t for_deparser)
{
    apply {
        packet.emit(hdr.frame);
    }
}

Pipeline(SwitchIngressParser(), SwitchIngress(), SwitchIngressDeparser(),
         SwitchEgressParser(), SwitchEgress(), SwitchEgressDeparser()) pipe;
Switch(pipe) main;
