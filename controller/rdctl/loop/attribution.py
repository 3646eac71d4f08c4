"""Works out from a watch's samples whose traffic each of its counters saw."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rdctl.loop.tally import Tally, total
from rdctl.loop.watch import Findings
from rdctl.model import CLASSES, PerClass
from rdctl.pipeline.constants import P4
from rdctl.pipeline.samples import Address, FlowHash, FlowKey, Sample

HASHES = 1 << P4["RD_FLOW_HASH_BITS"]

End = Literal["source", "destination"]


class Counted(NamedTuple):
    """The traffic of one counter, and how often each flow was sampled in it."""

    class_number: int
    tally: Tally
    keys: Counter[FlowKey]


@dataclass
class Host:
    offered: float = 0.0
    offered_bytes: float = 0.0
    dropped: float = 0.0
    flows: int = 0
    """Those that were sampled."""
    is_estimate: bool = False


def strays(findings: Findings) -> PerClass[float]:
    """The packets that flows which were not chosen add to a chosen one's counter, on average."""
    return PerClass(*(each.offered / HASHES for each in findings.others))


def attribute(findings: Findings) -> tuple[list[Counted], PerClass[Counted]]:
    """The chosen flows that sent anything, and each class's others."""
    before, during = (_keys(each) for each in (findings.samples_before, findings.samples_during))
    # A flow may have ended since it was chosen, and must not be blamed for a few strays.
    by_chance = [mean and mean + 5 * math.sqrt(mean) + 2 for mean in strays(findings)]
    flows, rest = [], PerClass(*([each] for each in findings.others))
    for flow, tally in findings.chosen.items():
        number, has_lasted = flow.class_number, before[flow].keys() & during[flow].keys()
        if tally.offered > (0 if has_lasted else by_chance[number]):
            flows.append(Counted(number, tally, during.pop(flow) + before[flow]))
        else:
            rest[number].append(tally)
    others = PerClass(*(Counted(number, total(rest[number]), Counter()) for number in CLASSES))
    for flow, keys in during.items():
        others[flow.class_number].keys.update(keys)
    return flows, others


def _keys(samples: Counter[Sample]) -> defaultdict[FlowHash, Counter[FlowKey]]:
    keys: defaultdict[FlowHash, Counter[FlowKey]] = defaultdict(Counter)
    for sample, times in samples.items():
        keys[sample.hash][sample.key] += times
    return keys


def hosts(flows: Iterable[Counted], others: Iterable[Counted], end: End) -> dict[Address, Host]:
    """A counter that several hosts share is divided as its samples are."""
    found: dict[Address, Host] = defaultdict(Host)
    for group, is_named in ((flows, True), (others, False)):
        for _, tally, keys in group:
            samples = keys.total()
            ends = {getattr(key, end) for key in keys}
            for key, times in keys.items():
                if addresses := key.addresses:
                    host, part = found[addresses[end == "destination"]], times / samples
                    host.offered += part * tally.offered
                    host.offered_bytes += part * tally.offered_bytes
                    host.dropped += part * tally.dropped
                    host.flows += 1
                    host.is_estimate |= len(ends) > 1 or not is_named
    return found
