"""Which interfaces a topology needs, and who emulates each link's rate, delay and loss.

An embedded switch emulates what its own ports send. Hosts and BMv2 cannot, so a link of theirs
that needs emulation is cut in two, and `rdswitch wire` joins the halves. A link that runs one
of Linux's queue managers is cut too, and the kernel passes frames between those halves.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rdlab.links import Hop
from rdlab.network import qdiscs
from rdlab.topology import Topology

Target = Literal["embedded", "bmv2"]
Emulation = dict[str, Any]
FlowDelays = Mapping[str, Mapping[int, float]]
"""By hop name, then by TCP or UDP port: the delay that is added to the link's own."""


@dataclass(frozen=True)
class Tuning:
    """How the embedded switches and the wires run on the virtual clock."""

    latency_s: float = 0.0
    """The fixed latency of each switch and wire. With 0, they wake for each frame."""
    ring_frames: Mapping[str, int] = field(default_factory=dict)
    """By hop name, the receive ring of the switch at its end."""


UNTUNED = Tuning()


@dataclass
class Cabling:
    veths: list[tuple[str, str]] = field(default_factory=list)
    interfaces: dict[str, dict[int, str]] = field(default_factory=dict)
    """By node, then by port. A host's is renamed eth0 when it moves to the host."""
    ports: dict[str, dict[int, Emulation]] = field(default_factory=dict)
    """By embedded switch, then by port."""
    wires: list[list[Emulation]] = field(default_factory=list)
    wired_hops: set[str] = field(default_factory=set)
    tc: list[str] = field(default_factory=list)
    """The tc commands that set up Linux's qdiscs."""

    emulated_interfaces: list[str] = field(default_factory=list)
    """The interfaces that an embedded switch or a wire sends on."""


def _emulation(hop: Hop, flow_delays: FlowDelays, with_rate: bool) -> Emulation:
    emulation = {
        "rate_bps": hop.rate if with_rate else None,
        "delay_s": hop.link.delay,
        "loss": hop.loss,
        "flow_delays_s": dict(flow_delays.get(hop.name, {})),
    }
    return {key: value for key, value in emulation.items() if value}


def plan(
    topology: Topology, target: Target, flow_delays: FlowDelays, tuning: Tuning = UNTUNED
) -> Cabling:
    cabling = Cabling()
    # Interface names have 15 characters, too few for the nodes' own names.
    prefixes = {name: f"h{number}" for number, name in enumerate(topology.hosts, 1)}
    prefixes |= {name: f"s{number}" for number, name in enumerate(topology.switches, 1)}
    for link in topology.links:
        a, b = link.between
        hops = topology.hops[a][b], topology.hops[b][a]
        ends = [f"{prefixes[hop.sender]}-eth{hop.port}" for hop in hops]
        for hop, end in zip(hops, ends, strict=True):
            cabling.interfaces.setdefault(hop.sender, {})[hop.port] = end
            if target == "embedded" and hop.sender in topology.switches:
                cabling.emulated_interfaces.append(end)
        forth, back = (_emulation(hop, flow_delays, with_rate=not hop.queue) for hop in hops)
        own_ports = target == "embedded" and {a, b} <= set(topology.switches)
        if own_ports:
            for hop in hops:
                emulation = _emulation(hop, flow_delays, with_rate=not hop.runs_peer)
                cabling.ports.setdefault(hop.sender, {})[hop.port] = emulation
        elif forth or back:
            cabling.veths.append((ends[0], f"{ends[0]}w"))
            cabling.wires.append(
                [{"interface": f"{ends[0]}w", **back}, {"interface": f"{ends[1]}w", **forth}]
            )
            cabling.emulated_interfaces += [f"{end}w" for end in ends]
            cabling.wired_hops |= {hop.name for hop in hops}
            ends[0] = f"{ends[1]}w"
        _join(cabling, hops, ends)
        for out, back_in in (hops, hops[::-1]):
            frames = tuning.ring_frames.get(back_in.name)
            if frames and target == "embedded" and out.sender in topology.switches:
                ports = cabling.ports.setdefault(out.sender, {})
                ports[out.port] = ports.get(out.port, {}) | {"ring_frames": frames}
    return cabling


def _join(cabling: Cabling, hops: tuple[Hop, Hop], ends: list[str]) -> None:
    if not any(hop.runs_peer for hop in hops):
        cabling.veths.append((ends[0], ends[1]))
        return
    middles = [f"{end}q" for end in ends]
    cabling.veths += zip(ends, middles, strict=True)
    for hop, (inlet, outlet) in zip(hops, (middles, middles[::-1]), strict=True):
        cabling.tc += qdiscs.redirect(inlet, outlet)
        if hop.queue:
            cabling.tc += qdiscs.peer(outlet, hop.queue)
