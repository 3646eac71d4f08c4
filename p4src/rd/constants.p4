// The numbers on which RD's controls and the controller must agree. `make p4` copies them to
// compiled/constants.json, where the controller reads them.
#pragma once

// The version of the tables and counters. Raise it whenever a controller would misread a pipeline
// that was built before the change.
#define RD_VERSION 2

// A clock counts ticks of about a microsecond, with this many bits of fraction.
#define RD_FRACTION_BITS 10
// The whole ticks of a clock, and the number of its current span of 2^bits ticks.
#define RD_TICKS(clock) clock[RD_FRACTION_BITS + 31:RD_FRACTION_BITS]
#define RD_STAMP(clock, bits) clock[RD_FRACTION_BITS + bits + 15:RD_FRACTION_BITS + bits]

// A flow's bytes are counted in windows of 2^RD_WINDOW_BITS ticks, and its bursts in shorter ones.
#define RD_WINDOW_BITS 18
#define RD_BURST_BITS 13
// A virtual queue leaks at most once in 2^RD_LEAK_BITS ticks.
#define RD_LEAK_BITS 6
#define RD_RANDOM_BITS 16

// The timestamp vector. The bridge header carries this much of a flow's hash.
#define RD_FLOW_HASH_BITS 16
// The vector of greedy flows is smaller by a factor of 2^RD_GREEDY_SLOT_SHIFT.
#define RD_GREEDY_SLOT_SHIFT 2
// An epoch's number has these bits. Its top bit is always set, so only an unused slot holds zero.
#define RD_EPOCH_MASK 0x7fff
// A slot's age in epochs is counted up to this.
#define RD_MAX_AGE 5

// A counter's index is the queue's number, followed by a field of one of these widths.
#define RD_AGE_BITS 3
#define RD_GRADE_BITS 2
#define RD_VERDICT_BITS 2
#define RD_WAIT_BUCKET_BITS 6

// Sizes that follow from a target's build settings.
#define RD_FLOWS (1 << RD_FLOW_BITS)
#define RD_ALL_LINKS (RD_PIPES * RD_LINKS)
#define RD_QUEUES (RD_ALL_LINKS * 2)
