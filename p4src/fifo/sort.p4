// TMD and RIO have classes of their own, which take the places of R and D: A and S, or OUT and IN.
#pragma once
#include <fifo_target.p4>

control RdSort(in rd_port_t port, in bit<1> slow_start, in bit<6> dscp, inout bit<1> class) {
    @name(".rd_sort")
    action sort(bit<1> number) {
        class = number;
    }

    @name(".rd_sorting")
    table sorting {
        key = {
            port       : exact @name("port");
            slow_start : ternary @name("slow_start");
            dscp       : ternary @name("dscp");
        }
        actions = { sort; @defaultonly NoAction; }
        const default_action = NoAction();
        size = RD_QUEUES;
    }

    apply {
        sorting.apply();
    }
}
