// The queue that a link's heavy D flows would build if they were served at just their share. They
// get their congestion signals from it, so the real D queue can be served first and stay empty.
#pragma once
#include <rd_target.p4>

control RdVirtualQueue(
    in rd_departure_t packet,
    in rd_clock_t now,
    in bool charged,
    in rd_bytes_t backlog_threshold,
    out rd_bytes_t backlog,
    out rd_bytes_t room)
{
    @name(".rd_ticks") RdStamps(RD_ALL_LINKS) ticks;
    @name(".rd_backlogs") RdBacklogs(RD_ALL_LINKS) backlogs;
    RdMin() least;

    bool has_virtual_queue = false;
    rd_cell_t cell = 0;
    rd_stamp_t mask = 0;
    rd_stamp_t tick;
    rd_bytes_t step_bytes = 0;  // what the packet takes off the backlog, or adds to it
    rd_bytes_t depth_bytes = 0;
    bit<1> drops_excess = 0;

    @name(".rd_set_virtual_queue")
    action set_virtual_queue(
        rd_cell_t link, rd_stamp_t tick_mask, rd_bytes_t leak, rd_bytes_t depth, bit<1> strict)
    {
        has_virtual_queue = true;
        cell = link;
        mask = tick_mask;
        step_bytes = leak;
        depth_bytes = depth;
        drops_excess = strict;
    }

    @name(".rd_virtual_queues")
    table virtual_queues {
        key = { packet.port : exact @name("port"); }
        actions = { set_virtual_queue; @defaultonly NoAction; }
        const default_action = NoAction();
        size = RD_ALL_LINKS;
    }

    // Doing this in the table's action would move `ticks` into a stage that has no stateful ALU free.
    @hidden
    action read_tick() {
        tick = RD_STAMP(now, RD_LEAK_BITS) & mask;
    }

    @hidden
    action pay_from_leak() {
        step_bytes = step_bytes |-| packet.length;
    }

    @hidden
    action join() {
        step_bytes = packet.length;
    }

    apply {
        virtual_queues.apply();
        // A packet that will be dropped rather than marked must not join the queue.
        if (packet.ecn == 0) {
            least.apply(depth_bytes, backlog_threshold);
        }

        // Nothing here can multiply a rate by a time. Instead the link's first packet in each
        // tick, of either class, takes off a fixed leak, which is larger than any packet.
        read_tick();
        rd_stamp_t last_tick = 0;
        if (has_virtual_queue) {
            ticks.apply(cell, true, tick, last_tick);
        }
        bool leaks = tick != last_tick;
        if (leaks) {
            if (charged) {
                pay_from_leak();
            }
        } else if (charged) {
            join();
        } else {
            step_bytes = 0;
        }

        backlog = 0;
        if (has_virtual_queue) {
            backlogs.apply(cell, leaks, step_bytes, depth_bytes, backlog);
        }
        if (drops_excess == 1) {
            room = depth_bytes |-| backlog;
        } else {
            room = RD_UNLIMITED;
        }
    }
}
