// RD's half of egress. Act on the verdict, and strip the bridge header.
#pragma once
#include <rd_target.p4>
#include "account.p4"
#include "serve.p4"

control RdEgress(
    in rd_departure_t packet, in rd_clock_t now, in rd_bridge_h bridge, out rd_verdict_t verdict)
{
    RdServe() serve;
    RdAccount() account;

    apply {
        rd_service_t service;
        serve.apply(packet, now, bridge, service, verdict);
        if (service.managed) {
            account.apply(service.queue, service.wait, service.grade, verdict);
        }
    }
}
