"""What the Teach page asks for."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from kanosa.audio.files import read_sound
from kanosa.corpus.collecting import save_take
from kanosa.studio.lesson import Lesson
from kanosa.studio.sounds import Spoken, playable


def routes(lesson: Lesson) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/words")
    def words() -> dict[str, Any]:
        listed = [
            {
                "word": word,
                "takes": [take.relative_to(lesson.folder(word)).as_posix() for take in own],
            }
            for word, own in lesson.takes().items()
        ]
        return {"words": listed, "trained": lesson.model_file.exists()}

    @router.post("/words")
    def add_word(word: str) -> None:
        lesson.folder(word).mkdir(parents=True, exist_ok=True)

    @router.delete("/words")
    def remove_word(word: str) -> None:
        lesson.remove(lesson.folder(word))

    @router.get("/takes")
    def take(word: str, name: str) -> Response:
        return playable(read_sound(lesson.take(word, name)))

    @router.post("/takes")
    def add_take(word: str, sound: Spoken) -> None:
        save_take(sound, lesson.folder(word))

    @router.delete("/takes")
    def remove_take(word: str, name: str) -> None:
        lesson.remove(lesson.take(word, name))

    @router.post("/model")
    def train(method: Literal["encoder", "gmm"] = "encoder") -> list[str]:
        return lesson.train(method)

    @router.get("/model")
    def model() -> FileResponse:
        lesson.recognizer()
        return FileResponse(lesson.model_file, filename=lesson.model_file.name)

    @router.post("/confusions")
    def confusions() -> list[tuple[str, str, int]]:
        found = lesson.held_out()
        return [(*pair, count) for pair, count in found.matrix.items()] if found else []

    @router.post("/recognize")
    def recognize(sound: Spoken) -> dict[str, Any]:
        return lesson.recognizer().recognize(sound).as_json()

    return router
