"""What the Write and Play pages ask for."""

import tempfile
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from kanosa.audio.espeak import read_aloud
from kanosa.audio.files import as_wav
from kanosa.errors import KanosaError, require
from kanosa.story.books import Book, name_for, opened
from kanosa.story.checks import Problem, problems_in
from kanosa.story.engine import Engine
from kanosa.story.layout import laid_out
from kanosa.story.listener import Listener, answer_in
from kanosa.story.models import StoryModels
from kanosa.story.story import Story
from kanosa.story.twine import as_twee
from kanosa.studio.library import StoryLibrary
from kanosa.studio.sounds import Spoken, Upload, playable

# A picture may be an SVG file with a script, and may be opened in a tab of its own.
_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'"}


def routes(library: StoryLibrary, models: StoryModels) -> APIRouter:
    """Return the HTTP routes that list, edit, check, import and export stories."""
    router = APIRouter(prefix="/api")

    @router.get("/stories")
    def stories() -> list[dict[str, Any]]:
        return [{"name": name} | _cover(library, name) for name in library.folders()]

    @router.post("/stories")
    def create(story: Story, media_of: str | None = None) -> str:
        with tempfile.TemporaryDirectory() as nothing:
            return library.add(Book(story, library.folder(media_of) if media_of else Path(nothing)))

    @router.post("/import")
    def upload(name: str, content: Upload) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, name_for(Path(name).stem))).write_bytes(content)
            try:
                with opened(path) as book:
                    return library.add(book)
            except KanosaError as error:
                raise KanosaError(str(error).replace(str(path), name)) from error

    @router.post("/download")
    def download(url: str) -> str:
        require(url.lower().startswith(("http://", "https://")), "an address starts with https://")
        with opened(url) as book:
            return library.add(book)

    @router.get("/stories/{name}")
    def read(name: str) -> dict[str, Any]:
        version = library.version(name)  # First, so that it is never newer than the story.
        return {"version": version, "story": laid_out(library.book(name).story, keep_places=True)}

    @router.put("/stories/{name}")
    def save(name: str, version: str, story: Story) -> str:
        return library.save(name, story, version)

    @router.delete("/stories/{name}")
    def remove(name: str) -> None:
        library.remove(name)

    @router.post("/layout")
    def layout(story: Story) -> list[tuple[float, float] | None]:
        return [node.position for node in laid_out(story).nodes]

    @router.get("/stories/{name}/problems")
    def problems(name: str) -> list[dict[str, Any]]:
        book = library.book(name)
        try:
            return [problem._asdict() for problem in problems_in(book, models.for_book(book))]
        except KanosaError as error:
            return [Problem(None, str(error))._asdict()]

    @router.get("/stories/{name}/export")
    def export(name: str, kind: Literal["zip", "twee"]) -> Response:
        book = library.book(name)
        content = book.packed() if kind == "zip" else as_twee(book.story).encode()
        naming = f"attachment; filename*=utf-8''{quote(name_for(book.story.title))}.{kind}"
        return Response(
            content, headers={"Content-Disposition": naming}, media_type="application/octet-stream"
        )

    @router.get("/stories/{name}/media")
    def medium(name: str, path: str) -> Response:
        file = Book(Story("", ()), library.folder(name)).file(path)
        return FileResponse(file, headers=_INERT) if file else Response(status_code=404)

    @router.post("/stories/{name}/media")
    def add_medium(name: str, path: str, content: Upload) -> str:
        return library.add_medium(name, Path(path), content)

    @router.post("/stories/{name}/recordings")
    def add_recording(name: str, label: str, sound: Spoken) -> str:
        return library.add_medium(name, Path(f"{name_for(label)}.wav"), as_wav(sound))

    @router.post("/stories/{name}/try")
    def try_out(name: str, node: str, sound: Spoken) -> dict[str, Any]:
        segment = Engine((book := library.book(name)).story, node).segment
        result = Listener(models.for_book(book), book).result(segment, sound)

        def shown(text: str) -> str:
            answer = answer_in(text)
            return segment.choices[answer].name if isinstance(answer, int) else f"({answer})"

        guesses = [{"text": shown(text), "confidence": own} for text, own in result.alternatives]
        return {
            "text": result.text and shown(result.text),
            "reason": result.reason,
            "alternatives": guesses,
        }

    @router.post("/speech")
    def speech(language: str, text: Upload) -> Response:
        return playable(read_aloud(text.decode(errors="replace"), language))

    return router


def _cover(library: StoryLibrary, name: str) -> dict[str, Any]:
    try:
        story = library.book(name).story
    except KanosaError as error:
        return {"title": name, "error": str(error)}
    pictures = (
        node.image for node in sorted(story.nodes, key=lambda node: node.name != story.start)
    )
    return {
        "title": story.title,
        "language": story.language,
        "nodes": len(story.nodes),
        "image": next(filter(None, pictures), None),
    }
