// Virtual clocks. A cell holds the time at which its flow would have finished sending, had it kept
// to its rate, and the flow's lead is how far off that time is:
//
//     lead = finish - now        finish = finish + length / rate
//
// A clock that has fallen behind is set to the present. Tofino 1's stateful ALU takes two inputs
// from the packet and cannot add one to the other, so the packet that does this is not charged.
// A clock may therefore first lag by more than a packet's cost, and a lead may be below zero.
#pragma once
#include <rd_target.p4>

// A clock wraps in 64 T, so one that has not been touched for 32 T would seem to be ahead. A stamp
// beside it, which counts spans of 4 T, says when it is stale.
#define RD_SEEN_BITS (RD_T_BITS + 2)

#define RD_SEE(name, cells, index, stamp, stale)                                          \
    RD_UPDATE(name, cells, rd_stamp_t, index, bit<1>, stale,                              \
        if ((int<16>)stamp - (int<16>)cell < 0 || (int<16>)stamp - (int<16>)cell > 6) {   \
            result = 1;                                                                   \
        }                                                                                 \
        cell = stamp;)

// Takes a lead that is below zero as none. It is separate so that it can share a later stage.
#define RD_FLOOR(lead) if (lead[31:31] == 1) { lead = 0; }

// A packet is charged if its flow `owns` the cell, or if the cell's flows are `pooled`.
control RdClocks(
    in bit<1> running,
    in rd_cell_t index,
    in rd_units_t now,
    in rd_units_t cost,
    in bit<1> stale,
    in bit<1> owns,
    in bit<1> pooled,
    inout rd_units_t lead)(bit<32> size)
{
    RD_CELLS(rd_units_t, size) cells;

    RD_UPDATE(restart, cells, rd_units_t, index, rd_units_t, lead,
        cell = now;)

    // A packet that meets the full lead is excess, and is not charged.
#define RD_CHARGE(name, lag)                                    \
    RD_UPDATE(name, cells, rd_units_t, index, rd_units_t, lead, \
        if (RD_AFTER(cell, now) < -(lag)) {                     \
            cell = now;                                         \
        } else {                                                \
            result = cell - now;                                \
            if (RD_AFTER(cell, now) < 4 * RD_T) {               \
                cell = cell + cost;                             \
            }                                                   \
        })

    RD_CHARGE(charge_little, RD_T / 16)
    RD_CHARGE(charge, RD_T / 2)

    RD_UPDATE(keep_up, cells, rd_units_t, index, rd_units_t, lead,
        if (RD_AFTER(cell, now) < 0) {
            cell = now;
        })

    @hidden
    action rest() {}

    @hidden
    table steps {
        key = {
            running : ternary;
            stale   : ternary;
            owns    : ternary;
            pooled  : ternary;
            cost    : ternary;
        }
        actions = { restart; keep_up; charge_little; charge; rest; }
        const entries = {
            (1, 1, _, _, _)                   : restart();
            (1, _, 0, 0, _)                   : keep_up();
            (1, _, _, _, RD_UNDER(RD_T / 16)) : charge_little();
            (1, _, _, _, _)                   : charge();
        }
        const default_action = rest();
    }

    apply {
        steps.apply();
    }
}
