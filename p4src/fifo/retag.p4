// Runs RIO's tagger on a frame, and writes the tag into its IP header.
#pragma once
#include "tag.p4"
#include "../net/headers.p4"

control Retag(inout frame_t frame, in rd_flow_key_t key, in rd_port_t ingress_port, inout bit<6> dscp) {
    RdTag() tag;
    RdRetagIpv4() retag_ipv4;

    apply {
        bool tagged;
        tag.apply(key, frame.ipv6.isValid(), ingress_port, dscp, tagged);
        if (tagged) {
            if (frame.ipv4_start.isValid()) {
                retag_ipv4.apply(frame.ipv4_start.dscp, dscp, frame.ipv4.checksum);
            } else if (frame.ipv6_start.isValid()) {
                frame.ipv6_start.dscp = dscp;
            }
        }
    }
}
