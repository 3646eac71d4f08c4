"""One blocking connection to BF Runtime, through the SDE's client, in plain dicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import grpc

from rdcommon.errors import UserError
from rdctl.targets.tofino import sde
from rdctl.targets.tofino.arithmetic import CHIPS, Chip
from rdctl.targets.tofino.rows import Fields, RowId, Rows, Value

PROGRAM = "ratedelay"
"""The name under which p4src/tna/build.py packs every program."""

NO_PROGRAM = "$SHARED"  # what bf_rt_init_impl.cpp calls a chip that runs no program

# Always the same, because a request that fails early leaves its client's session open for good
# (bf_rt_server_impl.cpp), and the SDE has few sessions.
CLIENT_ID = 0x7264

ALL_PIPES = 0xFFFF
LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)

Operation = Literal["entry_add", "entry_mod", "entry_del"]


class BfRuntime:
    """It neither subscribes nor binds, so it can sit beside a client that owns the program."""

    def __init__(self, install: Path, address: str, device_id: int) -> None:
        self._install = install
        self._address = address
        self._device_id = device_id
        self._client = sde.load_client(install)
        self._interface = self._client.ClientInterface(
            address, CLIENT_ID, device_id, perform_subscribe=False
        )

    def close(self) -> None:
        """Also ends a call that another thread is waiting for."""
        self._interface.channel.close()

    @cached_property
    def program(self) -> str:
        """The running program's name, which every request must carry."""
        request = self._client.bfruntime_pb2.GetForwardingPipelineConfigRequest(
            device_id=self._device_id, client_id=CLIENT_ID
        )
        with self._reporting("name its program"):
            try:
                programs = self._interface.stub.GetForwardingPipelineConfig(request).config
            except grpc.RpcError as error:
                # The server answers from the program's bf-rt.json on disk (readFromDisk), which a
                # P4Runtime push deletes (_pi_update_device_start).
                if error.code() == grpc.StatusCode.NOT_FOUND and "bf-rt.json" in error.details():
                    return PROGRAM
                raise
        if not programs:
            raise UserError(f"{self._address} has no device {self._device_id}; check device_id")
        return str(programs[0].p4_name)

    @cached_property
    def chip(self) -> Chip:
        """Found by the tables' names, since their numbers are the same on both chips."""
        for chip in CHIPS:
            request = self._client.bfruntime_pb2.ReadRequest(
                client_id=CLIENT_ID, p4_name=self.program, target={"device_id": self._device_id}
            )
            request.entities.add().object_id.table_object.table_name = f"{chip.prefix}.tm.cfg"
            with self._reporting(f"find the program {self.program!r} that build.py packs"):
                try:
                    list(self._interface.stub.Read(request))
                except grpc.RpcError as error:
                    if error.code() == grpc.StatusCode.UNKNOWN:  # the one entity failed
                        continue
                    raise
            return chip
        raise UserError(f"{self._address} is neither a Tofino 1 nor a Tofino 2")

    @cached_property
    def _info(self) -> Any:
        # The client's own bfrt_info_get() fails after a P4Runtime push, as `program` explains. So
        # the schemas come from the files that the server itself reads.
        return self._client._BfRtInfo(
            self.program,
            sde.schema(self._install, f"bf_rt_tm_{self.chip.prefix}.json"),
            sde.schema(self._install, f"bf_rt_port_{self.chip.prefix}.json"),
            self._interface.reader_writer_interface,
        )

    def read(self, wanted: Mapping[RowId, Iterable[str]]) -> dict[RowId, dict[str, Any]]:
        """The named fields of each row."""
        found: dict[RowId, dict[str, Any]] = {}
        for row_ids in _batches(wanted):
            fields = {field for row_id in row_ids for field in wanted[row_id]}
            answers = self._get(row_ids[0], [dict(row_id.key) for row_id in row_ids], fields)
            found.update(zip(row_ids, (data for _, data in answers), strict=True))
        return found

    def lookup(
        self, table: str, keys: Sequence[Fields], fields: Iterable[str]
    ) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """Keys and fields from a table that belongs to no pipe. No keys means every row."""
        return self._get(RowId(table, ALL_PIPES, ()), keys, fields)

    def write(self, rows: Rows, operation: Operation = "entry_mod") -> None:
        """One request for each table and pipe."""
        for row_ids in _batches(rows):
            first = row_ids[0]
            table = self._info.table_get(first.table)
            lists = [[self._key(table, dict(row_id.key)) for row_id in row_ids]]
            if operation != "entry_del":
                lists.append([self._data(table, rows[row_id], row_id.action) for row_id in row_ids])
            with self._reporting(f"write {first.table}", row_ids):
                getattr(table, operation)(self._target(first), *lists, p4_name=self.program)

    def _get(
        self, like: RowId, keys: Sequence[Fields], fields: Iterable[str]
    ) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        table = self._info.table_get(like.table)
        required = [self._client.DataTuple(field) for field in fields]
        with self._reporting(
            f"read {like.table}", [like._replace(key=(*k.items(),)) for k in keys]
        ):
            answers = table.entry_get(
                self._target(like),
                [self._key(table, key) for key in keys],
                required_data=table.make_data(required, like.action, get=True),
                p4_name=self.program,
            )
            return [
                ({name: match["value"] for name, match in key.to_dict().items()}, data.to_dict())
                for data, key in answers
            ]

    def _target(self, row_id: RowId) -> Any:
        return self._client.Target(self._device_id, row_id.pipe)

    def _key(self, table: Any, key: Fields) -> Any:
        return table.make_key([self._client.KeyTuple(*field) for field in key.items()])

    def _data(self, table: Any, fields: Fields, action: str | None) -> Any:
        return table.make_data([self._field(*field) for field in fields.items()], action)

    def _field(self, name: str, value: Value) -> Any:
        argument = {bool: "bool_val", str: "str_val", int: "val"}[type(value)]
        return self._client.DataTuple(name, **{argument: value})

    @contextmanager
    def _reporting(self, operation: str, row_ids: Sequence[RowId] = ()) -> Iterator[None]:
        try:
            yield
        except (grpc.RpcError, self._client.BfruntimeRpcException) as error:
            call = getattr(error, "grpc_error", error)
            if call.code() in LOST:
                raise ConnectionError(
                    f"BF Runtime at {self._address} does not answer ({call.code().name}); "
                    "check that bf_switchd runs, and tofino.bfrt_port"
                ) from None
            cause = call.details()
            for index, failure in getattr(error, "errors", [])[:1]:
                key = row_ids[index].key if row_ids else ()
                operation += "".join(f" {name} {value}" for name, value in key)
                cause = failure.message
            raise UserError(f"BF Runtime at {self._address} cannot {operation}: {cause}") from None


def _batches(row_ids: Iterable[RowId]) -> Iterable[list[RowId]]:
    """Queue tables take one pipe a request (singlePipe_validate in bf_rt_tm_table_impl.cpp)."""
    batches = defaultdict(list)
    for row_id in row_ids:
        batches[row_id.table, row_id.pipe, row_id.action].append(row_id)
    return batches.values()
