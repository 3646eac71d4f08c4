"""libbpf 1.x through ctypes. A call that fails raises OSError."""

import ctypes
import os
from collections import deque
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from rdcommon.errors import UserError

BTF_STRUCT, BTF_DATASEC = 4, 15

warnings: deque[str] = deque(maxlen=16)
"""libbpf's latest warnings, which include the verifier's log for a refused program."""


def _keep_warning(level: int, template: bytes, arguments: int) -> int:
    if level == 0:
        text = ctypes.create_string_buffer(1 << 22)
        ctypes.CDLL(None).vsnprintf(text, c_size_t(len(text)), template, c_void_p(arguments))
        warnings.append(text.value.decode(errors="replace"))
    return 0


_PRINTER = ctypes.CFUNCTYPE(c_int, c_int, c_char_p, c_void_p)(_keep_warning)


@cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libbpf.so.1", use_errno=True)
    except OSError:
        raise UserError("libbpf 1.0 or later is missing; install libbpf-dev") from None
    library.libbpf_set_print(_PRINTER)
    return library


def call(name: str, *arguments: object) -> int:
    """Calls a function that returns an int."""
    result: int = _library()[name](*arguments)
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return result


def pointer(name: str, *arguments: object) -> c_void_p:
    """Calls a function that returns a pointer."""
    function = _library()[name]
    function.restype = c_void_p
    if address := function(*arguments):
        return c_void_p(address)
    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def do(name: str, *arguments: object) -> None:
    """Calls a function that returns nothing."""
    _library()[name](*arguments)


def kernel_has(struct: str) -> bool:
    try:
        call("btf__find_by_name_kind", _kernel_types(), struct.encode(), BTF_STRUCT)
    except FileNotFoundError:
        return False
    return True


@cache
def _kernel_types() -> c_void_p:
    return pointer("btf__load_vmlinux_btf")
