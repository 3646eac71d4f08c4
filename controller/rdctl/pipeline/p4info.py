"""A compiled pipeline as its P4Info describes it: names, IDs and the sizes of the build."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from finsy.proto import p4i, p4r

from rdcommon.errors import UserError
from rdctl.model import SwitchPlan
from rdctl.policies import POLICIES
from rdctl.policies.rio.edge import Edge
from rdctl.targets.base import QueueDriver

_Object = TypeVar("_Object", p4i.Table, p4i.Action, p4i.Counter, p4i.Meter)

RD_TABLES = (
    "rd_classes",
    "rd_admission",
    "rd_queues",
    "rd_virtual_queues",
    "rd_curves",
    "rd_wait_buckets",
)
# A build holds those of the policies that it was asked for.
FIFO_TABLES = (
    "rd_red",
    "rd_red_rungs",
    "rd_tmd",
    "rd_mcp",
    "rd_mcp_bounds",
    "rd_sorting",
    "rd_shedding",
    "rd_profiles",
)
FORWARDING_TABLES = ("forward_ports", "forward_destinations", "forward_sources")


class Pipeline:
    def __init__(self, p4info: p4i.P4Info) -> None:
        self.tables = _by_name(p4info.tables)
        self.actions = _by_name(p4info.actions)
        self.counters = _by_name(p4info.counters)
        self.meters = _by_name(p4info.meters)
        self.policies = [
            n for n, policy in POLICIES.items() if self.tables.keys() >= {*policy.tables}
        ]
        self.learn_digest_id = next(
            (d.preamble.id for d in p4info.digests if d.type_spec.struct.name == "learn_t"), None
        )
        for name in (*RD_TABLES, "rd_epoch"):
            if name not in self.tables:
                raise UserError(
                    f"the pipeline has no table {name}; build it with this release's p4src/rd"
                )
        self.pipes = self._size("rd_pipes")
        self.links_per_pipe = self._size("rd_links")
        self.slots = self._size("rd_slots")

    def check(self, plan: SwitchPlan, driver: QueueDriver) -> None:
        """Refuse a plan that this build cannot serve."""
        for pipe, links in Counter(driver.pipe(link.port) for link in plan.links).items():
            if pipe >= self.pipes:
                raise UserError(f"a link is on pipe {pipe}, but the pipeline has {self.pipes}")
            if links > self.links_per_pipe:
                raise UserError(
                    f"{links} links share a pipe, but the pipeline serves {self.links_per_pipe}; "
                    "manage fewer, or build it with a larger RD_LINKS"
                )

        for link in plan.links:
            self._check_policy(link.policy, f"port {link.port}")

        forwarding = plan.forwarding
        ports = [link.port for link in plan.links]
        if plan.edge:
            self._check_edge(plan.edge)
            ports += [*plan.edge.trusted, *(p.port for p in plan.edge.profiles.values())]
        if forwarding is not None:
            if not all(name in self.tables for name in FORWARDING_TABLES):
                raise UserError("the pipeline does its own forwarding; remove `forwarding`")
            if len(forwarding.static_macs) > self.stations:
                raise UserError(f"the pipeline holds at most {self.stations} MAC addresses")
            ports += [*forwarding.bridge_ports, *(p for pair in forwarding.pairs for p in pair)]
        for port in ports:
            if port not in driver.traits.ports:
                valid = driver.traits.ports
                raise UserError(f"port {port} is outside this target's {valid[0]} to {valid[-1]}")

    def heartbeat_request(self) -> p4r.ReadRequest:
        """Reads the epoch, which a working primary changes at every tick."""
        request = p4r.ReadRequest()
        entry = request.entities.add().table_entry
        entry.table_id = self.tables["rd_epoch"].preamble.id
        entry.is_default_action = True
        return request

    @property
    def stations(self) -> int:
        """How many MAC addresses the bridge holds."""
        return self.tables["forward_destinations"].size

    def _check_policy(self, name: str, user: str) -> None:
        if name not in self.policies:
            raise UserError(
                f"{user} needs policy {name}, which this pipeline was built without; "
                f"for Tofino, build it with: make tofino TOFINO_FLAGS=--policies={name}"
            )

    def _check_edge(self, edge: Edge) -> None:
        self._check_policy("rio", "`edge`")
        most = self.meters["rd_buckets.cells"].size
        # A profile takes three of the table's entries, and a trusted port one.
        if len(edge.profiles) > most or len(set(edge.trusted)) >= most:
            raise UserError(
                f"`edge` may list at most {most} profiles and {most - 1} trusted ports; list fewer"
            )

    def _size(self, name: str) -> int:
        for annotation in self.tables["rd_queues"].preamble.annotations:
            if match := re.fullmatch(rf'@{name}\("?(\d+)"?\)', annotation):
                return int(match[1])
        raise UserError(f"the pipeline's table rd_queues has no @{name} with a plain number")


def _by_name(objects: Iterable[_Object]) -> dict[str, _Object]:
    return {item.preamble.name: item for item in objects}
