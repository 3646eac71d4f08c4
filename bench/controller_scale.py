"""One controller over 1,024 links on 16 switches: `python -m bench.controller_scale`."""

import time
from collections.abc import Iterator
from statistics import median

from bench.controller_fleet import LINKS, Fleet, fleet
from bench.metrics import Metric, present

SIZES = (4, 16)
WATCH_S = 8.0
REPEATS = 3
# So that a command is not timed against the writes that follow the one before.
PAUSE_S = 1.0
BULK_SET = "set -k {k} -d {k}ms"
COMMANDS = ("show", "show --json", BULK_SET, "set -k {k} s3:7", "set --rate {k}0Mbit s3:7")


def _cores(switches: Fleet) -> float:
    cpu_s, began = switches.controller.cpu_s(), time.monotonic()
    time.sleep(WATCH_S)
    return (switches.controller.cpu_s() - cpu_s) / (time.monotonic() - began)


def _commands(switches: Fleet) -> Iterator[Metric]:
    for words in COMMANDS:
        times, troubles = [], switches.troubles()
        for number in range(3, 3 + REPEATS):
            times.append(switches.rdctl(*words.format(k=number).split()))
            time.sleep(PAUSE_S)
        name = "rdctl " + words.format(k="N")
        yield Metric(f"{name}, median of {REPEATS}", 1e3 * median(times), "ms", 300)
        yield Metric("  missed periods meanwhile", switches.troubles() - troubles, "", 0)
    troubles = switches.troubles()
    yield Metric("a scrape of the metrics", 1e3 * switches.scrape(), "ms")
    yield Metric("  missed periods meanwhile", switches.troubles() - troubles, "", 0)
    troubles = switches.troubles()
    for number in range(6, 6 + REPEATS):
        switches.rdctl(*BULK_SET.format(k=number).split())
        switches.scrape()
        time.sleep(PAUSE_S)
    missed = switches.troubles() - troubles
    yield Metric(
        f"missed periods in {REPEATS} bulk sets, each with a scrape at once", missed, "", 0
    )


def metrics() -> Iterator[Metric]:
    with fleet() as switches:
        cost = {}
        for size in SIZES:
            switches.grow(size)
            troubles = switches.troubles()
            cores = _cores(switches)
            cost[size] = cores / size
            yield Metric(f"CPU for {size * LINKS} links on {size} switches", cores, "cores", 0.5)
            if size == SIZES[0]:
                switches.churn = True
                yield Metric(
                    "the same, as all flow counts keep changing", _cores(switches), "cores"
                )
                switches.churn = False
        growth = cost[SIZES[-1]] / cost[SIZES[0]]
        yield Metric("CPU for a link, in the largest run over the smallest", growth, "", 1.25)
        yield Metric("missed periods and lost connections", switches.troubles() - troubles, "", 0)
        yield from _commands(switches)
        yield Metric("peak memory", switches.memory_mb("VmHWM"), "MB", 300)


def main() -> None:
    present(metrics)


if __name__ == "__main__":
    main()
