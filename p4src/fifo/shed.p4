// Drops a part of a class before the queue. Where a packet dropped in egress has already used the
// link's time, dropping there cannot drain the queue, so the controller moves lasting loss here.
#pragma once
#include <fifo_target.p4>

control RdShed(in rd_port_t port, in bit<1> class, inout rd_drop_t drop, inout bit<1> early) {
    RdRandom() generator;
    @name(".rd_shed") RdCounter(RD_QUEUES) shed;

    rd_index_t queue_index;
    bit<16> pass_probability;
    bit<16> random_number;
    bit<16> above_probability;

    @name(".rd_thin")
    action thin(rd_index_t queue, bit<16> probability) {
        queue_index = queue;
        pass_probability = probability;
    }

    @name(".rd_shedding")
    table shedding {
        key = {
            port  : exact @name("port");
            class : exact @name("traffic_class");
        }
        actions = { thin; }
        const default_action = thin(0, 0xffff);
        size = RD_QUEUES;
    }

    @hidden
    action compare() {
        above_probability = random_number |-| pass_probability;
    }

    apply {
        shedding.apply();
        generator.apply(random_number);
        compare();
        if (above_probability != 0) {
            drop = 1;
            early = 1;
            shed.apply(queue_index);
        }
    }
}
