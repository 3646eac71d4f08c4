// Chooses a packet's class by its DSCP.
#pragma once
#include <rd_target.p4>

control RdClassify(in rd_arrival_t packet, out rd_choice_t choice) {
    @name(".rd_class_r")
    action class_r() {
        choice = { RD_CLASS_R, packet.ecn[0:0], 0 };
    }

    @name(".rd_class_d")
    action class_d() {
        choice = { RD_CLASS_D, 1, 0 };
    }

    @name(".rd_class_control")
    action class_control() {
        choice = { RD_CLASS_R, packet.ecn[0:0], 1 };
    }

    @name(".rd_classes")
    table classes {
        key = { packet.dscp : exact @name("dscp"); }
        actions = { class_d; class_control; @defaultonly class_r; }
        const default_action = class_r();
        size = 64;
    }

    apply {
        classes.apply();
    }
}
