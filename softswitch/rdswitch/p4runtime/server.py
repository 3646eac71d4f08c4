"""The gRPC server: P4Runtime, and the queue API beside it."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Self

import grpc
from finsy.proto import p4r, rpc_code, rpc_status

from rdcommon.errors import UserError, quoted
from rdswitch.p4runtime.arbitration import MAX_CLIENTS, Arbiter
from rdswitch.p4runtime.rpcs import Rpcs
from rdswitch.p4runtime.service import Service
from rdswitch.p4runtime.status import StatusError, WriteError
from rdswitch.queues import Queues
from rdswitch.strictjson import MAX_JSON_BYTES, parse_json

_CODES = {code.value[0]: code for code in grpc.StatusCode}
_THREADS = 4 * MAX_CLIENTS
_DIGEST_PAUSE_S = 0.002
_OPTIONS = (
    # Otherwise a second switch on the same port would silently take half the connections.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", 2 * MAX_JSON_BYTES),
    # Controllers find a dead switch by pinging, and gRPC's default disconnects them for it.
    ("grpc.http2.min_ping_interval_without_data_ms", 100),
    ("grpc.keepalive_permit_without_calls", 1),
    # A primary whose machine has died must be disconnected, so that it stops being primary.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
)


class Server:
    """Serves from the moment it is made. A context manager, which stops it."""

    def __init__(
        self,
        service: Service,
        queues: Queues,
        address: str,
        device_id: int,
        credentials: grpc.ServerCredentials | None = None,
    ) -> None:
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and len(port) <= 5 and int(port) <= 0xFFFF):
            raise UserError(f"{quoted(address)} is not HOST:PORT, such as 127.0.0.1:9559")
        self._service = service
        self._arbiter = Arbiter(device_id)
        self._server = grpc.server(
            ThreadPoolExecutor(_THREADS),
            handlers=[_p4runtime_handler(Rpcs(service, self._arbiter)), _queues_handler(queues)],
            options=_OPTIONS,
            maximum_concurrent_rpcs=_THREADS,
        )
        try:
            if credentials is None:
                bound = self._server.add_insecure_port(address)
            else:
                bound = self._server.add_secure_port(address, credentials)
        except RuntimeError:
            raise UserError(
                f"cannot listen on {address}: it is in use, or not an address of this machine"
            ) from None
        self.address = f"{host}:{bound}"
        self._stopping = threading.Event()
        self._digests = threading.Thread(target=self._send_digests, daemon=True)
        self._digests.start()
        self._server.start()

    def stop(self) -> None:
        self._stopping.set()
        os.eventfd_write(self._service.digest_event, 1)
        self._digests.join()
        self._server.stop(None).wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _send_digests(self) -> None:
        # The pause lets the core absorb the repeats from a source that is not learnt yet.
        while not self._stopping.wait(_DIGEST_PAUSE_S):
            os.eventfd_read(self._service.digest_event)
            for digest in self._service.take_digests():
                self._arbiter.send_digest(digest)


def _p4runtime_handler(rpcs: Rpcs) -> grpc.GenericRpcHandler:
    def unary(function: Callable[[Any], Any], request: Any) -> grpc.RpcMethodHandler:
        return grpc.unary_unary_rpc_method_handler(_unary(function), request.FromString, _encode)

    methods = {
        "Capabilities": unary(rpcs.capabilities, p4r.CapabilitiesRequest),
        "SetForwardingPipelineConfig": unary(
            rpcs.set_pipeline, p4r.SetForwardingPipelineConfigRequest
        ),
        "GetForwardingPipelineConfig": unary(
            rpcs.get_pipeline, p4r.GetForwardingPipelineConfigRequest
        ),
        "Write": unary(rpcs.write, p4r.WriteRequest),
        "Read": grpc.unary_stream_rpc_method_handler(_streaming(rpcs.read)),
        "StreamChannel": grpc.stream_stream_rpc_method_handler(
            _streaming(rpcs.stream), p4r.StreamMessageRequest.FromString, _encode
        ),
    }
    return grpc.method_handlers_generic_handler("p4.v1.P4Runtime", methods)


def _queues_handler(queues: Queues) -> grpc.GenericRpcHandler:
    def set_queues(request: bytes) -> bytes:
        queues.set(parse_json(request))
        return b"{}"

    def get_queues(_: bytes) -> bytes:
        return json.dumps(queues.get()).encode()

    methods = {
        "Set": grpc.unary_unary_rpc_method_handler(_unary(set_queues)),
        "Get": grpc.unary_unary_rpc_method_handler(_unary(get_queues)),
    }
    return grpc.method_handlers_generic_handler("rdswitch.Queues", methods)


def _encode(message: Any) -> Any:
    return message.SerializeToString()


def _unary(function: Callable[[Any], Any]) -> Callable[[Any, grpc.ServicerContext], Any]:
    def call(request: Any, context: grpc.ServicerContext) -> Any:
        with _reporting(context):
            return function(request)

    return call


def _streaming(
    function: Callable[[Any], Iterable[Any]],
) -> Callable[[Any, grpc.ServicerContext], Iterator[Any]]:
    def call(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        with _reporting(context):
            yield from function(request)

    return call


@contextmanager
def _reporting(context: grpc.ServicerContext) -> Iterator[None]:
    """Turn a UserError into the call's status."""
    try:
        yield
    except UserError as error:
        code = error.code if isinstance(error, StatusError) else rpc_code.INVALID_ARGUMENT
        if isinstance(error, WriteError):
            status = rpc_status.Status(code=code, message=str(error))
            for each in error.errors:
                status.details.add().Pack(each)
            context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(_CODES[code], str(error))
