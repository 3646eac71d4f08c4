"""How the embedded switch is both exact and cheap on the virtual clock.

Waking for each frame costs several system calls, and waking on a tick makes frames wait for it. So
there each switch has a fixed latency, like a chip: it wakes once in that time, and has the kernel
send each frame at its exact moment. The latency is taken out of each flow's propagation delay.
"""

from collections.abc import Mapping
from typing import NamedTuple

from rdlab.links import Hop
from rdlab.network import cabling
from rdlab.network.cabling import FlowDelays, Target
from rdlab.topology import Topology

# The controller reads counters that are up to one latency old. This is 0.25% of its period.
MAX_LATENCY_S = 0.001
# Below this a switch wakes nearly as often as it would for each frame.
MIN_LATENCY_S = 10e-6
# A receive ring holds 4,096 full frames. The rest of it is room for bursts.
MAX_FRAMES = 500


class Path(NamedTuple):
    hops: list[Hop]
    delaying: Hop
    """The hop whose delay pays for the latencies."""


def absorb(
    topology: Topology,
    target: Target,
    flow_delays: FlowDelays,
    paths: Mapping[int, Path],
    packets_per_s: float,
) -> tuple[float, FlowDelays]:
    """The longest latency that all paths, by port, have the delay for, and what is left of those.

    With a latency of 0 the switches wake for each frame.
    """
    wired = cabling.plan(topology, target, flow_delays).wired_hops
    switches = topology.switches if target == "embedded" else []
    stages = {
        port: sum((hop.sender in switches) + (hop.name in wired) for hop in path.hops)
        for port, path in paths.items()
    }
    latency_s = min(MAX_LATENCY_S, MAX_FRAMES / packets_per_s)
    for port, (_, hop) in paths.items():
        if stages[port]:
            delay_s = hop.link.delay + flow_delays.get(hop.name, {}).get(port, 0)
            latency_s = min(latency_s, delay_s / stages[port])
    if latency_s < MIN_LATENCY_S:
        return 0.0, flow_delays
    left = {name: dict(delays) for name, delays in flow_delays.items()}
    for port, (_, hop) in paths.items():
        for way in (hop, topology.reverse(hop)) if stages[port] else ():
            delays = left.setdefault(way.name, {})
            delays[port] = max(delays.get(port, 0) - stages[port] * latency_s, -hop.link.delay)
    return latency_s, left
