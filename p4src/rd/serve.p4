// The stages of egress that lead to a verdict. RdEgress applies them, and then counts the packet.
// A pipeline that wants a say in the verdict applies RdServe and RdAccount itself.
#pragma once
#include <rd_target.p4>
#include "count_flows.p4"
#include "grade.p4"
#include "thresholds.p4"
#include "verdict.p4"
#include "virtual_queue.p4"

control RdServe(
    in rd_departure_t packet,
    in rd_clock_t now,
    in rd_bridge_h bridge,
    out rd_service_t service,
    out rd_verdict_t verdict)
{
    RdGrade() grader;
    @name(".rd_flows") RdCountFlows(RD_LINKS * 2 * RD_SLOTS) flows;
    @name(".rd_greedy_flows")
    RdCountFlows(RD_LINKS * 2 * RD_SLOTS >> RD_GREEDY_SLOT_SHIFT) greedy_flows;
    RdThresholds() thresholds;
    RdVirtualQueue() virtual_queue;
    RdVerdict() decide;

    rd_stamp_t current_epoch;
    rd_cell_t first_slot = 0;
    bit<RD_FLOW_HASH_BITS> slot_offset = 0;
    rd_time_t deadline_ticks = 0;
    rd_cell_t slot;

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
        rd_index_t queue, rd_cell_t base, bit<RD_FLOW_HASH_BITS> mask, rd_time_t deadline)
    {
        service.managed = true;
        service.queue = queue;
        first_slot = base;
        slot_offset = bridge.flow & mask;
        deadline_ticks = deadline;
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

    @hidden
    action stamp() {
        @in_hash { service.departed = RD_TICKS(now); }
    }

    @hidden
    action locate() {
        slot = first_slot | (rd_cell_t)slot_offset;
    }

    apply {
        bool heavy;
        bool charged = false;
        rd_time_t wait_threshold;
        rd_bytes_t backlog_threshold;
        rd_bytes_t backlog;
        rd_bytes_t room;

        service = { false, 0, 0, 0, RD_LIGHT };
        verdict = RD_FORWARD;
        epochs.apply();
        if (queues.apply().hit) {
            stamp();
            service.wait = service.departed - bridge.arrived;
            grader.apply(bridge, packet.length, heavy, service.grade);

            locate();
            flows.apply(true, service.queue, slot, current_epoch);
            greedy_flows.apply(service.grade == RD_GREEDY, service.queue,
                               (rd_cell_t)slot[31:RD_GREEDY_SLOT_SHIFT], current_epoch);

            if (heavy && bridge.class == RD_CLASS_D) {
                charged = true;
            }
            thresholds.apply(packet.port, wait_threshold, backlog_threshold);
            virtual_queue.apply(packet, now, charged, backlog_threshold, backlog, room);
            decide.apply(packet, service.wait, deadline_ticks, charged, wait_threshold,
                         backlog_threshold, backlog, room, verdict);
        }
    }
}
