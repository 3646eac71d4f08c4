"""P4Runtime's errors, and its byte strings."""

from collections.abc import Sequence

from finsy.proto import p4r, rpc_code

from rdcommon.errors import UserError, quoted


class StatusError(UserError):
    """A failure with a google.rpc code."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class WriteError(StatusError):
    """Some updates of a batch failed. The others are in force."""

    def __init__(self, errors: Sequence[p4r.Error]) -> None:
        failed = [(index, error) for index, error in enumerate(errors) if error.canonical_code]
        index, first = failed[0]
        summary = f"{len(failed)} of {len(errors)} updates failed; update {index}: {first.message}"
        super().__init__(rpc_code.UNKNOWN, summary)
        self.errors = errors
        """One for each update, in order."""


def invalid(message: str) -> StatusError:
    return StatusError(rpc_code.INVALID_ARGUMENT, message)


def not_found(message: str) -> StatusError:
    return StatusError(rpc_code.NOT_FOUND, message)


def unimplemented(what: str) -> StatusError:
    return StatusError(rpc_code.UNIMPLEMENTED, f"the embedded switch does not support {what}")


def check_presence(kind: int, present: bool, what: str) -> None:
    """An insert needs the entity to be absent, and a modify or a delete needs it present."""
    if kind == p4r.Update.INSERT and present:
        raise StatusError(rpc_code.ALREADY_EXISTS, f"{what} exists already")
    if kind != p4r.Update.INSERT and not present:
        raise not_found(f"{what} does not exist")


def decode(data: bytes, width: int, name: str) -> int:
    """A byte string, padded or not."""
    value = int.from_bytes(data)
    if not data:
        raise StatusError(rpc_code.OUT_OF_RANGE, f"{quoted(name)} is an empty byte string")
    if value >> width:
        raise StatusError(rpc_code.OUT_OF_RANGE, f"{quoted(name)} does not fit in {width} bits")
    return value


def encode(value: int) -> bytes:
    """The canonical byte string: the shortest."""
    return value.to_bytes((value.bit_length() + 7) // 8 or 1)
