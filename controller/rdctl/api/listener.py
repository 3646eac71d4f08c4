"""Serves one request on each connection, so that no client can use up the controller."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from rdctl.api.client import TIMEOUT_S

_NO_REQUEST = asyncio.IncompleteReadError, asyncio.LimitOverrunError


class Listener:
    """It holds at most so many connections. A new one displaces the longest idle."""

    def __init__(self, answer: Callable[[bytes], Awaitable[bytes]], end: bytes, most: int) -> None:
        """`end` is what a request ends with."""
        self._answer = answer
        self._end = end
        self._most = most
        self._idle: dict[asyncio.StreamWriter, bool] = {}
        """The connections, oldest first, and whether each is waiting for its client."""

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._idle[writer] = True
        if len(self._idle) > self._most:
            self._drop(next(other for other, idle in self._idle.items() if idle))
        try:
            with suppress(ConnectionError, TimeoutError, *_NO_REQUEST):
                request = await asyncio.wait_for(reader.readuntil(self._end), TIMEOUT_S)
                if writer in self._idle:
                    await self._reply(request, writer)
        finally:
            self._drop(writer)

    async def _reply(self, request: bytes, writer: asyncio.StreamWriter) -> None:
        self._idle[writer] = False
        writer.write(await self._answer(request))
        self._idle[writer] = True
        writer.close()
        await asyncio.wait_for(writer.wait_closed(), TIMEOUT_S)

    def _drop(self, writer: asyncio.StreamWriter) -> None:
        self._idle.pop(writer, None)
        writer.transport.abort()
