// What the controls in fifo/ need of a target besides RD's needs, for Tofino 1 and 2.
#pragma once
#include <rd_target.p4>
#include "../fifo/types.p4"

#define RD_MIN(a, b) min(a, b)

// Declares a control around a register of Ts. UPDATE(cell, first, second, result) is one access.
#define RD_REGISTER(Name, T, UPDATE)                                                        \
    control Name(in rd_number_t index, in T first, in T second, out T result)(bit<32> size) \
    {                                                                                       \
        Register<T, rd_number_t>(size) cells;                                               \
        RD_ACCESS(update, T, UPDATE)                                                        \
        apply {                                                                             \
            result = update.execute(index);                                                 \
        }                                                                                   \
    }

// The same, with a choice of two updates.
#define RD_TWO_WAY_REGISTER(Name, T, IF_SO, IF_NOT)                                        \
    control Name(in rd_number_t index, in bool so, in T first, in T second, out T result)( \
        bit<32> size)                                                                      \
    {                                                                                      \
        Register<T, rd_number_t>(size) cells;                                              \
        RD_ACCESS(if_so, T, IF_SO)                                                         \
        RD_ACCESS(if_not, T, IF_NOT)                                                       \
        apply {                                                                            \
            if (so) {                                                                      \
                result = if_so.execute(index);                                             \
            } else {                                                                       \
                result = if_not.execute(index);                                            \
            }                                                                              \
        }                                                                                  \
    }

#define RD_ACCESS(name, T, UPDATE)                    \
    RegisterAction<T, rd_number_t, T>(cells) name = { \
        void apply(inout T cell, out T output) {      \
            UPDATE(cell, first, second, output);      \
        }                                             \
    };

#if RD_WITH_RED || RD_WITH_RIO
control RdWideRandom(out bit<32> value) {
    Random<bit<32>>() random;

    apply {
        value = random.get();
    }
}
#endif

#if RD_WITH_RIO
typedef bit<8> rd_colour_t;

control RdMeter(in rd_index_t index, out rd_colour_t colour)(bit<32> size) {
    Meter<rd_index_t>(size, MeterType_t.BYTES) cells;

    apply {
        colour = cells.execute(index);
    }
}
#endif
