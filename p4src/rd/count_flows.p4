// The timestamp vector. P4Runtime cannot read registers, so each packet that renews a slot counts
// how old the slot was, and the controller works out the number of flows from those counts.
#pragma once
#include <rd_target.p4>

control RdCountFlows(in bool counts, in rd_index_t queue, in rd_cell_t slot, in rd_stamp_t epoch)(
    bit<32> slots)
{
    RdStamps(slots) vector;
    // By queue, parity of the epoch, and age.
    RdCounter(RD_QUEUES << (1 + RD_AGE_BITS)) ages;

    rd_stamp_t previous = 0;
    rd_stamp_t age;
    bit<RD_AGE_BITS> capped_age = 0;

    @hidden
    action renewed(bit<RD_AGE_BITS> epochs) {
        capped_age = epochs;
    }

    @hidden
    action current() {}

    @hidden
    table cap_age {
        key = {
            previous : ternary;
            age      : ternary;
        }
        actions = { renewed; current; }
        const entries = {
            (0, _)                   : renewed(RD_MAX_AGE);
            (_, 0 &&& RD_EPOCH_MASK) : current();
            (_, 1 &&& RD_EPOCH_MASK) : renewed(1);
            (_, 2 &&& RD_EPOCH_MASK) : renewed(2);
            (_, 3 &&& RD_EPOCH_MASK) : renewed(3);
            (_, 4 &&& RD_EPOCH_MASK) : renewed(4);
        }
        const default_action = renewed(RD_MAX_AGE);
    }

    apply {
        if (counts) {
            vector.apply(slot, true, epoch, previous);
        }
        age = epoch - previous;
        if (counts) {
            cap_age.apply();
        }
        if (capped_age != 0) {
            ages.apply(queue[14 - RD_AGE_BITS:0] ++ epoch[0:0] ++ capped_age);
        }
    }
}
