// Chooses a packet's class by its DSCP.
#pragma once
#include <rd_target.p4>

// `claims_d` also covers the ECN codepoints of L4S, which are class D on a link that says so.
control RdClassify(in rd_arrival_t packet, out bit<1> class, out bit<1> claims_d) {
    @name(".rd_class_r")
    action class_r() {
        class = RD_CLASS_R;
        claims_d = packet.ecn[0:0];
    }

    @name(".rd_class_d")
    action class_d() {
        class = RD_CLASS_D;
        claims_d = 1;
    }

    @name(".rd_classes")
    table classes {
        key = { packet.dscp : exact @name("dscp"); }
        actions = { class_d; @defaultonly class_r; }
        const default_action = class_r();
        size = 64;
    }

    apply {
        classes.apply();
    }
}
