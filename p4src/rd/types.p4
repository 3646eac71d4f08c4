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
typedef bit<32> rd_units_t;  // a time on a virtual clock; differences survive the wrap
typedef bit<16> rd_log_t;
typedef bit<32> rd_bytes_t;
typedef bit<16> rd_stamp_t;  // the number of an epoch, or of a span of time
typedef bit<16> rd_index_t;  // into a counter
typedef bit<32> rd_cell_t;   // into a register

const bit<1> RD_CLASS_R = 0;
const bit<1> RD_CLASS_D = 1;

#define RD_NEVER 0xffffffff
#define RD_UNLIMITED 0xffffffff

const bit<8> RD_PROTOCOL_TCP = 6;

// The pattern of a length under 128 bytes.
#define RD_ACK_SIZED(length_t) 0 &&& ~(length_t)127

// A flow's identity. Fields that a packet lacks must be zero.
struct rd_flow_key_t {
    bit<128> source;
    bit<128> destination;
    bit<32>  ports;
    bit<8>   protocol;
}

// What ingress must know of a packet. The DSCP and the ECN field are zero unless it is IP.
struct rd_arrival_t {
    rd_flow_key_t key;
    bit<6>        dscp;
    bit<2>        ecn;
    rd_bytes_t    length;
    bit<8>        header_bytes;  // what `length` leaves out of the frame: one of the three below
}

// Tofino's ingress is not told a frame's length, and working it out would cost a stage.
#define RD_FRAME_LENGTH 0
#define RD_IPV4_TOTAL_LENGTH 14
#define RD_IPV6_PAYLOAD_LENGTH 54

// What classification chose for a packet.
struct rd_choice_t {
    bit<1> class;
    bit<1> claims_d;    // the class, on a link where the ECN codepoints of L4S are class D too
    bit<1> is_control;  // routing or link control, which is in class R
}

// Why ingress dropped a packet, or kept it from the fast queue.
struct rd_outcome_t {
    bit<1> heavy;
    bit<1> excess;   // dropped, for its flow's rate
    bit<1> refused;  // the fast queue had no room, which drops a D packet
}

// What egress must know of a packet.
struct rd_departure_t {
    rd_port_t  port;
    rd_bytes_t length;
    bit<2>     ecn;      // zero unless the packet can be marked
}

// Flows are graded by what they send. A flow is heavy once it has outrun a greedy R flow, and light
// until then. Heavy flows are young at first, and greedy if they last.
typedef bit<RD_GRADE_BITS> rd_grade_t;
const rd_grade_t RD_LIGHT = 0;
const rd_grade_t RD_YOUNG = 1;
const rd_grade_t RD_GREEDY = 2;
const rd_grade_t RD_YIELDED = 3;  // light, but this packet had to take R's queue

// Carries a packet's arrival across the traffic manager.
header rd_bridge_h {
    rd_time_t  arrived;
    rd_units_t lead;        // over the flow's share; zero unless the flow is held to it
    bit<RD_FLOW_HASH_BITS> flow;  // a hash of the flow's key
    rd_grade_t grade;       // every heavy flow is young here, since egress keeps their ages
    bit<1>     rising;      // a light flow is about to become heavy, or a heavy one ignores signals
    bit<1>     unattended;  // the controller has stopped
    bit<1>     fast;        // the packet takes the fast queue, which is class D's
    bit<1>     one_queue;   // the link keeps both classes in R's queue
    bit<1>     counted;     // ingress has counted the packet for a watch, so egress must
    bit<1>     class;
}

typedef bit<RD_VERDICT_BITS> rd_verdict_t;
const rd_verdict_t RD_FORWARD = 0;
const rd_verdict_t RD_MARK = 1;
const rd_verdict_t RD_DROP_EARLY = 2;
const rd_verdict_t RD_DROP_LATE = 3;
