// Sets CE in an IPv4 header. The checksum is updated rather than recomputed (RFC 1624), so options
// need not be parsed and a checksum that was wrong stays wrong.
#pragma once

control RdMarkIpv4(inout bit<2> ecn, inout bit<16> checksum) {
    // Tofino can add an action's parameter, but not subtract it.
    const bit<16> MINUS_1 = 0xffff;
    const bit<16> MINUS_2 = 0xfffe;
    const bit<16> MINUS_3 = 0xfffd;

    @hidden
    action mark(bit<16> step) {
        ecn = 3;
        checksum = checksum + step;
    }

    // CE is one more than ECT(0) and two more than ECT(1); a borrow takes one more.
    @hidden
    table steps {
        key = {
            ecn      : ternary;
            checksum : ternary;
        }
        actions = { mark; }
        const entries = {
            (2, 0)            : mark(MINUS_2);
            (2, _)            : mark(MINUS_1);
            (1, 0 &&& 0xfffe) : mark(MINUS_3);
            (1, _)            : mark(MINUS_2);
        }
        const default_action = mark(0);
    }

    apply {
        steps.apply();
    }
}
