"""What became of the packets that one of a watch's counters saw."""

from collections.abc import Iterable
from typing import NamedTuple

from rdctl.model import CLASS_D
from rdctl.pipeline.reading import Counts
from rdctl.pipeline.watching import EGRESS, FATES, INGRESS
from rdctl.targets.base import Traits


class Tally(NamedTuple):
    """Each packet that was offered was sent, or dropped for one cause. Bytes are of frames."""

    offered: int = 0
    offered_bytes: int = 0
    sent: int = 0
    sent_bytes: int = 0
    marks: int = 0
    diverted: int = 0
    """Class R's packets that took their own queue, as the fast one had no room."""
    no_room: int = 0
    """Class D's, which were dropped for that."""
    overflow: int = 0
    """They entered a queue and have not left it, so once it has drained they are its drops."""
    late: int = 0
    early: int = 0
    policed: int = 0

    @property
    def dropped(self) -> int:
        return self.no_room + self.overflow + self.late + self.early + self.policed


def total(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def tally(
    packets: Counts, sizes: Counts, class_number: int, traits: Traits, *, one_queue: bool
) -> Tally:
    """On a link with one queue, what ingress drops is the policy's early drops."""
    offered, departed = (sum(packets[fate] for fate in FATES[side]) for side in (INGRESS, EGRESS))
    sent = packets["forwarded"] + packets["marked"]
    no_room = packets["refused"] if class_number == CLASS_D else 0
    policed = 0 if one_queue else packets["excess"]
    return Tally(
        offered=offered,
        offered_bytes=sum(sizes[fate] for fate in FATES[INGRESS])
        - offered * traits.ingress_overhead_bytes,
        sent=sent,
        sent_bytes=sizes["forwarded"] + sizes["marked"] - sent * traits.counted_overhead_bytes,
        marks=packets["marked"],
        diverted=packets["refused"] - no_room,
        no_room=no_room,
        overflow=max(offered - packets["excess"] - no_room - departed, 0),
        late=packets["late"],
        early=packets["early"] + packets["excess"] - policed,
        policed=policed,
    )
