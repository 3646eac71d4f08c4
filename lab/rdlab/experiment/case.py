"""A case with every setting filled in and checked against its topology."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rdcommon.errors import UserError, quoted
from rdcommon.quantities import format_duration, format_rate
from rdcommon.sections import LocatedError
from rdctl.model import ETHERNET_HEADER_BYTES
from rdhost.traffic.plan import ECT1
from rdlab import metrics
from rdlab.experiment import controls, tuples
from rdlab.experiment.file import ON_LINKS, Scenario
from rdlab.experiment.goal import Goal
from rdlab.experiment.group import MAX_FLOWS, Group
from rdlab.experiment.hosts import ON_HOSTS
from rdlab.experiment.kinds import WithEcn
from rdlab.links import Hop, queue_fault
from rdlab.topology import IPV6_MIN_MTU, Topology

MAX_DURATION_S = 3600.0
MAX_GROUPS = 64
MAX_RTT_S = 2.0
MIN_WINDOW_S = 1.0
NQB = 45


def format_point(value: Any) -> str:
    """A swept value, with a range such as [64ms, 80ms] as 64ms-80ms."""
    return "-".join(map(str, value)) if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class Case:
    """One case, or one point of its sweep. Its checks raise LocatedErrors within the scenario."""

    family: str
    point: dict[str, Any]
    """The swept values, as they are written in the file."""
    scenario: Scenario

    @property
    def suffix(self) -> str:
        values = ",".join(f"{key}={format_point(value)}" for key, value in self.point.items())
        return f"[{values}]" if values else ""

    @property
    def name(self) -> str:
        return self.family + self.suffix

    @cached_property
    def groups(self) -> dict[str, Group]:
        """The groups that have flows. One with a `dscp` gets the class that the DSCP maps to."""
        groups = {name: group for name, group in self.scenario.traffic.items() if group.count}
        for name, group in groups.items():
            if group.dscp is not None:
                groups[name] = group.model_copy(update={"service": self._class_of(group.dscp)})
        return groups

    def _class_of(self, dscp: int) -> str:
        return "D" if dscp in self.topology.class_d else "R"

    def dscp(self, group: Group) -> int:
        if group.dscp is not None:
            return group.dscp
        return next(dscp for dscp in (0, NQB, *range(64)) if self._class_of(dscp) == group.service)

    @cached_property
    def tuple_owners(self) -> dict[str, str]:
        """For each group that uses another's 5-tuples, that other group."""
        return tuples.owners(self.groups)

    @cached_property
    def topology(self) -> Topology:
        scenario, base = self.scenario, self.scenario.topology
        if base is None:
            raise LocatedError((), "'topology' is missing; add one, such as `topology: dumbbell`")
        changes = {key: value for key in ON_LINKS if (value := getattr(scenario, key)) is not None}
        links = [
            link.model_copy(update=changes) if base.is_managed(link) else link
            for link in base.links
        ]
        class_d = base.class_d if scenario.class_d is None else scenario.class_d
        return base.changed(links=links, mtu=scenario.mtu or base.mtu, class_d=class_d)

    def settings(self) -> dict[str, Any]:
        """Everything that determines a run except its policy and seed, in the file's notation."""
        keys = {"target", "duration", "warmup", "changes", "wait_level", *ON_HOSTS}
        keys |= {"windows"} if self.scenario.windows else set()
        options: dict[str, Any] = {"mode": "json", "by_alias": True}
        return self.scenario.model_dump(include=keys, exclude_none=True, **options) | {
            "topology": self.topology.model_dump(exclude_defaults=True, **options),
            "traffic": {
                name: group.model_dump(exclude_unset=True, **options)
                for name, group in self.groups.items()
            },
        }

    @cached_property
    def goals(self) -> list[Goal]:
        goals = (goal for goal in self.scenario.goals if goal.applies_at(self.point))
        return [each for goal in goals for each in goal.by_window(list(self.scenario.windows))]

    def planned(self) -> dict[str, Any]:
        """Everything needed to summarise the case's runs and evaluate its goals, as JSON types."""
        return {
            "name": self.name,
            "family": self.family,
            "point": self.point,
            "description": self.scenario.description,
            "settings": self.settings(),
            "policies": list(dict.fromkeys(self.scenario.policies)),
            "seeds": list(dict.fromkeys(self.scenario.seeds)),
            "goals": [
                goal.model_dump(mode="json", by_alias=True, exclude_defaults=True)
                for goal in self.goals
            ],
        }

    def every_goal(self) -> list[Goal]:
        return [each for goal in self.goals for each in goal.alternatives]

    def check(self) -> None:
        self._check_times()
        self._check_queues()
        if not 0 < len(self.groups) <= MAX_GROUPS:
            raise LocatedError(["traffic"], f"'traffic' needs from 1 to {MAX_GROUPS} groups")
        if sum(group.count for group in self.groups.values()) > MAX_FLOWS:
            raise LocatedError(["traffic"], f"more than {MAX_FLOWS} flows in all; lower a count")
        for name, group in self.groups.items():
            if name in ("R", "D"):
                raise LocatedError(("traffic", name), "is the name of a class; rename the group")
            try:
                group.check_keys()
                self._check_class(self.scenario.traffic[name])
                self._check_group(group)
                self._check_access(group)
                self._check_l4s(group)
                controls.check(group)
            except LocatedError as error:
                raise LocatedError(("traffic", name, *error.location), str(error)) from None
        tuples.check(self.groups)
        for goal in self.every_goal():
            self._check_goal(goal)

    def _check_times(self) -> None:
        scenario = self.scenario
        if scenario.duration > MAX_DURATION_S:
            raise LocatedError(["duration"], "a run lasts at most 60min; shorten it")
        if scenario.duration < scenario.warmup + MIN_WINDOW_S:
            raise LocatedError(
                ["duration"],
                f"a duration of {format_duration(scenario.duration)} leaves less than 1s after "
                f"a warmup of {format_duration(scenario.warmup)}; change either",
            )
        if any(change.at >= scenario.duration for change in scenario.changes):
            raise LocatedError(["changes"], "a change comes after the end; lengthen `duration`")
        for name, (start_s, end_s) in scenario.windows.items():
            if not start_s + MIN_WINDOW_S - 1e-9 <= end_s <= scenario.duration:
                end = format_duration(scenario.duration)
                raise LocatedError(["windows", name], f"must last 1s or more, and end by {end}")

    def _check_queues(self) -> None:
        for policy in self.scenario.policies:
            try:
                topology = self.topology.with_policy(policy)
            except UserError as error:
                raise LocatedError(["topology"], str(error)) from None
            if fault := topology.queue_fault():
                raise LocatedError(["d"], fault)
            for hop in topology.managed_hops():
                for d_s in (change.d for change in self.scenario.changes if change.d):
                    if hop.queue and (
                        fault := queue_fault(dataclasses.replace(hop.queue, d_s=d_s))
                    ):
                        raise LocatedError(["changes"], fault)

    def _check_class(self, group: Group) -> None:
        if group.dscp is None:
            if all(self._class_of(dscp) != group.service for dscp in range(64)):
                raise LocatedError((), f"`class_d` leaves class {group.service} no DSCP; change it")
        elif "service" in group.model_fields_set and self._class_of(group.dscp) != group.service:
            raise LocatedError(
                ["dscp"],
                f"the switches put DSCP {group.dscp} in class {self._class_of(group.dscp)}; "
                "remove `class`, or list class D's DSCPs in `class_d`",
            )

    def _check_l4s(self, group: Group) -> None:
        """A group has one class in the metrics of every policy, so its DSCP must agree with ECN."""
        sender = group.sender
        if group.service == "D" or not isinstance(sender, WithEcn) or sender.codepoint != ECT1:
            return
        for policy in self.scenario.policies:
            hops = path(self.topology.with_policy(policy), group)
            if any(hop.queue and hop.queue.policy == "rd" for hop in hops):
                raise LocatedError(
                    ["ecn"],
                    "policy rd puts ECT(1) in class D, but this group would be measured as R; "
                    "give it `class: D`, or a `dscp` that is in `class_d`",
                )

    def _check_group(self, group: Group) -> None:
        hosts = self.topology.hosts
        for key, host in (("from", group.source), ("to", group.destination)):
            if host not in hosts:
                raise LocatedError(
                    [key], f"there is no host {host}; choose from {', '.join(hosts)}"
                )
        hops = path(self.topology, group)
        if not any(hop.queue for hop in hops):
            raise LocatedError(["to"], "the path crosses no managed link; choose other hosts")
        base_s = base_rtt_s(hops)
        if group.rtt and not base_s - 1e-9 <= min(group.rtt) <= max(group.rtt) <= MAX_RTT_S:
            least = format_duration(base_s)
            raise LocatedError(["rtt"], f"must be from the path's own {least} to 2s")
        mtu, least_bytes = (
            self.topology.mtu,
            group.ip_header_bytes + group.sender.least_payload_bytes,
        )
        if group.ipv6 and mtu < IPV6_MIN_MTU:
            raise LocatedError(["ipv6"], f"needs an MTU of {IPV6_MIN_MTU} or more; raise `mtu`")
        if group.packet and not least_bytes <= group.packet <= mtu:
            raise LocatedError(["packet"], f"must be from {least_bytes} bytes to the MTU of {mtu}")
        if group.start >= min(group.stop or MAX_DURATION_S, self.scenario.duration):
            raise LocatedError(["start"], "is not before the group's stop and the end of the run")
        group.sender.check(self.scenario.duration, group.packet_bytes(mtu))

    def _check_access(self, group: Group) -> None:
        """An access link comes before the capture, so what it dropped would not count as lost."""
        packet_bytes = group.packet_bytes(self.topology.mtu)
        packets_per_s = group.sender.packets_per_s(packet_bytes) or 0
        peak_bps = 8 * (packet_bytes + ETHERNET_HEADER_BYTES) * packets_per_s
        if self.scenario.access_rate and peak_bps > self.scenario.access_rate * (1 + 1e-9):
            raise LocatedError(
                (), f"a flow sends up to {format_rate(peak_bps, 3)}; raise `access_rate` to that"
            )

    def _check_goal(self, goal: Goal) -> None:
        other = goal.relative_to
        for metric in (goal.figure, *([other.figure] if other and not other.case else [])):
            if metric and (fault := self._metric_fault(metrics.Name.parse(metric))):
                raise LocatedError(["goals"], f"no metric {quoted(metric)}; {fault}")

    def _metric_fault(self, name: metrics.Name) -> str | None:
        scenario, of_switch = self.scenario, name.metric in metrics.OF_SWITCH
        if name.window and (of_switch or name.window not in scenario.windows):
            return "it is of the whole run" if of_switch else f"add {name.window} to `windows`"
        if name.metric == "recovery" and not scenario.wait_level:
            return "add a `wait_level`, such as 20ms"
        links = [hop.name for hop in self.topology.managed_hops()]
        if name.link and not of_switch and name.link not in links:
            return f"the managed links are {', '.join(links)}"
        owners = ["R", "D"] if of_switch else [""]
        if name.metric in metrics.OF_FLOWS:
            owners = ["R", "D", *([] if name.link else scenario.traffic), ""]
        known = [name._replace(owner=o, link="" if of_switch else name.link) for o in owners]
        return None if name in known else f"choose from {', '.join(map(str, known))}"


def path(topology: Topology, group: Group) -> list[Hop]:
    assert group.source
    assert group.destination
    return topology.routes(group.source)[group.destination]


def base_rtt_s(hops: list[Hop]) -> float:
    return 2 * sum(hop.link.delay for hop in hops)
