"""Entries, counter cells and meter settings for p4src/fifo/tag.p4."""

from collections.abc import Sequence

from finsy.proto import p4r

from rdctl.pipeline.constants import P4
from rdctl.pipeline.counters import Cell, Cells
from rdctl.pipeline.entries import ANY, Entries, Ternary, action, key, random_threshold
from rdctl.pipeline.p4info import Pipeline
from rdctl.policies.rio.edge import Edge, Network, PortProfile

DSCP_IN, DSCP_OUT = P4["RD_DSCP_IN"], P4["RD_DSCP_OUT"]
TAGS = ("in", "out")
BUCKETS = "rd_buckets.cells"
# Any other DSCP asks for some other service, and is left alone.
TAGGED_DSCPS = (0, DSCP_IN, DSCP_OUT)
PROTOCOLS = {"tcp": 6, "udp": 17}
# The SDE multiplies a burst by 8 in 32 bits (src/pi/pi_resource_specs.c).
MAX_DEPTH_BYTES = (1 << 29) - 1

_PORT_MASK, _DSCP_MASK = 0x1FF, 0x3F
TAGGED_IN: Ternary = (DSCP_IN, _DSCP_MASK)


def tagged_cells(profile_number: int) -> Cells:
    """Named by tag."""
    first = profile_number * len(TAGS)
    return {tag: Cell("rd_tagged.cells", first + is_out) for is_out, tag in enumerate(TAGS)}


def profile_entries(edge: Edge, in_probabilities: Sequence[float]) -> Entries:
    """Earlier profiles outrank later ones, and all outrank trust."""
    entries = {key("rd_profiles", dscp=TAGGED_IN, priority=1): action("rd_distrust")}
    for port in edge.trusted:
        at = key("rd_profiles", port=(port, _PORT_MASK), dscp=TAGGED_IN, priority=2)
        entries[at] = action("rd_trust")
    for number, profile in enumerate(edge.profiles.values()):
        priority, threshold = (
            2 + len(edge.profiles) - number,
            random_threshold(in_probabilities[number]),
        )
        for dscp in TAGGED_DSCPS:
            at = key("rd_profiles", dscp=(dscp, _DSCP_MASK), priority=priority, **_match(profile))
            entries[at] = action("rd_profile", number=number, probability=threshold)
    return entries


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


def _match(profile: PortProfile) -> dict[str, Ternary]:
    network = profile.source or profile.destination
    ports = [(profile.source_port, 16), (profile.destination_port, 0)]
    return {
        "port": (profile.port, _PORT_MASK),
        "ipv6": (int(network.version == 6), 1) if network else ANY,
        "source": _prefix(profile.source),
        "destination": _prefix(profile.destination),
        "protocol": (PROTOCOLS[profile.protocol], 0xFF) if profile.protocol else ANY,
        "ports": (
            sum(port << shift for port, shift in ports if port),
            sum(0xFFFF << shift for port, shift in ports if port),
        ),
    }


def _prefix(network: Network | None) -> Ternary:
    return (int(network.network_address), int(network.netmask)) if network else ANY
