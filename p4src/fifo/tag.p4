// RIO's edge. A packet of a service profile is IN while the profile has tokens, and OUT otherwise.
#pragma once
#include <fifo_target.p4>
#include "../net/headers.p4"

const bit<6> RD_DSCP_IN = 10;   // AF11
const bit<6> RD_DSCP_OUT = 12;  // AF12

#define RD_PROFILES 128

control RdTag(
    in frame_t frame, in rd_arrival_t packet, in rd_port_t ingress_port, inout bit<6> dscp)
{
    RdRandom() generator;
    @name(".rd_buckets") RdMeter(RD_PROFILES) buckets;
    @name(".rd_tagged") RdCounter(RD_PROFILES * 2) counts;  // by profile, and 1 for OUT

    bool tagged;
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
        key = { FRAME_MATCH(frame, packet.key, ingress_port, dscp, packet.ecn) }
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
