// Reads and writes MCP's shim.
#pragma once
#include "headers.p4"

const bit<32> RD_SHIM_MAGIC = 0xd34d4350;

// Tells a shim from the start of any other payload, and reads its request for fairing.
control RdReadShim(in rd_shim_h shim, out bool genuine, out bit<8> request) {
    bit<16> both;

    @hidden
    action join() {
        both = shim.bits ^ shim.complement;
    }

    @hidden
    action accept(bit<8> requested) {
        genuine = true;
        request = requested;
    }

    @hidden
    action ignore() {
        genuine = false;
        request = 0;
    }

    @hidden
    table forms {
        key = {
            shim.isValid() : ternary;
            shim.magic     : ternary;
            both           : ternary;
            shim.bits      : ternary;
        }
        actions = { accept; ignore; }
        const entries = {
            (true, RD_SHIM_MAGIC, 0xffff, 3 &&& 0xffe3) : accept(1);
            (true, RD_SHIM_MAGIC, 0xffff, 0 &&& 0xffe0) : accept(0);
        }
        const default_action = ignore();
    }

    apply {
        join();
        forms.apply();
    }
}

// Raises the shim's code to the link's, and passes on a request for fairing if the code is 1 or 2.
control RdStampShim(inout rd_shim_h shim, in bit<8> code, in bit<8> fairing) {
    // `inverse` is a parameter because Tofino cannot complement one.
    @hidden
    action stamp(bit<3> seen_and_code, bit<3> inverse) {
        shim.bits[4:2] = seen_and_code;
        shim.complement[4:2] = inverse;
    }

    @hidden
    action stamp_fairing(bit<3> seen_and_code, bit<3> inverse) {
        stamp(seen_and_code, inverse);
        shim.bits[1:1] = 1;
        shim.complement[1:1] = 0;
    }

    @hidden
    table stamps {
        key = {
            code      : ternary;
            shim.bits : ternary;
            fairing   : ternary;
        }
        actions = { stamp; stamp_fairing; }
        const entries = {
            (3, _,         _) : stamp(7, 0);
            (_, 12 &&& 12, _) : stamp(7, 0);
            (2, _,         0) : stamp(6, 1);
            (2, _,         _) : stamp_fairing(6, 1);
            (_, 8 &&& 12,  0) : stamp(6, 1);
            (_, 8 &&& 12,  _) : stamp_fairing(6, 1);
            (0, 0 &&& 12,  _) : stamp(4, 3);
            (_, _,         0) : stamp(5, 2);
        }
        const default_action = stamp_fairing(5, 2);
    }

    apply {
        stamps.apply();
    }
}
