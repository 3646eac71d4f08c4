// The header that a frame wears in BMv2's queue loop. It pads the bridge header to the shape of an
// Ethernet header, whose type tells Linux the queue.
#pragma once
#include <rd_target.p4>

header loop_h {
    bit<8>  unused;
    bit<16> type;
}

// The loop of port P is port LOOP_FIRST_PORT + P.
#define LOOP_FIRST_PORT 256

const bit<16> LOOP_TYPE_R = 0x88b5;
const bit<16> LOOP_TYPE_D = 0x88b6;

// A macro, since BMv2 would pay for copying a function's argument.
#define LOOP_HEADER(bridge) { 0, bridge.fast == 1 ? LOOP_TYPE_D : LOOP_TYPE_R }
