"""What the page for teaching a language asks for."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Response

from kanosa.corpus.prompting import DEFAULT_MINUTES, ReadingSession, reading_fault
from kanosa.corpus.recording import Recording
from kanosa.errors import KanosaError, require
from kanosa.language.prompts import sentence_key
from kanosa.studio.sentence_library import SentenceLibrary
from kanosa.studio.sounds import Spoken, Upload, playable


def routes(library: SentenceLibrary) -> APIRouter:
    """Return the HTTP routes that keep a text, prompt for its sentences and keep the readings."""
    router = APIRouter(prefix="/api")

    def session_of(
        language: str, speaker: str, minutes: Annotated[float, Query(gt=0)] = DEFAULT_MINUTES
    ) -> ReadingSession:
        return library.session(language, speaker, minutes)

    current = Depends(session_of)

    @router.get("/languages")
    def languages() -> dict[str, Any]:
        return {"speakers": library.speakers(), "minutes": DEFAULT_MINUTES}

    @router.put("/languages")
    def set_text(language: str, name: str, content: Upload = b"") -> None:
        library.set_text(language, name, content)

    @router.post("/prompt")
    def prompt(
        skipped: Annotated[tuple[str, ...], Body(embed=True)], session: ReadingSession = current
    ) -> dict[str, Any]:
        progress = session.progress(skipped)
        return {
            "prompt": progress.prompt and progress.prompt.text,
            "readings": [{"name": r.audio.name, "text": r.text} for r in progress.recordings],
            "seconds": progress.seconds,
            "complete": progress.is_complete,
            "coverage": str(progress.coverage),
            "pool": str(session.pool),
            "next": session.next_command,
        }

    @router.post("/readings")
    def add_reading(text: str, sound: Spoken, session: ReadingSession = current) -> dict[str, Any]:
        if not (prompt := session.pool.prompts.get(sentence_key(text))):
            raise KanosaError("that sentence is no longer in the text; press Start again")
        if not (fault := reading_fault(sound, prompt)):
            session.save(sound, prompt)
        return {"fault": fault}

    @router.get("/readings")
    def reading(name: str, session: ReadingSession = current) -> Response:
        return playable(_reading(session, name).read())

    @router.delete("/readings")
    def remove_reading(name: str, session: ReadingSession = current) -> None:
        library.remove_reading(_reading(session, name).audio)

    return router


def _reading(session: ReadingSession, name: str) -> Recording:
    found = [own for own in session.progress().recordings if own.audio.name == name]
    require(found, "that recording is no longer there")
    return found[0]
