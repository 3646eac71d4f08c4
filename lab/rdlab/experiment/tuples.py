"""Groups that share a 5-tuple, as the audio and video of one call or the flows of a tunnel do."""

from collections.abc import Mapping

from rdcommon.sections import LocatedError
from rdhost.traffic.udp import LANES
from rdlab.experiment.group import Group
from rdlab.experiment.kinds import OverUdp


def owners(groups: Mapping[str, Group]) -> dict[str, str]:
    """For each group that uses another's 5-tuples, that other group."""
    senders = {name: group.sender for name, group in groups.items()}
    return {n: s.five_tuple for n, s in senders.items() if isinstance(s, OverUdp) and s.five_tuple}


def check(groups: Mapping[str, Group]) -> None:
    owner_of = owners(groups)
    for name, owner in owner_of.items():
        if fault := _fault(groups[name], owner, groups, owner_of):
            raise LocatedError(("traffic", name, "five_tuple"), fault)


def _fault(
    group: Group, name: str, groups: Mapping[str, Group], owner_of: Mapping[str, str]
) -> str | None:
    owner = groups.get(name)
    if owner is None or not isinstance(owner.sender, OverUdp) or name in owner_of:
        return f"{name} is no group of UDP flows with 5-tuples of its own; name one"
    if any(getattr(group, k) != getattr(owner, k) for k in ("source", "destination", "ipv6")):
        return f"needs the same `from`, `to` and `ipv6` as {name}"
    if group.count > owner.count:
        return f"{name} has 5-tuples for {owner.count} flows; lower this group's `count`"
    if group.profile or (group.rtt and group.rtt != owner.rtt):
        return f"the flows take their `rtt` and `profile` from {name}; remove this group's own"
    if any(isinstance(s, OverUdp) and s.renew is not None for s in (group.sender, owner.sender)):
        return "a shared 5-tuple keeps its ports; remove `renew`"
    if [*owner_of.values()].count(name) >= LANES:
        return f"at most {LANES} groups can share a 5-tuple"
    return None
