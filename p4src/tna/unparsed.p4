// The chip drops every frame that its parser fails on, unless the program reads the error. This
// drops only those that it must, so that a malformed packet that ends within its last header passes,
// as it does on the other targets.
//
// After that error the chip sends only the headers. Tofino 1 takes the unfinished one for valid,
// which pads the frame. Tofino 2 leaves it out, which would lose bytes, so there the frame is dropped.
#pragma once
#include <rd_target.p4>
#include "../net/headers.p4"

const bit<16> CUT_SHORT = PARSER_ERROR_PARTIAL_HDR | PARSER_ERROR_SRC_EXT;

// The parser writes its errors to the low bits of a container, wherever the compiler puts the field.
@pa_container_size("ingress", "ig_intr_md_from_prsr.parser_err", 16)
control DropUnparsed(in bit<16> errors, in frame_t frame, inout rd_drop_t drop) {
    @hidden action pass() {}
    @hidden action discard() { drop = 1; }

    @hidden
    table causes {
        key = {
            errors                : ternary;
            frame.ports.isValid() : ternary;
        }
        actions = { pass; discard; }
        const entries = {
            (0, _) : pass();
            // If the parser was only looking ahead, the headers do not hold all of the frame.
            (0 &&& ~CUT_SHORT, true) : pass();
        }
        const default_action = discard();
    }

    apply {
#if __TARGET_TOFINO__ == 1
        causes.apply();
#endif
    }
}
