"""Makes and configures the lab's interfaces."""

from collections.abc import Iterable

from rdcommon import iproute
from rdlab.network import netns
from rdlab.network.cabling import Cabling
from rdlab.network.registry import Claim
from rdlab.topology import IPV6_MIN_MTU, Topology

# Between switches there is room for VLAN tags on a full frame.
HEADROOM_BYTES = 64
# A switch reads frames as a wire would carry them: whole, checksummed and with their tags.
OFFLOADS = ["rx", "tx", "sg", "tso", "gso", "gro", "rxvlan", "txvlan"]
OFFLOADS += ["rx-vlan-stag-hw-parse", "tx-vlan-stag-hw-insert"]
NO_IPV6 = {"ipv6/conf/default/disable_ipv6": 1}
HOST_SYSCTLS = {
    "ipv6/conf/default/accept_dad": 0,
    "ipv6/conf/default/router_solicitations": 0,
    # A namespace inherits the machine's default, which would make results depend on the machine.
    "ipv4/tcp_congestion_control": "reno",
    "ipv4/tcp_no_metrics_save": 1,
    # A minute of a few hundred transfers a second would leave every port in TIME_WAIT.
    "ipv4/tcp_tw_reuse": 1,
    "ipv4/tcp_ecn": 2,
    # Under congestion SYNs are lost, and the flow must not give up ECN for that.
    "ipv4/tcp_ecn_fallback": 0,
    # Enough for 1 Gbit/s over 300 ms.
    "ipv4/tcp_rmem": "4096 1048576 134217728",
    "ipv4/tcp_wmem": "4096 262144 134217728",
}


def _bring_up(interfaces: Iterable[str]) -> None:
    for name in interfaces:
        iproute.run("ethtool", "-K", name, *(word for o in OFFLOADS for word in (o, "off")))
    iproute.batch("ip", (f"link set {name} up" for name in ("lo", *interfaces)))


def build(topology: Topology, cabling: Cabling, claim: Claim, silent_hosts: bool) -> None:
    ipv6 = topology.mtu >= IPV6_MIN_MTU and not silent_hosts
    for namespace in claim.hosts.values():
        with netns.inside(namespace):
            netns.sysctl(HOST_SYSCTLS if ipv6 else HOST_SYSCTLS | NO_IPV6)

    hosts = {cabling.interfaces[name][1]: host for name, host in topology.addresses.items()}

    def end(name: str) -> str:
        if host := hosts.get(name):
            return f"name eth0 netns {claim.hosts[host.name]} address {host.mac} mtu {topology.mtu}"
        return f"name {name} mtu {topology.mtu + HEADROOM_BYTES}"

    with netns.inside(claim.fabric):
        netns.sysctl(NO_IPV6)
        iproute.batch(
            "ip", (f"link add {end(a)} type veth peer {end(b)}" for a, b in cabling.veths)
        )
        _bring_up([name for pair in cabling.veths for name in pair if name not in hosts])
        iproute.batch("tc", cabling.tc)

    for host in hosts.values():
        with netns.inside(claim.hosts[host.name]):
            if not silent_hosts:
                iproute.batch(
                    "ip", (f"address add {own} dev eth0" for own in host.interfaces(ipv6))
                )
            _bring_up(["eth0"])


def pin_neighbours(
    topology: Topology, claim: Claim, pairs: Iterable[tuple[str, str, bool]]
) -> None:
    """Adds static neighbour entries, since losing ARP or ND in a full queue would stall flows.

    Each item of `pairs` is two hosts, and whether they use IPv6.
    """
    lines: dict[str, set[str]] = {}
    for first, second, ipv6 in pairs:
        for name, other in (
            (first, topology.addresses[second]),
            (second, topology.addresses[first]),
        ):
            lines.setdefault(name, set()).add(
                f"neighbour replace {other.address(ipv6)} lladdr {other.mac} dev eth0 nud permanent"
            )
    for name, own in lines.items():
        with netns.inside(claim.hosts[name]):
            iproute.batch("ip", own)
