// What the RD controls need of a target, for Tofino 1 and 2: sizes, and a wrapper for each extern.
#pragma once
#include <core.p4>
#if __TARGET_TOFINO__ == 1
#include <tna.p4>
#else
#include <t2na.p4>
#endif
#include "../rd/arithmetic.p4"

#define RD_PIPES 4
// Links in each pipe.
#ifndef RD_LINKS
#define RD_LINKS 16
#endif
// Slots for each class of each link, when all of a pipe's links are in use.
#ifndef RD_SLOTS
#define RD_SLOTS 8192
#endif
// Table entries for the operator's rules.
#define RD_RULES 1024
// The logarithm of the number of cells that judge flows in each pipe's ingress.
#ifndef RD_FLOW_BITS
#define RD_FLOW_BITS 16
#endif
#if RD_LINKS * RD_SLOTS > 262144
#error "links times slots may be at most 262144"
#endif
#if RD_FLOW_BITS < 4 || RD_FLOW_BITS > 16
#error "flows must be from 16 to 65536"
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

control RdHostHash(in bit<128> address, out bit<16> value) {
    Hash<bit<16>>(HashAlgorithm_t.CRC32) crc;

    apply {
        value = crc.get({ address });
    }
}

#define RD_COST_1(n, by) (n) : set(RD_COST((bit<64>)(n)), RD_COST(RD_SLOW_LOG((bit<64>)(n), by)));
#define RD_COST_4(n, by) RD_COST_1(n, by) RD_COST_1(n + 1, by) RD_COST_1(n + 2, by) RD_COST_1(n + 3, by)
#define RD_COST_16(n, by) RD_COST_4(n, by) RD_COST_4(n + 4, by) RD_COST_4(n + 8, by) RD_COST_4(n + 12, by)
#define RD_COST_64(n, by) \
    RD_COST_16(n, by) RD_COST_16(n + 16, by) RD_COST_16(n + 32, by) RD_COST_16(n + 48, by)
#define RD_COST_256(n, by) \
    RD_COST_64(n, by) RD_COST_64(n + 64, by) RD_COST_64(n + 128, by) RD_COST_64(n + 192, by)
// The SDE keeps a table's last entry for a default action that has parameters.
#define RD_COST_255(n, by)                                                        \
    RD_COST_64(n, by) RD_COST_64(n + 64, by) RD_COST_64(n + 128, by)              \
    RD_COST_16(n + 192, by) RD_COST_16(n + 208, by) RD_COST_16(n + 224, by)       \
    RD_COST_4(n + 240, by) RD_COST_4(n + 244, by) RD_COST_4(n + 248, by)          \
    RD_COST_1(n + 252, by) RD_COST_1(n + 253, by) RD_COST_1(n + 254, by)

// The chip cannot multiply, so the compiler works out every answer. The tables are ternary because
// their stage has too few hash functions for exact ones.
#define RD_COST_CONTROL(name, octaves)                                                              \
    control name(in rd_log_t log, out rd_units_t cost, out rd_units_t slow_cost) {                  \
        @hidden action set(rd_units_t plain, rd_units_t slow) {                                     \
            cost = plain;                                                                           \
            slow_cost = slow;                                                                       \
        }                                                                                           \
        @hidden table costs {                                                                       \
            key = { log : ternary; }                                                                \
            actions = { set; }                                                                      \
            const entries = {                                                                       \
                RD_COST_256(0, octaves) RD_COST_256(256, octaves)                                   \
                RD_COST_256(512, octaves) RD_COST_255(768, octaves)                                 \
            }                                                                                       \
            const default_action = set(RD_COST((bit<64>)RD_MAX_LOG), RD_COST((bit<64>)RD_MAX_LOG)); \
            size = RD_MAX_LOG + 1;                                                                  \
        }                                                                                           \
        apply { costs.apply(); }                                                                    \
    }

control RdRandom(out bit<RD_RANDOM_BITS> value) {
    Random<bit<RD_RANDOM_BITS>>() random;

    apply {
        value = random.get();
    }
}

// Every egress has a counter, so this setting for the whole program stands here. The compiler would
// otherwise let an early action write other bits over the drop flag, which nothing clears.
@pa_solitary("egress", "eg_intr_md_for_dprsr.drop_ctl")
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

