// Decides a packet's fate. A packet past its deadline is dropped. One that is to carry a signal is
// marked, or dropped if it cannot be. An L4S packet in D is also marked if it waited past the
// target. One that a rule keeps in R is not, or R's long queue would starve it (RFC 9331, 5.4.1.2).
//
// A flow with a long RTT overshoots a little further in each turn of its sawtooth. Past a lead of
// 3 T all its ECT(0) packets are therefore marked, to keep it from the full lead.
//
// A flow may be at the full lead by the time it turns heavy. Ingress lets its excess through if it
// can be marked, and it is dropped here only once the flow has been heavy for 8 T.
//
// Without a controller the shares may be too small. Ingress then drops no excess, and a D flow is
// held to its share only while R's queue is in use.
#pragma once
#include <rd_target.p4>
#include "age.p4"

#define RD_FULL_LEAD 4 * RD_T &&& 4 * RD_T
#define RD_IN_TIME 0 &&& 1 << 31
#define RD_PAST_3T 3 * RD_T &&& 3 * RD_T

control RdVerdict(
    in rd_departure_t packet,
    in rd_bridge_h bridge,
    in rd_stamp_t heavy_age,
    in rd_stamp_t stamp,
    in rd_time_t wait,
    in rd_time_t deadline,
    in rd_time_t slack,  // by which the wait is short of the target
    in bit<1> signalled,
    out rd_verdict_t verdict)
{
    @name(".rd_r_waited") RD_CELLS(rd_stamp_t, 512) r_waited;

    rd_time_t overdue;
    rd_stamp_t r_idle = 0;

    @hidden
    action compare() {
        overdue = wait |-| deadline;
    }

    RD_AGES(r_waited, (rd_cell_t)packet.port, stamp, r_idle)

    @hidden
    table timer {
        key = {
            bridge.fast : ternary;
            slack       : ternary;
        }
        actions = { renew; read; @defaultonly NoAction; }
        const entries = {
            (_, RD_IN_TIME) : read();
            (0, _)          : renew();
            (_, _)          : read();
        }
        const default_action = NoAction();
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
            r_idle[15:1]      : ternary @name("r_idle");
            bridge.lead       : ternary;
            heavy_age[15:3]   : ternary @name("heavy_age");
            signalled         : ternary;
            slack             : ternary;
            packet.ecn        : ternary;
            bridge.class      : ternary;
        }
        actions = { set_verdict; }
        const entries = {
            (0, 0, _, RD_FULL_LEAD, _, _, _,          0, _) : set_verdict(RD_DROP_EARLY);
            (0, 0, _, RD_FULL_LEAD, 0, _, _,          _, _) : set_verdict(RD_MARK);
            (0, 0, _, RD_FULL_LEAD, _, _, _,          _, _) : set_verdict(RD_DROP_EARLY);
            (0, 0, _, RD_PAST_3T,   _, _, _,          2, _) : set_verdict(RD_MARK);
            (0, 0, _, _,            _, 1, _,          0, _) : set_verdict(RD_DROP_EARLY);
            (0, 0, _, _,            _, 1, _,          _, _) : set_verdict(RD_MARK);
            (0, 1, 0, RD_FULL_LEAD, _, _, _,          _, _) : set_verdict(RD_DROP_EARLY);
            (0, 1, 0, _,            _, 1, _,          0, _) : set_verdict(RD_DROP_EARLY);
            (0, 1, 0, _,            _, 1, _,          _, _) : set_verdict(RD_MARK);
            (0, _, _, _,            _, _, RD_IN_TIME, _, _) : set_verdict(RD_FORWARD);
            (0, _, _, _,            _, _, _,          1, 1) : set_verdict(RD_MARK);
            (0, _, _, _,            _, _, _,          _, _) : set_verdict(RD_FORWARD);
        }
        const default_action = set_verdict(RD_DROP_LATE);
    }

    apply {
        compare();
        timer.apply();
        rules.apply();
    }
}
