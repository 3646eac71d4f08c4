// Judges a classified packet's flow, chooses its queue or drops it, and fills the bridge header.
// `outcome` must be zero beforehand.
#pragma once
#include <rd_target.p4>
#include "admit.p4"
#include "judge.p4"
#include "lease.p4"
#include "report.p4"
#include "shares.p4"

control RdEnqueue(
    in rd_arrival_t packet,
    in rd_choice_t choice,
    in bit<1> counted,
    in rd_clock_t now,
    in rd_port_t port,
    inout rd_bridge_h bridge,
    out rd_queue_id_t queue_id,
    inout rd_drop_t drop,
    inout rd_outcome_t outcome)
{
    RdHash() flow_hash;
    RdRehash() rehash;
    RdShares() shares;
    RdLease() lease;
    RdJudge() judge;
    RdReport() report;
    RdAdmit() admit;

    rd_terms_t terms = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, { 0, 0, 0, 0, 0 } };
    rd_judgement_t judgement = { 0, 0, 0, 0, 0, 0 };
    rd_units_t units;
    rd_stamp_t stamp;
    bit<32> crc;
    bit<16> fingerprint;
    bit<16> sum;
    bit<32> mixed;

    @hidden
    action start_bridge(bit<1> flag) {
        bridge.setValid();
        bridge.class = choice.class;
        bridge.lead = 0;
        bridge.grade = RD_LIGHT;
        bridge.rising = 0;
        bridge.unattended = 0;
        bridge.fast = 0;
        bridge.one_queue = 0;
        bridge.counted = flag;
    }

    // Tofino cannot fill one byte from two fields and a constant.
    // Its key is constant in a program that does not watch flows.
    @hidden @noWarn("mismatch")
    table start {
        key = { counted : ternary; }
        actions = { start_bridge; }
        const entries = { 1 : start_bridge(1); }
        const default_action = start_bridge(0);
    }

    @hidden action read_ticks() { @in_hash { bridge.arrived = RD_TICKS(now); } }
    @hidden action read_units() { @in_hash { units = RD_UNITS(now); } }
    @hidden action read_stamp() { @in_hash { stamp = RD_STAMP(now, RD_SEEN_BITS); } }

    // Flows that differ only in their DSCP, as a tunnel's do, have one cell but not one owner.
    @hidden
    action take_fingerprint() {
        @in_hash { fingerprint = crc[31:16] ^ (bit<16>)packet.dscp; }
    }

    @hidden
    action fold_sharer() {
        sum = terms.sharer[31:16] + terms.sharer[15:0];
    }

    @hidden
    action fold_mixed() {
        bridge.flow = mixed[31:16] + mixed[15:0];
    }

    apply {
        start.apply();
        read_units();
        read_stamp();
        flow_hash.apply(packet.key, crc);
        take_fingerprint();

        bit<1> one_queue = 0;
        shares.apply(packet, crc, port, terms, one_queue);
        // Only one table in a stage may write the bridge header's flags.
        if (terms.judges == 1 && choice.claims_d == 1) {
            bridge.class = RD_CLASS_D;
        } else {
            bridge.one_queue = one_queue;
        }

        rd_stamp_t silence;
        lease.apply(stamp, silence);
        if (silence[15:2] != 0) {
            bridge.unattended = 1;
        }

        if (RD_WORTH_RUNNING(terms.grades == 1)) {
            judge.apply(packet, fingerprint, choice.claims_d, terms, units, stamp, judgement);
            report.apply(terms.judges, judgement, bridge);
        }
        admit.apply(port, choice, packet.ecn, packet.key.protocol, packet.length[15:0], terms,
                    judgement, units, stamp, bridge, queue_id, drop, outcome);

        // A CRC is linear, so consecutive ports never collide, and flows would be overcounted.
        // The carries of an addition break the pattern: one round leaves a bias of 6% at 100,000
        // flows, and two leave none.
        fold_sharer();
        rehash.apply(sum, terms.sharer[15:0], mixed);
        fold_mixed();
        read_ticks();
    }
}
