"""Which model listens to a story."""

import threading
from functools import lru_cache
from pathlib import Path

import kanosa
from kanosa.api import Recognizer
from kanosa.decoding.keyword_lexicon import TypedPhrase
from kanosa.encoder_sizes import EncoderSize, chosen_encoder
from kanosa.errors import require
from kanosa.model.bundled import NAMES, bundled_file, located
from kanosa.story.books import Book

_MOST_LOADED = 4


class StoryModels:
    """Loads the model for each story, and keeps the last few. Threads can share it.

    The user's own `model` serves every story. Without one, a story has the model that it names,
    or else `en` if it is in English, and `any` if it is not.
    """

    def __init__(
        self,
        model: Path | None = None,
        encoder: EncoderSize | None = None,
        weights: Path | None = None,
    ) -> None:
        self._size, self._lock = chosen_encoder(encoder, weights), threading.Lock()
        self._loaded = lru_cache(_MOST_LOADED)(lambda path, _changed: kanosa.load(path, weights))
        self._chosen = model and kanosa.load(located(model, self._size), weights)

    def for_book(self, book: Book) -> Recognizer:
        """Return the recogniser for a story, or raise KanosaError if its model is not there."""
        if self._chosen:
            return self._chosen
        is_english = book.story.language.lower().split("-")[0] in ("en", "eng")
        name = book.story.settings.get("model") or ("en" if is_english else "any")
        path = bundled_file(name, self._size) if name in NAMES else book.file(name)
        require(
            path,
            f"the story's model, {name[:80]}, is missing; put that .kanosa file into the story's "
            f"folder, or name one of {', '.join(NAMES)}",
        )
        assert path
        with self._lock:
            return self._loaded(path, path.stat().st_mtime_ns)


def warm_up(recognizer: Recognizer) -> None:
    """Load the compiled code now, so that the first answer is heard as quickly as the rest."""
    keyword = recognizer.words[0] if recognizer.words else "again"
    language = "en" if recognizer.model.is_universal else None
    recognizer.warm_up({keyword: [TypedPhrase(keyword, language)]})
