"""The controller's config for a topology."""

from pathlib import Path
from typing import Any

import yaml

from rdcommon.quantities import format_duration, format_rate
from rdlab.links import QUEUE_KEYS, Hop
from rdlab.network.cabling import Target
from rdlab.network.programs import addresses
from rdlab.peers import PEERS
from rdlab.topology import Topology

_AS_WRITTEN: dict[str, Any] = {"mode": "json", "by_alias": True, "exclude_none": True}


def _link(hop: Hop, topology: Topology) -> dict[str, Any]:
    assert hop.queue
    link = hop.link.model_dump(include={"policy", *QUEUE_KEYS}, **_AS_WRITTEN)
    link["rate"] = format_rate(hop.queue.rate_bps)
    # The controller takes a buffer only as time, which depends on the link's rate.
    if hop.link.buffer or topology.defaults.buffer:
        link["buffer"] = format_duration(hop.queue.buffer_s)
    return link


def _edge(switch: str, topology: Topology) -> dict[str, Any]:
    hops = topology.hops[switch]
    return {
        "trusted": [hop.port for hop in hops.values() if hop.receiver in topology.switches],
        "profiles": {
            name: profile.model_dump(exclude={"host"}, **_AS_WRITTEN) | {"port": hop.port}
            for name, profile in topology.profiles.items()
            if (hop := hops.get(profile.host))
        },
    }


def write(path: Path, topology: Topology, target: Target, socket: Path, netns: str) -> None:
    policies = {hop.queue.policy for hop in topology.managed_hops() if hop.queue}
    switches = {}
    for name, address in addresses(topology).items():
        hops, routes = topology.hops[name].values(), topology.routes(name)
        macs = {host.mac: routes[host.name][0].port for host in topology.addresses.values()}
        switches[name] = {
            "target": target,
            "address": address,
            **({"netns": netns} if target == "bmv2" else {}),
            "forwarding": {"bridge": {"ports": [hop.port for hop in hops], "macs": macs}},
            "links": {hop.port: _link(hop, topology) for hop in hops if hop.controlled},
            **({"edge": _edge(name, topology)} if topology.profiles or "rio" in policies else {}),
        }
    defaults = topology.defaults.model_dump(exclude={"buffer"}, **_AS_WRITTEN)
    defaults["mtu"] = topology.mtu
    if defaults.get("policy") in PEERS:
        del defaults["policy"]
    config = {"version": 1, "socket": str(socket), "defaults": defaults, "switches": switches}
    config["class_d"] = list(topology.class_d)
    path.write_text(yaml.safe_dump(config, sort_keys=False))
