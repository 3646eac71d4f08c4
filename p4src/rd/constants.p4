// The numbers on which RD's controls and the controller must agree. `make p4` copies them to
// compiled/constants.json, where the controller reads them.
#pragma once

// The version of the tables and counters. Raise it whenever a controller would misread a pipeline
// that was built before the change.
#define RD_VERSION 5

// A clock counts ticks of about a microsecond, with this many bits of fraction.
#define RD_FRACTION_BITS 10
// The whole ticks of a clock, and the number of its current span of 2^bits ticks.
#define RD_TICKS(clock) clock[RD_FRACTION_BITS + 31:RD_FRACTION_BITS]
#define RD_STAMP(clock, bits) clock[RD_FRACTION_BITS + bits + 15:RD_FRACTION_BITS + bits]

// Virtual clocks count units of 2^-RD_UNIT_BITS ticks, or about 4 ns.
#define RD_UNIT_BITS 8
#define RD_UNITS(clock) clock[RD_FRACTION_BITS - RD_UNIT_BITS + 31:RD_FRACTION_BITS - RD_UNIT_BITS]
// T, the time that every limit on a lead is a multiple of, is 2^RD_T_BITS ticks: about 0.27 s.
#define RD_T_BITS 18
#define RD_T (1 << (RD_T_BITS + RD_UNIT_BITS))

// A lead is judged in steps of T / 8. A flow's clock stops at the full lead of 32 steps.
#define RD_STEPS(lead) lead[RD_T_BITS + RD_UNIT_BITS + 3:RD_T_BITS + RD_UNIT_BITS - 3]
// The same as a pattern for the whole lead.
#define RD_AT_STEP(steps) (steps) * (RD_T / 8) &&& 0 - (bit<32>)(RD_T / 8)

// A frame's cost is its length over a rate. No target is asked to divide: both are logarithms,
// with 2^RD_LOG_BITS steps to an octave, and a sum of 0 means 2^-RD_LOG_BIAS units.
#define RD_LOG_BITS 5
#define RD_LOG_BIAS 4
#define RD_MAX_LOG 1023

// A switch's links may have this many different framings: an overhead and a least size for a frame.
#define RD_FRAMINGS 4

#define RD_RANDOM_BITS 16

// The timestamp vector. The bridge header carries this much of a flow's hash.
#define RD_FLOW_HASH_BITS 16
// The vector of heavy flows is smaller by a factor of 2^RD_HEAVY_SLOT_SHIFT.
#define RD_HEAVY_SLOT_SHIFT 2
// An epoch's number has these bits. Its top bit is always set, so only an unused slot holds zero.
#define RD_EPOCH_MASK 0x7fff
// A slot's age in epochs is counted up to this.
#define RD_MAX_AGE 5

// A counter's index is the queue's number, followed by a field of one of these widths.
#define RD_AGE_BITS 3
#define RD_GRADE_BITS 2
#define RD_REFUSAL_BITS 3
#define RD_VERDICT_BITS 2
#define RD_WAIT_BUCKET_BITS 6

// Ingress counts its drops by port, class, whether the fast queue had no room, and whether the flow
// is heavy.
#define RD_EXCESS_R 1
#define RD_EXCESS_D 5
#define RD_NO_ROOM_LIGHT 6
#define RD_NO_ROOM_HEAVY 7

// Sizes that follow from a target's build settings.
#define RD_FLOWS (1 << RD_FLOW_BITS)
#define RD_ALL_LINKS (RD_PIPES * RD_LINKS)
#define RD_QUEUES (RD_ALL_LINKS * 2)
#define RD_HOST_BITS (RD_FLOW_BITS - 2)
#define RD_HOSTS (1 << RD_HOST_BITS)
#define RD_SIGNAL_BITS (RD_FLOW_BITS - 2)
