// Decides a packet's fate. Any packet past its deadline is dropped. A heavy D packet is also
// marked or dropped early, if its wait or the virtual backlog is above its threshold.
#pragma once
#include <rd_target.p4>

control RdVerdict(
    in rd_departure_t packet,
    in rd_time_t wait,
    in rd_time_t deadline,
    in bool charged,
    in rd_time_t wait_threshold,
    in rd_bytes_t backlog_threshold,
    in rd_bytes_t backlog,
    in rd_bytes_t room,
    out rd_verdict_t verdict)
{
    rd_time_t overdue;
    rd_time_t wait_excess;
    rd_bytes_t backlog_excess;

    @hidden
    action compare() {
        overdue = wait |-| deadline;
        wait_excess = wait |-| wait_threshold;
        backlog_excess = backlog |-| backlog_threshold;
    }

    @hidden
    action set_verdict(rd_verdict_t value) {
        verdict = value;
    }

    @hidden
    table rules {
        key = {
            overdue        : ternary;
            charged        : ternary;
            room           : ternary;
            wait_excess    : ternary;
            backlog_excess : ternary;
            packet.ecn     : ternary;
        }
        actions = { set_verdict; }
        const entries = {
            (0, false, _, _, _, _) : set_verdict(RD_FORWARD);
            (0, _,     0, _, _, _) : set_verdict(RD_DROP_EARLY);  // even with ECN: it may be ignored
            (0, _,     _, 0, 0, _) : set_verdict(RD_FORWARD);
            (0, _,     _, _, _, 0) : set_verdict(RD_DROP_EARLY);
            (0, _,     _, _, _, _) : set_verdict(RD_MARK);
        }
        const default_action = set_verdict(RD_DROP_LATE);
    }

    apply {
        compare();
        rules.apply();
    }
}
