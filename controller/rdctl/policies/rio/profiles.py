"""Entries and meter settings for p4src/rd/fifo/tag.p4."""

from collections.abc import Sequence

from finsy.proto import p4r

from rdctl.pipeline.entries import ANY, Action, Entries, Key, Ternary, chance
from rdctl.pipeline.p4info import Pipeline
from rdctl.policies.rio.edge import Edge, Network, PortProfile

DSCP_IN, DSCP_OUT = 10, 12
# Any other DSCP asks for some other service, and is left alone.
TAGGED_DSCPS = (0, DSCP_IN, DSCP_OUT)
PROTOCOLS = {"tcp": 6, "udp": 17}
# The SDE multiplies a burst by 8 in 32 bits (src/pi/pi_resource_specs.c).
MAX_DEPTH_BYTES = (1 << 29) - 1

_PORT_MASK, _DSCP_MASK = 0x1FF, 0x3F


def profile_entries(edge: Edge, in_chances: Sequence[float]) -> Entries:
    """Earlier profiles outrank later ones, and all outrank trust."""
    claims_in = ((DSCP_IN, _DSCP_MASK), *[ANY] * 5)
    entries = {Key("rd_profiles", (ANY, *claims_in), priority=1): Action("rd_distrust")}
    for port in edge.trusted:
        key = Key("rd_profiles", ((port, _PORT_MASK), *claims_in), priority=2)
        entries[key] = Action("rd_trust")
    for number, profile in enumerate(edge.profiles.values()):
        for dscp in TAGGED_DSCPS:
            match = ((profile.port, _PORT_MASK), (dscp, _DSCP_MASK), *_flows(profile))
            key = Key("rd_profiles", match, priority=2 + len(edge.profiles) - number)
            entries[key] = Action("rd_profile", (number, chance(in_chances[number])))
    return entries


def bucket_updates(pipeline: Pipeline, edge: Edge, frame_bytes: int) -> list[p4r.Update]:
    """A bucket holds two frames at least, or a slow profile could never tag one."""
    updates = []
    for number, profile in enumerate(edge.profiles.values()):
        updates.append(p4r.Update(type=p4r.Update.MODIFY))
        entry = updates[-1].entity.meter_entry
        entry.meter_id = pipeline.meters["rd_buckets.cells"].preamble.id
        entry.index.index = number
        config, rate = entry.config, profile.rate / 8
        config.cir = config.pir = max(round(rate), 1)
        depth_bytes = max(round(rate * profile.window_s), 2 * frame_bytes)
        config.cburst = config.pburst = min(depth_bytes, MAX_DEPTH_BYTES)
    return updates


def _flows(profile: PortProfile) -> tuple[Ternary, ...]:
    network = profile.source or profile.destination
    ports = [(profile.source_port, 16), (profile.destination_port, 0)]
    return (
        (int(network.version == 6), 1) if network else ANY,
        _prefix(profile.source),
        _prefix(profile.destination),
        (PROTOCOLS[profile.protocol], 0xFF) if profile.protocol else ANY,
        (
            sum(port << shift for port, shift in ports if port),
            sum(0xFFFF << shift for port, shift in ports if port),
        ),
    )


def _prefix(network: Network | None) -> Ternary:
    return (int(network.network_address), int(network.netmask)) if network else ANY
