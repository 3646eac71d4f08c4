"""Finds the SDE's Python client and table schemas, which are not on PyPI."""

import importlib
import json
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from finsy.proto import rpc_code, rpc_status
from finsy.proto.google import rpc

from rdcommon.errors import UserError

# Where src/bf_rt/CMakeLists.txt installs them.
CLIENT = "lib*/python3*/site-packages/tofino/bfrt_grpc/client.py"
SCHEMAS = "share/bf_rt_shared"
PARTS = ("tm", "port", "pre", "pktgen")

HOW_TO_FIX = "set tofino.sde_install or $SDE_INSTALL to the SDE's install directory"


def find(configured: Path | None) -> Path:
    """The SDE's install directory."""
    directory = configured or os.environ.get("SDE_INSTALL")
    if not directory:
        raise UserError(f"a Tofino switch needs the SDE's BF Runtime client; {HOW_TO_FIX}")
    return Path(directory)


def load_client(install: Path) -> ModuleType:
    """Import `bfrt_grpc.client`."""
    source = max(install.glob(CLIENT), default=None)
    if source is None:
        raise UserError(f"{install} has no {CLIENT}; {HOW_TO_FIX}")
    # The SDE and finsy each bring google/rpc/status.proto, and a process can register only one.
    sys.modules.update(
        {"google.rpc": rpc, "google.rpc.code_pb2": rpc_code, "google.rpc.status_pb2": rpc_status}
    )
    if (packages := str(source.parents[1])) not in sys.path:
        sys.path.append(packages)
    try:
        return importlib.import_module("bfrt_grpc.client")
    except (ImportError, TypeError) as error:  # protobuf refuses old generated code by TypeError
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{source} does not load: {cause}; use an SDE that was built with protoc 3.19 or later"
        ) from None


def fixed_tables(install: Path, chip_prefix: str) -> list[Any]:
    """The schemas of the tables that the chip has under any program, as far as they are used."""
    paths = [install / SCHEMAS / f"bf_rt_{part}_{chip_prefix}.json" for part in PARTS]
    try:
        return [table for path in paths for table in json.loads(path.read_bytes())["tables"]]
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}; {HOW_TO_FIX}") from None
