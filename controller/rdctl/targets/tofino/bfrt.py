"""A blocking connection to BF Runtime's fixed tables, through the SDE's client, in plain dicts."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import grpc

from rdcommon.errors import UserError
from rdctl.targets.channel import OPTIONS
from rdctl.targets.tofino import sde
from rdctl.targets.tofino.arithmetic import CHIPS, Chip
from rdctl.targets.tofino.errors import RefusedError, reporting
from rdctl.targets.tofino.rows import Fields, RowId, Rows, Value

PROGRAM = "ratedelay"
"""The name under which p4src/tna/build.py packs every program."""

NO_PROGRAM = "$SHARED"  # what bf_rt_init_impl.cpp calls a chip that runs no program

# Always the same, because a request that fails early leaves its client's session open for good
# (bf_rt_server_impl.cpp), and the SDE has few sessions.
CLIENT_ID = 0x7264

ALL_PIPES = 0xFFFF
# The SDE polls the MACs only now and then. Some other tables refuse a read from the hardware.
READ_FROM_HARDWARE = ("$PORT_STAT",)

Operation = Literal["entry_add", "entry_mod", "entry_del"]


def was_pushed(error: RefusedError) -> bool:
    """Whether a request for the programs failed because one was loaded over P4Runtime.

    The server answers from the program's bf-rt.json on disk (readFromDisk), which such a push
    deletes (_pi_update_device_start).
    """
    return "Error opening file" in error.cause and "bf-rt.json" in error.cause


def no_device(address: str, device_id: int) -> UserError:
    return UserError(f"{address} has no device {device_id}; check device_id")


class BfRuntime:
    """It neither subscribes nor binds, so it can sit beside a client that owns the program."""

    def __init__(self, install: Path, address: str, device_id: int) -> None:
        self._install = install
        self._address = address
        self._device_id = device_id
        self._client = sde.load_client(install)
        # The client's own channel would obey $http_proxy, and back off for minutes.
        self._channel = grpc.insecure_channel(address, OPTIONS)
        self._stub = self._client.bfruntime_pb2_grpc.BfRuntimeStub(self._channel)

    def close(self) -> None:
        """Also ends a call that another thread is waiting for."""
        self._channel.close()

    @cached_property
    def program(self) -> str:
        """A running program's name, which every request must carry."""
        request = self._client.bfruntime_pb2.GetForwardingPipelineConfigRequest(
            device_id=self._device_id, client_id=CLIENT_ID
        )
        try:
            with self._reporting("name its program"):
                programs = self._stub.GetForwardingPipelineConfig(request).config
        except RefusedError as error:
            if was_pushed(error):
                return PROGRAM
            raise
        if not programs:
            raise no_device(self._address, self._device_id)
        return str(programs[0].p4_name)

    @cached_property
    def chip(self) -> Chip:
        """Found by the tables' names, since their numbers are the same on both chips."""
        for chip in CHIPS:
            request = self._client.bfruntime_pb2.ReadRequest(
                client_id=CLIENT_ID, p4_name=self.program, target={"device_id": self._device_id}
            )
            request.entities.add().object_id.table_object.table_name = f"{chip.prefix}.tm.cfg"
            try:
                with self._reporting(f"find the program {self.program!r}"):
                    list(self._stub.Read(request))
            except RefusedError as error:
                if error.failures:
                    continue
                raise
            return chip
        raise UserError(f"{self._address} is neither a Tofino 1 nor a Tofino 2")

    @cached_property
    def _info(self) -> Any:
        # The client's own bfrt_info_get() fails after a P4Runtime push, as `was_pushed` explains.
        # So the schemas come from the files that the server itself reads.
        return self._client._BfRtInfo(
            self.program,
            json.dumps({"tables": []}).encode(),
            json.dumps({"tables": sde.fixed_tables(self._install, self.chip.prefix)}).encode(),
            self._client.ClientInterface._ReaderWriterInterface(self._stub, CLIENT_ID),
        )

    def version_fault(self, served_schemas: bytes) -> str | None:
        """Why the schemas on this machine cannot be used with a server that has these."""
        served = {table["name"]: _ids(table) for table in json.loads(served_schemas)["tables"]}
        for table in sde.fixed_tables(self._install, self.chip.prefix):
            if _ids(table) != served.get(table["name"]):
                return (
                    f"{self._install} is not the SDE that the switch runs, as {table['name']} "
                    "differs; set tofino.sde_install to that SDE's files"
                )
        return None

    def read(self, wanted: Mapping[RowId, Iterable[str]]) -> dict[RowId, dict[str, Any]]:
        """The named fields of each row. No names means every field."""
        found: dict[RowId, dict[str, Any]] = {}
        for row_ids in _batches(wanted):
            fields = {field for row_id in row_ids for field in wanted[row_id]}
            answers = self._get(row_ids[0], row_ids, fields)
            found.update(zip(row_ids, (data for _, data in answers), strict=True))
        return found

    def read_row(self, row_id: RowId, *fields: str) -> dict[str, Any]:
        return self.read({row_id: fields})[row_id]

    def read_all(self, table: str, *fields: str) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """The key and fields of every row, in a table that belongs to no pipe."""
        return self._get(RowId(table, ALL_PIPES, ()), [], fields)

    def write(self, rows: Rows, operation: Operation = "entry_mod") -> None:
        """One request for each table and pipe."""
        for row_ids in _batches(rows):
            first = row_ids[0]
            table, target = self._info.table_get(first.table), self._target(first)
            lists = [[self._key(table, row_id) for row_id in row_ids]]
            if operation != "entry_del":
                lists.append([self._data(table, rows[row_id], row_id.action) for row_id in row_ids])
            with self._reporting(f"write {first.table}", row_ids):
                if first.key:
                    getattr(table, operation)(target, *lists, p4_name=self.program)
                else:
                    table.default_entry_set(target, lists[1][0], p4_name=self.program)

    def _get(
        self, like: RowId, row_ids: Sequence[RowId], fields: Iterable[str]
    ) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        table, target = self._info.table_get(like.table), self._target(like)
        required = [self._client.DataTuple(field) for field in fields]
        options = {
            "flags": {"from_hw": like.table in READ_FROM_HARDWARE},
            "required_data": table.make_data(required, like.action, get=True),
            "p4_name": self.program,
        }
        with self._reporting(f"read {like.table}", row_ids):
            if row_ids and not like.key:
                return [
                    ({}, data.to_dict()) for data, _ in table.default_entry_get(target, **options)
                ]
            answers = table.entry_get(target, [self._key(table, row) for row in row_ids], **options)
            return [
                ({name: match["value"] for name, match in key.to_dict().items()}, data.to_dict())
                for data, key in answers
            ]

    def _target(self, row_id: RowId) -> Any:
        return self._client.Target(self._device_id, row_id.pipe)

    def _key(self, table: Any, row_id: RowId) -> Any:
        return table.make_key([self._client.KeyTuple(*field) for field in row_id.key])

    def _data(self, table: Any, fields: Fields, action: str | None) -> Any:
        return table.make_data([self._field(*field) for field in fields.items()], action)

    def _field(self, name: str, value: Value) -> Any:
        if isinstance(value, list) and any(isinstance(item, bool) for item in value):
            return self._client.DataTuple(name, bool_arr_val=value)
        argument = {bool: "bool_val", str: "str_val", int: "val", list: "int_arr_val"}[type(value)]
        return self._client.DataTuple(name, **{argument: value})

    def _reporting(
        self, operation: str, row_ids: Sequence[RowId] = ()
    ) -> AbstractContextManager[None]:
        def key(position: int) -> str:
            fields = row_ids[position].key if row_ids else ()
            return "".join(f" {name} {value}" for name, value in fields)

        return reporting(self._client, self._address, operation, key)


def _ids(table: Any) -> object:
    actions = table.get("action_specs", ())
    fields = [*table["key"], *table["data"], *(field for each in actions for field in each["data"])]
    named = [table, *actions, *(field.get("singleton", field) for field in fields)]
    return [(each.get("name"), each.get("id")) for each in named]


def _batches(row_ids: Iterable[RowId]) -> Iterable[list[RowId]]:
    """Queue tables take one pipe a request (singlePipe_validate in bf_rt_tm_table_impl.cpp)."""
    batches = defaultdict(list)
    for row_id in row_ids:
        batches[row_id.table, row_id.pipe, row_id.action].append(row_id)
    return batches.values()
