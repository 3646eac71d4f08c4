"""Loads, lists and unloads congestion controls. Their names are shared by all namespaces."""

import os
import re
import secrets
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from rdcommon.errors import UserError, quoted
from rdhost import libbpf, notes, programs
from rdhost.build import build
from rdhost.libbpf import call, pointer
from rdhost.objects import Object, explained
from rdhost.parameters import Settings

DEFAULT_CONTROL = Path("/proc/sys/net/ipv4/tcp_congestion_control")
AVAILABLE_CONTROLS = Path("/proc/sys/net/ipv4/tcp_available_congestion_control")

_MAP = "rdhost_control"
_PLACEHOLDER = b"<name goes here\0"
_BPF_F_LINK = 1 << 13
_BPF_STRUCT_OPS = 44
_STATE_IN_USE = 1


@dataclass(frozen=True)
class Loaded:
    name: str
    """The name that a socket passes to TCP_CONGESTION."""
    control: str
    settings: dict[str, str]
    private: bool
    map_id: int


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_.]{1,15}", name):
        raise UserError(f"{quoted(name)} cannot name a control; use 1 to 15 letters, digits or _")


@contextmanager
def _verified(
    control: str, settings: Settings, name: str, *, is_private: bool, linked: bool = False
) -> Iterator[Object]:
    """Loads a control through the verifier, without registering it with TCP."""
    program = programs.control(control)
    values = program.values(settings)
    image = build(program).replace(_PLACEHOLDER, name.encode().ljust(len(_PLACEHOLDER), b"\0"))
    if not libbpf.kernel_has("bpf_struct_ops_tcp_congestion_ops"):
        raise UserError(
            "this kernel has no congestion controls in eBPF; "
            "it needs Linux 5.10 or later, with CONFIG_BPF_JIT"
        )
    with closing(Object(image, values)) as loading:
        if linked:
            call("bpf_map__set_map_flags", loading.map(_MAP), _BPF_F_LINK)
        loading.load()
        map_id = notes.id_of(call("bpf_map__fd", loading.map(_MAP)))
        note = Loaded(name, control, program.written(settings), is_private, map_id)
        notes.write(loading.program_fd("ssthresh"), {"control": asdict(note)})
        yield loading


def load(control: str, settings: Settings | None = None, name: str | None = None) -> None:
    """Loads a control until `unload`, replacing any that rdhost loaded under the same name."""
    name = control if name is None else name
    check_name(name)
    with (
        explained(f"load {control}"),
        _verified(control, settings or {}, name, is_private=False) as loading,
    ):
        for earlier in loaded():
            if earlier.name == name:
                unload(earlier)
        try:
            link = pointer("bpf_map__attach_struct_ops", loading.map(_MAP))
        except FileExistsError:
            raise UserError(f"the kernel has another {name}; choose a name with --as") from None
        libbpf.do("bpf_link__disconnect", link)
        call("bpf_link__destroy", link)


@contextmanager
def private(control: str, settings: Settings | None = None) -> Iterator[str]:
    """Loads a control for the length of the block, and yields its unique name.

    From Linux 6.4 on, the kernel also unloads it if this process is killed.
    """
    name = f"{control[:8]}.{secrets.token_hex(3)}"
    with ExitStack() as stack:
        with explained(f"load {control}"):
            linked = libbpf.kernel_has("bpf_struct_ops_link")
            verified = _verified(control, settings or {}, name, is_private=True, linked=linked)
            ops = stack.enter_context(verified).map(_MAP)
            link = pointer("bpf_map__attach_struct_ops", ops)
            stack.callback(libbpf.do, "bpf_link__destroy", link)
            # libbpf makes the kernel's link itself only from 1.2 on.
            if linked and call("libbpf_minor_version") < 2:
                link_fd = call(
                    "bpf_link_create", call("bpf_map__fd", ops), 0, _BPF_STRUCT_OPS, None
                )
                stack.callback(os.close, link_fd)
        yield name


def available() -> list[str]:
    """The names of all of the kernel's controls."""
    return AVAILABLE_CONTROLS.read_text().split()


def _is_registered(control: Loaded) -> bool:
    with (
        suppress(FileNotFoundError),
        notes.closing_fd(call("bpf_map_get_fd_by_id", control.map_id)) as map_fd,
    ):
        _references, state = struct.unpack_from("II", notes.only_value(map_fd))
        return bool(state == _STATE_IN_USE)
    return False


def loaded() -> list[Loaded]:
    """The controls that rdhost has loaded, except those that the kernel is about to free."""
    with explained("list the loaded controls"):
        noted = [Loaded(**note["control"]) for note in notes.read_all() if "control" in note]
        return sorted(filter(_is_registered, noted), key=lambda control: control.name)


def is_default(control: Loaded) -> bool:
    return DEFAULT_CONTROL.read_text().strip() == control.name


def unload(control: Loaded) -> None:
    """Frees the name at once. Connections that use the control keep it until they close."""
    if is_default(control):
        raise UserError(
            f"{control.name} is the default control; first set net.ipv4.tcp_congestion_control "
            "to another"
        )
    # Either error means that someone else has just unloaded it.
    with (
        explained(f"unload {control.name}"),
        suppress(FileNotFoundError, BlockingIOError),
        notes.closing_fd(call("bpf_map_get_fd_by_id", control.map_id)) as map_fd,
    ):
        call("bpf_map_delete_elem", map_fd, notes.KEY)
