// What the controls in fifo/ need of a target besides RD's needs, for v1model.
#pragma once
#include <rd_target.p4>
#include "../fifo/types.p4"

#define RD_MIN(a, b) ((b) < (a) ? (b) : (a))

// Declares a control around a register of Ts. UPDATE(cell, first, second, result) is one access.
#define RD_REGISTER(Name, T, UPDATE)                                                        \
    control Name(in rd_number_t index, in T first, in T second, out T result)(bit<32> size) \
    {                                                                                       \
        register<T>(size) cells;                                                            \
        RD_ACCESS(update, T, UPDATE)                                                        \
        apply {                                                                             \
            update();                                                                       \
        }                                                                                   \
    }

// The same, with a choice of two updates.
#define RD_TWO_WAY_REGISTER(Name, T, IF_SO, IF_NOT)                                        \
    control Name(in rd_number_t index, in bool so, in T first, in T second, out T result)( \
        bit<32> size)                                                                      \
    {                                                                                      \
        register<T>(size) cells;                                                           \
        RD_ACCESS(if_so, T, IF_SO)                                                         \
        RD_ACCESS(if_not, T, IF_NOT)                                                       \
        apply {                                                                            \
            if (so) {                                                                      \
                if_so();                                                                   \
            } else {                                                                       \
                if_not();                                                                  \
            }                                                                              \
        }                                                                                  \
    }

#define RD_ACCESS(name, T, UPDATE)           \
    @hidden                                  \
    action name() {                          \
        T cell;                              \
        cells.read(cell, (bit<32>)index);    \
        UPDATE(cell, first, second, result); \
        cells.write((bit<32>)index, cell);   \
    }

#if RD_WITH_RED || RD_WITH_RIO
control RdWideRandom(out bit<32> value) {
    apply {
        random(value, 0, 0xffffffff);
    }
}
#endif

#if RD_WITH_RIO
typedef bit<2> rd_colour_t;

control RdMeter(in rd_index_t index, out rd_colour_t colour)(bit<32> size) {
    meter(size, MeterType.bytes) cells;

    apply {
        cells.execute_meter((bit<32>)index, colour);
    }
}
#endif
