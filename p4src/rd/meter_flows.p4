// Measures what each flow sends, to tell heavy flows from light ones and to police an
// unresponsive D flow before it reaches the queue. It runs on the switch's clock alone, so it goes
// on working without a controller.
#pragma once
#include <rd_target.p4>

control RdMeterFlows(
    in rd_bytes_t length,
    in rd_clock_t now,
    in rd_cell_t flow,
    in rd_port_t port,
    inout rd_bridge_h bridge,
    inout rd_drop_t drop)
{
    // Bytes in each window. The second set is half a window out of step, so that an unresponsive
    // flow is over its limit in at least one of them at all times.
    @name(".rd_window_bytes") RdWindowBytes(RD_FLOWS) window_bytes;
    @name(".rd_offset_bytes") RdWindowBytes(RD_FLOWS) offset_bytes;
    // Bytes in much shorter windows, which spread out what a policed flow may still send.
    @name(".rd_burst_bytes") RdWindowBytes(RD_FLOWS) burst_bytes;
    @name(".rd_heavy_windows") RdStamps(RD_FLOWS) heavy_windows;
    @name(".rd_policed") RdCounter(512) policed;

    rd_bytes_t heavy_limit;
    rd_bytes_t police_limit;
    rd_bytes_t burst_limit;
    rd_bytes_t in_window;
    rd_bytes_t in_offset;
    rd_bytes_t in_burst;
    rd_bytes_t heavy_excess;

    @name(".rd_limit")
    action limit(rd_bytes_t heavy, rd_bytes_t police, rd_bytes_t burst) {
        heavy_limit = heavy;
        police_limit = police;
        burst_limit = burst;
        bridge.one_queue = 0;
        bridge.over = 0;
    }

    @name(".rd_one_queue")
    action one_queue() {
        limit(RD_UNLIMITED, RD_UNLIMITED, RD_UNLIMITED);
        bridge.one_queue = 1;
    }

    @name(".rd_admission")
    table admission {
        key = { port : exact @name("port"); }
        actions = { limit; one_queue; }
        const default_action = limit(RD_UNLIMITED, RD_UNLIMITED, RD_UNLIMITED);
        size = RD_ALL_LINKS;
    }

    @hidden
    action note_window() {
        @in_hash { bridge.window = RD_STAMP(now, RD_WINDOW_BITS); }
    }

    // Tofino compares wide numbers by a saturating subtraction and a match on zero.
    @hidden
    action compare() {
        heavy_excess = in_window |-| heavy_limit;
        in_window = in_window |-| police_limit;
        in_offset = in_offset |-| police_limit;
        in_burst = in_burst |-| burst_limit;
    }

    @hidden
    action admit() {}

    @hidden
    action discard() {
        drop = 1;
    }

    @hidden
    table policing {
        key = {
            bridge.class : ternary;
            in_window    : ternary;
            in_offset    : ternary;
            in_burst     : ternary;
        }
        actions = { admit; discard; }
        const entries = {
            (RD_CLASS_R, _, _, _) : admit();
            (_,          0, 0, _) : admit();
            (_,          _, _, 0) : admit();
        }
        const default_action = discard();
    }

    apply {
        // Half a window later. Tofino adds at most 32 bits, so these are the clock's top ones.
        bit<32> offset_now = now[47:16] + (1 << (RD_FRACTION_BITS + RD_WINDOW_BITS - 17));
        note_window();

        admission.apply();
        if (RD_WORTH_RUNNING(heavy_limit != RD_UNLIMITED)) {
            window_bytes.apply(flow, RD_STAMP(now, RD_WINDOW_BITS), length, in_window);
            offset_bytes.apply(flow, RD_STAMP(offset_now, RD_WINDOW_BITS - 16), length, in_offset);
            burst_bytes.apply(flow, RD_STAMP(now, RD_BURST_BITS), length, in_burst);
            compare();

            if (heavy_excess != 0) {
                bridge.over = 1;
            }
            heavy_windows.apply(flow, heavy_excess != 0, bridge.window, bridge.heavy_window);

            switch (policing.apply().action_run) {
                discard: { policed.apply((rd_index_t)port); }
            }
        } else {
            bridge.heavy_window = 0;
        }
    }
}