control RdBank(in rd_cell_t index, in rd_stamp_t epoch, out rd_stamp_t age)(bit<32> size) {
    Register<rd_stamp_t, bit<17>>(size) cells;
    RegisterAction<rd_stamp_t, bit<17>, rd_stamp_t>(cells) renew = {
        void apply(inout rd_stamp_t cell, out rd_stamp_t result) {
            RD_RENEW(cell, epoch, result)
        }
    };

    apply {
        age = renew.execute(index[16:0]);
    }
}

// Renews a slot, and gives its age. The compiler drops the banks beyond `size`.
control RdSlots(in rd_cell_t index, in rd_stamp_t epoch, out rd_stamp_t age)(bit<32> size) {
    RdBank((size - 1) % RD_BANK + 1) bank0;
    RdBank(RD_BANK) bank1;
    RdBank(RD_BANK) bank2;
    RdBank(RD_BANK) bank3;

    apply {
        // Two banks fill a stage.
        age = 0;
        if (size <= RD_BANK || index[18:17] == 0) {
            bank0.apply(index, epoch, age);
        } else if (size <= 2 * RD_BANK || index[18:17] == 1) {
            bank1.apply(index, epoch, age);
        }
        if (size > 2 * RD_BANK && index[18:17] == 2) {
            bank2.apply(index, epoch, age);
        } else if (size > 2 * RD_BANK && index[18:17] == 3) {
            bank3.apply(index, epoch, age);
        }
    }
}

// Declares a register, and an action that runs `body` on one of its cells. The body may change
// `cell`, and set `result`, which begins as zero and ends up in `output`.
#define RD_CELLS(cell_t, size) Register<cell_t, rd_cell_t>(size)
#define RD_UPDATE(name, cells, cell_t, index, result_t, output, body)    \
    RegisterAction<cell_t, rd_cell_t, result_t>(cells) name##_access = { \
        void apply(inout cell_t cell, out result_t result) {             \
            result = 0;                                                  \
            body                                                         \
        }                                                                \
    };                                                                   \
    @hidden action name() { output = name##_access.execute(index); }

// Declares and uses a hash unit that joins a flow's cell and class into one register action's index.
#define RD_JOINER(name) Hash<rd_cell_t>(HashAlgorithm_t.IDENTITY) name;
#define RD_JOIN(name, cell, class) name.get({ cell[RD_FLOW_BITS - 2:0], class })

struct rd_owner_t {
    bit<16> flow;
    bit<16> votes;
}

control RdOwners(
    in bit<16> place, in bit<1> class, in bit<16> flow, in bit<16> length, out bit<1> owns)(
    bit<32> size)
{
    Register<rd_owner_t, rd_cell_t>(size) cells;
    RD_JOINER(join)
    RegisterAction<rd_owner_t, rd_cell_t, bit<1>>(cells) vote = {
        void apply(inout rd_owner_t cell, out bit<1> result) {
            RD_VOTE(cell.flow, cell.votes, flow, length, result);
        }
    };

    apply {
        owns = vote.execute(RD_JOIN(join, place, class));
    }
}

struct rd_change_t {
    rd_stamp_t value;
    rd_stamp_t since;
}

// Gives the stamp at which `value` last changed.
control RdLastChange(in rd_stamp_t value, in rd_stamp_t stamp, out rd_stamp_t since) {
    Register<rd_change_t, bit<1>>(1) cells;
    RegisterAction<rd_change_t, bit<1>, rd_stamp_t>(cells) update = {
        void apply(inout rd_change_t cell, out rd_stamp_t result) {
            if (cell.value != value) {
                cell.value = value;
                cell.since = stamp;
            }
            result = cell.since;
        }
    };

    apply {
        since = update.execute(0);
    }
}

struct rd_ration_t {
    rd_time_t due;
    rd_time_t span;
}

// Only a program that samples uses it.
@noWarn("unused")
control RdRation(in rd_cell_t index, in rd_time_t span, in rd_time_t now, out bit<1> granted)(
    bit<32> size, rd_time_t burst, rd_time_t ticks)
{
    Register<rd_ration_t, rd_cell_t>(size) cells;
    RegisterAction<rd_ration_t, rd_cell_t, bit<1>>(cells) update = {
        void apply(inout rd_ration_t cell, out bit<1> result) {
            RD_RATION(cell.span, cell.due, span, now, burst, ticks, result)
        }
    };

    apply {
        granted = update.execute(index);
    }
}
