"""The control socket's server. Of controllers that share a config, the primary holds the path."""

import asyncio
import json
import logging
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rdcommon.errors import UserError
from rdctl.api import client
from rdctl.api.listener import Listener

log = logging.getLogger("rdctl")

Handler = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]

_MAX_PATH_BYTES = 107
_MOST_CLIENTS = 128


def check_path(path: Path, config: Path) -> None:
    """Raise UserError unless the path is free, or held by a controller with the same config."""
    if len(bytes(path)) > _MAX_PATH_BYTES:
        raise UserError(f"{path}: a socket's path has at most {_MAX_PATH_BYTES} bytes; shorten it")
    with _listening_at(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.exists() and not path.is_socket():
            raise UserError(f"{path} exists and is not a socket; give another with --socket")
        if not _is_served(path):
            return
    try:
        theirs = Path(client.request(path, {"command": "hello"}, timeout_s=1)["config"])
    except UserError:
        return
    if theirs != config.resolve():
        raise UserError(f"{path} is in use by the controller of {theirs}; give another --socket")


@contextmanager
def _listening_at(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"cannot listen on {path}: {error.strerror or error}; give another with --socket"
        ) from None


def _is_served(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe, suppress(BlockingIOError):
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except FileNotFoundError, ConnectionRefusedError:
            return False
    return True


class ControlServer:
    """Answers each line of JSON with the handler's reply."""

    def __init__(self, path: Path, handler: Handler) -> None:
        self._path = path
        self._handler = handler
        self._listener = Listener(self._reply, b"\n", _MOST_CLIENTS)
        self._server: asyncio.Server | None = None
        self._inode: os.stat_result | None = None

    async def claim(self, *, by_right: bool) -> None:
        """Take the path if nobody serves it, or `by_right` even if somebody does."""
        with _listening_at(self._path):
            if self._holds_path() or (not by_right and _is_served(self._path)):
                return
            self.close()
            self._server = await asyncio.start_unix_server(self._listener.serve, sock=self._bind())
        log.info("taking commands on %s", self._path)

    def close(self) -> None:
        """Stop, and remove the socket unless another controller has taken its path."""
        if self._holds_path():
            self._path.unlink()
        if self._server:
            self._server.close()
        self._server = self._inode = None

    def _holds_path(self) -> bool:
        with suppress(FileNotFoundError):
            return self._inode is not None and os.path.samestat(self._inode, self._path.stat())
        return False

    def _bind(self) -> socket.socket:
        """Listen under another name first, so that the path never names an open or dead socket."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._path.with_name(f".{os.getpid():x}")
        draft.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(draft))
            draft.chmod(0o600)
            listener.listen()
            self._inode = draft.stat()
            draft.replace(self._path)
            return listener.dup()

    async def _reply(self, line: bytes) -> bytes:
        return json.dumps(await self._answer(line)).encode() + b"\n"

    async def _answer(self, line: bytes) -> dict[str, Any]:
        try:
            message = json.loads(line)
        except ValueError, RecursionError:
            message = None
        if not isinstance(message, dict):
            return {"error": "a request is a JSON object on one line"}
        try:
            return await self._handler(message)
        except UserError as error:
            return {"error": str(error)}
