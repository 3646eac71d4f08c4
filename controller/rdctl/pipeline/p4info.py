"""A compiled pipeline as its P4Info describes it: its version, names, IDs and sizes."""

import re
from collections.abc import Collection, Iterable

lazy from finsy.proto import p4i

from rdcommon.errors import UserError
from rdctl.pipeline.constants import P4

VERSION = P4["RD_VERSION"]
RD_TABLES = (
    "rd_classes",
    "rd_queue_ids",
    "rd_lengths",
    "rd_sharers",
    "rd_shares",
    "rd_queues",
    "rd_wait_buckets",
)
ARRIVALS_TABLE = "rd_arriving"
"""Only the built-in pipeline of the software targets can count flows before their queue."""
FORWARDING_TABLES = ("forward_ports", "forward_destinations", "forward_sources")
LEARN_TYPE, SAMPLE_TYPE = "learn_t", "sample_t"
"""The structs that the digests of the bridge and of a watch carry."""


def _annotation(p4info: p4i.P4Info, name: str) -> int | None:
    """A number that the build has written on the table rd_queues."""
    for table in p4info.tables:
        for annotation in table.preamble.annotations if table.preamble.name == "rd_queues" else ():
            if match := re.fullmatch(rf'@{name}\("?(\d+)"?\)', annotation):
                return int(match[1])
    return None


def version_fault(p4info: p4i.P4Info) -> str | None:
    """For an RD pipeline of another version: how it differs, to follow the words "pipeline is"."""
    if _annotation(p4info, "rd_links") is None:
        return None
    # Version 1 did not say so.
    version = _annotation(p4info, "rd_version") or 1
    if version == VERSION:
        return None
    newer = "; upgrade ratedelay, or " if version > VERSION else "; "
    return f"version {version} of RD's, and this controller needs version {VERSION}{newer}"


class Pipeline:
    """`egress_pipes` are those that run RD's egress, in a program where not all do."""

    def __init__(self, p4info: p4i.P4Info, egress_pipes: Collection[int] | None = None) -> None:
        if fault := version_fault(p4info):
            raise UserError(
                f"the pipeline is {fault}build it again with this release's p4src, name it in "
                "'pipeline:', and load it with 'rdctl run --replace-pipeline'"
            )
        self.tables = _by_name(p4info.tables)
        self.actions = _by_name(p4info.actions)
        self.counters = _by_name(p4info.counters)
        self.meters = _by_name(p4info.meters)
        digest_ids = {each.type_spec.struct.name: each.preamble.id for each in p4info.digests}
        self.learn_digest_id = digest_ids.get(LEARN_TYPE)
        self.sample_digest_id = digest_ids.get(SAMPLE_TYPE)
        for name in (*RD_TABLES, "rd_epoch", "rd_lease"):
            if name not in self.tables:
                raise UserError(
                    f"the pipeline has no table {name}; build it with this release's p4src/rd"
                )
        self.pipes = _size(p4info, "rd_pipes")
        self.egress_pipes = range(self.pipes) if egress_pipes is None else egress_pipes
        self.links_per_pipe = _size(p4info, "rd_links")
        self.slots = _size(p4info, "rd_slots")


def _size(p4info: p4i.P4Info, name: str) -> int:
    if (size := _annotation(p4info, name)) is None:
        raise UserError(f"the pipeline's table rd_queues has no @{name} with a plain number")
    return size


def _by_name[Object: (p4i.Table, p4i.Action, p4i.Counter, p4i.Meter)](
    objects: Iterable[Object],
) -> dict[str, Object]:
    return {item.preamble.name: item for item in objects}
