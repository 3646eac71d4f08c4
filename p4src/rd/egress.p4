// RD's half of egress. For a packet on a managed link it grades the flow, counts the flows, times
// the flow's signals, reaches a verdict, and counts the packet. Act on the verdict, and strip the
// bridge header.
//
// A pipeline can add a stage that may change the verdict before it is counted. Before it includes
// this file, it defines RD_EXTENSION as that control, and RD_EXTENSION_HEADERS as the type of the
// headers that the control may rewrite. The stage has to run in here, because Tofino 1 cannot place
// other tables beside the long conditional block below.
#pragma once
#include <rd_target.p4>
#include "account.p4"
#include "count_flows.p4"
#include "grade.p4"
#include "signal.p4"
#include "verdict.p4"

control RdEgress(
    in rd_departure_t packet,
    in rd_clock_t now,
    in rd_bridge_h bridge,
#ifdef RD_EXTENSION
    inout RD_EXTENSION_HEADERS headers,
#endif
    out rd_verdict_t verdict)
{
    RdGrade() grader;
    @name(".rd_flows") RdCountFlows(RD_LINKS * 2 * RD_SLOTS, RD_QUEUES) flows;
    // By queue, and by whether they are greedy yet.
    @name(".rd_heavy_flows")
    RdCountFlows(RD_LINKS * 2 * RD_SLOTS >> RD_HEAVY_SLOT_SHIFT, RD_QUEUES * 2) heavy_flows;
    RdSignal() signaller;
    RdVerdict() decide;
    RdAccount() account;

    rd_stamp_t current_epoch;
    rd_index_t queue_index = 0;
    rd_cell_t first_slot = 0;
    bit<RD_FLOW_HASH_BITS> slot_offset = 0;
    rd_time_t deadline_ticks = 0;
    rd_time_t wanted_by = 0;
    rd_cell_t slot;
    rd_time_t departed;
    rd_time_t wait;
    rd_time_t slack;
    rd_stamp_t stamp;
    rd_stamp_t heavy_age = 0;
#if RD_LENGTH_BITS == 16
    rd_length_t length;
#endif

    @name(".rd_set_epoch")
    action set_epoch(rd_stamp_t epoch) {
        current_epoch = epoch;
    }

    @name(".rd_epoch")
    table epochs {
        actions = { set_epoch; }
        default_action = set_epoch(0);
        size = 1;
    }

    // Counters are added up over pipes, so `queue` is unique in the switch. Registers are not, so
    // `base` is unique only in its pipe.
    @name(".rd_serve")
    action serve(
        rd_index_t queue, rd_cell_t base, bit<RD_FLOW_HASH_BITS> mask, rd_time_t deadline,
        rd_time_t target)
    {
        queue_index = queue;
        first_slot = base;
        slot_offset = bridge.flow & mask;
        deadline_ticks = deadline;
        wanted_by = bridge.arrived + target;
    }

    // The controller reads the pipeline's version and the build's sizes from these annotations.
    @name(".rd_queues")
    @rd_version(RD_VERSION) @rd_pipes(RD_PIPES) @rd_links(RD_LINKS) @rd_slots(RD_SLOTS)
    table queues {
        key = {
            packet.port  : exact @name("port");
            bridge.class : exact @name("traffic_class");
        }
        actions = { serve; @defaultonly NoAction; }
        const default_action = NoAction();
        size = RD_QUEUES;
    }

    @hidden action read_ticks() { @in_hash { departed = RD_TICKS(now); } }
    @hidden action read_stamp() { @in_hash { stamp = RD_STAMP(now, RD_T_BITS); } }

    @hidden
    action locate() {
        slot = first_slot | (rd_cell_t)slot_offset;
    }

    @hidden
    action time_wait() {
        wait = departed - bridge.arrived;
        slack = wanted_by - departed;
    }

    apply {
        verdict = RD_FORWARD;
#if RD_LENGTH_BITS == 16
        length = packet.length[RD_LENGTH_BITS - 1:0];
#define RD_LENGTH length
#else
#define RD_LENGTH packet.length
#endif
        epochs.apply();
        if (queues.apply().hit) {
            read_ticks();
            read_stamp();
            locate();
            // On a slow link, a call must not wait for both an R frame and a flood's frame.
            if (bridge.grade == RD_YOUNG && bridge.rising == 1) {
                deadline_ticks = deadline_ticks >> 2;
            }
            time_wait();

            rd_grade_t grade;
            grader.apply(bridge, RD_LENGTH, stamp, heavy_age, grade);

            flows.apply(true, queue_index, slot, current_epoch);
            heavy_flows.apply(bridge.grade == RD_YOUNG, queue_index[14:0] ++ grade[1:1],
                              (rd_cell_t)slot[31:RD_HEAVY_SLOT_SHIFT], current_epoch);

            bit<1> signalled;
            signaller.apply(bridge, packet.ecn, departed, signalled);
            decide.apply(packet, bridge, heavy_age, stamp, wait, deadline_ticks, slack,
                         signalled, verdict);
#ifdef RD_EXTENSION
            RD_EXTENSION.apply(packet, bridge, queue_index, departed, wait, headers, verdict);
#endif
            account.apply(queue_index, wait, grade, verdict);
        }
    }
}
