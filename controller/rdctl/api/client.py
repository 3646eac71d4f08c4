"""The control socket's client: one line of JSON each way. It imports little, to start quickly."""

import json
import os
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rdcommon.errors import UserError

TIMEOUT_S = 10.0


class NoController(UserError):
    """Nothing listens on the socket."""


def default_socket() -> Path:
    """Where a controller listens unless it is told otherwise."""
    if os.geteuid() == 0:
        return Path("/run/ratedelay/control.sock")
    home = Path(os.environ.get("XDG_RUNTIME_DIR") or Path.home() / ".local/state")
    return home / "ratedelay/control.sock"


def find_socket(given: Path | None) -> Path:
    """The socket that was given, else $RDCTL_SOCKET, else the default."""
    return given or Path(os.environ.get("RDCTL_SOCKET") or default_socket())


def request(
    path: Path | str, message: Mapping[str, object], timeout_s: float = TIMEOUT_S
) -> dict[str, Any]:
    """Send a command, such as {"command": "show"}, and return the reply or raise UserError."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(timeout_s)
            connection.connect(str(path))
            connection.sendall(json.dumps(message).encode() + b"\n")
            with connection.makefile("rb") as stream:
                line = stream.readline()
    except FileNotFoundError, ConnectionRefusedError:
        raise NoController(
            f"no controller listens on {path}; start one with 'rdctl run CONFIG', or give --socket"
        ) from None
    except PermissionError:
        raise UserError(f"{path} belongs to another user; run this as that user") from None
    except OSError as error:
        raise UserError(f"the controller on {path} does not answer: {error}") from None
    if not line.endswith(b"\n"):
        raise UserError(f"the controller on {path} hung up; see its log")
    reply: dict[str, Any] = json.loads(line)
    if "error" in reply:
        raise UserError(reply["error"])
    return reply
