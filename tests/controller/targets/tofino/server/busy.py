"""The test server as a process, with the default build and busy links, for bench.controller_tofino.

The arguments are a scratch folder and the links' rate and ports. It prints its TCP port, or nothing
without an SDE. It then answers each line of its input with its totals, until the input ends.
"""

import json
import random
import sys
from pathlib import Path

from rdctl.pipeline import counters
from rdctl.pipeline.placement import Placement
from rdctl.targets.tofino import sde
from tests.controller.targets.tofino.kit import built_for, real_writes
from tests.controller.targets.tofino.server.install import lay_out
from tests.controller.targets.tofino.server.switch import Switch
from tests.controller.targets.tofino.source import sde_source

FRAME_BYTES = 1500
PERIOD_S = 0.4


def growth_by_counter(rate_bps, ports):
    """Each counter's growing cells, with their mean packets a sync."""
    means, frames = {}, rate_bps * PERIOD_S / 8 / FRAME_BYTES
    for number, port in enumerate(sorted(ports)):
        placement = Placement(number, 0, 0)
        for parity in (0, 1):
            for (*_, age), cell in counters.age_cells(placement, parity).items():
                if age == 1:
                    means[cell] = 20
        for (_, fate), cell in counters.traffic_cells(placement, port).items():
            means[cell] = frames * (
                0.45 / len(counters.GRADES) if fate in counters.GRADES else 0.002
            )
    by_counter = {}
    for cell, mean in means.items():
        by_counter.setdefault(f"pipe.{cell.counter}", []).append((cell.position, mean))
    return by_counter


def main(folder, rate_bps, *ports):
    install = lay_out(Path(folder))
    switch = Switch(sde.load_client(install), install, "tf1")
    switch.load({"pipe": built_for(switch)})
    growth, draw = growth_by_counter(float(rate_bps), map(int, ports)), random.Random(1).random

    def count(name):
        for index, mean in growth.get(name, ()):
            packets = int(mean * (0.5 + draw()))
            switch.tables[name].count(index, packets, packets * FRAME_BYTES)

    switch.before_sync = count
    print(switch.tcp_port, flush=True)
    for _ in sys.stdin:
        with switch.lock:
            totals = {
                "epochs": sum(table == "pipe.rd_epoch" for table, _ in switch.writes),
                "cells": switch.cells_read,
                "syncs": len(switch.syncs),
                "writes": len(real_writes(switch)),
            }
        print(json.dumps(totals), flush=True)
    switch.stop()


if __name__ == "__main__" and sde_source():
    main(*sys.argv[1:])
