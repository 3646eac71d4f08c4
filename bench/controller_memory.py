"""The controller's memory over a long run: `python -m bench.controller_memory [SECONDS]`.

It has 1,024 links, and is scraped, shown, set and reloaded every few seconds.
"""

import os
import signal
import sys
import time
from collections.abc import Iterator
from itertools import count
from statistics import median

from bench.controller_fleet import fleet
from bench.metrics import Metric, present

SWITCHES = 16
PAUSE_S = 2.0
PARTS = 5


def metrics(duration_s: float) -> Iterator[Metric]:
    with fleet() as switches:
        switches.grow(SWITCHES)
        rounds, levels = count(), []
        for part in range(1, PARTS + 1):
            samples, end = [], time.monotonic() + duration_s / PARTS
            while time.monotonic() < end:
                switches.scrape()
                switches.rdctl("show")
                switches.rdctl("set", "-k", str(2 + next(rounds) % 5))
                os.kill(switches.controller.pid, signal.SIGHUP)
                time.sleep(PAUSE_S)
                samples.append(switches.memory_mb())
            levels.append(median(samples))
            yield Metric(f"memory up to {part * duration_s / PARTS:g} s", levels[-1], "MB", 300)
        # The first part is the allocator's warm-up.
        growth = 100 * (levels[-1] / levels[1] - 1)
        yield Metric("growth from the second part to the last", growth, "%", 2)


def main(duration_s: float = 600) -> None:
    present(lambda: metrics(duration_s))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:2]))
