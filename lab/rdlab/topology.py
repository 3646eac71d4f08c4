"""A network as its YAML file describes it: hosts, switches, and the links of a tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Interface
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdcommon.fields import ClassD
from rdcommon.sections import LocatedError, Section
from rdctl.config.links import make_link
from rdctl.model import D_DSCPS, ETHERNET_HEADER_BYTES
from rdctl.model import Link as Queue
from rdctl.policies.rio.edge import Profile
from rdlab.links import Hop, Link, Settings, queue_fault
from rdlab.peers import check_policy
from rdlab.values import Label, Mtu, Prose, Size, Version, locate

MAX_HOSTS = 250
MAX_SWITCHES = 64
MAX_PORTS = 62
IPV6_MIN_MTU = 1280


class HostProfile(Profile):
    """A service profile for what a host sends. The host's switch does the tagging."""

    host: Label


@dataclass(frozen=True)
class Host:
    """The nth host of the file is 10.0.0.n and fd00::n, on its interface eth0."""

    name: str
    ip: str
    ip6: str
    mac: str

    def address(self, ipv6: bool) -> str:
        return self.ip6 if ipv6 else self.ip

    def interfaces(self, ipv6: bool) -> list[IPv4Interface | IPv6Interface]:
        """Its addresses with their prefixes: that of IPv4, and that of IPv6 if it has one."""
        return [IPv4Interface((self.ip, 24)), *[IPv6Interface((self.ip6, 64))] * ipv6]


class Topology(Section):
    """A tree of switches with hosts as its leaves."""

    version: Version = 1
    description: Prose = ""
    hosts: list[Label] = Field(min_length=1, max_length=MAX_HOSTS)
    switches: list[Label] = Field(min_length=1, max_length=MAX_SWITCHES)
    links: list[Link]
    mtu: Mtu = 1500
    class_d: ClassD = D_DSCPS
    defaults: Settings = Settings()
    profiles: dict[Label, HostProfile] = Field(default={})

    @model_validator(mode="after")
    def _profiles_have_hosts(self) -> Self:
        for name, profile in self.profiles.items():
            if profile.host not in self.hosts:
                hosts = ", ".join(self.hosts)
                raise LocatedError(("profiles", name, "host"), f"is no host; choose from {hosts}")
        return self

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        nodes = [*self.hosts, *self.switches]
        for name in nodes:
            if nodes.count(name) > 1:
                raise LocatedError(self._location(name), f"two nodes are named {name}; rename one")
        islands = {name: number for number, name in enumerate(nodes)}
        for index, link in enumerate(self.links):
            if fault := self._fault(link, islands):
                raise LocatedError(("links", index), fault)
            a, b = (islands[name] for name in link.between)
            islands = {name: a if island == b else island for name, island in islands.items()}
        for name in nodes:
            if islands[name] != islands[self.switches[0]]:
                raise LocatedError(
                    self._location(name), f"{name} cannot reach {self.switches[0]}; add a link"
                )
            ports, most = len(self.hops[name]), 1 if name in self.hosts else MAX_PORTS
            if ports > most:
                raise LocatedError(
                    self._location(name), f"{name} has {ports} links; it may have at most {most}"
                )
        return self

    def _location(self, name: str) -> tuple[str, int]:
        key, names = ("hosts", self.hosts) if name in self.hosts else ("switches", self.switches)
        return key, names.index(name)

    def _fault(self, link: Link, islands: Mapping[str, int]) -> str | None:
        a, b = link.between
        for name in link.between:
            if name not in islands:
                return f"there is no {name}; list it under hosts or switches"
        if a in self.hosts and b in self.hosts:
            return f"{a} and {b} are both hosts; put a switch between them"
        if islands[a] == islands[b]:
            return f"{a}-{b} closes a loop, in which broadcasts would circle; remove a link"
        return None

    def queue_fault(self) -> str | None:
        """Why a managed link's settings cannot work, once its policy is known."""
        for hop in self.managed_hops():
            if hop.queue and (fault := queue_fault(hop.queue)):
                return f"link {hop.sender}-{hop.receiver}: {fault}"
        return None

    def changed(self, **values: Any) -> Topology:
        """A copy with some fields replaced. Unlike model_copy, it drops the cached properties."""
        return self.model_construct(**{k: getattr(self, k) for k in Topology.model_fields} | values)

    def with_policy(self, policy: str) -> Topology:
        """Runs the policy on every managed link that does not name its own."""
        try:
            check_policy(policy)
        except ValueError as error:
            raise UserError(str(error)) from None
        if all(hop.link.policy not in (None, policy) for hop in self.managed_hops()):
            raise UserError(
                f"no link would run {policy}; the topology needs a link between switches "
                "with a rate and no policy of its own"
            )
        return self.changed(defaults=self.defaults.model_copy(update={"policy": policy}))

    def is_managed(self, link: Link) -> bool:
        if link.managed is not None:
            return link.managed
        in_core = set(link.between) <= set(self.switches)
        return link.rate is not None and (in_core or bool(link.given()))

    @cached_property
    def addresses(self) -> Mapping[str, Host]:
        return {
            name: Host(
                name,
                ip=str(IPv4Address("10.0.0.0") + number),
                ip6=str(IPv6Address(f"fd00::{number}")),
                mac=f"02:00:00:00:00:{number:02x}",
            )
            for number, name in enumerate(self.hosts, 1)
        }

    @cached_property
    def hops(self) -> Mapping[str, Mapping[str, Hop]]:
        """Both directions of every link, by sender and then by receiver."""
        hops: dict[str, dict[str, Hop]] = {name: {} for name in [*self.hosts, *self.switches]}
        for link in self.links:
            for sender, receiver in (link.between, link.between[::-1]):
                port = len(hops[sender]) + 1
                managed = self.is_managed(link) and sender in self.switches
                queue = self._queue(link, sender, port) if managed else None
                hops[sender][receiver] = Hop(sender, receiver, port, link, queue)
        return hops

    def _queue(self, link: Link, sender: str, port: int) -> Queue:
        rate_bps = link.rate_from(sender)
        assert rate_bps is not None
        settings = self.defaults.given() | link.given()
        if isinstance(size := settings.get("buffer"), Size):
            settings["buffer"] = size.seconds(rate_bps, self.mtu + ETHERNET_HEADER_BYTES)
        return make_link(port, rate_bps, settings | {"mtu": self.mtu})

    def reverse(self, hop: Hop) -> Hop:
        return self.hops[hop.receiver][hop.sender]

    def managed_hops(self) -> Iterator[Hop]:
        return (hop for hops in self.hops.values() for hop in hops.values() if hop.queue)

    def routes(self, sender: str) -> dict[str, list[Hop]]:
        """The hops from a node to every other node."""
        routes: dict[str, list[Hop]] = {sender: []}
        reached = [sender]
        for node in reached:
            for neighbour, hop in self.hops[node].items():
                if neighbour not in routes:
                    routes[neighbour] = [*routes[node], hop]
                    reached.append(neighbour)
        return routes


def is_topology(document: yamlfile.Document) -> bool:
    return bool(document.root.entries.keys() & {"hosts", "switches", "links"})


def load(name: str | Path) -> Topology:
    """Reads a topology file, or a shipped topology by its name."""
    document = yamlfile.read(locate(name))
    if "topology" in document.root.entries and not is_topology(document):
        raise document.error((), "this is an experiment, not a topology; use `rdlab run`")
    return document.validate(Topology)
