// The stages of egress: RD's verdict, the other policies' say in it, the counts, and the CE mark.
#pragma once
#include "../fifo/egress.p4"
#include "../rd/account.p4"
#include "../rd/mark.p4"
#include "../rd/serve.p4"
#include "headers.p4"

control Depart(
    inout frame_t frame,
    in rd_bridge_h bridge,
    in rd_port_t port,
    in rd_bytes_t length,
    in rd_clock_t now,
    inout rd_drop_t drop)
{
    RdServe() serve;
    FifoEgress() fifo;
    RdAccount() account;
    RdMarkIpv4() mark_ipv4;

    apply {
        rd_departure_t departure = { port, length, 0 };
        if (frame.ipv4.isValid()) {
            departure.ecn = frame.ipv4_start.ecn;
        } else if (frame.ipv6.isValid()) {
            departure.ecn = frame.ipv6_start.ecn;
        }

        rd_service_t service;
        rd_verdict_t verdict;
        serve.apply(departure, now, bridge, service, verdict);
        if (service.managed) {
            fifo.apply(departure, bridge, service, frame.after_ports, verdict);
            account.apply(service.queue, service.wait, service.grade, verdict);
        }

        if (verdict == RD_MARK) {
            if (frame.ipv4.isValid()) {
                mark_ipv4.apply(frame.ipv4_start.ecn, frame.ipv4.checksum);
            } else {
                frame.ipv6_start.ecn = 3;
            }
        } else if (verdict != RD_FORWARD) {
            drop = 1;
        }
    }
}
