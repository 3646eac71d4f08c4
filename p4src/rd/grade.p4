// Grades a packet's flow. A flow stays heavy for eight windows (2 s) after it last crossed the
// threshold, which carries TCP over a timeout. It is greedy once it has been heavy for as
// long, which most short transfers never are. Frames under 128 bytes are never greedy: the ACKs of
// a fast flow the other way are heavy, and would claim a share that they cannot use.
#pragma once
#include <rd_target.p4>

control RdGrade(in rd_bridge_h bridge, in rd_bytes_t length, out bool heavy, out rd_grade_t grade) {
    @name(".rd_heavy_since") RdStamps(1 << 16) heavy_since;

    rd_stamp_t quiet_windows;
    rd_stamp_t since = 0;
    rd_stamp_t heavy_windows;

    @hidden
    action time_quiet() {
        quiet_windows = bridge.window - bridge.heavy_window;
    }

    @hidden
    action time_heavy() {
        heavy_windows = bridge.window - since;
    }

    @hidden
    action stay() {}

    @hidden
    action promote() {
        grade = RD_GREEDY;
    }

    // As an `if` this takes two of Tofino's logical tables, in a stage that has room for one.
    @hidden
    table promotion {
        key = {
            length[15:7]        : ternary @name("length");
            bridge.heavy_window : ternary;
            heavy_windows[15:3] : ternary @name("heavy_windows");
            quiet_windows[15:3] : ternary @name("quiet_windows");
        }
        actions = { stay; promote; }
        const entries = {
            (0, _, _, _) : stay();
            (_, 0, _, _) : stay();
            (_, _, 0, _) : stay();
            (_, _, _, 0) : promote();
        }
        const default_action = stay();
    }

    apply {
        heavy = false;
        grade = RD_LIGHT;
        time_quiet();
        bool was_heavy = bridge.heavy_window != 0 && quiet_windows[15:3] == 0;
        if (was_heavy || bridge.over == 1) {
            heavy = true;
            grade = RD_YOUNG;
            heavy_since.apply((rd_cell_t)bridge.flow, !was_heavy, bridge.window, since);
        }
        time_heavy();
        promotion.apply();
    }
}
