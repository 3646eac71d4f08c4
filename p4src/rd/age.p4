// Times the span since an event.
#pragma once
#include <rd_target.p4>

// Declares two actions: `renew` for when the event happens, and `read` for the age of its stamp.
// Choose between them in one table, since Tofino's compiler may put two in different stages.
#define RD_AGES(cells, index, stamp, age)                       \
    RD_UPDATE(renew, cells, rd_stamp_t, index, rd_stamp_t, age, \
        cell = stamp;)                                          \
    RD_UPDATE(read, cells, rd_stamp_t, index, rd_stamp_t, age,  \
        result = stamp - cell;)
