// What the RD controls need of a target, for Tofino 1 and 2: sizes, and a wrapper for each extern.
#pragma once
#include <core.p4>
#if __TARGET_TOFINO__ == 1
#include <tna.p4>
#else
#include <t2na.p4>
#endif
#include "../rd/cells.p4"
#include "../rd/constants.p4"

#define RD_PIPES 4
// Links in each pipe.
#ifndef RD_LINKS
#define RD_LINKS 16
#endif
// Slots for each class of each link, when all of a pipe's links are in use.
#ifndef RD_SLOTS
#define RD_SLOTS 16384
#endif
// The logarithm of the number of cells that meter flows in each pipe's ingress.
#ifndef RD_FLOW_BITS
#define RD_FLOW_BITS 14
#endif
#if RD_LINKS * RD_SLOTS > 262144
#error "links times slots may be at most 262144"
#endif

typedef QueueId_t rd_queue_id_t;

// Guards work that has no effect unless the condition holds. The stages run in any case, and
// Tofino 1 could not place other tables beside a long conditional block.
#define RD_WORTH_RUNNING(condition) true

control RdHash(in rd_flow_key_t key, out bit<32> value) {
    Hash<bit<32>>(HashAlgorithm_t.CRC32) crc;

    apply {
        value = crc.get({ key.source, key.destination, key.ports, key.protocol });
    }
}

control RdRehash(in bit<16> high, in bit<16> low, out bit<32> value) {
    Hash<bit<32>>(HashAlgorithm_t.CRC32) crc;

    apply {
        value = crc.get({ high, low });
    }
}

control RdMin(inout rd_bytes_t value, in rd_bytes_t limit) {
    apply {
        value = min(value, limit);
    }
}

control RdRandom(out bit<RD_RANDOM_BITS> value) {
    Random<bit<RD_RANDOM_BITS>>() random;

    apply {
        value = random.get();
    }
}

control RdCounter(in rd_index_t index)(bit<32> size) {
    Counter<bit<64>, rd_index_t>(size, CounterType_t.PACKETS_AND_BYTES) cells;
    // An index that is joined from several fields can come only from the hash unit.
    Hash<rd_index_t>(HashAlgorithm_t.IDENTITY) join;

    @hidden
    action count() {
        cells.count(join.get({ index }));
    }

    apply {
        count();
    }
}

// A register lies in one stage, and both chips hold this many stamps there.
const bit<32> RD_BANK = 1 << 17;

control RdBank(in rd_cell_t index, in bool replace, in rd_stamp_t stamp, out rd_stamp_t previous)(
    bit<32> size)
{
    Register<rd_stamp_t, bit<17>>(size) cells;
    RegisterAction<rd_stamp_t, bit<17>, rd_stamp_t>(cells) swap = {
        void apply(inout rd_stamp_t cell, out rd_stamp_t result) {
            result = cell;
            cell = stamp;
        }
    };

    apply {
        if (replace) {
            previous = swap.execute(index[16:0]);
        } else {
            previous = cells.read(index[16:0]);
        }
    }
}

// Gives a cell's stamp, and replaces it if asked to. The compiler drops the banks beyond `size`.
control RdStamps(in rd_cell_t index, in bool replace, in rd_stamp_t stamp, out rd_stamp_t previous)(
    bit<32> size)
{
    RdBank((size - 1) % RD_BANK + 1) bank0;
    RdBank(RD_BANK) bank1;
    RdBank(RD_BANK) bank2;
    RdBank(RD_BANK) bank3;

    apply {
        // Two banks fill a stage.
        previous = 0;
        if (size <= RD_BANK || index[18:17] == 0) {
            bank0.apply(index, replace, stamp, previous);
        } else if (size <= 2 * RD_BANK || index[18:17] == 1) {
            bank1.apply(index, replace, stamp, previous);
        }
        if (size > 2 * RD_BANK && index[18:17] == 2) {
            bank2.apply(index, replace, stamp, previous);
        } else if (size > 2 * RD_BANK && index[18:17] == 3) {
            bank3.apply(index, replace, stamp, previous);
        }
    }
}

struct rd_window_t {
    bit<32>    window;
    rd_bytes_t bytes;
}

control RdWindowBytes(
    in rd_cell_t index, in rd_stamp_t window, in rd_bytes_t length, out rd_bytes_t before)(
    bit<32> size)
{
    Register<rd_window_t, rd_cell_t>(size) cells;
    RegisterAction<rd_window_t, rd_cell_t, rd_bytes_t>(cells) add = {
        void apply(inout rd_window_t cell, out rd_bytes_t result) {
            RD_ADD_TO_WINDOW(cell.window, cell.bytes, (bit<32>)window, length, result);
        }
    };

    apply {
        before = add.execute(index);
    }
}

control RdBacklogs(
    in rd_cell_t index,
    in bool leaks,
    in rd_bytes_t step,
    in rd_bytes_t depth,
    out rd_bytes_t backlog)(bit<32> size)
{
    Register<rd_bytes_t, rd_cell_t>(size) cells;
    RegisterAction<rd_bytes_t, rd_cell_t, rd_bytes_t>(cells) drain = {
        void apply(inout rd_bytes_t cell, out rd_bytes_t result) {
            RD_DRAIN(cell, step, result);
        }
    };
    RegisterAction<rd_bytes_t, rd_cell_t, rd_bytes_t>(cells) fill = {
        void apply(inout rd_bytes_t cell, out rd_bytes_t result) {
            RD_FILL(cell, step, depth, result);
        }
    };

    apply {
        if (leaks) {
            backlog = drain.execute(index);
        } else {
            backlog = fill.execute(index);
        }
    }
}
