"""What counters and meters share: each is a run of cells, which an entry picks by ID and index."""

from collections.abc import Iterable, Iterator, Mapping

from finsy.proto import p4i, p4r, rpc_code

from rdcommon.errors import quoted
from rdswitch.compiler.reading import PipelineError, find, located
from rdswitch.p4runtime.status import StatusError, invalid, not_found


def locate_cells(
    kind: str, infos: Iterable[p4i.Counter | p4i.Meter], compiled: Mapping[str, range]
) -> dict[int, range]:
    """The cells of each of the P4Info's arrays, by its ID."""
    arrays = {}
    for info in infos:
        with located(f"P4Info {kind} {quoted(info.preamble.name)}"):
            cells = find(compiled, info.preamble.name, f"{kind} in the JSON named")
            if len(cells) != info.size:
                raise PipelineError("its size differs from the JSON's")
            arrays[info.preamble.id] = cells
    return arrays


def select_cells(
    kind: str, arrays: Mapping[int, range], id_: int, wanted: p4r.CounterEntry | p4r.MeterEntry
) -> Iterator[tuple[int, range]]:
    """An ID of 0 means every array, and no index every cell."""
    if id_ and id_ not in arrays:
        raise not_found(f"there is no {kind} with ID {id_}")
    if not wanted.HasField("index"):
        yield from [(id_, arrays[id_])] if id_ else arrays.items()
        return
    index = wanted.index.index
    if not id_ or index < 0:
        raise invalid(f"a {kind} index needs a {kind} ID, and cannot be negative")
    cells = arrays[id_]
    if index >= len(cells):
        raise StatusError(rpc_code.OUT_OF_RANGE, f"index {index} is past the {len(cells)} cells")
    yield id_, cells[index : index + 1]
