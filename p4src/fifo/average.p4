// The moving averages of a link's queue, and of the part of it that is class D (RIO's IN).
//
// A register cannot multiply, so an average moves at random instead. Each packet draws a level
// below some span. If the level lies between the average and the packet's wait, the average moves
// toward the wait by an eighth of the time since the link's last packet. On average that is an
// exponential average over time, with a time constant of eight spans.
#pragma once
#include <fifo_target.p4>

// Eighths of a tick, so that the time between two packets is itself the step.
#define RD_LEVEL_BITS 3
typedef bit<32> rd_level_t;

#define RD_SWAP(cell, value, unused, previous) \
    previous = cell;                           \
    cell = value
RD_REGISTER(RdSwap, rd_time_t, RD_SWAP)

#define RD_RISE(cell, step, level, average) \
    average = cell;                         \
    if (cell < level) {                     \
        cell = cell |+| step;               \
    }
#define RD_FALL(cell, step, level, average) \
    if (cell > level) {                     \
        cell = cell |-| step;               \
    }                                       \
    average = cell
RD_TWO_WAY_REGISTER(RdFollower, rd_level_t, RD_RISE, RD_FALL)

control RdAverage(
    in rd_number_t link,
    in bit<1> class,
    in rd_time_t departed,
    in rd_time_t wait,
    in rd_level_t drawn,
    out rd_level_t whole,
    out rd_level_t of_class_d)
{
    @name(".rd_last_departures") RdSwap(RD_ALL_LINKS) last_departures;
    @name(".rd_averages") RdFollower(RD_ALL_LINKS) averages;
    @name(".rd_in_averages") RdFollower(RD_ALL_LINKS) in_averages;

    rd_level_t sample;
    rd_level_t level;
    rd_level_t above;
    rd_time_t last_departure;
    rd_time_t step;
    bool rises;

    @hidden
    action scale() {
        sample = wait << RD_LEVEL_BITS;
    }

    @hidden
    action compare() {
        level = drawn;
        above = sample |-| drawn;
        step = departed - last_departure;
    }

    // The queue has stood for no longer than the packet has waited.
    @hidden
    action rise() {
        rises = true;
        step = RD_MIN(step, wait);
    }

    @hidden
    action fall() {
        rises = false;
    }

    // After half a second of silence, one random step would be too coarse.
    @hidden
    action forget() {
        rises = false;
        level = 0;
    }

    @hidden
    table directions {
        key = {
            above : ternary;
            step  : ternary;
        }
        actions = { rise; fall; forget; }
        const entries = {
            (0, 0 &&& 0xfff80000) : fall();
            (0, _)                : forget();
        }
        const default_action = rise();
    }

    apply {
        scale();
        last_departures.apply(link, departed, 0, last_departure);
        compare();
        directions.apply();
        averages.apply(link, rises, step, level, whole);
        in_averages.apply(link, rises && class == RD_CLASS_D, step, level, of_class_d);
    }
}
