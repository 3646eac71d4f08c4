// Arithmetic that each target wraps in its own externs. These are macros because p4c cannot inline
// a function into Tofino's register actions, or evaluate one in a table's entries.
#pragma once
#include "types.p4"

// How far one time is after another, across the wrap. Tofino's comparison wraps only if the
// subtraction itself is signed.
#define RD_AFTER(a, b) ((int<32>)a - (int<32>)b)
// Packets of different ports may reach a register this many units out of order.
#define RD_SKEW (1 << 20)

// A pattern for a number below a power of two. As a key, a slice would do the same, but Tofino's
// compiler then scatters the field and all that are computed with it, and registers cannot read them.
#define RD_UNDER(limit) 0 &&& 32w0 - (limit)

// 2^(n / 32 - RD_LOG_BIAS), rounded up, for a 64-bit n. Within an octave it is a parabola, which is
// never too low, and at most 0.4% too high.
#define RD_COST(n) (rd_units_t)(                                                    \
    (((32904 + (n & 31) * (670 + 11 * (n & 31))) << (bit<8>)(n >> RD_LOG_BITS)) - 1 \
     >> (15 + RD_LOG_BIAS)) + 1)
// The n for a rate that is so many octaves lower.
#define RD_SLOW_LOG(n, octaves) \
    (n + (octaves << RD_LOG_BITS) < RD_MAX_LOG ? n + (octaves << RD_LOG_BITS) : (bit<64>)RD_MAX_LOG)

// A majority vote by bytes, which the fastest of a cell's flows wins.
#define RD_VOTE(owner, votes, flow, length, owns) \
    owns = 0;                                     \
    if (owner == flow) {                          \
        owns = 1;                                 \
        votes = votes |+| length;                 \
    } else if (votes > length) {                  \
        votes = votes - length;                   \
    } else {                                      \
        owner = flow;                             \
    }

// Renews a slot of the timestamp vector, and gives its age. One that was never used holds zero.
#define RD_RENEW(slot, epoch, age) \
    if (slot == 0) {               \
        age = RD_MAX_AGE;          \
    } else {                       \
        age = epoch - slot;        \
    }                              \
    slot = epoch;

// Grants a burst in each span of time, and one more every so many ticks.
#define RD_RATION(last_span, due, span, now, burst, ticks, granted) \
    granted = 0;                                                    \
    if (last_span != span) {                                        \
        granted = 1;                                                \
        last_span = span;                                           \
        due = now - burst * ticks;                                  \
    } else if (RD_AFTER(due, now) < 0) {                            \
        granted = 1;                                                \
        due = due + ticks;                                          \
    }
