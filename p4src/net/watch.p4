// Shows the controller a link's flows, while it watches that link. Samples tell it their addresses.
// It then has the flows that it chose counted exactly, on both sides of the queues. Ingress flags
// the packets that it counts, so egress counts the same ones however long they wait.
#pragma once
#include <rd_target.p4>
#include "headers.p4"
#if !RD_WITHOUT_SAMPLING

// Counters for flows. The first two are for all other flows of each class.
#define RD_WATCHED 512
// In each span of 2^RD_SAMPLE_SPAN_BITS ticks, a kind of packet has a burst of samples, and one
// more every RD_SAMPLE_TICKS. Without the burst, a call would hide those that send just after it.
#define RD_SAMPLE_SPAN_BITS 20
#define RD_SAMPLE_BURST 256
#define RD_SAMPLE_TICKS 2048

// What `sample_t.form` says of the key.
#define RD_FORM_IPV4 1
#define RD_FORM_IPV6 2
#define RD_FORM_TEID 4

struct sample_t {
    bit<128>  source;
    bit<128>  destination;
    bit<32>   ports;
    bit<8>    protocol;
    bit<8>    form;
    rd_port_t port;
    bit<RD_FLOW_HASH_BITS> flow;
    rd_grade_t grade;
    bit<1>    class;
}

#define SAMPLE(key, form, port, bridge)                                              \
    { key.source, key.destination, key.ports, key.protocol, form, port, bridge.flow, \
      bridge.grade, bridge.class }

// Says whether a packet is to be sampled, and counted.
control Watch(in rd_port_t port, inout bit<1> watched, inout bit<1> counted) {
    @name(".rd_watch")
    action watch(bit<1> counts) {
        watched = 1;
        counted = counts;
    }

    @name(".rd_watched_links")
    table links {
        key = { port : exact @name("port"); }
        actions = { watch; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 1;
    }

    apply {
        links.apply();
    }
}

// A flow's packets are counted by their fate, which has two bits.
#define WATCHED_CELL(slot, fate) (slot[13:0] ++ fate)
#define WATCHED_CELLS (RD_WATCHED << 2)

control FindWatched(in rd_bridge_h bridge, inout rd_index_t slot) {
    action count_as(rd_index_t number) {
        slot = number;
    }

    action count_with_others() {
        slot = (rd_index_t)bridge.class;
    }

    // Tofino would otherwise put the lookup off until all of RD is placed, which costs a stage.
    @placement_priority(1)
    table flows {
        key = {
            bridge.flow  : exact @name("flow");
            bridge.class : exact @name("traffic_class");
        }
        actions = { count_as; @defaultonly count_with_others; }
        const default_action = count_with_others();
        size = RD_WATCHED;
    }

    apply {
        if (RD_WORTH_RUNNING(bridge.counted == 1)) {
            flows.apply();
        }
    }
}

// Each kind of packet is sampled on its own clock, so that a flood cannot hide the calls. The kinds
// are the two classes' light flows, heavy flows and excess.
control Sample(
    in frame_t frame,
    in bit<1> watched,
    in rd_bridge_h bridge,
    in rd_outcome_t outcome,
    inout bit<8> form,
    inout bit<1> sampled)
{
    @name(".rd_sample_times") RdRation(8, RD_SAMPLE_BURST, RD_SAMPLE_TICKS) ration;

    rd_time_t span = 0;

    @hidden
    action find_span() {
        span = bridge.arrived >> RD_SAMPLE_SPAN_BITS;
    }

    @hidden
    action set_form(bit<8> value) {
        form = value;
    }

    @hidden
    table forms {
        key = {
            frame.ipv4.isValid() : exact;
            frame.ipv6.isValid() : exact;
            frame.gtp.isValid()  : exact;
        }
        actions = { set_form; }
        const entries = {
            (true, false, false) : set_form(RD_FORM_IPV4);
            (true, false, true)  : set_form(RD_FORM_IPV4 | RD_FORM_TEID);
            (false, true, false) : set_form(RD_FORM_IPV6);
            (false, true, true)  : set_form(RD_FORM_IPV6 | RD_FORM_TEID);
        }
        const default_action = set_form(0);
    }

    apply {
        if (RD_WORTH_RUNNING(watched == 1)) {
            forms.apply();
            find_span();
        }
        if (watched == 1) {
            ration.apply((rd_cell_t)(bridge.class ++ outcome.heavy ++ outcome.excess), span,
                         bridge.arrived, sampled);
        }
    }
}
#endif
