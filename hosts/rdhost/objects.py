"""Puts a compiled program into the kernel, or says what the machine lacks for that."""

import ctypes
import errno
import platform
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

from rdcommon.errors import UserError
from rdhost import libbpf, notes
from rdhost.libbpf import call, pointer

KERNEL_TYPES = Path("/sys/kernel/btf/vmlinux")
_SHARED_MAP = "rdhost_echoes"


class NotPermittedError(UserError):
    """The kernel refused eBPF, which needs root and, in a container, --privileged."""


def _cause(error: OSError) -> str:
    if error.errno == errno.ENOSYS:
        return "this kernel has no eBPF; it needs CONFIG_BPF_SYSCALL"
    if error.errno == errno.EPERM:
        return "not permitted; use sudo, and start a container with --privileged"
    if not KERNEL_TYPES.exists():
        return f"there is no {KERNEL_TYPES}; the kernel needs CONFIG_DEBUG_INFO_BTF"
    said = error.strerror
    if libbpf.warnings:
        log = next((text for text in libbpf.warnings if "LOAD LOG" in text), "")
        # The verifier's reason comes before a line of statistics and the log's end mark.
        said = "".join(log.splitlines()[-3:-2]) or libbpf.warnings[0].partition("\n")[0]
    return f"Linux {platform.release()} refuses: {said}"


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turns a failed call of libbpf into a message."""
    libbpf.warnings.clear()
    try:
        yield
    except OSError as error:
        kind = NotPermittedError if error.errno == errno.EPERM else UserError
        raise kind(f"cannot {doing}: {_cause(error)}") from None


def _share(declared: c_void_p, name: bytes) -> None:
    """Makes an object use the kernel's oldest map of this name, which is freed with its last user.

    A new map is created first, so that one always exists and concurrent loaders pick the same one.
    """
    shape = ("type", "key_size", "value_size", "max_entries")
    kind, *sizes = (call(f"bpf_map__{part}", declared) for part in shape)
    with notes.closing_fd(call("bpf_map_create", kind, name, *sizes, None)):
        for map_fd in notes.open_maps(name):
            call("bpf_map__reuse_fd", declared, map_fd)
            break


class Object:
    """An ELF object. What is attached from it outlives `close`."""

    def __init__(self, image: bytes, values: Mapping[str, int]) -> None:
        # libbpf reads the image until it has loaded it.
        self._image = image
        self._handle = pointer("bpf_object__open_mem", image, c_size_t(len(image)), None)
        if values:
            constants = pointer("bpf_map__initial_value", self.map(".rodata"), byref(c_size_t()))
            offsets = dict(self._constants())
            for name, value in values.items():
                c_uint64.from_address((constants.value or 0) + offsets[name]).value = value

    def _constants(self) -> Iterator[tuple[str, int]]:
        """Names and offsets, from the object's BTF: a struct btf_type, then btf_var_secinfos."""
        btf = pointer("bpf_object__btf", self._handle)

        def words(type_id: int, count: int) -> tuple[int, ...]:
            data = ctypes.string_at(pointer("btf__type_by_id", btf, type_id), 4 * count)
            return struct.unpack(f"{count}I", data)

        section = call("btf__find_by_name_kind", btf, b".rodata", libbpf.BTF_DATASEC)
        entries = words(section, 3 + 3 * (words(section, 2)[1] & 0xFFFF))[3:]
        for variable, offset in zip(entries[::3], entries[1::3], strict=True):
            name = pointer("btf__name_by_offset", btf, words(variable, 1)[0])
            yield ctypes.string_at(name).decode(), offset

    def map(self, name: str) -> c_void_p:
        return pointer("bpf_object__find_map_by_name", self._handle, name.encode())

    def load(self) -> None:
        with suppress(FileNotFoundError):
            _share(self.map(_SHARED_MAP), _SHARED_MAP.encode())
        call("bpf_object__load", self._handle)

    def program_fd(self, name: str) -> int:
        program = pointer("bpf_object__find_program_by_name", self._handle, name.encode())
        return call("bpf_program__fd", program)

    def close(self) -> None:
        libbpf.do("bpf_object__close", self._handle)
