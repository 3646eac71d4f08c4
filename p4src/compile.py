"""Compiles the v1model program into p4src/compiled, with its constants and its sources' hash."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

P4SRC = Path(__file__).parent
COMPILED = P4SRC / "compiled"
COMPILER = "p4c-bm2-ss"
_CONSTANT = re.compile(
    r"(?m)^(?:#define|const \S+) +([A-Z]\w+) +(?:= )?(0x[0-9a-f]+|[0-9]+)(?:;|$)"
)


def source_hash(target: str) -> str:
    """Covers the shared controls and one target's glue."""
    digest = hashlib.sha256()
    for folder in ("fifo", "net", "rd", target):
        for path in sorted((P4SRC / folder).rglob("*.p4")):
            digest.update(f"{path.relative_to(P4SRC)}\n{path.read_text()}".encode())
    return digest.hexdigest()


def constants(program: dict[str, Any]) -> dict[str, int]:
    """Every plain number that the shared sources name, and the size of each header in bytes."""
    sources = [
        *sorted(P4SRC.glob("rd/*.p4")),
        *sorted(P4SRC.glob("fifo/*.p4")),
        P4SRC / "net/watch.p4",
        P4SRC / "v1model/loop.p4",
    ]
    found = {
        name: int(value, 0)
        for path in sources
        for name, value in _CONSTANT.findall(path.read_text())
    }
    for header in program["header_types"]:
        if header["name"].endswith("_h"):
            found[f"sizeof({header['name']})"] = sum(field[1] for field in header["fields"]) // 8
    return found


def compile_v1model(out: Path) -> None:
    program = out / "v1model.json"
    options = ["--Werror", "-I", "v1model", "--p4runtime-files", f"{out}/v1model.p4info.txtpb"]
    subprocess.run([COMPILER, *options, "-o", program, "v1model/main.p4"], cwd=P4SRC, check=True)
    # Source positions would tie the output to where the compiler is installed.
    tree = json.loads(
        program.read_text(),
        object_hook=lambda node: {key: node[key] for key in node if key != "source_info"},
    )
    program.write_text(json.dumps(tree, separators=(",", ":")) + "\n")
    (out / "constants.json").write_text(json.dumps(constants(tree), indent=2) + "\n")
    (out / "v1model.sha256").write_text(source_hash("v1model") + "\n")


if __name__ == "__main__":
    if not shutil.which(COMPILER):
        sys.exit(f"{COMPILER} is not on PATH; install p4c to change the P4 program")
    try:
        compile_v1model(COMPILED.resolve())
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
