"""The microphone's samples, as they come. None of them is kept."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from kanosa.corpus.collecting import SENTENCE_PAUSE_SECONDS, TakeDetector
from kanosa.errors import KanosaError
from kanosa.story.engine import Segment
from kanosa.story.listener import Playing, answer_in
from kanosa.story.models import StoryModels
from kanosa.studio.library import StoryLibrary
from kanosa.studio.sounds import Rate, samples_in

_PAUSE_SECONDS = 0.7


def routes(library: StoryLibrary, models: StoryModels) -> APIRouter:
    """Return the WebSocket routes for recording takes and for playing a story."""
    router = APIRouter(prefix="/api")

    @router.websocket("/listen")
    async def listen(socket: WebSocket, rate: Rate, sentences: bool = False) -> None:
        """Send back each utterance, cut to size, or what was wrong with it."""
        async with _talking(socket):
            pause = SENTENCE_PAUSE_SECONDS if sentences else _PAUSE_SECONDS
            attempts = TakeDetector(rate, pause, sentences)
            async for message in _messages(socket):
                samples = samples_in(message if isinstance(message, bytes) else b"")
                for sound, fault in await asyncio.to_thread(attempts.feed, samples):
                    await (
                        socket.send_bytes(sound.samples.tobytes())
                        if sound
                        else socket.send_json({"fault": fault})
                    )

    @router.websocket("/play")
    async def play(socket: WebSocket, story: str, rate: Rate, start: str | None = None) -> None:
        """Take samples, taps, and "narrated N" once segment N has been told. Send segments."""
        async with _talking(socket):
            book = await asyncio.to_thread(library.book, story)
            recognizer = await asyncio.to_thread(models.for_book, book)
            playing, number = Playing(recognizer, book, rate, start), 0
            segment: Segment | None = playing.engine.segment
            messages = _messages(socket)
            while True:
                if segment:
                    await socket.send_json(
                        _as_json(segment, number := number + 1, book.story.language)
                    )
                    await asyncio.to_thread(playing.prepare)
                message, segment = await anext(messages, None), None
                if message is None:
                    return
                if message == f"narrated {number}":
                    playing.narrated()
                elif isinstance(message, bytes):
                    try:
                        segment = await asyncio.to_thread(playing.feed, samples_in(message))
                    except KanosaError as error:  # Taps still work.
                        await socket.send_json({"error": str(error)})
                elif (answer := answer_in(message[:9])) is not None:
                    segment = playing.engine.tapped(answer)

    return router


@asynccontextmanager
async def _talking(socket: WebSocket) -> AsyncIterator[None]:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            yield
        except KanosaError as error:
            await socket.send_json({"error": str(error)})


async def _messages(socket: WebSocket) -> AsyncIterator[bytes | str]:
    while (message := await socket.receive())["type"] == "websocket.receive":
        yield message.get("bytes") or message.get("text") or b""


def _as_json(segment: Segment, number: int, language: str) -> dict[str, Any]:
    node, choices = segment.node, [branch.name for branch in segment.choices]
    shown = {"node": node.name, "image": node.image, "video": node.video}
    return segment._asdict() | shown | {"choices": choices, "number": number, "language": language}
