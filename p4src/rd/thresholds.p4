// Draws a packet's two thresholds at random: the wait and the virtual backlog above which it is
// marked or dropped. Low thresholds are drawn rarely, so the probability rises with either quantity.
#pragma once
#include <rd_target.p4>

control RdThresholds(
    in rd_port_t port, out rd_time_t wait_threshold, out rd_bytes_t backlog_threshold)
{
    RdRandom() generator;

    bit<RD_RANDOM_BITS> random_number;

    @name(".rd_set_thresholds")
    action set_thresholds(rd_time_t wait_ticks, rd_bytes_t backlog_bytes) {
        wait_threshold = wait_ticks;
        backlog_threshold = backlog_bytes;
    }

    @name(".rd_curves")
    table curves {
        key = {
            port          : exact @name("port");
            random_number : ternary @name("random_number");
        }
        actions = { set_thresholds; }
        const default_action = set_thresholds(RD_NEVER, RD_UNLIMITED);
        size = RD_ALL_LINKS * 16;
    }

    apply {
        generator.apply(random_number);
        curves.apply();
    }
}
