"""The highest packet rate at which each target loses nothing: `python -m bench.packet_rate`.

Both targets run the built-in pipeline under rdctl, between veths in a private network namespace.
"""

import math
import os
import shutil
import socket
import sys

from bench.rig import FLOWS, TRIAL_S, forwarding, trial, udp_frame
from rdlab.network.programs import BMV2

SIZES = (64, 1500)
GOAL = 10
SEARCH_STEPS = 6


def loss_free_rate(source: socket.socket, size: int) -> tuple[float, bool]:
    """The best rate found by bisection, and whether the sender could not go faster."""
    frames = [udp_frame(size, flow) for flow in range(FLOWS)]
    offered, passed = (count / TRIAL_S for count in trial(source, frames, 1e9))
    if passed >= offered:
        return offered, True
    # Overload wastes the target's time, so it may do better than it just did.
    best, low, high = 0.0, max(passed / 4, 100), min(offered, max(passed * 4, 1000))
    for _ in range(SEARCH_STEPS):
        rate = math.sqrt(low * high)
        offered, passed = (count / TRIAL_S for count in trial(source, frames, rate))
        if passed >= offered:
            best, low = max(best, offered), rate
        else:
            high = rate
    return best, False


def measure(target: str, managed: bool) -> list[tuple[float, bool]]:
    with forwarding(target, "rd" if managed else None) as (source, _):
        return [loss_free_rate(source, size) for size in SIZES]


def show(rate: float, at_least: bool) -> str:
    return f"{'>= ' if at_least else ''}{rate:,.0f}"


def main() -> None:
    has_bmv2 = shutil.which(BMV2) is not None
    if not has_bmv2:
        print(f"{BMV2} is not on PATH, so only the embedded switch is measured")
    print(f"Loss-free frames a second on {os.cpu_count()} cores (>=: the sender was the limit)")
    print(f"{'port':<10}{'bytes':>6}{'embedded':>14}{'BMv2':>10}  ratio (goal: {GOAL})")
    ratios = []
    for managed in (True, False):
        embedded = measure("embedded", managed)
        bmv2 = measure("bmv2", managed) if has_bmv2 else []
        for index, size in enumerate(SIZES):
            line = f"{'RD' if managed else 'unmanaged':<10}{size:>6}{show(*embedded[index]):>14}"
            if bmv2:
                ratio = embedded[index][0] / bmv2[index][0] if bmv2[index][0] else math.nan
                line += f"{show(*bmv2[index]):>10}  {ratio:.1f}"
                ratios.append(ratio)
            print(line, flush=True)
    if not all(ratio >= GOAL for ratio in ratios):
        sys.exit(1)


if __name__ == "__main__":
    main()
