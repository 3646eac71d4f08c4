// Tells egress how a packet's flow was judged.
#pragma once
#include <rd_target.p4>
#include "judge.p4"

control RdReport(in bit<1> judges, in rd_judgement_t judgement, inout rd_bridge_h bridge) {
    @hidden action light() {}
    @hidden action rising() { bridge.rising = 1; }
    @hidden action heavy() { bridge.grade = RD_YOUNG; }

    @hidden
    action signalled() {
        heavy();
        bridge.lead = judgement.lead;
    }

    @hidden
    action flooding() {
        heavy();
        bridge.rising = 1;
    }

    // Signals go to the fastest D flow of a cell, but not to a flood: one that keeps outrunning R's
    // flows. Ingress drops exactly the excess of those, as it does for every R flow.
    @hidden
    table reports {
        key = {
            judgement.heavy                : ternary;
            judgement.owns                 : ternary;
            judgement.pooled               : ternary;
            judges                         : ternary;
            bridge.class                   : ternary;
            bridge.unattended              : ternary;
            RD_STEPS(judgement.heavy_lead) : ternary @name("heavy_lead");
            RD_STEPS(judgement.lead)       : ternary @name("lead");
        }
        actions = { light; rising; heavy; signalled; flooding; }
        const entries = {
            (0, _, _, _, _,          _, 0 &&& 0x7c,  RD_UNDER_2T) : light();
            (0, _, _, _, _,          _, _,           _)           : rising();
            (_, 0, 0, _, _,          _, _,           _)           : light();
            (_, _, _, _, RD_CLASS_R, _, _,           _)           : heavy();
            (_, 1, _, 1, _,          1, _,           _)           : signalled();
            (_, 1, _, 1, _,          _, RD_UNDER_2T, _)           : signalled();
            (_, 1, _, 1, _,          _, _,           _)           : flooding();
        }
        const default_action = heavy();
    }

    apply {
        reports.apply();
    }
}
