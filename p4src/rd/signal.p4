// Times the congestion signals of a flow that is ahead of its share. At a lead of 2 T they are 4 T
// apart, and each further step of T / 8 halves that.
//
// The interval is measured on the switch's clock plus 16 times the lead. So signals come sooner
// while the lead grows, and stop as soon as the flow has slowed below its share: a TCP flow gets
// one for each turn of its sawtooth, however large its window is. An L4S flow needs a steady stream
// of marks instead, so its lead counts only twice.
#pragma once
#include <rd_target.p4>
#include "grade.p4"

control RdSignal(in rd_bridge_h bridge, in bit<2> ecn, in rd_time_t departed, out bit<1> signalled)
{
    RdRandom() generator;
    @name(".rd_signal_times") RD_CELLS(rd_time_t, 1 << RD_SIGNAL_BITS) last_signals;

    bit<RD_RANDOM_BITS> random_number;
    rd_time_t weighted_lead;
    rd_time_t l4s_lead;
    rd_time_t time;
    rd_time_t before = 0;
    bit<1> ahead = 0;

    // A cell that is 128 T ahead is left from an earlier wrap.
    RD_UPDATE(try_signal, last_signals, rd_time_t, RD_FLOW_CELL(bridge, RD_SIGNAL_BITS),
              bit<1>, signalled,
        if (RD_AFTER(cell, before) < 0 || RD_AFTER(cell, time) > (128 << RD_T_BITS)) {
            result = 1;
            cell = time;
        })

    @hidden
    action weigh() {
        weighted_lead = bridge.lead >> (RD_UNIT_BITS - 4);
        l4s_lead = bridge.lead >> (RD_UNIT_BITS - 1);
    }

    @hidden action read_time() { time = departed + weighted_lead; }
    @hidden action read_l4s_time() { time = departed + l4s_lead; }

    @hidden
    table times {
        key = { ecn : ternary; }
        actions = { read_time; read_l4s_time; }
        const entries = { 1 : read_l4s_time(); }
        const default_action = read_time();
    }

    // Tofino can add an action's parameter, but not subtract it.
    @hidden
    action space(rd_time_t minus_interval) {
        before = time + minus_interval;
        ahead = 1;
    }

    @hidden
    action spare() {}

#define RD_SPACE(steps) RD_AT_STEP(steps) : space(0 - (32w4 << RD_T_BITS >> (steps - 16)));

    @hidden
    table intervals {
        key = { bridge.lead : ternary @name("lead"); }
        actions = { space; spare; }
        const entries = {
            RD_SPACE(16) RD_SPACE(17) RD_SPACE(18) RD_SPACE(19) RD_SPACE(20) RD_SPACE(21)
            RD_SPACE(22) RD_SPACE(23) RD_SPACE(24) RD_SPACE(25) RD_SPACE(26) RD_SPACE(27)
            RD_SPACE(28) RD_SPACE(29) RD_SPACE(30) RD_SPACE(31) RD_SPACE(32)
        }
        const default_action = spare();
    }

    apply {
        signalled = 0;
        generator.apply(random_number);
        weigh();
        times.apply();
        intervals.apply();
        // At most a quarter of a flow's packets are dropped as signals.
        if (ahead == 1 && (ecn != 0 || random_number[1:0] == 0)) {
            try_signal();
        }
    }
}
