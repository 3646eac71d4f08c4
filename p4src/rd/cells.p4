// What happens to a register cell in one access. Each target wraps these in its own externs.
// A register takes two inputs from the packet and gives one output, as Tofino 1's stateful ALU does.
// They are macros because p4c cannot inline a function into Tofino's register actions.
#pragma once
#include "types.p4"

// Adds a packet to the cell's window, and gives the bytes that came before it there.
#define RD_ADD_TO_WINDOW(cell_window, cell_bytes, window, length, before) \
    before = 0;                                                           \
    if (cell_window == window) {                                          \
        before = cell_bytes;                                              \
        cell_bytes = cell_bytes |+| length;                               \
    } else {                                                              \
        cell_bytes = length;                                              \
    }                                                                     \
    cell_window = window

// Adds a packet unless the queue is full, and gives the backlog that the packet met.
#define RD_FILL(cell, charge, depth, met) \
    met = cell;                           \
    if (cell < depth) {                   \
        cell = cell + charge;             \
    }

// The packet that applies the leak has already been subtracted from it, and meets no backlog.
#define RD_DRAIN(cell, leak, met) \
    met = 0;                      \
    cell = cell |-| leak
