"""A lab that stays up between commands. A process in the background, its keeper, owns it."""

import ctypes
import json
import os
import select
import signal
import sys
import traceback
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from rdcommon.errors import UserError
from rdctl.api import client
from rdlab.network import registry

if TYPE_CHECKING:
    from rdlab.network.cabling import Target
    from rdlab.topology import Topology

_RECORD = "keeper.json"


@dataclass(frozen=True)
class RunningLab:
    """What other commands need to know of a lab that is up."""

    name: str
    pid: int
    socket: str
    namespaces: dict[str, str]
    """The network namespace of each node."""


def running_labs() -> list[RunningLab]:
    labs = []
    for directory in registry.sweep():
        with suppress(FileNotFoundError):
            labs.append(RunningLab(**json.loads((directory / _RECORD).read_text())))
    return labs


def choose(labs: list[RunningLab], name: str | None) -> RunningLab:
    matches = [lab for lab in labs if name in (None, lab.name)]
    if len(matches) == 1:
        return matches[0]
    if not labs:
        raise UserError("no lab is up; start one with `rdlab up dumbbell`")
    cause = "several labs are up" if matches else f"there is no lab {name}"
    raise UserError(f"{cause}; choose with --lab from {', '.join(lab.name for lab in labs)}")


def _free_default_socket() -> Path | None:
    path = client.default_socket()
    if any(lab.socket == str(path) for lab in running_labs()):
        return None
    try:
        client.request(path, {"command": "show"})
    except client.NoController:
        return path
    return None


def up(topology: Topology, target: Target, socket: Path | None) -> RunningLab:
    """Returns once traffic can flow."""
    socket = socket or _free_default_socket()
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        os.close(reader)
        _keep(topology, target, socket, writer)
    os.close(writer)
    try:
        with os.fdopen(reader) as pipe:
            reply = json.loads(pipe.readline() or '"the lab was killed while it started"')
    except BaseException:
        os.kill(pid, signal.SIGTERM)
        os.waitpid(pid, 0)
        raise
    if isinstance(reply, str):
        raise UserError(reply)
    return RunningLab(**reply)


def _keep(topology: Topology, target: Target, socket: Path | None, writer: int) -> NoReturn:
    def reply(content: object) -> None:
        os.write(writer, json.dumps(content).encode() + b"\n")

    try:
        # Imported here so that `rdlab exec` and `rdlab down` start quickly.
        from rdlab.network.lab import Lab

        os.setsid()
        os.chdir("/")
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        # Release the standard streams, so that a reader of `rdlab up` gets EOF when it returns.
        with Path(os.devnull).open("r+") as null:
            for descriptor in range(3):
                os.dup2(null.fileno(), descriptor)
        with Lab(topology, target, socket=socket) as lab:
            nodes = {node: lab.namespace(node) for node in topology.hops}
            record = asdict(RunningLab(lab.claim.name, os.getpid(), str(lab.socket), nodes))
            registry.publish(lab.directory / _RECORD, record)
            try:
                reply(record)
                while True:
                    signal.pause()
            finally:
                # A clean stop, so that the controller removes a socket outside the lab.
                lab.controller.stop()
    except (UserError, OSError) as error:
        reply(str(error))
    except Exception:
        reply(traceback.format_exc())
    finally:
        os._exit(0)


def down(lab: RunningLab) -> None:
    """Returns once the lab is gone."""
    # Portable builds of Python lack os.pidfd_open.
    libc = ctypes.CDLL(None)
    if (keeper := libc.pidfd_open(lab.pid, 0)) >= 0:
        for number in (signal.SIGTERM, signal.SIGKILL):
            libc.pidfd_send_signal(keeper, number, None, 0)
            if select.select([keeper], [], [], 15)[0]:
                break
        os.close(keeper)
    registry.sweep()
