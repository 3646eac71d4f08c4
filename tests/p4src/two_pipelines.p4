// The smallest program with two pipelines, and a select in its parser.
#include <rd_target.p4>
#include <net/parser.p4>

struct nothing_t {}

parser IngressParser(
    packet_in packet, out frame_t frame, out nothing_t meta, out ingress_intrinsic_metadata_t intrinsic)
{
    state start {
        rd_arrival_t unused = { { 0, 0, 0, 0 }, 0, 0, 0, 0 };
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        FrameParser.apply(packet, frame, unused);
        transition accept;
    }
}

control SendIpv6(
    inout frame_t frame,
    inout nothing_t meta,
    in ingress_intrinsic_metadata_t intrinsic,
    in ingress_intrinsic_metadata_from_parser_t from_parser,
    inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
    inout ingress_intrinsic_metadata_for_tm_t for_tm)(PortId_t port)
{
    apply {
        if (frame.ipv6.isValid()) {
            for_tm.ucast_egress_port = port;
        }
    }
}

control IngressDeparser(
    packet_out packet,
    inout frame_t frame,
    in nothing_t meta,
    in ingress_intrinsic_metadata_for_deparser_t for_deparser)
{
    apply {
        packet.emit(frame);
    }
}

parser EgressParser(
    packet_in packet, out nothing_t hdr, out nothing_t meta, out egress_intrinsic_metadata_t intrinsic)
{
    state start {
        packet.extract(intrinsic);
        transition accept;
    }
}

control Idle(
    inout nothing_t hdr,
    inout nothing_t meta,
    in egress_intrinsic_metadata_t intrinsic,
    in egress_intrinsic_metadata_from_parser_t from_parser,
    inout egress_intrinsic_metadata_for_deparser_t for_deparser,
    inout egress_intrinsic_metadata_for_output_port_t for_port)
{
    apply {}
}

control EgressDeparser(
    packet_out packet,
    inout nothing_t hdr,
    in nothing_t meta,
    in egress_intrinsic_metadata_for_deparser_t for_deparser)
{
    apply {}
}

Pipeline(IngressParser(), SendIpv6(8), IngressDeparser(),
         EgressParser(), Idle(), EgressDeparser()) outer;
Pipeline(IngressParser(), SendIpv6(136), IngressDeparser(),
         EgressParser(), Idle(), EgressDeparser()) inner;
Switch(outer, inner) main;
