// Decides a packet's fate. A packet past its deadline is dropped. One that is to carry a signal is
// marked, or dropped if it cannot be. An L4S packet is also marked if it waited past the target.
//
// Without a controller the shares may be too small. Ingress then drops no excess, and a D flow is
// held to its share only while R's queue is in use.
#pragma once
#include <rd_target.p4>
#include "age.p4"

#define RD_FULL_LEAD 4 * RD_T &&& 4 * RD_T

control RdVerdict(
    in rd_departure_t packet,
    in rd_bridge_h bridge,
    in rd_stamp_t stamp,
    in rd_time_t wait,
    in rd_time_t deadline,
    in rd_time_t target,
    in bit<1> signalled,
    out rd_verdict_t verdict)
{
    @name(".rd_r_waited") RdAges(512) r_waited;

    rd_time_t overdue;
    rd_time_t past_target;
    rd_stamp_t r_idle;

    @hidden
    action compare() {
        overdue = wait |-| deadline;
        past_target = wait |-| target;
    }

    @hidden
    action set_verdict(rd_verdict_t value) {
        verdict = value;
    }

    @hidden
    table rules {
        key = {
            overdue           : ternary;
            bridge.unattended : ternary;
            bridge.class      : ternary;
            r_idle[15:1]      : ternary @name("r_idle");
            bridge.lead       : ternary;
            signalled         : ternary;
            past_target       : ternary;
            packet.ecn        : ternary;
        }
        actions = { set_verdict; }
        const entries = {
            (0, 0, _,          _, _,            1, _, 0) : set_verdict(RD_DROP_EARLY);
            (0, 0, _,          _, _,            1, _, _) : set_verdict(RD_MARK);
            (0, 1, RD_CLASS_D, 0, RD_FULL_LEAD, _, _, _) : set_verdict(RD_DROP_EARLY);
            (0, 1, RD_CLASS_D, 0, _,            1, _, 0) : set_verdict(RD_DROP_EARLY);
            (0, 1, RD_CLASS_D, 0, _,            1, _, _) : set_verdict(RD_MARK);
            (0, _, _,          _, _,            _, 0, _) : set_verdict(RD_FORWARD);
            (0, _, RD_CLASS_D, _, _,            _, _, 1) : set_verdict(RD_MARK);
            (0, _, _,          _, _,            _, _, _) : set_verdict(RD_FORWARD);
        }
        const default_action = set_verdict(RD_DROP_LATE);
    }

    apply {
        compare();
        r_waited.apply((rd_cell_t)packet.port, bridge.fast == 0 && past_target != 0, stamp, r_idle);
        rules.apply();
    }
}
