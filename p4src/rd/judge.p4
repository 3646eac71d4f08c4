// Judges each flow by two virtual clocks. A flow that outruns the first is heavy, and from then on
// its lead on the second, which runs at its limit, decides its marks and drops.
#pragma once
#include <rd_target.p4>
#include "clock.p4"
#include "shares.p4"

// Patterns for a lead's steps.
#define RD_UNDER_T 0 &&& 0x78
#define RD_UNDER_2T 0 &&& 0x70
#define RD_NEARLY_FULL 28 &&& 0x7c
#define RD_FULL 32 &&& 0x60
#define RD_BEHIND 0x40 &&& 0x40
#define RD_ACK RD_ACK_SIZED(bit<16>)

struct rd_judgement_t {
    bit<1>     owns;        // no other flow in the cell is faster
    bit<1>     pooled;      // all of the cell's flows are judged as one
    bit<1>     heavy;       // the flows that the cell judges are
    rd_units_t first_lead;  // over the rate that makes a flow heavy
    rd_units_t heavy_lead;  // the same, but never below zero, which takes a stage more
    rd_units_t lead;        // over the flow's limit
}

RD_COST_CONTROL(RdHeavyCost, 0)
// A TCP flow is slow under 1/32 of R's limit, where rates vary widely. In D any is under half.
RD_COST_CONTROL(RdRCost, 5)
RD_COST_CONTROL(RdDCost, 1)

