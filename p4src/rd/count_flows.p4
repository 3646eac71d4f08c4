// The timestamp vector. P4Runtime cannot read registers, so each packet that renews a slot counts
// how old the slot was, and the controller works out the number of flows from those counts.
#pragma once
#include <rd_target.p4>

control RdCountFlows(in bool counts, in rd_index_t group, in rd_cell_t slot, in rd_stamp_t epoch)(
    bit<32> slots, bit<32> groups)
{
    RdSlots(slots) vector;
    // By group of flows, parity of the epoch, and age.
    RdCounter(groups << (1 + RD_AGE_BITS)) ages;

    rd_stamp_t age = 0;
    bit<RD_AGE_BITS> capped_age = 0;

    @hidden
    action renewed(bit<RD_AGE_BITS> epochs) {
        capped_age = epochs;
    }

    @hidden
    action current() {}

    @hidden
    table cap_age {
        key = { age : ternary; }
        actions = { renewed; current; }
        const entries = {
            0 &&& RD_EPOCH_MASK : current();
            1 &&& RD_EPOCH_MASK : renewed(1);
            2 &&& RD_EPOCH_MASK : renewed(2);
            3 &&& RD_EPOCH_MASK : renewed(3);
            4 &&& RD_EPOCH_MASK : renewed(4);
        }
        const default_action = renewed(RD_MAX_AGE);
    }

    apply {
        if (counts) {
            vector.apply(slot, epoch, age);
        }
        cap_age.apply();
        if (capped_age != 0) {
            ages.apply(group[14 - RD_AGE_BITS:0] ++ epoch[0:0] ++ capped_age);
        }
    }
}
