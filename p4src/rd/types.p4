// What the RD controls and the pipeline around them hand to each other.
//
// Tofino does one operation on a value in each stage. Where the controls compute a value in a
// hidden action, that keeps the compiler from folding it into a later condition, index or hash.
// An inner conditional block stays within one stage, as Tofino 1 places no other table beside them.
// @in_hash lets Tofino's hash unit do a shift that its ALUs cannot. Other targets ignore it.
#pragma once
#include "constants.p4"

typedef bit<9>  rd_port_t;
typedef bit<3>  rd_drop_t;   // 1 to drop. Tofino's own field, since copying to it costs a stage
typedef bit<48> rd_clock_t;  // ticks with RD_FRACTION_BITS of fraction, as Tofino's nanoseconds are
typedef bit<32> rd_time_t;   // ticks of about a microsecond; differences survive the wrap
typedef bit<32> rd_bytes_t;
typedef bit<16> rd_stamp_t;  // the number of an epoch, a window or a tick
typedef bit<16> rd_index_t;  // into a counter
typedef bit<32> rd_cell_t;   // into a register

const bit<1> RD_CLASS_R = 0;
const bit<1> RD_CLASS_D = 1;

const rd_time_t  RD_NEVER = 0xffffffff;
const rd_bytes_t RD_UNLIMITED = 0xffffffff;

// A flow's identity. Fields that a packet lacks must be zero.
struct rd_flow_key_t {
    bit<128> source;
    bit<128> destination;
    bit<32>  ports;
    bit<8>   protocol;
}

// What ingress must know of a packet.
struct rd_arrival_t {
    rd_flow_key_t key;
    bit<6>        dscp;     // zero unless the packet is IP
    rd_bytes_t    length;
}

// What egress must know of a packet.
struct rd_departure_t {
    rd_port_t  port;
    rd_bytes_t length;
    bit<2>     ecn;      // zero unless the packet can be marked
}

// Carries a packet's arrival across the traffic manager.
header rd_bridge_h {
    rd_time_t  arrived;
    bit<RD_FLOW_HASH_BITS> flow;  // a hash of the flow's key
    rd_stamp_t window;        // the window of arrival
    rd_stamp_t heavy_window;  // the last earlier one in which the flow was heavy; 0 if none
    @padding
    bit<5>     unused;
    bit<1>     one_queue;     // the link keeps both classes in R's queue
    bit<1>     over;          // this packet took its flow past the heavy threshold
    bit<1>     class;
}

// Flows are graded by what they send. Heavy flows are young at first, and greedy if they last.
typedef bit<RD_GRADE_BITS> rd_grade_t;
const rd_grade_t RD_LIGHT = 0;
const rd_grade_t RD_YOUNG = 1;
const rd_grade_t RD_GREEDY = 2;

typedef bit<RD_VERDICT_BITS> rd_verdict_t;
const rd_verdict_t RD_FORWARD = 0;
const rd_verdict_t RD_MARK = 1;
const rd_verdict_t RD_DROP_EARLY = 2;
const rd_verdict_t RD_DROP_LATE = 3;
