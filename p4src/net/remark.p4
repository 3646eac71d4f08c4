// Writes a DSCP into a frame's IP header. IPv4's checksum is updated rather than recomputed
// (RFC 1624), so options need not be parsed and a checksum that was wrong stays wrong.
#pragma once
#include <rd_target.p4>
#include "headers.p4"

#define HIGH 0x8000 &&& 0x8000
#define LOW 0 &&& 0x8000

control Remark(inout frame_t frame, in bit<6> dscp) {
    bit<16> old_word = 0;
    bit<16> new_word = 0;
    bit<16> step;
    bit<16> sum;

    @hidden
    action read_words() {
        old_word[7:2] = frame.ipv4_start.dscp;
        new_word[7:2] = dscp;
    }

    @hidden action find_step() { step = old_word - new_word; }
    @hidden action add_step() { sum = frame.ipv4.checksum + step; }

    @hidden
    action write_ipv4(bit<16> carry) {
        frame.ipv4_start.dscp = dscp;
        frame.ipv4.checksum = sum + carry;
    }

    @hidden
    action write_ipv6() {
        frame.ipv6_start.dscp = dscp;
    }

    // The step is small, so the sum has carried or borrowed if its top bit has wrapped.
    @hidden
    table carries {
        key = {
            frame.ipv4.isValid()       : ternary;
            frame.ipv6_start.isValid() : ternary;
            step                       : ternary;
            frame.ipv4.checksum        : ternary;
            sum                        : ternary;
        }
        actions = { write_ipv4; write_ipv6; NoAction; }
        const entries = {
            (_,    true, _,    _,    _)      : write_ipv6();
            (true, _,    0,    _,    _)      : NoAction();
            (true, _,    HIGH, LOW,  HIGH)   : write_ipv4(0xffff);
            (true, _,    LOW,  HIGH, LOW)    : write_ipv4(1);
            (true, _,    LOW,  _,    0xffff) : write_ipv4(1);
            (true, _,    _,    _,    _)      : write_ipv4(0);
        }
        const default_action = NoAction();
    }

    apply {
        if (RD_WORTH_RUNNING(frame.ipv6_start.isValid() || dscp != frame.ipv4_start.dscp)) {
            read_words();
            find_step();
            add_step();
            carries.apply();
        }
    }
}
