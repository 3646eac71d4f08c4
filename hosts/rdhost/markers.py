"""Attaches the programs of bpf/markers to the interfaces of this thread's network namespace."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from rdhost import filters, notes, programs
from rdhost.build import build
from rdhost.filters import Filter
from rdhost.objects import Object, explained
from rdhost.parameters import Settings


@dataclass(frozen=True)
class Attached:
    name: str
    settings: dict[str, str]
    filters: list[Filter]

    @property
    def interfaces(self) -> list[str]:
        return sorted({it.interface for it in self.filters})


def attach(
    marker: str,
    interfaces: Sequence[str] = (),
    settings: Settings | None = None,
    name: str | None = None,
    constants: Mapping[str, int] | None = None,
) -> Attached:
    """Attaches a marker's functions `ingress` and `egress`, whichever it has, until `detach`.

    The default is every interface. On each, it replaces any marker that has the same name.
    """
    program, name = programs.read(programs.BPF / "markers" / f"{marker}.c"), name or marker
    values = {**program.values(settings or {}), **(constants or {})}
    written = program.written(settings or {})
    chosen = set(interfaces) or {interface for _, interface in socket.if_nameindex()}
    earlier = [it for other in attached() if other.name == name for it in other.filters]
    with explained(f"attach {marker}"), closing(Object(build(program), values)) as loading:
        loading.load()
        descriptors = {}
        for direction in filters.DIRECTIONS:
            with suppress(FileNotFoundError):
                descriptors[direction] = loading.program_fd(direction)
        ids = [notes.id_of(descriptor) for descriptor in descriptors.values()]

        def so_far() -> Attached:
            return Attached(name, written, [it for it in filters.ours() if it.program_id in ids])

        note = {"marker": name, "settings": written, "program_ids": ids}
        notes.write(next(iter(descriptors.values())), note)
        try:
            for interface in sorted(chosen):
                for direction, descriptor in descriptors.items():
                    filters.add(descriptor, interface, direction)
        except BaseException:
            detach(so_far())
            raise
    for it in earlier:
        if it.interface in chosen:
            filters.remove(it)
    return so_far()


def attached() -> list[Attached]:
    with explained("list the markers"):
        noted = [note for note in notes.read_all() if "marker" in note]
    present, found = filters.ours() if noted else [], []
    for note in noted:
        if own := [it for it in present if it.program_id in note["program_ids"]]:
            found.append(Attached(note["marker"], note["settings"], own))
    return found


def detach(marker: Attached) -> None:
    for it in marker.filters:
        filters.remove(it)
