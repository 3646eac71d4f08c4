// Counts a link's flows as their packets arrive, before the queue can drop them, as the thesis does.
// Tofino has no such stage: its pipes share no register, so each would need every link's vector.
#pragma once
#include <rd_target.p4>
#include "../rd/count_flows.p4"

control CountArrivals(in rd_port_t port, in rd_bridge_h bridge) {
    @name(".rd_arriving_flows") RdCountFlows(RD_LINKS * 2 * RD_SLOTS, RD_QUEUES) flows;

    rd_stamp_t current_epoch = 0;
    rd_index_t queue_index = 0;
    rd_cell_t slot = 0;

    @name(".rd_set_arrival_epoch")
    action set_epoch(rd_stamp_t epoch) {
        current_epoch = epoch;
    }

    @name(".rd_arrival_epoch")
    table epochs {
        actions = { set_epoch; }
        default_action = set_epoch(0);
        size = 1;
    }

    @name(".rd_count_arrival")
    action locate(rd_index_t queue, rd_cell_t base, bit<RD_FLOW_HASH_BITS> mask) {
        queue_index = queue;
        slot = base | (rd_cell_t)(bridge.flow & mask);
    }

    @name(".rd_arriving")
    table queues {
        key = {
            port         : exact @name("port");
            bridge.class : exact @name("traffic_class");
        }
        actions = { locate; @defaultonly NoAction; }
        const default_action = NoAction();
        size = RD_QUEUES;
    }

    apply {
        if (queues.apply().hit) {
            epochs.apply();
            flows.apply(true, queue_index, slot, current_epoch);
        }
    }
}
