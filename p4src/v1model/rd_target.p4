// What the RD controls need of a target, for v1model: sizes, and a wrapper for each extern.
// BMv2 locks a register only for one action, so each read-modify-write is one action.
#pragma once
#include <core.p4>
#include <v1model.p4>
#include "../rd/arithmetic.p4"

#define RD_PIPES 1
#ifndef RD_LINKS
#define RD_LINKS 64
#endif
// Slots for each class of each link, when all links are in use. Fewer links get more each.
#ifndef RD_SLOTS
#define RD_SLOTS 4096
#endif
// Table entries for the operator's rules.
#define RD_RULES 4096
// The logarithm of the number of cells that judge flows in ingress.
#ifndef RD_FLOW_BITS
#define RD_FLOW_BITS 17
#endif

typedef bit<5> rd_queue_id_t;

// Guards work that has no effect unless the condition holds.
#define RD_WORTH_RUNNING(condition) (condition)

control RdHash(in rd_flow_key_t key, out bit<32> value) {
    apply {
        hash(value, HashAlgorithm.crc32, 32w0,
             { key.source, key.destination, key.ports, key.protocol }, 64w1 << 32);
    }
}

control RdRehash(in bit<16> high, in bit<16> low, out bit<32> value) {
    apply {
        hash(value, HashAlgorithm.crc32, 32w0, { high, low }, 64w1 << 32);
    }
}

control RdHostHash(in bit<128> address, out bit<16> value) {
    apply {
        hash(value, HashAlgorithm.crc32, 16w0, { address }, 32w1 << 16);
    }
}

#define RD_COST_CONTROL(name, octaves)                                             \
    control name(in rd_log_t log, out rd_units_t cost, out rd_units_t slow_cost) { \
        apply {                                                                    \
            bit<64> n = log < RD_MAX_LOG ? (bit<64>)log : RD_MAX_LOG;              \
            cost = RD_COST(n);                                                     \
            n = RD_SLOW_LOG(n, octaves);                                           \
            slow_cost = RD_COST(n);                                                \
        }                                                                          \
    }

control RdRandom(out bit<RD_RANDOM_BITS> value) {
    apply {
        random(value, 0, (1 << RD_RANDOM_BITS) - 1);
    }
}

control RdCounter(in rd_index_t index)(bit<32> size) {
    counter(size, CounterType.packets_and_bytes) cells;

    apply {
        cells.count((bit<32>)index);
    }
}

// Declares a register, and an action that runs `body` on one of its cells. The body may change
// `cell`, and set `result`, which begins as zero and ends up in `output`.
#define RD_CELLS(cell_t, size) register<cell_t>(size)
#define RD_UPDATE(name, cells, cell_t, index, result_t, output, body) \
    @hidden action name() {                                           \
        cell_t cell;                                                  \
        result_t result = 0;                                          \
        cells.read(cell, index);                                      \
        body                                                          \
        cells.write(index, cell);                                     \
        output = result;                                              \
    }

// Renews a slot, and gives its age.
control RdSlots(in rd_cell_t index, in rd_stamp_t epoch, out rd_stamp_t age)(bit<32> size) {
    RD_CELLS(rd_stamp_t, size) cells;

    RD_UPDATE(renew, cells, rd_stamp_t, index, rd_stamp_t, age,
        RD_RENEW(cell, epoch, result))

    apply {
        renew();
    }
}

// Tofino needs a unit of its own to join a flow's cell and class into an index.
#define RD_JOINER(name)
#define RD_JOIN(name, cell, class) (rd_cell_t)(cell[RD_FLOW_BITS - 2:0] ++ class)

control RdOwners(
    in bit<16> place, in bit<1> class, in bit<16> flow, in bit<16> length, out bit<1> owns)(
    bit<32> size)
{
    register<bit<32>>(size) cells;

    @hidden
    action update() {
        rd_cell_t index = RD_JOIN(join, place, class);
        bit<32> cell;
        cells.read(cell, index);
        bit<16> owner = cell[31:16];
        bit<16> votes = cell[15:0];
        RD_VOTE(owner, votes, flow, length, owns);
        cell = owner ++ votes;
        cells.write(index, cell);
    }

    apply {
        update();
    }
}

// Gives the stamp at which `value` last changed.
control RdLastChange(in rd_stamp_t value, in rd_stamp_t stamp, out rd_stamp_t since) {
    RD_CELLS(bit<32>, 1) cells;

    RD_UPDATE(update, cells, bit<32>, 0, rd_stamp_t, since,
        if (cell[31:16] != value) {
            cell = value ++ stamp;
        }
        result = cell[15:0];)

    apply {
        update();
    }
}

// Only a program that samples uses it.
@noWarn("unused")
control RdRation(in rd_cell_t index, in rd_time_t span, in rd_time_t now, out bit<1> granted)(
    bit<32> size, rd_time_t burst, rd_time_t ticks)
{
    register<bit<64>>(size) cells;

    @hidden
    action update() {
        bit<64> cell;
        cells.read(cell, index);
        rd_time_t last_span = cell[63:32];
        rd_time_t due = cell[31:0];
        RD_RATION(last_span, due, span, now, burst, ticks, granted)
        cells.write(index, last_span ++ due);
    }

    apply {
        update();
    }
}
