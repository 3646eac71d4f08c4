// MCP's router: the code of the link's utilisation, U = (N + Q) / CT, and requests for fairing.
//
// Periods are cut by the packets' times of arrival, so a packet gets the code that stood when it
// joined the queue. Q follows from the shortest wait of the period.
#pragma once
#include <fifo_target.p4>
#include "intervals.p4"
#include "shim.p4"

#define RD_LEAST(cell, ended, wait, least) \
    least = cell;                          \
    if (ended != 0 || wait < cell) {       \
        cell = wait;                       \
    }
RD_REGISTER(RdLeast, rd_time_t, RD_LEAST)

#define RD_HOLD(cell, replace, value, held) \
    if (replace != 0) {                     \
        cell = value;                       \
    }                                       \
    held = cell
RD_REGISTER(RdHold, bit<8>, RD_HOLD)

// A request lasts for the rest of its period and all of the next.
#define RD_COUNT_DOWN(cell, request, ended, periods) \
    if (request != 0) {                              \
        cell = 2;                                    \
    } else if (ended != 0) {                         \
        cell = cell |-| 1;                           \
    }                                                \
    periods = cell
RD_REGISTER(RdCountDown, bit<8>, RD_COUNT_DOWN)

#define RD_MCP_CODE_BITS 2

control RdMcp(
    in rd_departure_t packet,
    in rd_number_t link,
    in rd_time_t arrived,
    in rd_time_t wait,
    inout rd_shim_h shim)
{
    @name(".rd_mcp_periods") RdIntervals(RD_ALL_LINKS) periods;
    @name(".rd_mcp_bytes") RdByteCount(RD_ALL_LINKS) byte_count;
    @name(".rd_mcp_waits") RdLeast(RD_ALL_LINKS) waits;
    @name(".rd_mcp_held") RdHold(RD_ALL_LINKS) held_codes;
    @name(".rd_mcp_requests") RdCountDown(RD_ALL_LINKS) requests;
    @name(".rd_mcp_codes") RdCounter(RD_ALL_LINKS << RD_MCP_CODE_BITS) codes;  // by link and code
    RdReadShim() read_shim;
    RdStampShim() stamp_shim;

    bool measured;
    rd_time_t period;
    rd_bytes_t length;
    rd_time_t since;
    rd_time_t ended;
    rd_time_t overrun;
    rd_bytes_t bytes;
    rd_time_t least_wait;
    rd_bytes_t over_1;
    rd_bytes_t over_2;
    rd_bytes_t over_3;
    bit<8> fresh;
    bit<8> code;

    // `extra` turns the length that egress is told into the frame's length on the wire.
    @name(".rd_mcp_measure")
    action measure(rd_time_t ticks, rd_bytes_t extra) {
        measured = true;
        period = ticks;
        length = extra;
    }

    @name(".rd_mcp_pass")
    action pass() {
        measured = false;
        period = RD_NEVER;
        length = 0;
    }

    @name(".rd_mcp")
    table links {
        key = { packet.port : exact @name("port"); }
        actions = { measure; @defaultonly pass; }
        const default_action = pass();
        size = RD_ALL_LINKS;
    }

    @hidden
    action look_back() {
        since = arrived |-| period;
        overrun = arrived - period;
        length = length + packet.length;
    }

    // The N above which each code begins, given Q.
    @name(".rd_mcp_bound")
    action bound(rd_bytes_t code_1, rd_bytes_t code_2, rd_bytes_t code_3) {
        over_1 = code_1;
        over_2 = code_2;
        over_3 = code_3;
    }

    @name(".rd_mcp_bounds")
    table bounds {
        key = {
            packet.port : exact @name("port");
            least_wait  : ternary @name("wait");
        }
        actions = { bound; }
        const default_action = bound(0, 0, 0);
        size = RD_ALL_LINKS * 48;
    }

    @hidden
    action compare() {
        overrun = overrun - ended;
        over_1 = bytes |-| over_1;
        over_2 = bytes |-| over_2;
        over_3 = bytes |-| over_3;
    }

    @hidden
    action keep() {
        fresh = 0;
        code = 0;
    }

    @hidden
    action encode(bit<8> number) {
        fresh = 1;
        code = number;
    }

    @hidden
    table encodings {
        key = {
            ended   : ternary;
            overrun : ternary;
            over_1  : ternary;
            over_2  : ternary;
            over_3  : ternary;
        }
        actions = { keep; encode; }
        const entries = {
            (0, _,                           _, _, _) : keep();
            (_, 0xfffc0000 &&& 0xfffc0000,   _, _, _) : keep();  // cut short by the clock's wrap
            (_, 0 &&& 0xfffe0000,            0, _, _) : encode(0);
            (_, 0 &&& 0xfffe0000,            _, 0, _) : encode(1);
            (_, 0 &&& 0xfffe0000,            _, _, 0) : encode(2);
            (_, 0 &&& 0xfffe0000,            _, _, _) : encode(3);
        }
        // The link has since been silent for 2^17 ticks, which is most of a period.
        const default_action = encode(0);
    }

    apply {
        links.apply();
        if (RD_WORTH_RUNNING(measured)) {
            look_back();
            periods.apply(link, since, arrived, ended);
            byte_count.apply(link, ended, length, bytes);
            waits.apply(link, ended, wait, least_wait);
            bounds.apply();
            compare();
            encodings.apply();
            bit<8> held_code;
            held_codes.apply(link, fresh, code, held_code);
            if (fresh != 0) {
                codes.apply(link[15 - RD_MCP_CODE_BITS:0] ++ held_code[RD_MCP_CODE_BITS - 1:0]);
            }

            bool genuine;
            bit<8> request;
            bit<8> fairing;
            read_shim.apply(shim, genuine, request);
            requests.apply(link, request, fresh, fairing);
            if (measured && genuine) {
                stamp_shim.apply(shim, held_code, fairing);
            }
        }
    }
}
