"""P4Runtime's pipeline, Write and Read, without gRPC."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Protocol

from finsy.proto import p4i, p4r, rpc_code

from rdswitch.build import build_program
from rdswitch.compiler import Program, translate
from rdswitch.core import Core
from rdswitch.p4runtime.counters import Counters
from rdswitch.p4runtime.digests import Digests
from rdswitch.p4runtime.meters import Meters
from rdswitch.p4runtime.multicast import Groups
from rdswitch.p4runtime.status import StatusError, WriteError, invalid, unimplemented
from rdswitch.p4runtime.tables import Tables
from rdswitch.strictjson import parse_json

_KINDS = (p4r.Update.INSERT, p4r.Update.MODIFY, p4r.Update.DELETE)
_OK = p4r.Error()


class _Store(Protocol):
    def write(self, kind: int, message: Any) -> None: ...

    def read(self, wanted: Any) -> Iterable[p4r.Entity]: ...


@lru_cache(maxsize=1)
def translated(device_config: bytes) -> Program:
    """This takes most of a load, and the next load is usually of the same program."""
    return translate(parse_json(device_config))


class Pipeline:
    """A config that has been checked and compiled. Making one changes nothing in the core."""

    def __init__(
        self, core: Core, config: p4r.ForwardingPipelineConfig, clock_ns: Callable[[], int]
    ) -> None:
        program = translated(config.p4_device_config)
        self.config = config
        self.tables = Tables(core, config.p4info, program)
        self.counters = Counters(core, config.p4info, program)
        self.digests = Digests(core, config.p4info, program, clock_ns)
        self.library = build_program(program.source)
        self._stores: dict[str, _Store] = {
            "table_entry": self.tables,
            "counter_entry": self.counters,
            "meter_entry": Meters(core, config.p4info, program),
            "digest_entry": self.digests,
            "packet_replication_engine_entry": Groups(core),
        }

    def route(self, entity: p4r.Entity) -> tuple[_Store, Any]:
        """The store that holds such entities, and the message inside this one."""
        kind = entity.WhichOneof("entity")
        if kind is None:
            raise invalid("the entity is empty")
        if kind not in self._stores:
            raise unimplemented(kind)
        return self._stores[kind], getattr(entity, kind)


class Service:
    """Safe to call from any thread. Failures raise UserError, most of them StatusError."""

    def __init__(self, core: Core, clock_ns: Callable[[], int] = time.monotonic_ns) -> None:
        self._core = core
        self._clock_ns = clock_ns
        self._lock = threading.Lock()
        self.pipeline: Pipeline | None = None
        self.digest_event = core.digest_event

    def set_pipeline(self, p4info: p4i.P4Info, json_bytes: bytes) -> None:
        config = p4r.ForwardingPipelineConfig(p4info=p4info, p4_device_config=json_bytes)
        self.commit(self.verify(config))

    def verify(self, config: p4r.ForwardingPipelineConfig) -> Pipeline:
        return Pipeline(self._core, config, self._clock_ns)

    def commit(self, pipeline: Pipeline) -> None:
        """Clears all of the program's state and the queued frames, but no port's settings."""
        with self._lock:
            self._core.load(pipeline.library)
            pipeline.tables.install()
            self._core.start()
            self.pipeline = pipeline

    def write(self, updates: Iterable[p4r.Update]) -> None:
        """Try every update, then raise WriteError if any failed."""
        errors = []
        with self._lock:
            pipeline = self._loaded()
            for update in updates:
                try:
                    if update.type not in _KINDS:
                        raise invalid("the update has no type")
                    store, message = pipeline.route(update.entity)
                    store.write(update.type, message)
                    errors.append(_OK)
                except StatusError as error:
                    errors.append(p4r.Error(canonical_code=error.code, message=str(error)))
        if any(error is not _OK for error in errors):
            raise WriteError(errors)

    def read(self, entities: Iterable[p4r.Entity]) -> list[p4r.Entity]:
        with self._lock:
            routes = map(self._loaded().route, entities)
            return [found for store, wanted in routes for found in store.read(wanted)]

    def prepare_counter_read(
        self, wanted: Iterable[p4r.CounterEntry]
    ) -> Callable[[], bytes | None]:
        """A cheap function that gives the encoded response, or None once the pipeline is gone."""
        pipeline = self._loaded()
        prepared = pipeline.counters.prepare(wanted)

        def read() -> bytes | None:
            with self._lock:
                current = self.pipeline is pipeline
                return prepared.refresh().SerializeToString() if current else None

        return read

    def take_digests(self) -> list[p4r.DigestList]:
        with self._lock:
            return list(self.pipeline.digests.take()) if self.pipeline else []

    def acknowledge(self, ack: p4r.DigestListAck) -> None:
        with self._lock:
            self._loaded().digests.acknowledge(ack)

    def _loaded(self) -> Pipeline:
        if self.pipeline is None:
            # Clients such as finsy know this state by these words, which are BMv2's.
            message = "No forwarding pipeline config set for this device"
            raise StatusError(rpc_code.FAILED_PRECONDITION, message)
        return self.pipeline
