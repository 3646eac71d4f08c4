// Grades a packet's flow. A heavy flow is greedy once it has been heavy for 8 T, which most short
// transfers never are. Frames under 128 bytes are never greedy: the ACKs of a fast flow the other
// way may be heavy, and would claim a share that they cannot use.
#pragma once
#include <rd_target.p4>
#include "age.p4"

// The cell of egress's registers that a packet's flow has, out of 2^bits.
#define RD_FLOW_CELL(bridge, bits) (rd_cell_t)(bridge.flow[bits - 2:0] ++ bridge.class)

// Tofino's compiler fails unless the length has one width throughout egress. An extension that
// computes with all 32 bits says so.
#ifndef RD_LENGTH_BITS
#define RD_LENGTH_BITS 16
#endif
typedef bit<RD_LENGTH_BITS> rd_length_t;

control RdGrade(
    in rd_bridge_h bridge,
    in rd_length_t length,
    in rd_stamp_t stamp,
    inout rd_stamp_t age,
    out rd_grade_t grade)
{
    @name(".rd_heavy_since") RD_CELLS(rd_stamp_t, 1 << RD_FLOW_HASH_BITS) heavy_since;

    RD_AGES(heavy_since, RD_FLOW_CELL(bridge, RD_FLOW_HASH_BITS), stamp, age)

    @hidden
    table timer {
        key = {
            bridge.grade  : ternary;
            bridge.rising : ternary;
        }
        actions = { renew; read; @defaultonly NoAction; }
        const entries = {
            (RD_YOUNG, _) : read();
            (_,        1) : renew();
            (_,        _) : read();
        }
        const default_action = NoAction();
    }

    @hidden
    action stay() {
        grade = bridge.grade;
    }

    @hidden
    action promote() {
        grade = RD_GREEDY;
    }

    // As an `if` this takes two of Tofino's logical tables, in a stage that has room for one.
    @hidden
    table promotion {
        key = {
            bridge.grade : ternary;
            length       : ternary;
            age[15:3]    : ternary @name("age");
        }
        actions = { stay; promote; }
        const entries = {
            (_,        RD_ACK_SIZED(rd_length_t), _) : stay();
            (_,        _,                         0) : stay();
            (RD_YOUNG, _,                         _) : promote();
        }
        const default_action = stay();
    }

    apply {
        timer.apply();
        promotion.apply();
    }
}
