// RIO's edge. A packet of a service profile is IN while the profile has tokens, and OUT otherwise.
#pragma once
#include <fifo_target.p4>

const bit<6> RD_DSCP_IN = 10;   // AF11
const bit<6> RD_DSCP_OUT = 12;  // AF12

#define RD_PROFILES 128

control RdTag(
    in rd_flow_key_t flow, in bool ipv6, in rd_port_t ingress_port, inout bit<6> dscp, out bool tagged)
{
    RdRandom() generator;
    @name(".rd_buckets") RdMeter(RD_PROFILES) buckets;
    @name(".rd_tagged") RdCounter(RD_PROFILES * 2) counts;  // by profile, and 1 for OUT

    bool profiled = false;
    rd_index_t profile = 0;
    bit<16> in_probability = 0;
    bit<16> random_number;
    bit<16> above_probability;
    rd_colour_t colour = 1;  // 0 is green
    bit<1> is_out = 1;

    // The time-sliding window tags OUT at random, with a probability that the controller updates.
    @name(".rd_profile")
    action use_profile(rd_index_t number, bit<16> probability) {
        tagged = true;
        profiled = true;
        profile = number;
        in_probability = probability;
    }

    @name(".rd_distrust")
    action distrust() {
        tagged = true;
    }

    @name(".rd_trust")
    action trust() {
        tagged = false;
    }

    @name(".rd_profiles")
    table profiles {
        key = {
            ingress_port     : ternary @name("port");
            dscp             : ternary @name("dscp");
            ipv6             : ternary @name("ipv6");
            flow.source      : ternary @name("source");
            flow.destination : ternary @name("destination");
            flow.protocol    : ternary @name("protocol");
            flow.ports       : ternary @name("ports");
        }
        actions = { use_profile; distrust; trust; }
        const default_action = trust();
        size = RD_PROFILES * 4;
    }

    @hidden
    action compare() {
        above_probability = random_number |-| in_probability;
    }

    apply {
        profiles.apply();
        if (RD_WORTH_RUNNING(tagged)) {
            generator.apply(random_number);
            compare();
            if (profiled && above_probability == 0) {
                buckets.apply(profile, colour);
            }
            if (colour == 0) {
                dscp = RD_DSCP_IN;
                is_out = 0;
            } else if (tagged) {
                dscp = RD_DSCP_OUT;
            }
            if (profiled) {
                counts.apply(profile[14:0] ++ is_out);
            }
        }
    }
}

// Writes a new tag into an IPv4 header, and updates the checksum as RdMarkIpv4 does.
control RdRetagIpv4(inout bit<6> dscp, in bit<6> tag, inout bit<16> checksum) {
    @hidden
    action retag(bit<6> value, bit<16> step) {
        dscp = value;
        checksum = checksum + step;
    }

    // The checksum falls by four times the DSCP's rise, and by one more if that borrows.
    @hidden
    table steps {
        key = {
            dscp     : ternary;
            tag      : ternary;
            checksum : ternary;
        }
        actions = { retag; NoAction; }
        const entries = {
            (0,  10, 0 &&& 0xffe0)      : retag(10, 0x10000 - 41);
            (0,  10, 32 &&& 0xfff8)     : retag(10, 0x10000 - 41);
            (0,  10, _)                 : retag(10, 0x10000 - 40);
            (0,  12, 0 &&& 0xffe0)      : retag(12, 0x10000 - 49);
            (0,  12, 32 &&& 0xfff0)     : retag(12, 0x10000 - 49);
            (0,  12, _)                 : retag(12, 0x10000 - 48);
            (10, 12, 0 &&& 0xfff8)      : retag(12, 0x10000 - 9);
            (10, 12, _)                 : retag(12, 0x10000 - 8);
            (12, 10, 0xfff7)            : retag(10, 9);
            (12, 10, 0xfff8 &&& 0xfff8) : retag(10, 9);
            (12, 10, _)                 : retag(10, 8);
        }
        const default_action = NoAction();
    }

    apply {
        steps.apply();
    }
}
