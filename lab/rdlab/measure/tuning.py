"""Makes the embedded switch both exact and cheap on the virtual clock.

Waking for each frame costs several system calls, and waking on a timer tick makes frames wait for
the tick. So on this clock each switch has a fixed latency, like a chip: it wakes once in that time,
and has the kernel send each frame at its exact moment. The latency is subtracted from each flow's
propagation delay.
"""

import itertools

from rdlab.experiment.flows import delaying_hop
from rdlab.experiment.hosts import LINUX_INITIAL_WINDOW
from rdlab.measure.timeline import Timeline
from rdlab.network import cabling
from rdlab.network.cabling import FlowDelays, Tuning

# The controller reads counters that are up to one latency old. This is 0.25% of its period.
MAX_LATENCY_S = 0.001
# Below this a switch wakes nearly as often as it would for each frame.
MIN_LATENCY_S = 10e-6
FRAMES_A_LATENCY = 500
SPARE_FRAMES = 256
MAX_RING_FRAMES = 1 << 15
LEAST_ACK_BYTES = 66


def tune(timeline: Timeline) -> tuple[Tuning, FlowDelays]:
    """Picks the longest latency that fits into every flow's delay, and the delays that remain."""
    topology, flows = timeline.topology, timeline.traffic.flows
    delays = {name: dict(own) for name, own in timeline.traffic.flow_delays.items()}
    wired = cabling.plan(topology, timeline.scenario.target, delays).wired_hops
    switches = topology.switches if timeline.scenario.target == "embedded" else []
    # By flow port: the hop whose delay is shortened, and the number of switches and wires whose
    # latency it makes up for.
    compensated = {
        flow.port: (delaying_hop(hops), stages)
        for flow, hops in zip(flows, (timeline.paths[i] for i in timeline.group_of), strict=True)
        if (stages := sum((hop.sender in switches) + (hop.name in wired) for hop in hops))
    }
    latency_s = min(MAX_LATENCY_S, FRAMES_A_LATENCY / timeline.packets_per_s)
    rings = _rings(timeline, latency_s)
    for port, (hop, stages) in compensated.items():
        delay_s = hop.link.delay + delays.get(hop.name, {}).get(port, 0)
        latency_s = min(latency_s, delay_s / stages)
    if latency_s < MIN_LATENCY_S:
        return Tuning(0.0, rings), delays
    for port, (hop, stages) in compensated.items():
        for way in (hop, topology.reverse(hop)):
            own = delays.setdefault(way.name, {})
            own[port] = max(own.get(port, 0) - stages * latency_s, -hop.link.delay)
    return Tuning(latency_s, rings), delays


def _rings(timeline: Timeline, latency_s: float) -> dict[str, int]:
    """The size of each receive ring, in frames.

    A small ring stays in the processor's cache, but TCP can send its whole window in zero virtual
    time. So a ring has room for a window wherever TCP reaches it without passing a rate-limited
    link. The other way, all of a group's delayed ACKs may fall due at one instant, and ACKs
    that have queued behind data leave back to back.
    """
    topology = timeline.topology
    initial_window = timeline.scenario.initial_window or LINUX_INITIAL_WINDOW
    steady = SPARE_FRAMES + 2 * timeline.packets_per_s * latency_s
    rings = {hop.name: steady for hops in topology.hops.values() for hop in hops.values()}
    for index, (group, hops) in enumerate(zip(timeline.groups, timeline.paths, strict=True)):
        if group.sender.protocol == "tcp":
            rtt_s = 2 * timeline.one_way_s[timeline.group_of == index].max()
            bits = max(h.queue.rate_bps * (rtt_s + h.queue.buffer_s) for h in hops if h.queue)
            window = 2 * bits / (8 * group.packet_bytes(topology.mtu))
            for hop in itertools.takewhile(lambda hop: not hop.rate, hops):
                rings[hop.name] = (
                    max(rings[hop.name], steady + window) + initial_window * group.count
                )
            for back in map(topology.reverse, hops):
                if back.rate and timeline.crossing(back.sender, back.receiver):
                    acks = back.rate * latency_s / (8 * LEAST_ACK_BYTES)
                    rings[back.name] = max(rings[back.name], steady + acks)
            rings[topology.hops[hops[-1].receiver][hops[-1].sender].name] += 2 * group.count
    return {name: min(int(frames), MAX_RING_FRAMES) for name, frames in rings.items()}
