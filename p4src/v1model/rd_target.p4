// What the RD controls need of a target, for v1model: sizes, and a wrapper for each extern.
// BMv2 locks a register only for one action, so each read-modify-write is one action.
#pragma once
#include <core.p4>
#include <v1model.p4>
#include "../rd/cells.p4"
#include "../rd/constants.p4"

#define RD_PIPES 1
#ifndef RD_LINKS
#define RD_LINKS 64
#endif
// Slots for each class of each link, when all links are in use. Fewer links get more each.
#ifndef RD_SLOTS
#define RD_SLOTS 4096
#endif
// The logarithm of the number of cells that meter flows in ingress.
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

control RdMin(inout rd_bytes_t value, in rd_bytes_t limit) {
    apply {
        value = limit < value ? limit : value;
    }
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

// Gives a cell's stamp, and replaces it if asked to.
control RdStamps(in rd_cell_t index, in bool replace, in rd_stamp_t stamp, out rd_stamp_t previous)(
    bit<32> size)
{
    register<rd_stamp_t>(size) cells;

    @hidden
    action swap() {
        cells.read(previous, index);
        cells.write(index, stamp);
    }

    apply {
        if (replace) {
            swap();
        } else {
            cells.read(previous, index);
        }
    }
}

control RdWindowBytes(
    in rd_cell_t index, in rd_stamp_t window, in rd_bytes_t length, out rd_bytes_t before)(
    bit<32> size)
{
    register<bit<64>>(size) cells;

    @hidden
    action add() {
        bit<64> cell;
        cells.read(cell, index);
        bit<32> cell_window = cell[63:32];
        rd_bytes_t cell_bytes = cell[31:0];
        RD_ADD_TO_WINDOW(cell_window, cell_bytes, (bit<32>)window, length, before);
        cells.write(index, cell_window ++ cell_bytes);
    }

    apply {
        add();
    }
}

control RdBacklogs(
    in rd_cell_t index,
    in bool leaks,
    in rd_bytes_t step,
    in rd_bytes_t depth,
    out rd_bytes_t backlog)(bit<32> size)
{
    register<rd_bytes_t>(size) cells;

    @hidden
    action update() {
        rd_bytes_t cell;
        cells.read(cell, index);
        if (leaks) {
            RD_DRAIN(cell, step, backlog);
        } else {
            RD_FILL(cell, step, depth, backlog);
        }
        cells.write(index, cell);
    }

    apply {
        update();
    }
}
