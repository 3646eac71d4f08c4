// Notices that the controller has stopped, after which its shares may be far too small.
#pragma once
#include <rd_target.p4>

// `silence` is the time since the controller last renewed its lease, in the unit of `stamp`.
control RdLease(in rd_stamp_t stamp, out rd_stamp_t silence) {
    @name(".rd_lease_renewed") RdLastChange() last_renewal;

    rd_stamp_t current_epoch;
    rd_stamp_t renewed;

    @name(".rd_renew")
    action renew(rd_stamp_t epoch) {
        current_epoch = epoch;
    }

    @name(".rd_lease")
    table lease {
        actions = { renew; }
        default_action = renew(0);
        size = 1;
    }

    @hidden
    action time_silence() {
        silence = stamp - renewed;
    }

    apply {
        lease.apply();
        last_renewal.apply(current_epoch, stamp, renewed);
        time_silence();
    }
}
