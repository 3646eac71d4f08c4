"""BF Runtime's failures, in the user's words."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType

import grpc

from rdcommon.errors import UserError

LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)


class RefusedError(UserError):
    """The server answered, and did not carry out all of a request."""

    def __init__(self, message: str, cause: str, failures: dict[int, int]) -> None:
        super().__init__(message)
        self.cause = cause
        """In the server's words."""
        self.failures = failures
        """The code of each item that failed, by position. It is empty if the whole call did."""


@contextmanager
def reporting(
    client: ModuleType, address: str, operation: str, item: Callable[[int], str] = lambda _: ""
) -> Iterator[None]:
    """`client` is the SDE's module, and `item` names a request's item by its position."""
    try:
        yield
    except (grpc.RpcError, client.BfruntimeRpcException) as error:
        call = getattr(error, "grpc_error", error)
        if call.code() in LOST:
            raise ConnectionError(
                f"BF Runtime at {address} does not answer ({call.code().name}); "
                "check that bf_switchd runs, and tofino.bfrt_port"
            ) from None
        cause, failures = call.details(), []
        with suppress(RuntimeError):  # it has no list of failures
            failures = client.BfruntimeReadWriteRpcException(call).errors
        for position, failure in failures[:1]:
            operation, cause = operation + item(position), failure.message
        if call.code() == grpc.StatusCode.UNIMPLEMENTED:
            cause += "; check that tofino.bfrt_port is BF Runtime's"
        raise RefusedError(
            f"BF Runtime at {address} cannot {operation}: {cause}",
            cause,
            {position: failure.canonical_code for position, failure in failures},
        ) from None
