"""The flows of a run, drawn from its seed and from nothing else, so every policy gets the same."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random

from rdctl.model import ETHERNET_HEADER_BYTES
from rdhost.traffic.plan import Plan, Protocol, Sink, Source, Stream, Transfer
from rdlab.experiment.case import Case, base_rtt_s, path
from rdlab.experiment.file import Group
from rdlab.links import Hop
from rdlab.topology import HostProfile

# Each flow has its own destination port, below the range from which Linux picks source ports.
FIRST_PORT = 10_000
DSCPS = {"R": 0, "D": 45}
VOICE_PACKET_BYTES = 72
VOICE_INTERVAL_S = 0.020


@dataclass(frozen=True)
class Flow:
    """For web traffic, a server: transfers are dealt out among a group's flows."""

    group: str
    port: int
    rtt_s: float
    start_s: float
    stop_s: float


def _pareto(random: Random, mean: float, shape: float) -> float:
    return mean * (shape - 1) / shape * random.paretovariate(shape)


def _arrivals(group: Group, stop_s: float, random: Random) -> Iterator[float]:
    assert group.per_second
    gap_s, now_s = 1 / group.per_second, group.start
    while True:
        poisson = group.arrivals == "poisson"
        now_s += random.expovariate(1 / gap_s) if poisson else _pareto(random, gap_s, group.shape)
        if now_s >= stop_s:
            return
        yield now_s


def _rtt_s(group: Group, number: int, random: Random) -> float | None:
    if not group.rtt:
        return None
    share = (number + 0.5) / group.count if group.rtt_spread == "even" else random.random()
    return group.rtt[0] + (group.rtt[1] - group.rtt[0]) * share


class Traffic:
    def __init__(self, case: Case, seed: int, controls: Mapping[str, str] | None = None) -> None:
        """`controls` has, by group, the name to select if it is not the group's `cc`."""
        self.case = case
        self._controls = controls or {}
        self.profiles: dict[str, HostProfile] = {}
        self.flows: list[Flow] = []
        self.plans: dict[str, Plan] = {}
        """By host."""
        self.flow_delays: dict[str, dict[int, float]] = {}
        self.transfers: dict[str, list[float]] = {}
        """By web group, the start of each transfer."""
        for name, group in case.groups.items():
            # A generator for each group: changing one group leaves the others' flows alone.
            self._add(name, group, Random(f"{seed} {name}"))

    def _plan(self, host: str | None) -> Plan:
        assert host
        address = self.case.topology.addresses[host].ip
        return self.plans.setdefault(host, Plan(address, self.case.scenario.duration))

    def _add(self, name: str, group: Group, random: Random) -> None:
        hops = path(self.case.topology, group)
        duration_s = self.case.scenario.duration
        stop_s = min(group.stop or duration_s, duration_s)
        ramp_s = min(group.ramp, (stop_s - group.start) / 2)
        if group.kind == "voice":
            ramp_s = max(ramp_s, VOICE_INTERVAL_S)
        flows = []
        for number in range(group.count):
            port = FIRST_PORT + len(self.flows) + number
            rtt_s = _rtt_s(group, number, random) or base_rtt_s(hops)
            flows.append(Flow(name, port, rtt_s, group.start + random.uniform(0, ramp_s), stop_s))
            self._lengthen(hops, flows[-1])
            self._receive(group, port)
            self._tag(group, flows[-1])
        self.flows += flows
        if group.kind != "web":
            for flow in flows:
                self._send(group, flow, flow.start_s)
            return
        self.transfers[name] = list(_arrivals(group, stop_s, random))
        for start_s in self.transfers[name]:
            size_bytes = round(_pareto(random, group.mean_bytes, group.shape))
            self._send(group, random.choice(flows), start_s, max(size_bytes, 1))

    def _lengthen(self, hops: list[Hop], flow: Flow) -> None:
        """Adds half of the missing RTT each way, on a link that is emulated already."""
        if (extra_s := (flow.rtt_s - base_rtt_s(hops)) / 2) > 1e-9:
            hop = max(hops, key=lambda hop: (hop.link.delay, hop.queue is not None))
            for way in (hop, self.case.topology.hops[hop.receiver][hop.sender]):
                self.flow_delays.setdefault(way.name, {})[flow.port] = extra_s

    def _receive(self, group: Group, port: int) -> None:
        protocol: Protocol = "tcp" if group.cc else "mcp" if group.kind == "mcp" else "udp"
        self._plan(group.destination).sinks.append(Sink(port, protocol, DSCPS[group.service]))

    def _tag(self, group: Group, flow: Flow) -> None:
        if group.profile:
            given = group.profile.model_dump(mode="json", exclude_unset=True)
            match = {"host": group.source, "destination_port": flow.port}
            self.profiles[f"{flow.group}.{flow.port}"] = HostProfile.model_validate(given | match)

    def packet_bytes(self, group: Group) -> int:
        return group.packet or (
            VOICE_PACKET_BYTES if group.kind == "voice" else self.case.topology.mtu
        )

    def _send(self, group: Group, flow: Flow, start_s: float, size: int | None = None) -> None:
        plan, packet_bytes = self._plan(group.source), self.packet_bytes(group)
        address, dscp = self._plan(group.destination).address, DSCPS[group.service]
        source = address, flow.port, dscp, packet_bytes, start_s, flow.stop_s
        if group.cc:
            control = self._controls.get(flow.group, group.cc)
            plan.transfers.append(Transfer(*source, control, group.ecn, size))
        elif group.kind == "mcp":
            plan.mcp.append(Source(*source))
        else:
            frame_bits = 8 * (packet_bytes + ETHERNET_HEADER_BYTES)
            interval_s = frame_bits / group.rate if group.rate else VOICE_INTERVAL_S
            plan.streams.append(Stream(*source, interval_s))
