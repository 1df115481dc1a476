"""The studio's web server."""

import mimetypes
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles

from kanosa.encoder_sizes import EncoderSize
from kanosa.errors import KanosaError, require
from kanosa.story.books import BUNDLED, read_book
from kanosa.story.models import StoryModels, warm_up
from kanosa.studio import sentence_routes, sockets, story_routes, word_routes
from kanosa.studio.guard import Guard
from kanosa.studio.library import ConflictError, StoryLibrary
from kanosa.studio.sentence_library import SentenceLibrary
from kanosa.studio.word_library import WordLibrary

_MOST_MESSAGE_BYTES = 1 << 20


def application(
    folder: Path, models: StoryModels, encoder: EncoderSize | None, weights: Path | None
) -> FastAPI:
    """Return the app for the work in a folder. `models` are what listen to stories."""
    app = FastAPI(openapi_url=None)
    library = StoryLibrary(folder / "stories")
    app.include_router(word_routes.routes(WordLibrary(folder, encoder, weights)))
    app.include_router(sentence_routes.routes(SentenceLibrary(folder)))
    app.include_router(story_routes.routes(library, models))
    app.include_router(sockets.routes(library, models))
    mimetypes.add_type("text/javascript", ".js")  # Windows may have it wrong.
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    def refusal(_request: Request, error: Exception) -> PlainTextResponse:
        is_malformed = isinstance(error, RequestValidationError)
        text = "the studio cannot use that request" if is_malformed else str(error)
        return PlainTextResponse(
            text.encode(errors="replace"), 409 if isinstance(error, ConflictError) else 400
        )

    for kind in (KanosaError, OSError, RequestValidationError):
        app.add_exception_handler(kind, refusal)
    return app


def run(
    folder: Path,
    model: Path | None,
    encoder: EncoderSize | None,
    weights: Path | None,
    port: int,
    announce: Callable[[str], None],
) -> None:
    """Serve the studio on 127.0.0.1 until it is interrupted. `announce` is given its address."""
    require(folder.is_dir() or not folder.exists(), f"{folder}: is a file; give a folder")
    # The size is for the words that are taught, and for a bundled model that has both.
    models = StoryModels(model, encoder, weights)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise KanosaError(
            f"port {port} cannot be used ({error.strerror}); leave out --port"
        ) from error
    port = listener.getsockname()[1]
    guard = Guard(application(folder, models, encoder, weights), port)

    def prepare() -> None:
        with suppress(KanosaError):  # The page is told when it needs the model.
            warm_up(models.for_book(read_book(BUNDLED / "dragon")))

    threading.Thread(target=prepare, daemon=True).start()
    announce(f"http://127.0.0.1:{port}{guard.prefix}/")
    settings = uvicorn.Config(
        guard,
        lifespan="off",
        log_level="warning",
        ws_max_size=_MOST_MESSAGE_BYTES,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(settings).run([listener])
