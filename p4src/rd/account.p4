// Counts what was sent, marked and dropped, and how long the sent packets waited.
#pragma once
#include <rd_target.p4>

control RdAccount(
    in rd_index_t queue,
    in rd_time_t wait,
    in rd_grade_t grade,
    in rd_verdict_t verdict)
{
    @name(".rd_sent") RdCounter(RD_QUEUES << RD_GRADE_BITS) sent;  // by queue and grade
    @name(".rd_verdicts") RdCounter(RD_QUEUES << RD_VERDICT_BITS) verdicts;  // by queue and verdict
    @name(".rd_waits") RdCounter(RD_QUEUES << RD_WAIT_BUCKET_BITS) waits;  // by queue and bucket

    bit<RD_WAIT_BUCKET_BITS> wait_bucket;

    @name(".rd_bucket")
    action bucket(bit<RD_WAIT_BUCKET_BITS> number) {
        wait_bucket = number;
    }

    @name(".rd_wait_buckets")
    table wait_buckets {
        key = { wait : ternary @name("wait"); }
        actions = { bucket; }
        const default_action = bucket((1 << RD_WAIT_BUCKET_BITS) - 1);
        size = 1 << RD_WAIT_BUCKET_BITS;
    }

    apply {
        wait_buckets.apply();
        if (verdict != RD_FORWARD) {
            verdicts.apply(queue[15 - RD_VERDICT_BITS:0] ++ verdict);
        }
        if (verdict == RD_FORWARD || verdict == RD_MARK) {
            sent.apply(queue[15 - RD_GRADE_BITS:0] ++ grade);
            waits.apply(queue[15 - RD_WAIT_BUCKET_BITS:0] ++ wait_bucket);
        }
    }
}
