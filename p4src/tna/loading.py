"""The two forms in which the SDE takes a compiled program."""

import json
from pathlib import Path
from typing import Any

from rdctl.targets.tofino.bfrt import PROGRAM
from rdctl.targets.tofino.settings import PIPES


def pipeline_folders(output: Path) -> list[Path]:
    """In the order of the arguments of the program's Switch."""
    [program] = json.loads((output / "manifest.json").read_text())["programs"]
    pipes = sorted(program["pipes"], key=lambda pipe: pipe["pipe_id"])
    return [output / pipe["pipe_name"] for pipe in pipes]


def pack(output: Path) -> bytes:
    """The p4_device_config that _pi_update_device_start reads, in the SDE's src/pi/pi_imp.c.

    It has room for one pipeline.
    """
    [folder] = pipeline_folders(output)
    chunks = (
        PROGRAM.encode(),
        _binary(folder).read_bytes(),
        (folder / "context.json").read_bytes(),
        folder.name.encode(),
        (output / "bfrt.json").read_bytes(),
    )
    return b"".join(len(chunk).to_bytes(4, "little") + chunk for chunk in chunks)


def switchd_conf(output: Path) -> str:
    """The file that `run_switchd.sh -c` takes, as the SDE's bf_switchd/switch_config.c reads it."""
    output = output.resolve()
    folders = pipeline_folders(output)
    family = _binary(folders[0]).stem
    pipelines: list[dict[str, Any]] = [
        {
            "p4_pipeline_name": folder.name,
            "context": str(folder / "context.json"),
            "config": str(_binary(folder)),
            "path": str(output),
        }
        for folder in folders
    ]
    # A pipeline with no scope gets every pipe that the chip has, but only if it is alone.
    if len(pipelines) > 1:
        for pipe in range(PIPES):
            # The compiler's own rule: Tofino 1's pipes take turns, and Tofino 2's are in blocks.
            number = pipe % len(pipelines) if family == "tofino" else pipe * len(pipelines) // PIPES
            pipelines[number].setdefault("pipe_scope", []).append(pipe)
    chip = {"instance": 0, "chip_family": family}
    program = {
        "program-name": PROGRAM,
        "bfrt-config": str(output / "bfrt.json"),
        "p4_pipelines": pipelines,
    }
    device = {"device-id": 0, "p4_programs": [program], "agent0": "lib/libpltfm_mgr.so"}
    return json.dumps({"chip_list": [chip], "p4_devices": [device]}, indent=2) + "\n"


def _binary(folder: Path) -> Path:
    [binary] = folder.glob("tofino*.bin")
    return binary
