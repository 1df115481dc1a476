"""What the Teach page asks for."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from kanosa.audio.files import read_sound
from kanosa.corpus.collecting import save_take
from kanosa.studio.sounds import Spoken, playable
from kanosa.studio.word_library import WordLibrary


def routes(library: WordLibrary) -> APIRouter:
    """Return the HTTP routes that keep words and takes, train a model and try it."""
    router = APIRouter(prefix="/api")

    @router.get("/words")
    def words() -> dict[str, Any]:
        listed = [
            {"word": word, "takes": list(map(library.take_name, own))}
            for word, own in library.takes().items()
        ]
        return {"words": listed, "trained": library.model_file.exists()}

    @router.post("/words")
    def add_word(word: str) -> None:
        library.add(word)

    @router.delete("/words")
    def remove_word(word: str) -> None:
        library.remove(library.folder(word))

    @router.get("/takes")
    def take(word: str, name: str) -> Response:
        return playable(read_sound(library.take(word, name)))

    @router.post("/takes")
    def add_take(word: str, sound: Spoken) -> None:
        save_take(sound, library.add(word))

    @router.delete("/takes")
    def remove_take(word: str, name: str) -> None:
        library.remove(library.take(word, name))

    @router.post("/model")
    def train(method: Literal["encoder", "gmm"] = "encoder") -> list[str]:
        return library.train(method)

    @router.get("/model")
    def model() -> FileResponse:
        library.recognizer()
        return FileResponse(library.model_file, filename=library.model_file.name)

    @router.post("/confusions")
    def confusions() -> list[tuple[str, str, int]]:
        found = library.held_out()
        return [(*pair, count) for pair, count in found.matrix.items()] if found else []

    @router.post("/recognize")
    def recognize(sound: Spoken) -> dict[str, Any]:
        return library.recognizer().recognize(sound).as_json()

    return router
