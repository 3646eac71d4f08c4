"""What `rdlab check` and `rdlab list` print."""

from collections.abc import Iterator

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdcommon.quantities import format_duration, format_rate
from rdctl.config.links import uses
from rdctl.model import Link
from rdctl.policies import POLICIES
from rdlab import topology
from rdlab.experiment import expand
from rdlab.values import locate, shipped


def _sharing(queue: Link) -> str | None:
    by_host = uses(queue, "share_by") and queue.share_by != "flow"
    return f"shared by {queue.share_by}" if by_host else None


def _topology(network: topology.Topology) -> Iterator[str]:
    if fault := network.queue_fault():
        raise UserError(fault)
    for host in network.addresses.values():
        yield f"{host.name}: {host.ip}, {host.ip6}, {host.mac}, MTU {network.mtu}"
    for name in network.switches:
        for hop in network.hops[name].values():
            link, queue = hop.link, hop.queue
            policy = POLICIES.get(queue.policy) if queue else None
            facts = [
                hop.rate and format_rate(hop.rate),
                link.delay and f"delay {format_duration(link.delay)}",
                hop.loss and f"loss {100 * hop.loss:g}%",
                queue and queue.policy,
                queue and policy and policy.uses_k and f"k = {queue.k:g}",
                queue and policy and policy.uses_d and f"d = {format_duration(queue.d_s)}",
                queue and policy and _sharing(queue),
            ]
            yield ", ".join([f"{name}:{hop.port} to {hop.receiver}", *(str(f) for f in facts if f)])


def describe(name: str) -> Iterator[str]:
    if topology.is_topology(yamlfile.read(locate(name))):
        yield from _topology(topology.load(name))
        return
    runs, total_s = 0, 0.0
    for case in expand.load(name)[2]:
        scenario = case.scenario
        groups = (f"{g.count} {g.kind} in {g.service}" for g in case.groups.values())
        yield f"{case.name}: {', '.join(groups)}; {format_duration(scenario.duration)}"
        count = len(set(scenario.policies)) * len(set(scenario.seeds))
        runs, total_s = runs + count, total_s + count * scenario.duration
    yield f"runs: {runs}, with {total_s / 60:.1f} min of traffic"


def catalogue() -> Iterator[str]:
    for name in shipped():
        document = yamlfile.read(locate(name))
        kind = "topology" if topology.is_topology(document) else "experiment"
        description = document.root.entries.get("description")
        yield f"{name:22}{kind:12}{description[1].data if description else ''}".rstrip()
