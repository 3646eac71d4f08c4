// A link's allowance for control traffic: one virtual clock at 1/8 of the fast queue's rate, which
// is charged only for the packets that it allows.
//
// Hellos must not lose it to other control traffic. So a flow that leads its first clock, as a
// storm does, gets none of it, and long packets never take the lead past T / 16, up to which short
// ones are allowed.
#pragma once
#include <rd_target.p4>
#include "judge.p4"

#define RD_SHORT_PACKET 0 &&& 0xff00

control RdAllowance(
    in bit<1> running,
    in rd_port_t port,
    in rd_units_t now,
    in bit<1> stale,
    in bit<1> is_control,
    in bit<16> length,
    in rd_units_t cost,
    in rd_units_t first_lead,
    inout bit<1> allowed)
{
    @name(".rd_control_clocks") RD_CELLS(rd_units_t, 512) clocks;

    RD_UPDATE(restart, clocks, rd_units_t, (rd_cell_t)port, bit<1>, allowed,
        cell = now;
        result = 1;)

    // Every packet keeps the clock up, so it is stale only if the link has been idle.
    RD_UPDATE(keep_up, clocks, rd_units_t, (rd_cell_t)port, bit<1>, allowed,
        if (RD_AFTER(cell, now) < 0) {
            cell = now;
        })

#define RD_ALLOW(name, most)                                               \
    RD_UPDATE(name, clocks, rd_units_t, (rd_cell_t)port, bit<1>, allowed,  \
        if (RD_AFTER(cell, now) < -(RD_T / 64)) {                          \
            cell = now;                                                    \
            result = 1;                                                    \
        } else if (RD_AFTER(cell, now) < (most)) {                         \
            cell = cell + cost;                                            \
            result = 1;                                                    \
        })

    RD_ALLOW(allow_short, RD_T / 16)
    RD_ALLOW(allow_long, RD_T / 64)

    @hidden
    action rest() {}

#define RD_ALLOWED_AT(lead)                                                           \
    (1, _, 1, lead, RD_SHORT_PACKET, _)                              : allow_short(); \
    (1, _, 1, lead, _,               RD_UNDER(RD_T / 32))            : allow_long();  \
    (1, _, 1, lead, _,               RD_T / 32 &&& 32w0 - RD_T / 64) : allow_long();

    @hidden
    table steps {
        key = {
            running              : ternary;
            stale                : ternary;
            is_control           : ternary;
            RD_STEPS(first_lead) : ternary @name("first_lead");
            length               : ternary;
            cost                 : ternary;
        }
        actions = { restart; keep_up; allow_short; allow_long; rest; }
        const entries = {
            (1, 1, _, _, _, _) : restart();
            RD_ALLOWED_AT(0)
            RD_ALLOWED_AT(RD_BEHIND)
            (1, _, _, _, _, _) : keep_up();
        }
        const default_action = rest();
    }

    apply {
        steps.apply();
    }
}
