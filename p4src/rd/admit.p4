// Chooses a packet's queue, or drops it. The fast queue is served first, so a virtual clock at its
// rate tells its backlog. A packet may join only a backlog as short as its precedence allows.
#pragma once
#include <rd_target.p4>
#include "allowance.p4"
#include "clock.p4"
#include "judge.p4"

// A host is busy once it leads 1/8 of the fast queue's rate by T / 32.
#define RD_CALM RD_UNDER(RD_T / 32)
// A light flow is in a burst from a lead of T / 4, which is more than a video keyframe gives it.
#define RD_STEADY 0 &&& 0x7e
RD_COST_CONTROL(RdFastCost, 3)

control RdAdmit(
    in rd_port_t port,
    in rd_choice_t choice,
    in bit<2> ecn,
    in bit<8> protocol,
    in bit<16> length,
    inout rd_terms_t terms,
    in rd_judgement_t judgement,
    in rd_units_t now,
    in rd_stamp_t stamp,
    inout rd_bridge_h bridge,
    out rd_queue_id_t queue_id,
    inout rd_drop_t drop,
    inout rd_outcome_t outcome)
{
    RdFastCost() costs;
    @name(".rd_hosts_seen") RD_CELLS(rd_stamp_t, RD_HOSTS) last_seen;
    @name(".rd_host_clocks") RdClocks(RD_HOSTS) host_clocks;
    RdAllowance() allowance;
    @name(".rd_arrivals") RD_CELLS(rd_units_t, 512) last_arrivals;
    // The time at which the fast queue will be empty.
    @name(".rd_backlogs") RD_CELLS(rd_units_t, 512) backlogs;
    @name(".rd_refusals") RdCounter(512 << RD_REFUSAL_BITS) refusals;

    rd_units_t cost = 0;
    rd_units_t gap = 0;
    rd_units_t growth = 0;  // of the backlog, since the link's last packet
    rd_units_t host_lead = 0;
    rd_units_t latest = 0;
    rd_queue_id_t r_queue_id;
    bit<1> by_host = 0;
    bit<1> stale = 0;
    bit<1> allowed = 0;
    bit<1> exempt = 0;

    RD_UPDATE(find_gap, last_arrivals, rd_units_t, (rd_cell_t)port, rd_units_t, gap,
        if (RD_AFTER(cell, now) < 0 || RD_AFTER(cell, now) >= RD_SKEW) {
            result = now - cell;
            cell = now;
        })

    @hidden
    action find_growth() {
        growth = cost |-| gap;
    }

    @hidden
    action r_queue() {
        latest = now;
        cost = 0;
    }

    @hidden
    action discard() {
        r_queue();
        outcome.excess = 1;
    }

    @hidden
    action admit_control() {
        bridge.fast = 1;
        latest = now + cost;
        exempt = 1;
    }

    @hidden
    action rank() {}

    // Light control traffic joins any backlog. Past its allowance it ranks as unmarked traffic.
    @hidden
    table exemptions {
        key = {
            terms.judges      : ternary;
            choice.is_control : ternary;
            judgement.heavy   : ternary;
            allowed           : ternary;
        }
        actions = { admit_control; rank; }
        const entries = { (1, 1, 0, 1) : admit_control(); }
        const default_action = rank();
    }

#define RD_PRECEDENCE(name)               \
    @hidden action name() {               \
        bridge.fast = 1;                  \
        latest = now + terms.depths.name; \
    }

    RD_PRECEDENCE(ahead)
    RD_PRECEDENCE(unmarked)
    RD_PRECEDENCE(heavy)
    RD_PRECEDENCE(busy_host)
    RD_PRECEDENCE(light)

    // Excess is discarded, unless it can be marked and its flow is not outrunning R's.
    //
    // TCP recovers from a loss, so on a busy host it ranks with the heavy flows, below the calls.
    //
    // A stopped controller may have left rates so high that no flow is heavy. Marking must then
    // gain nothing, so unmarked flows no longer yield. Nor do heavy ones, if R has no reserve.
    @hidden
    table precedences {
        key = {
            bridge.one_queue               : ternary;
            terms.judges                   : ternary;
            bridge.unattended              : ternary;
            bridge.class                   : ternary;
            terms.promotes                 : ternary;
            terms.reserves                 : ternary;
            judgement.heavy                : ternary;
            judgement.owns                 : ternary;
            RD_STEPS(judgement.lead)       : ternary @name("lead");
            RD_STEPS(judgement.heavy_lead) : ternary @name("heavy_lead");
            ecn                            : ternary;
            host_lead                      : ternary;
            protocol                       : ternary;
        }
        actions = { r_queue; discard; ahead; unmarked; heavy; busy_host; light; }
        const entries = {
            (1, _, _, _, _, _, _, _, _,          _,          _, _,       _) : r_queue();
            (_, 1, 0, _, _, _, 1, _, RD_FULL,    _,          0, _,       _) : discard();
            (_, _, _, 1, _, _, 1, 1, RD_FULL,    RD_UNDER_T, _, _,       _) : ahead();
            (_, 1, 0, _, _, _, 1, _, RD_FULL,    _,          _, _,       _) : discard();
            (_, _, 0, 0, 1, _, 0, _, _,          _,          _, _,       _) : unmarked();
            (_, _, 1, 0, 1, _, 0, _, _,          _,          _, _,       _) : light();
            (_, 1, 1, 0, _, 0, _, _, _,          _,          _, _,       _) : light();
            (_, _, _, 0, _, _, _, _, _,          _,          _, _,       _) : r_queue();
            (_, _, _, _, _, _, 1, 1, RD_UNDER_T, _,          _, _,       _) : heavy();
            (_, _, _, _, _, _, 1, 1, _,          _,          _, _,       _) : ahead();
            (_, _, _, _, _, _, _, _, _,          RD_STEADY,  _, RD_CALM, _) : light();
            (_, _, _, _, _, _, _, _, _,          _,          _, _,       RD_PROTOCOL_TCP) : heavy();
            (_, _, _, _, _, _, _, _, _,          RD_STEADY,  _, _,       _) : busy_host();
        }
        const default_action = heavy();
    }

    RD_UPDATE(restart, backlogs, rd_units_t, (rd_cell_t)port, bit<1>, outcome.refused,
        cell = latest;)

    RD_UPDATE(join, backlogs, rd_units_t, (rd_cell_t)port, bit<1>, outcome.refused,
        if (RD_AFTER(cell, latest) < 0) {
            cell = latest;
        } else {
            cell = cell + cost;
        })

    RD_UPDATE(join_if_short, backlogs, rd_units_t, (rd_cell_t)port, bit<1>, outcome.refused,
        if (RD_AFTER(cell, latest) > 0) {
            result = 1;
        } else {
            cell = cell + cost;
        })

    @hidden
    action rest() {}

    @hidden
    table steps {
        key = {
            terms.judges : ternary;
            gap[31:30]   : ternary @name("gap");
            bridge.fast  : ternary;
            growth       : ternary;
            exempt       : ternary;
        }
        actions = { rest; join; join_if_short; restart; }
        const entries = {
            (0, _, _, _, _) : rest();
            (_, 0, 0, _, _) : join();
            (_, 0, _, 0, _) : join();
            (_, 0, _, _, 1) : join();
            (_, 0, _, _, _) : join_if_short();
            (_, _, _, _, _) : restart();
        }
        const default_action = rest();
    }

    // A packet that the fast queue refuses takes `fallback`.
    @name(".rd_use_queue")
    action use_queue(rd_queue_id_t queue, rd_queue_id_t fallback) {
        queue_id = queue;
        r_queue_id = fallback;
    }

    @name(".rd_queue_ids")
    table queue_ids {
        key = { bridge.fast : exact @name("fast"); }
        actions = { use_queue; }
        const default_action = use_queue(0, 0);
        size = 2;
    }

#define RD_HOST (rd_cell_t)terms.host_cell[RD_HOST_BITS - 1:0]
    RD_SEE(see, last_seen, RD_HOST, stamp, stale)

    @hidden
    action see_host() {
        see();
        by_host = 1;
    }

    apply {
        if (RD_WORTH_RUNNING(terms.judges == 1)) {
            rd_units_t host_cost;
            find_gap();
            costs.apply(terms.fast_log, cost, host_cost);
            find_growth();

            if (terms.judges == 1 && choice.claims_d == 1) {
                see_host();
            }
            host_clocks.apply(by_host, RD_HOST, now, host_cost, stale, terms.judges,
                              choice.claims_d, host_lead);
            allowance.apply(terms.judges, port, now, gap[31:31], choice.is_control, length,
                            host_cost, judgement.first_lead, allowed);
            RD_FLOOR(host_lead)

            // The register cannot take a cost, the time and a depth. But a packet that does not
            // make the backlog grow needs no depth, and one that does finds the clock running.
            // The first kind leaves a backlog of at least its own cost, and forgives a shorter one.
            if (growth == 0) {
                terms.depths = { cost, cost, cost, cost, cost };
            }
        }
        outcome.heavy = judgement.heavy;
        switch (exemptions.apply().action_run) {
            rank: { precedences.apply(); }
        }
        steps.apply();
        queue_ids.apply();

        if (outcome.excess == 1 || outcome.refused == 1 && bridge.class == RD_CLASS_D) {
            refusals.apply(
                (rd_index_t)(port ++ bridge.class ++ outcome.refused ++ judgement.heavy));
            drop = 1;
        } else if (outcome.refused == 1 ||
                   terms.judges == 1 && judgement.heavy == 0 && bridge.fast == 0) {
            bridge.grade = RD_YIELDED;
            bridge.fast = 0;
            queue_id = r_queue_id;
        }
    }
}