control RdJudge(
    in rd_arrival_t packet,
    in bit<16> fingerprint,
    in bit<1> claims_d,
    in rd_terms_t terms,
    in rd_units_t now,
    in rd_stamp_t stamp,
    inout rd_judgement_t judgement)
{
    // Tofino has no stage to spare for choosing among the rates, so each has its own table.
    RdHeavyCost() r_heavy_costs;
    RdHeavyCost() d_heavy_costs;
    RdHeavyCost() r_tcp_costs;
    RdHeavyCost() d_tcp_costs;
    RdRCost() r_costs;
    RdDCost() d_costs;
    @name(".rd_flows_seen") RD_CELLS(rd_stamp_t, RD_FLOWS) last_seen;
    @name(".rd_owners") RdOwners(RD_FLOWS) owners;
    @name(".rd_heavy_clocks") RdClocks(RD_FLOWS) heavy_clocks;
    @name(".rd_limit_clocks") RdClocks(RD_FLOWS) limit_clocks;
    // The time until which a flow is heavy.
    @name(".rd_holds") RD_CELLS(rd_units_t, RD_FLOWS) holds;

    rd_units_t slow_cost = 0;
    bit<1> stale = 0;

    // The classes have separate cells, so that neither pays for the other's bytes.
    bit<RD_FLOW_BITS> index;
#define RD_CELL (rd_cell_t)index

    // Tofino's hash units are too few to join this index as well.
    const bit<RD_FLOW_BITS> D_HALF = RD_FLOWS / 2;

    // A call must not pay for a download that it collides with. R flows that collide are judged
    // as one, since one that changed queues with each vote would be reordered.
    @hidden
    action locate_r() {
        index = (bit<RD_FLOW_BITS>)terms.cell & ~D_HALF;
        judgement.pooled = 1;
    }

    @hidden
    action locate_d() {
        index = (bit<RD_FLOW_BITS>)terms.cell | D_HALF;
        judgement.pooled = terms.by_host;
    }

    // An unmarked stream may be almost as fast as a download, and half of the downloads are slower
    // than their mean. So such a flow is slow under half the rate that made it heavy.
    @hidden
    action pace_stream(in rd_units_t heavy_cost) {
        slow_cost = heavy_cost << 1;
    }

    RD_JOINER(join)
    RD_SEE(see, last_seen, RD_JOIN(join, terms.cell, claims_d), stamp, stale)

    RD_UPDATE(release, holds, rd_units_t, RD_CELL, bit<1>, judgement.heavy,
        cell = now - RD_SKEW;)

    RD_UPDATE(hold, holds, rd_units_t, RD_CELL, bit<1>, judgement.heavy,
        cell = now + 8 * RD_T;
        result = 1;)

    RD_UPDATE(extend, holds, rd_units_t, RD_CELL, bit<1>, judgement.heavy,
        if (RD_AFTER(cell, now) < 0) {
            cell = now - RD_SKEW;
        } else {
            result = 1;
            if (RD_AFTER(cell, now) < 8 * RD_T) {
                cell = cell + slow_cost;
            }
        })

    RD_UPDATE(run_down, holds, rd_units_t, RD_CELL, bit<1>, judgement.heavy,
        if (RD_AFTER(cell, now) < 0) {
            cell = now - RD_SKEW;
        } else {
            result = 1;
        })

    @hidden
    action rest() {}

    // A flow outruns its first clock by a lead of 2 T in R and T in D. One step is enough for a TCP
    // flow that is far past D's share, since its window may take seconds to grow further.
    //
    // It is light again once it has been slow for 8 T, and ACKs do not count toward its speed. A D
    // flow that is not TCP may be a stream that fits, so it stays heavy only while it acts as a
    // download does: it is T ahead of its limit, and heeds the signals short of the full lead.
    @hidden
    table rules {
        key = {
            terms.grades                   : ternary;
            stale                          : ternary;
            judgement.owns                 : ternary;
            judgement.pooled               : ternary;
            claims_d                       : ternary;
            packet.key.protocol            : ternary;
            RD_STEPS(judgement.first_lead) : ternary @name("first_lead");
            RD_STEPS(judgement.lead)       : ternary @name("lead");
            packet.length[15:0]            : ternary @name("length");
        }
        actions = { rest; release; hold; extend; run_down; }
        const entries = {
            (0, _, _, _, _, _,               _,           _,              _) : rest();
            (_, 1, _, _, _, _,               _,           _,              _) : release();
            (_, _, 0, 0, _, _,               _,           _,              _) : run_down();
            (_, _, _, _, _, _,               16 &&& 0x50, _,              _) : hold();
            (_, _, _, _, _, _,               RD_FULL,     _,              _) : hold();
            (_, _, _, _, 1, _,               8 &&& 0x48,  _,              _) : hold();
            (_, _, _, _, _, RD_PROTOCOL_TCP, _,           _,              RD_ACK) : run_down();
            (_, _, _, _, 0, _,               _,           _,              _) : extend();
            (_, _, _, _, _, RD_PROTOCOL_TCP, 0,           _,              _) : extend();
            (_, _, _, _, _, RD_PROTOCOL_TCP, RD_BEHIND,   _,              _) : extend();
            (_, _, _, _, _, RD_PROTOCOL_TCP, _,           RD_FULL,        _) : hold();
            (_, _, _, _, _, RD_PROTOCOL_TCP, _,           _,              _) : extend();
            (_, _, _, _, _, _,               _,           RD_UNDER_T,     _) : run_down();
            (_, _, _, _, _, _,               _,           RD_BEHIND,      _) : run_down();
            (_, _, _, _, _, _,               _,           RD_FULL,        _) : run_down();
            (_, _, _, _, _, _,               _,           RD_NEARLY_FULL, _) : run_down();
            (_, _, _, _, _, _,               _,           _,              _) : extend();
        }
        const default_action = rest();
    }

    apply {
        rd_units_t heavy_cost;
        rd_units_t cost;
        rd_units_t unused;
        if (claims_d == 1) {
            locate_d();
            if (packet.key.protocol == RD_PROTOCOL_TCP) {
                d_tcp_costs.apply(terms.d_tcp_log, heavy_cost, unused);
            } else {
                d_heavy_costs.apply(terms.d_heavy_log, heavy_cost, unused);
            }
            d_costs.apply(terms.d_log, cost, slow_cost);
        } else {
            locate_r();
            if (packet.key.protocol == RD_PROTOCOL_TCP) {
                r_tcp_costs.apply(terms.r_tcp_log, heavy_cost, unused);
            } else {
                r_heavy_costs.apply(terms.r_heavy_log, heavy_cost, unused);
            }
            r_costs.apply(terms.r_log, cost, slow_cost);
        }

        if (terms.grades == 1) {
            see();
            owners.apply(terms.cell, claims_d, fingerprint, packet.length[15:0], judgement.owns);
        }

        heavy_clocks.apply(terms.grades, RD_CELL, now, heavy_cost, stale, judgement.owns,
                           judgement.pooled, judgement.first_lead);
        limit_clocks.apply(terms.grades, RD_CELL, now, cost, stale, judgement.owns,
                           judgement.pooled, judgement.lead);
        if (claims_d == 0 && packet.key.protocol != RD_PROTOCOL_TCP) {
            pace_stream(heavy_cost);
        }
        rules.apply();
        if (judgement.first_lead[31:31] == 0) {
            judgement.heavy_lead = judgement.first_lead;
        }
        RD_FLOOR(judgement.lead)
    }
}
