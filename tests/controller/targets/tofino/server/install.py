"""Lays the client out from an SDE source tree as the SDE's own install step does."""

import shutil
import subprocess

from rdctl.targets.tofino import sde
from tests.controller.targets.tofino.source import sde_source


def lay_out(root):
    drivers = sde_source()
    bf_rt = drivers / "src/bf_rt"
    packages = root / "lib/python3.10/site-packages/tofino"
    client = packages / "bfrt_grpc"
    client.mkdir(parents=True)
    for name in ("client.py", "info_parse.py"):
        shutil.copy(bf_rt / "bfruntime_grpc_client/python" / name, client)
    (client / "__init__.py").touch()

    protoc = ["protoc", f"-I{drivers}/third-party"]
    plugin = f"--plugin=protoc-gen-grpc_python={shutil.which('grpc_python_plugin')}"
    outputs = [plugin, f"--python_out={client}", f"--grpc_python_out={client}"]
    subprocess.run([*protoc, f"-I{bf_rt}/proto", *outputs, "bfruntime.proto"], check=True)
    stubs = client / "bfruntime_pb2_grpc.py"
    stubs.write_text(stubs.read_text().replace("import bfruntime_", "from . import bfruntime_"))
    # The copy of google.rpc that clashes with finsy's.
    rpc = ["google/rpc/status.proto", "google/rpc/code.proto"]
    subprocess.run([*protoc, f"--python_out={packages}", *rpc], check=True)
    (packages / "google/rpc/__init__.py").touch()

    (root / sde.SCHEMAS).mkdir(parents=True)
    for schema in bf_rt.glob("bf_rt_*/bf_rt_*_tf[12].json"):
        shutil.copy(schema, root / sde.SCHEMAS)
    return root
