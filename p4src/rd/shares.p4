// Looks up what the controller has decided for a packet's link, and applies it to the packet: which
// cells judge its flow, and what it costs at each of the link's rates.
#pragma once
#include <rd_target.p4>

// The longest backlog of the fast queue that a packet may join, for each precedence.
struct rd_depths_t {
    rd_units_t ahead;
    rd_units_t unmarked;
    rd_units_t heavy;
    rd_units_t busy_host;
    rd_units_t light;
}

struct rd_terms_t {
    bit<1>      grades;         // the link tells heavy flows from light ones
    bit<1>      judges;         // and holds the heavy ones to their limits
    bit<1>      promotes;       // and lets light R flows use the fast queue
    bit<1>      reserves;       // and keeps a part of its rate for R's queue
    bit<1>      by_host;        // shares are between hosts
    bit<32>     sharer;         // a hash of the flow or host that has a share
    bit<16>     cell;           // the same, but different on each link
    bit<16>     host_cell;
    rd_log_t    r_heavy_log;    // the packet's cost at the rates that make a flow heavy
    rd_log_t    d_heavy_log;
    rd_log_t    r_tcp_log;      // at those that make a TCP flow heavy
    rd_log_t    d_tcp_log;
    rd_log_t    r_log;          // at the limits of heavy flows
    rd_log_t    d_log;
    rd_log_t    fast_log;       // and at the rate of the fast queue
    rd_depths_t depths;
}

// Declares the action of links with framing n. A rate is given as the logarithm of a byte's cost.
#define RD_SHARE(n)                                                                                \
    action rd_share_##n(                                                                           \
        bit<1> judges, bit<1> promotes, bit<1> reserves,                                           \
        rd_log_t r_heavy_rate, rd_log_t d_heavy_rate, rd_log_t r_tcp_rate, rd_log_t d_tcp_rate,    \
        rd_log_t r_rate, rd_log_t d_rate, rd_log_t fast_rate,                                      \
        rd_units_t ahead_depth, rd_units_t unmarked_depth, rd_units_t heavy_depth,                 \
        rd_units_t busy_host_depth, rd_units_t light_depth)                                        \
    {                                                                                              \
        terms.grades = 1;                                                                          \
        terms.judges = judges;                                                                     \
        terms.promotes = promotes;                                                                 \
        terms.reserves = reserves;                                                                 \
        terms.r_heavy_log = log_length_##n + r_heavy_rate;                                         \
        terms.d_heavy_log = log_length_##n + d_heavy_rate;                                         \
        terms.r_tcp_log = log_length_##n + r_tcp_rate;                                             \
        terms.d_tcp_log = log_length_##n + d_tcp_rate;                                             \
        terms.r_log = log_length_##n + r_rate;                                                     \
        terms.d_log = log_length_##n + d_rate;                                                     \
        terms.fast_log = log_length_##n + fast_rate;                                               \
        terms.depths = { ahead_depth, unmarked_depth, heavy_depth, busy_host_depth, light_depth }; \
    }

#define RD_SHARER(sharer_hash, host_hash)  \
    terms.sharer = (bit<32>)sharer_hash;   \
    terms.cell = sharer_hash[15:0] ^ salt; \
    terms.host_cell = host_hash ^ salt

#define RD_LONGEST_LOG (16 << RD_LOG_BITS)

control RdShares(
    in rd_arrival_t packet,
    in bit<32> flow,
    in rd_port_t port,
    inout rd_terms_t terms,
    inout bit<1> one_queue)
{
    RdHostHash() source_hash;
    RdHostHash() destination_hash;

    rd_log_t log_length_0;
    rd_log_t log_length_1;
    rd_log_t log_length_2;
    rd_log_t log_length_3;
    bit<16> source;
    bit<16> destination;

    // The link is not known yet in Tofino's first stage, so this gives the length in every framing.
    @name(".rd_set_length")
    action set_length(rd_log_t log_0, rd_log_t log_1, rd_log_t log_2, rd_log_t log_3) {
        log_length_0 = log_0;
        log_length_1 = log_1;
        log_length_2 = log_2;
        log_length_3 = log_3;
    }

    @name(".rd_lengths")
    table lengths {
        key = {
            packet.header_bytes : exact @name("header_bytes");
            packet.length[15:0] : ternary @name("length");
        }
        actions = { set_length; }
        const default_action =
            set_length(RD_LONGEST_LOG, RD_LONGEST_LOG, RD_LONGEST_LOG, RD_LONGEST_LOG);
        size = 512;
    }

    @name(".rd_by_flow")
    action by_flow(bit<16> salt) {
        RD_SHARER(flow, source);
    }

    @name(".rd_by_source")
    action by_source(bit<16> salt) {
        RD_SHARER(source, source);
        terms.by_host = 1;
    }

    @name(".rd_by_destination")
    action by_destination(bit<16> salt) {
        RD_SHARER(destination, destination);
        terms.by_host = 1;
    }

    @name(".rd_sharers")
    table sharers {
        key = { port : exact @name("port"); }
        actions = { by_flow; by_source; by_destination; }
        const default_action = by_flow(0);
        size = RD_ALL_LINKS;
    }

    @name(".rd_share_0") RD_SHARE(0)
    @name(".rd_share_1") RD_SHARE(1)
    @name(".rd_share_2") RD_SHARE(2)
    @name(".rd_share_3") RD_SHARE(3)

    @name(".rd_two_queues")
    action two_queues() {}

    @name(".rd_one_queue")
    action single_queue() {
        one_queue = 1;
    }

    @name(".rd_shares")
    table shares {
        key = { port : exact @name("port"); }
        actions = {
            rd_share_0; rd_share_1; rd_share_2; rd_share_3; single_queue; @defaultonly two_queues;
        }
        const default_action = two_queues();
        size = RD_ALL_LINKS;
    }

    apply {
        lengths.apply();
        source_hash.apply(packet.key.source, source);
        destination_hash.apply(packet.key.destination, destination);
        sharers.apply();
        shares.apply();
    }
}
