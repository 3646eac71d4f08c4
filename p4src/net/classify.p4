// Chooses a frame's class: by the first of the operator's rules that matches, or else by its DSCP.
// `dscp` is what the frame is to leave with, which a rule may change.
#pragma once
#include "../rd/classify.p4"
#include "headers.p4"
#include "parser.p4"

control Classify(
    in frame_t frame,
    in rd_port_t ingress_port,
    inout rd_arrival_t arrival,
    out bit<6> dscp,
    inout rd_choice_t choice)
{
    RdClassify() by_dscp;

    bit<1> discovery = 0;

    // Tofino's parser cannot do this, because the two headers hold the DSCP at different offsets.
    @hidden
    action read_ipv4() {
        dscp = frame.ipv4_start.dscp;
        arrival.dscp = frame.ipv4_start.dscp;
        arrival.ecn = frame.ipv4_start.ecn;
    }

    @hidden
    action read_ipv6() {
        dscp = frame.ipv6_start.dscp;
        arrival.dscp = frame.ipv6_start.dscp;
        arrival.ecn = frame.ipv6_start.ecn;
    }

    @hidden
    action read_discovery() {
        dscp = frame.ipv6_start.dscp;
        discovery = 1;
        arrival.dscp = DSCP_CS6;
        arrival.ecn = frame.ipv6_start.ecn;
    }

    @hidden
    action read_nothing() {
        dscp = 0;
    }

    // Neighbour discovery is ICMPv6 with a hop limit of 255 (RFC 4861), and is link control.
    @hidden
    table marks {
        key = {
            frame.ipv4_start.isValid() : ternary;
            frame.ipv6_start.isValid() : ternary;
            arrival.key.protocol       : ternary;
            frame.ipv6.hop_limit       : ternary;
        }
        actions = { read_ipv4; read_ipv6; read_discovery; read_nothing; }
        const entries = {
            (true, _, _, _)                 : read_ipv4();
            (_, true, PROTOCOL_ICMPV6, 255) : read_discovery();
            (_, true, _, _)                 : read_ipv6();
        }
        const default_action = read_nothing();
    }

#if RD_WITHOUT_RULES
    apply {
        marks.apply();
        by_dscp.apply(arrival, choice);
    }
#else
    @name(".rd_ruled") RdCounter(RD_RULES) ruled;

    rd_index_t rule = 0;
    bit<1> matched = 0;

    @name(".rd_rule")
    action follow(rd_index_t number, bit<1> traffic_class, bit<1> is_control) {
        rule = number;
        matched = 1;
        choice = { traffic_class, traffic_class, is_control };
    }

    @name(".rd_remark")
    action remark(rd_index_t number, bit<1> traffic_class, bit<1> is_control, bit<6> new_dscp) {
        follow(number, traffic_class, is_control);
        dscp = new_dscp;
    }

    @name(".rd_rules")
    table rules {
        key = {
            FRAME_MATCH(frame, arrival.key, ingress_port, dscp, arrival.ecn)
            discovery : ternary @name("discovery");
        }
        actions = { follow; remark; @defaultonly NoAction; }
        const default_action = NoAction();
        size = RD_RULES;
    }

    apply {
        marks.apply();
        if (rules.apply().miss) {
            by_dscp.apply(arrival, choice);
        }
        if (matched == 1) {
            ruled.apply(rule);
        }
    }
#endif
}
