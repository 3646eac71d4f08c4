// Shows the controller a link's flows, while it watches that link. Samples tell it their addresses.
// It then has the flows that it chose counted exactly, on both sides of the queues.
#pragma once
#include <rd_target.p4>
#include "headers.p4"

// The flows that can be counted at once, and the least time between two samples of one kind.
#define RD_WATCHED 512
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
    bit<1>    class;
}

#define SAMPLE(key, form, port, bridge) \
    { key.source, key.destination, key.ports, key.protocol, form, port, bridge.flow, bridge.class }

// Counts the packets of the chosen flows, by flow and fate.
control CountWatched(in rd_port_t port, in rd_bridge_h bridge, in bit<2> fate) {
    RdCounter(RD_WATCHED << 2) fates;

    rd_index_t slot = 0;
    bit<1> chosen = 0;

    action count_as(rd_index_t number) {
        slot = number;
        chosen = 1;
    }

    table flows {
        key = {
            port         : exact @name("port");
            bridge.flow  : exact @name("flow");
            bridge.class : exact @name("traffic_class");
        }
        actions = { count_as; @defaultonly NoAction; }
        const default_action = NoAction();
        size = RD_WATCHED;
    }

    apply {
        flows.apply();
        if (chosen == 1) {
            fates.apply(slot[13:0] ++ fate);
        }
    }
}

// Each kind of packet is sampled on its own clock, so that a flood cannot hide the calls. The kinds
// are the two classes' light flows, heavy flows and excess.
control Sample(
    in frame_t frame,
    in rd_port_t port,
    in rd_bridge_h bridge,
    in rd_outcome_t outcome,
    inout bit<8> form,
    inout bit<1> sampled)
{
    @name(".rd_sample_times") RD_CELLS(rd_time_t, 8) next_samples;

    bit<1> watched = 0;

    @name(".rd_watch")
    action watch() {
        watched = 1;
    }

    @name(".rd_watched_links")
    table links {
        key = { port : exact @name("port"); }
        actions = { watch; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 1;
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

    RD_UPDATE(try_sample, next_samples, rd_time_t,
              (rd_cell_t)(bridge.class ++ outcome.heavy ++ outcome.excess), bit<1>, sampled,
        if (RD_AFTER(cell, bridge.arrived) < 0 ||
            RD_AFTER(cell, bridge.arrived) > 2 * RD_SAMPLE_TICKS) {
            result = 1;
            cell = bridge.arrived + RD_SAMPLE_TICKS;
        })

    apply {
        links.apply();
        if (RD_WORTH_RUNNING(watched == 1)) {
            forms.apply();
        }
        if (watched == 1) {
            try_sample();
        }
    }
}
