"""The Wyoming protocol over TCP, with limits on all that a client can ask for."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import cast
from urllib.parse import urlsplit

from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from kanosa.errors import KanosaError, require
from kanosa.wyoming.conversation import Conversation, Service

MOST_CLIENTS = 64
MOST_EVENT_BYTES = 1 << 22
_TIMEOUT_SECONDS = 600
_log = logging.getLogger(__name__)


class _BoundedReader:
    """A reader with a limit, as the library would read as much as a header claims."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader, self.readline = reader, reader.readline

    async def readexactly(self, count: int) -> bytes:
        require(type(count) is int and count <= MOST_EVENT_BYTES, "too long")
        return await self._reader.readexactly(count)


async def _next_event(reader: asyncio.StreamReader) -> Event | None:
    event = None
    with suppress(TypeError, AttributeError, KeyError, RecursionError):  # JSON of another shape.
        event = await async_read_event(cast(asyncio.StreamReader, _BoundedReader(reader)))
    require(
        event or reader.at_eof(), f"that is no Wyoming event of up to {MOST_EVENT_BYTES:,} bytes"
    )
    return event


async def _converse(
    service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    conversation = Conversation(service)
    while True:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            if not (event := await _next_event(reader)):
                return
            # Nothing more is read meanwhile, so a client that sends too fast only waits.
            for reply in await asyncio.to_thread(conversation.replies, event):
                await async_write_event(reply, writer)


async def serve(service: Service, uri: str, announce: Callable[[str], object]) -> None:
    """Serve at tcp://HOST:PORT until cancelled. `announce` gets the address once it is open."""
    clients = 0

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal clients
        clients += 1
        try:
            # It has gone or gone quiet, or the server is stopping.
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
                try:
                    require(clients <= MOST_CLIENTS, f"there are {MOST_CLIENTS} clients already")
                    await _converse(service, reader, writer)
                except KanosaError as error:
                    _log.warning("A client was turned away: %s", error)
                    await async_write_event(Error(str(error)).event(), writer)
        finally:
            clients -= 1
            writer.close()

    host, port = _address(uri)
    server = await asyncio.start_server(attend, host, port)
    announce(f"tcp://{f'[{host}]' if ':' in host else host}:{server.sockets[0].getsockname()[1]}")
    try:
        await asyncio.Future()
    finally:
        server.close()


def _address(uri: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(uri)
        if parts.scheme == "tcp" and parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    raise KanosaError(f"{uri}: is no address to serve on; write one like tcp://127.0.0.1:10300")
