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

#define RD_TERMS                                                                            \
    bit<1> judges, bit<1> promotes, bit<1> reserves, bit<16> salt,                          \
    rd_log_t r_heavy_rate, rd_log_t d_heavy_rate, rd_log_t r_tcp_rate, rd_log_t d_tcp_rate, \
    rd_log_t r_rate, rd_log_t d_rate, rd_log_t fast_rate,                                   \
    rd_units_t ahead_depth, rd_units_t unmarked_depth, rd_units_t heavy_depth,              \
    rd_units_t busy_host_depth, rd_units_t light_depth
#define RD_APPLY_TERMS(sharer_hash, host_hash)                                              \
    terms.grades = 1;                                                                       \
    terms.judges = judges;                                                                  \
    terms.promotes = promotes;                                                              \
    terms.reserves = reserves;                                                              \
    terms.sharer = (bit<32>)sharer_hash;                                                    \
    terms.cell = sharer_hash[15:0] ^ salt;                                                  \
    terms.host_cell = host_hash ^ salt;                                                     \
    terms.r_heavy_log = log_length + r_heavy_rate;                                          \
    terms.d_heavy_log = log_length + d_heavy_rate;                                          \
    terms.r_tcp_log = log_length + r_tcp_rate;                                              \
    terms.d_tcp_log = log_length + d_tcp_rate;                                              \
    terms.r_log = log_length + r_rate;                                                      \
    terms.d_log = log_length + d_rate;                                                      \
    terms.fast_log = log_length + fast_rate;                                                \
    terms.depths = { ahead_depth, unmarked_depth, heavy_depth, busy_host_depth, light_depth }

control RdShares(
    in rd_arrival_t packet,
    in bit<32> flow,
    in rd_port_t port,
    inout rd_terms_t terms,
    inout bit<1> one_queue)
{
    RdHostHash() source_hash;
    RdHostHash() destination_hash;

    rd_log_t log_length;
    bit<16> source;
    bit<16> destination;

    @name(".rd_set_length")
    action set_length(rd_log_t log) {
        log_length = log;
    }

    @name(".rd_lengths")
    table lengths {
        key = {
            packet.header_bytes : exact @name("header_bytes");
            packet.length[15:0] : ternary @name("length");
        }
        actions = { set_length; }
        const default_action = set_length(16 << RD_LOG_BITS);
        size = 512;
    }

    // A rate is given as the logarithm of a byte's cost.
    @name(".rd_share_by_flow")
    action share_by_flow(RD_TERMS) {
        RD_APPLY_TERMS(flow, source);
    }

    @name(".rd_share_by_source")
    action share_by_source(RD_TERMS) {
        RD_APPLY_TERMS(source, source);
        terms.by_host = 1;
    }

    @name(".rd_share_by_destination")
    action share_by_destination(RD_TERMS) {
        RD_APPLY_TERMS(destination, destination);
        terms.by_host = 1;
    }

    @name(".rd_two_queues")
    action two_queues() {
        terms.sharer = flow;
    }

    @name(".rd_one_queue")
    action single_queue() {
        terms.sharer = flow;
        one_queue = 1;
    }

    @name(".rd_shares")
    table shares {
        key = { port : exact @name("port"); }
        actions = {
            share_by_flow; share_by_source; share_by_destination; single_queue;
            @defaultonly two_queues;
        }
        const default_action = two_queues();
        size = RD_ALL_LINKS;
    }

    apply {
        lengths.apply();
        source_hash.apply(packet.key.source, source);
        destination_hash.apply(packet.key.destination, destination);
        shares.apply();
    }
}
