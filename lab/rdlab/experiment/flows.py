"""The flows of a run. They depend only on the case and seed, so every policy gets the same ones."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from random import Random

from rdhost.traffic.plan import Plan, Sink, Source
from rdlab.experiment.case import Case, base_rtt_s, path
from rdlab.experiment.group import MAX_FLOWS, Group
from rdlab.experiment.kinds import Kind, OverUdp, Slot
from rdlab.links import Hop
from rdlab.topology import HostProfile

# Each 5-tuple has its own destination port, and each flow a spare port. The source ports of shared
# 5-tuples come before those. All are below the range from which Linux picks source ports.
FIRST_PORT = 10_000
FIRST_SPARE_PORT = FIRST_PORT + MAX_FLOWS
SHARED_SOURCE_PORT = 9_000


@dataclass(frozen=True)
class Flow:
    """One flow. For web traffic it is a server, and each transfer picks one of the group's."""

    group: str
    port: int
    """FIRST_PORT plus the flow's index, unless it shares an earlier flow's 5-tuple."""
    rtt_s: float
    start_s: float
    stop_s: float
    lane: int = 0


def _rtt_s(group: Group, number: int, random: Random) -> float | None:
    if not group.rtt:
        return None
    share = (number + 0.5) / group.count if group.rtt_spread == "even" else random.random()
    return group.rtt[0] + (group.rtt[1] - group.rtt[0]) * share


def delaying_hop(hops: list[Hop]) -> Hop:
    """The hop on which a flow's extra delay is added. It prefers one that is emulated already."""
    return max(hops, key=lambda hop: (hop.link.delay, hop.queue is not None))


class Traffic:
    def __init__(
        self,
        case: Case,
        seed: int,
        controls: Mapping[str, str] | None = None,
        l4s: Collection[str] = (),
    ) -> None:
        """`controls` maps a group to the congestion control to select in place of its `cc`.

        The groups in `l4s` cross a link whose low-latency class is chosen by ECT(1).
        """
        self.case = case
        self._controls, self._l4s = controls or {}, l4s
        self.profiles: dict[str, HostProfile] = {}
        self.flows: list[Flow] = []
        self.plans: dict[str, Plan] = {}
        """The traffic that each host sends and receives."""
        self.flow_delays: dict[str, dict[int, float]] = {}
        self.transfers: dict[str, list[float]] = {}
        """For each group, the start times of its finite transfers."""
        self._sinks: dict[int, Sink] = {}
        self._lanes = Counter[int]()
        for name in sorted(case.groups, key=lambda name: name in case.tuple_owners):
            # Each group has its own random generator, so changing one leaves the others' flows
            # alone.
            self._add(name, case.groups[name], Random(f"{seed} {name}"))

    def _plan(self, host: str | None) -> Plan:
        assert host
        return self.plans.setdefault(host, Plan(self.case.scenario.duration))

    def _sender(self, name: str, group: Group) -> Kind:
        sender = group.sender
        if name in self._controls:
            return sender.model_copy(update={"cc": self._controls[name]})
        wants_low_latency = isinstance(sender, OverUdp) and group.service == "D"
        if wants_low_latency and name in self._l4s and "ecn" not in sender.model_fields_set:
            return sender.model_copy(update={"ecn": "ect1"})
        return sender

    def _add(self, name: str, group: Group, random: Random) -> None:
        sender, hops = self._sender(name, group), path(self.case.topology, group)
        duration_s = self.case.scenario.duration
        stop_s = min(group.stop or duration_s, duration_s)
        ramp_s = max(min(group.ramp, (stop_s - group.start) / 2), sender.least_ramp_s())
        owners = [flow for flow in self.flows if flow.group == self.case.tuple_owners.get(name)]
        slots = []
        for number in range(group.count):
            if owners:
                port, rtt_s = owners[number].port, owners[number].rtt_s
            else:
                port = FIRST_PORT + len(self.flows)
                rtt_s = _rtt_s(group, number, random) or base_rtt_s(hops)
            start_s = group.start + random.uniform(0, ramp_s)
            flow = Flow(name, port, rtt_s, start_s, stop_s, self._lanes[port])
            slots.append(self._slot(group, sender, flow))
            self.flows.append(flow)
            self._lanes[port] += 1
            self._lengthen(hops, flow)
            self._tag(group, flow)
        plan = self._plan(group.source)
        before = len(plan.transfers)
        sender.send(slots, group.start, random, plan)
        self.transfers[name] = [t.start_s for t in plan.transfers[before:] if t.size_bytes]

    def _slot(self, group: Group, sender: Kind, flow: Flow) -> Slot:
        case = self.case
        address = case.topology.addresses[str(group.destination)].address(group.ipv6)
        dscp = case.dscp(group)
        if flow.port not in self._sinks:
            self._sinks[flow.port] = sender.sink(Sink(address, flow.port, sender.protocol, dscp))
            self._plan(group.destination).sinks.append(self._sinks[flow.port])
        packet_bytes = group.packet_bytes(case.topology.mtu)
        shared = flow.group in {*case.tuple_owners, *case.tuple_owners.values()}
        return Slot(
            Source(address, flow.port, dscp, packet_bytes, flow.start_s, flow.stop_s),
            self._sinks[flow.port],
            flow.lane,
            source_port=SHARED_SOURCE_PORT if shared else 0,
            spare_port=FIRST_SPARE_PORT + len(self.flows),
        )

    def _lengthen(self, hops: list[Hop], flow: Flow) -> None:
        """Brings the path's RTT up to the flow's, by adding half of the difference each way."""
        if (extra_s := (flow.rtt_s - base_rtt_s(hops)) / 2) > 1e-9:
            hop = delaying_hop(hops)
            for way in (hop, self.case.topology.reverse(hop)):
                self.flow_delays.setdefault(way.name, {})[flow.port] = extra_s

    def _tag(self, group: Group, flow: Flow) -> None:
        if group.profile:
            given = group.profile.model_dump(mode="json", exclude_unset=True)
            match = {"host": group.source, "destination_port": flow.port}
            self.profiles[f"{flow.group}.{flow.port}"] = HostProfile.model_validate(given | match)
