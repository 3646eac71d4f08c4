// Registers that cut time into intervals, and add up what passes in each.
#pragma once
#include <fifo_target.p4>

// Begins an interval at `now` if the last one began before `since`, or before the clock wrapped.
// Gives the start of the interval that this ends, or zero if that goes on.
#define RD_INTERVAL(cell, since, now, ended) \
    ended = 0;                               \
    if (cell < since || cell > now) {        \
        ended = cell;                        \
        cell = now;                          \
    }
RD_REGISTER(RdIntervals, rd_time_t, RD_INTERVAL)

// Gives the bytes that came before a packet in its interval, or the total of an interval that it
// ends. The packet that stands between two intervals counts in neither.
#define RD_BYTE_COUNT(cell, ended, length, bytes) \
    bytes = cell;                                 \
    if (ended != 0) {                             \
        cell = 0;                                 \
    } else {                                      \
        cell = cell |+| length;                   \
    }
RD_REGISTER(RdByteCount, rd_bytes_t, RD_BYTE_COUNT)
