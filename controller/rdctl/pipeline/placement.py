"""Where each link's counters and timestamp vectors lie."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from rdctl.pipeline.constants import P4
from rdctl.pipeline.p4info import Pipeline

MAX_SLOTS = 1 << P4["RD_FLOW_HASH_BITS"]


class Placement(NamedTuple):
    number: int
    """Unique in the switch."""
    first_slot: int
    slots: int
    """For each class."""

    @property
    def heavy_slots(self) -> int:
        return self.slots >> P4["RD_HEAVY_SLOT_SHIFT"]

    def queue(self, class_number: int) -> int:
        return 2 * self.number + class_number


def place_links(
    pipeline: Pipeline,
    pipe_of: Callable[[int], int],
    ports: Sequence[int],
    numbers: Mapping[int, int],
) -> dict[int, Placement]:
    """Ports keep their `numbers`, and so their totals. A pipe's links share its slots."""
    kept = {port: numbers[port] for port in ports if port in numbers}
    taken = set(kept.values())
    free = (number for number in count() if number not in taken)

    by_pipe: dict[int, list[int]] = defaultdict(list)
    for port in sorted(ports):
        by_pipe[pipe_of(port)].append(port)

    placements = {}
    for pipe_ports in by_pipe.values():
        room = pipeline.links_per_pipe * pipeline.slots // len(pipe_ports)
        slots = min(1 << (room.bit_length() - 1), MAX_SLOTS)
        for rank, port in enumerate(pipe_ports):
            number = kept[port] if port in kept else next(free)
            placements[port] = Placement(number, 2 * rank * slots, slots)
    return placements
