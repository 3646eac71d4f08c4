// What a test puts before each frame for a reference program: all that the chip itself would tell
// the controls. Its own clock and random numbers could not equal the chip's.
#pragma once
#include <rd_target.p4>
#undef RD_PIPES
#define RD_PIPES CHIP_PIPES

header stimulus_h {
    rd_clock_t arrived;
    rd_clock_t departed;
    rd_bytes_t length;
    bit<8>     queue;  // filled in by the program
    // reference.py makes each of the program's generators read one of these.
    bit<32>    random0;
    bit<32>    random1;
    bit<32>    random2;
    bit<32>    random3;
    bit<32>    random4;
    bit<32>    random5;
    bit<32>    random6;
    bit<32>    random7;
}

// Declares the rest of a reference program.
#define REFERENCE_SWITCH                                                                \
    control ReferenceDeparser(packet_out packet, in headers_t hdr) {                    \
        apply {                                                                         \
            packet.emit(hdr.stimulus);                                                  \
            packet.emit(hdr.frame);                                                     \
        }                                                                               \
    }                                                                                   \
    control KeepChecksums(inout headers_t hdr, inout rd_arrival_t arrival) {            \
        apply {}                                                                        \
    }                                                                                   \
    V1Switch(ReferenceParser(), KeepChecksums(), ReferenceIngress(), ReferenceEgress(), \
             KeepChecksums(), ReferenceDeparser()) main;
