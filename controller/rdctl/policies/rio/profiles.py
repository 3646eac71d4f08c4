"""Entries, counter cells and meter settings for p4src/fifo/tag.p4."""

from collections.abc import Sequence
from functools import cached_property

lazy from finsy.proto import p4r

from rdctl.classify.match import Match
from rdctl.classify.patterns import Product, flags, on_ports, products
from rdctl.classify.values import joined
from rdctl.pipeline.constants import P4
from rdctl.pipeline.counters import Cell, Cells
from rdctl.pipeline.entries import Entries, Key, Ternary, action, random_threshold
from rdctl.pipeline.p4info import Pipeline
from rdctl.policies.rio.edge import Edge, PortProfile

DSCP_IN, DSCP_OUT = P4["RD_DSCP_IN"], P4["RD_DSCP_OUT"]
TAGS = ("in", "out")
TABLE, BUCKETS = "rd_profiles", "rd_buckets.cells"
# Any other DSCP asks for some other service, and is left alone unless a profile names it.
TAGGED_DSCPS = joined((dscp, dscp) for dscp in (0, DSCP_IN, DSCP_OUT))
# The SDE multiplies a burst by 8 in 32 bits (src/pi/pi_resource_specs.c).
MAX_DEPTH_BYTES = (1 << 29) - 1

TAGGED_IN: Ternary = (DSCP_IN, 0x3F)


def tagged_cells(profile_number: int) -> Cells:
    """Named by tag."""
    first = profile_number * len(TAGS)
    return {tag: Cell("rd_tagged.cells", first + is_out) for is_out, tag in enumerate(TAGS)}


class Table:
    """The entries for an edge. Earlier profiles outrank later ones, and all outrank trust."""

    def __init__(self, edge: Edge) -> None:
        self._profiles = [_products(profile) for profile in edge.profiles.values()]
        claims_in = Match.model_validate({"dscp": DSCP_IN})
        self._others = [
            (products(claims_in), 1, action("rd_distrust")),
            (products(claims_in, on_ports(frozenset(edge.trusted))), 2, action("rd_trust")),
        ]
        # Frames that are not IP have DSCP 0 in the key. One entry here saves one for each profile.
        if edge.profiles:
            not_ip = [Product([flags(ipv4=0, ipv6=0)])]
            self._others.append((not_ip, 3 + len(edge.profiles), action("rd_trust")))

    @property
    def size(self) -> int:
        """The most entries that it takes."""
        each = (*self._profiles, *(own for own, _, _ in self._others))
        return sum(product.size for own in each for product in own)

    def entries(self, in_probabilities: Sequence[float]) -> Entries:
        entries = dict(self._fixed)
        for number, keys in enumerate(self._profile_keys):
            threshold = random_threshold(in_probabilities[number])
            entries |= dict.fromkeys(
                keys, action("rd_profile", number=number, probability=threshold)
            )
        return entries

    @cached_property
    def _fixed(self) -> Entries:
        return {key: does for own, priority, does in self._others for key in _keys(own, priority)}

    @cached_property
    def _profile_keys(self) -> list[list[Key]]:
        first = 2 + len(self._profiles)
        return [_keys(own, first - number) for number, own in enumerate(self._profiles)]


def _products(profile: PortProfile) -> list[Product]:
    match = profile if profile.dscp else profile.model_copy(update={"dscp": TAGGED_DSCPS})
    return products(match, on_ports(frozenset([profile.port])), only_ip=True)


def _keys(own: list[Product], priority: int) -> list[Key]:
    return [pattern.key(TABLE, priority) for product in own for pattern in product.expand()]


def bucket_updates(pipeline: Pipeline, edge: Edge, frame_bytes: int) -> list[p4r.Update]:
    """A bucket holds two frames at least, or a slow profile could never tag one."""
    updates = []
    for number, profile in enumerate(edge.profiles.values()):
        updates.append(p4r.Update(type=p4r.Update.MODIFY))
        entry = updates[-1].entity.meter_entry
        entry.meter_id = pipeline.meters[BUCKETS].preamble.id
        entry.index.index = number
        config, rate = entry.config, profile.rate / 8
        config.cir = config.pir = max(round(rate), 1)
        depth_bytes = max(round(rate * profile.window_s), 2 * frame_bytes)
        config.cburst = config.pburst = min(depth_bytes, MAX_DEPTH_BYTES)
    return updates
