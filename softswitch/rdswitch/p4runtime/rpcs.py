"""P4Runtime's six calls, as functions from requests to responses."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

import grpc
from finsy.proto import p4r, rpc_code
from google.protobuf.message import DecodeError

from rdswitch.p4runtime.arbitration import Arbiter, Outbox
from rdswitch.p4runtime.service import Service
from rdswitch.p4runtime.status import StatusError, invalid, unimplemented

_Set = p4r.SetForwardingPipelineConfigRequest
_Get = p4r.GetForwardingPipelineConfigRequest

_API_VERSION = "1.4.1"
_PREPARED_READS = 40
# By default a client accepts messages of up to 4 MiB, and a response grows as the counters do.
_MAX_PREPARED_BYTES = 1 << 20
_ENTITIES_PER_RESPONSE = 2048


class Rpcs:
    def __init__(self, service: Service, arbiter: Arbiter) -> None:
        self._service = service
        self._arbiter = arbiter
        self._prepared: dict[bytes, tuple[Callable[[], bytes | None], list[p4r.Entity]]] = {}
        """For each request, the prepared read of its leading counters and its other entities."""

    def capabilities(self, _: p4r.CapabilitiesRequest) -> p4r.CapabilitiesResponse:
        return p4r.CapabilitiesResponse(p4runtime_api_version=_API_VERSION)

    def set_pipeline(self, request: _Set) -> p4r.SetForwardingPipelineConfigResponse:
        self._arbiter.check_primary(request)
        if request.action == _Set.UNSPECIFIED:
            raise invalid("the request has no action")
        if request.action not in (_Set.VERIFY, _Set.VERIFY_AND_COMMIT):
            raise unimplemented("pipeline actions other than VERIFY and VERIFY_AND_COMMIT")
        pipeline = self._service.verify(request.config)
        if request.action == _Set.VERIFY_AND_COMMIT:
            # Compiling takes long enough for the primary to change.
            self._arbiter.check_primary(request)
            self._service.commit(pipeline)
        return p4r.SetForwardingPipelineConfigResponse()

    def get_pipeline(self, request: _Get) -> p4r.GetForwardingPipelineConfigResponse:
        self._arbiter.check_device(request.device_id)
        pipeline = self._service.pipeline
        response = p4r.GetForwardingPipelineConfigResponse()
        if pipeline is not None:
            response.config.CopyFrom(pipeline.config)
            if request.response_type in (_Get.COOKIE_ONLY, _Get.P4INFO_AND_COOKIE):
                response.config.ClearField("p4_device_config")
            if request.response_type in (_Get.COOKIE_ONLY, _Get.DEVICE_CONFIG_AND_COOKIE):
                response.config.ClearField("p4info")
        return response

    def write(self, request: p4r.WriteRequest) -> p4r.WriteResponse:
        self._arbiter.check_primary(request)
        if request.atomicity != p4r.WriteRequest.CONTINUE_ON_ERROR:
            raise unimplemented("atomic batches")
        self._service.write(request.updates)
        return p4r.WriteResponse()

    def read(self, encoded: bytes) -> list[bytes]:
        """Works on encoded messages, so that a repeated poll of counters is not even parsed."""
        known = self._prepared.get(encoded)
        if known and (response := known[0]()) is not None:
            return self._respond(response, known[1])
        try:
            request = p4r.ReadRequest.FromString(encoded)
        except DecodeError:
            raise invalid("not a ReadRequest") from None
        self._arbiter.check_device(request.device_id)
        cells = list(takewhile(lambda entity: entity.HasField("counter_entry"), request.entities))
        if cells:
            prepared = self._service.prepare_counter_read(e.counter_entry for e in cells)
            if (response := prepared()) is not None and len(response) < _MAX_PREPARED_BYTES:
                rest = request.entities[len(cells) :]
                recent = list(self._prepared.items())[1 - _PREPARED_READS :]
                self._prepared = dict([*recent, (encoded, (prepared, rest))])
                return self._respond(response, rest)
        return self._respond(b"", request.entities)

    def _respond(self, start: bytes, wanted: Sequence[p4r.Entity]) -> list[bytes]:
        """Encoded messages merge when joined, so the first response can go on from `start`."""
        found = self._service.read(wanted)
        first, *more = (
            p4r.ReadResponse(entities=found[at : at + _ENTITIES_PER_RESPONSE]).SerializeToString()
            for at in range(0, len(found) or 1, _ENTITIES_PER_RESPONSE)
        )
        return [start + first, *more]

    def stream(
        self, requests: Iterator[p4r.StreamMessageRequest]
    ) -> Iterator[p4r.StreamMessageResponse]:
        outbox = Outbox()
        threading.Thread(target=self._listen, args=(requests, outbox), daemon=True).start()
        while (item := outbox.get()) is not None:
            if isinstance(item, StatusError):
                raise item
            yield item

    def _listen(self, requests: Iterator[p4r.StreamMessageRequest], outbox: Outbox) -> None:
        ending = None
        try:
            with suppress(grpc.RpcError):
                for request in requests:
                    self._handle(request, outbox)
        except StatusError as error:
            ending = error
        finally:
            self._arbiter.leave(outbox)
            outbox.put(ending)

    def _handle(self, request: p4r.StreamMessageRequest, outbox: Outbox) -> None:
        kind = request.WhichOneof("update")
        if kind == "arbitration":
            self._arbiter.update(outbox, request.arbitration)
        elif kind == "digest_ack":
            if self._service.pipeline and self._arbiter.is_primary(outbox):
                self._service.acknowledge(request.digest_ack)
        else:
            message = str(unimplemented(f"stream messages of kind {kind}"))
            error = p4r.StreamError(canonical_code=rpc_code.UNIMPLEMENTED, message=message)
            outbox.put(p4r.StreamMessageResponse(error=error))
