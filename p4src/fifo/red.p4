// RED with ECN. RIO is the same with a ramp for each class, and an average of its own for IN.
#pragma once
#include <fifo_target.p4>
#include "average.p4"

// The probability rises in 2^RD_RAMP_STEP_BITS steps.
#define RD_RAMP_STEP_BITS 4

control RdRed(
    in rd_departure_t packet,
    in bit<1> class,
    in rd_number_t link,
    in rd_time_t departed,
    in rd_time_t wait,
    inout rd_verdict_t verdict)
{
    RdWideRandom() level_generator;
    RdRandom() ramp_generator;
    RdAverage() averages;

    bit<32> level_random;
    bit<16> ramp_random;
    rd_level_t span_mask;
    bit<1> own_average;
    bit<16> ramp_pmax;
    rd_level_t limit;
    rd_level_t ecn_limit;
    rd_time_t least_wait;

    rd_level_t level;
    bit<16> above_pmax;
    bit<RD_RAMP_STEP_BITS> ramp_step;
    rd_level_t whole_average;
    rd_level_t in_average;
    rd_level_t excess;
    rd_level_t ecn_excess;
    rd_time_t queued;

    @name(".rd_red_ramp")
    action ramp(
        rd_level_t span, bit<1> own, bit<16> pmax, rd_level_t top, rd_level_t ceiling, rd_time_t idle)
    {
        span_mask = span;
        own_average = own;
        ramp_pmax = pmax;
        limit = top;
        ecn_limit = ceiling;
        least_wait = idle;
    }

    @name(".rd_red")
    table ramps {
        key = {
            packet.port : exact @name("port");
            class       : exact @name("traffic_class");
        }
        actions = { ramp; }
        const default_action = ramp(0, 0, 0, RD_UNLIMITED, RD_UNLIMITED, RD_NEVER);
        size = RD_QUEUES;
    }

    @hidden
    action draw() {
        level = level_random & span_mask;
        above_pmax = ramp_random |-| ramp_pmax;
        ramp_step = ramp_random[RD_RAMP_STEP_BITS - 1:0];
    }

    // With probability pmax a packet's limit is not max, but one of the steps between min and max.
    @name(".rd_red_step")
    action lower_limit(rd_level_t height) {
        limit = height;
    }

    @name(".rd_red_steps")
    table ramp_steps {
        key = {
            packet.port : exact @name("port");
            class       : exact @name("traffic_class");
            ramp_step   : exact @name("ramp_step");
        }
        actions = { lower_limit; @defaultonly NoAction; }
        const default_action = NoAction();
        size = RD_QUEUES << RD_RAMP_STEP_BITS;
    }

    @hidden
    action compare(in rd_level_t average) {
        excess = average |-| limit;
        ecn_excess = average |-| ecn_limit;
        queued = wait |-| least_wait;
    }

    @hidden
    action keep_verdict() {}

    @hidden
    action set_verdict(rd_verdict_t value) {
        verdict = value;
    }

    @hidden
    table rules {
        key = {
            queued     : ternary;
            excess     : ternary;
            ecn_excess : ternary;
            packet.ecn : ternary;
        }
        actions = { keep_verdict; set_verdict; }
        const entries = {
            (0, _, _, _) : keep_verdict();  // the queue is empty, whatever its average
            (_, 0, _, _) : keep_verdict();
            (_, _, _, 0) : set_verdict(RD_DROP_EARLY);
            (_, _, 0, _) : set_verdict(RD_MARK);
        }
        const default_action = set_verdict(RD_DROP_EARLY);  // the marks have been ignored
    }

    apply {
        ramps.apply();
        if (RD_WORTH_RUNNING(span_mask != 0)) {
            level_generator.apply(level_random);
            ramp_generator.apply(ramp_random);
            draw();
            if (above_pmax == 0) {
                ramp_steps.apply();
            }

            averages.apply(link, class, departed, wait, level, whole_average, in_average);
            if (own_average == 1) {
                compare(in_average);
            } else {
                compare(whole_average);
            }
            rules.apply();
        }
    }
}
