"""The schedule of a run in time bins: active flows, their paths, and the k and d in force."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rdctl.model import SwitchPlan
from rdhost.traffic.udp import LANES
from rdlab.experiment.case import path
from rdlab.experiment.flows import FIRST_PORT, Traffic
from rdlab.links import Hop

BIN_S = 0.2
Floats = NDArray[np.float64]


def bin_of(time_s: float) -> int:
    """The first bin that starts at or after the time."""
    return math.ceil(time_s / BIN_S - 1e-9)


class Timeline:
    """Arrays are indexed by flow, or by group and bin. `window` is the bins after the warm-up.

    The starts and ends of all windows cut the run into intervals, so that each window is a sequence
    of whole intervals.
    """

    def __init__(self, traffic: Traffic, policy: str) -> None:
        case, flows = traffic.case, traffic.flows
        self.traffic = traffic
        self.scenario = case.scenario
        profiles = traffic.profiles | case.topology.profiles
        self.topology = case.topology.with_policy(policy).changed(profiles=profiles)
        self.names, self.groups = list(case.groups), list(case.groups.values())
        self.paths = [path(self.topology, group) for group in self.groups]
        self.bins = math.floor(self.scenario.duration / BIN_S + 1e-9)
        self.window = slice(bin_of(self.scenario.warmup), self.bins)
        self.windows = {"": self.window} | {
            name: slice(bin_of(start_s), min(bin_of(end_s), self.bins))
            for name, (start_s, end_s) in self.scenario.windows.items()
        }
        self._cuts = sorted({0, *(e for w in self.windows.values() for e in (w.start, w.stop))})
        self.interval_of = np.searchsorted(self._cuts, np.arange(self.bins), side="right") - 1

        self.group_of = np.array([self.names.index(flow.group) for flow in flows])
        self.flow_of = np.arange(len(flows)).repeat(LANES).reshape(-1, LANES)
        """The flow's index, by its destination port minus FIRST_PORT and then by its lane."""
        for number, flow in enumerate(flows):
            self.flow_of[flow.port - FIRST_PORT, flow.lane] = number
        self.one_way_s = np.array([flow.rtt_s / 2 for flow in flows])
        self.byte_time_s = np.array([self._byte_time_s(hops) for hops in self.paths])
        self.bound_s = np.array([self._bound_s(hops) for hops in self.paths])
        self.flow_seconds = np.zeros((len(self.groups), self.bins))
        edges = np.arange(self.bins + 1) * BIN_S
        for group, flow in zip(self.group_of, flows, strict=True):
            self.flow_seconds[group] += np.diff(edges.clip(flow.start_s, flow.stop_s))
        lives = np.array([(flow.start_s, flow.stop_s) for flow in flows]).T
        self.active_s = np.diff(edges[self._cuts, np.newaxis].clip(*lives), axis=0)
        """The seconds for which a flow is active, by interval and then by flow."""

    @cached_property
    def packets_per_s(self) -> float:
        """An estimate of the highest packet rate at any host or port, acknowledgements included."""
        datagrams = 0.0
        # Groups that share a bottleneck share its rate, and different bottlenecks add up.
        segments: dict[str, float] = {}
        for group, hops in zip(self.groups, self.paths, strict=True):
            packet_bytes = group.packet_bytes(self.topology.mtu)
            if per_flow := group.sender.packets_per_s(packet_bytes):
                datagrams += group.count * per_flow
            else:
                rate_bps, name = min((hop.rate, hop.name) for hop in hops if hop.rate)
                segments[name] = max(segments.get(name, 0), rate_bps / (8 * packet_bytes))
        return datagrams + 2 * sum(segments.values())

    def intervals(self, window: slice) -> slice:
        return slice(self._cuts.index(window.start), self._cuts.index(window.stop))

    def _byte_time_s(self, hops: list[Hop]) -> float:
        # Linux's queues space frames out but hand each over whole, so they add no sending time.
        bmv2 = self.scenario.target == "bmv2"
        shaped = [hop for hop in hops if not (hop.runs_peer or (hop.queue and bmv2))]
        return sum(8 / hop.rate for hop in shaped if hop.rate)

    def in_force(self, hop: Hop, key: str) -> Floats:
        """The link's `k` or `d` in each bin."""
        assert hop.queue
        values = np.full(self.bins, hop.queue.k if key == "k" else hop.queue.d_s, dtype=float)
        for change in sorted(self.scenario.changes, key=lambda change: change.at):
            if (value := getattr(change, key)) is not None:
                values[int(change.at / BIN_S + 1e-9) :] = value
        return values

    def _bound_s(self, hops: list[Hop]) -> Floats:
        """The sum of d along the path. A lower d has one control period to come into force."""
        bound = np.sum([self.in_force(hop, "d") for hop in hops if hop.queue], axis=0)
        recent = np.pad(bound, (bin_of(SwitchPlan.period_s), 1), mode="edge")
        windows = np.lib.stride_tricks.sliding_window_view(recent, len(recent) - self.bins + 1)
        largest: Floats = windows.max(axis=1)
        return largest

    def crossing(self, sender: str, receiver: str) -> list[int]:
        """The groups whose data goes from the one node to the other."""
        return [
            index
            for index, hops in enumerate(self.paths)
            if any((hop.sender, hop.receiver) == (sender, receiver) for hop in hops)
        ]

    def in_class(self, hop: Hop, service: str) -> list[int]:
        crossing = self.crossing(hop.sender, hop.receiver)
        return [index for index in crossing if self.groups[index].service == service]

    def loaded_hops(self) -> list[Hop]:
        """The managed hops that carry data. The main link, with most greedy flows, is first."""
        hops = {hop.name: hop for hops in self.paths for hop in hops if hop.queue}

        def flows(hop: Hop) -> tuple[int, int]:
            groups = [self.groups[index] for index in self.crossing(hop.sender, hop.receiver)]
            return sum(g.count for g in groups if g.greedy), sum(g.count for g in groups)

        return sorted(hops.values(), key=flows, reverse=True)

    def phases(self, window: slice) -> list[slice]:
        """The window, cut wherever a setting changes or a group starts or stops."""
        times = [change.at for change in self.scenario.changes]
        times += [time for group in self.groups for time in (group.start, group.stop or 0)]
        cuts = {cut for cut in map(bin_of, times) if window.start < cut < window.stop}
        return [slice(*pair) for pair in pairwise([window.start, *sorted(cuts), window.stop])]
