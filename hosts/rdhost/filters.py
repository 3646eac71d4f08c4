"""tc's eBPF filters on the interfaces of this thread's network namespace."""

import ctypes
import fcntl
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rdcommon import iproute
from rdcommon.errors import UserError, quoted
from rdhost.libbpf import call

DIRECTIONS = {"ingress": 1, "egress": 2}

_HOOK = struct.Struct("NiiI0N")
_OPTIONS = struct.Struct("NiIIII0N")
# Filters attach to a clsact qdisc. A filter's handle records whether rdhost added that qdisc, and
# so whether to delete it with the last filter.
_ON_OUR_QDISC, _ON_THEIR_QDISC = 0x5244, 0x5245


@dataclass(frozen=True)
class Filter:
    interface: str
    direction: str
    priority: int
    handle: int
    program_id: int


@contextmanager
def _locked() -> Iterator[None]:
    """Locks the namespace, so that no rdhost removes a qdisc while another adds a filter to it."""
    with Path("/proc/thread-self/ns/net").open("rb") as namespace:
        fcntl.flock(namespace, fcntl.LOCK_EX)
        yield


def _qdiscs(kind: str) -> list[str]:
    return [qdisc["dev"] for qdisc in iproute.show("tc", "qdisc", "show") if qdisc["kind"] == kind]


def _shown(interface: str) -> list[tuple[str, dict[str, Any]]]:
    return [
        (way, it)
        for way in DIRECTIONS
        for it in iproute.show("tc", "filter", "show", "dev", interface, way)
    ]


def _ours(interface: str) -> list[Filter]:
    found = []
    for direction, entry in _shown(interface):
        if entry["kind"] == "bpf" and "prog" in (options := entry.get("options", {})):
            handle = int(options["handle"], 16)
            if handle in (_ON_OUR_QDISC, _ON_THEIR_QDISC):
                program_id = options["prog"]["id"]
                found.append(Filter(interface, direction, entry["pref"], handle, program_id))
    return found


def ours() -> list[Filter]:
    with _locked():
        return [it for interface in _qdiscs("clsact") for it in _ours(interface)]


def add(program_fd: int, interface: str, direction: str) -> None:
    """Adds a filter that runs before the interface's other filters."""
    indexes = {name: index for index, name in socket.if_nameindex()}
    if interface not in indexes:
        raise UserError(f"there is no interface {quoted(interface)}; ip link lists them")
    with _locked():
        if interface in _qdiscs("ingress"):
            raise UserError(
                f"{interface} has an ingress qdisc, which excludes the clsact qdisc that marking "
                "needs; replace it with clsact, or name other interfaces"
            )
        is_new = interface not in _qdiscs("clsact")
        is_ours = is_new or any(it.handle == _ON_OUR_QDISC for it in _ours(interface))
        handle = _ON_OUR_QDISC if is_ours else _ON_THEIR_QDISC
        hook = _HOOK.pack(_HOOK.size, indexes[interface], DIRECTIONS[direction], 0)
        options = _OPTIONS.pack(_OPTIONS.size, program_fd, 0, 0, handle, 0)
        if is_new:
            iproute.run("tc", "qdisc", "add", "dev", interface, "clsact")
        try:
            call("bpf_tc_attach", hook, ctypes.create_string_buffer(options))
        except OSError:
            if is_new:
                iproute.run("tc", "qdisc", "del", "dev", interface, "clsact")
            raise


def remove(it: Filter) -> None:
    with _locked():
        if it.interface not in _qdiscs("clsact") or it not in _ours(it.interface):
            return
        iproute.run(
            "tc", "filter", "del", "dev", it.interface, it.direction, "pref", str(it.priority)
        )
        if it.handle == _ON_OUR_QDISC and not _shown(it.interface):
            iproute.run("tc", "qdisc", "del", "dev", it.interface, "clsact")
