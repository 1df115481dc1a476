"""The words that are being taught: a folder corpus, and the model that was trained on it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import cast

import kanosa
from kanosa.api import Recognizer
from kanosa.corpus import Recording
from kanosa.corpus.folder_names import find_folder, folder_for, name_of
from kanosa.corpus.folders import recordings_below
from kanosa.encoder_sizes import EncoderSize
from kanosa.errors import KanosaError, require
from kanosa.evaluation.scores import Evaluation, pooled
from kanosa.files import set_aside
from kanosa.model.storage import save_model
from kanosa.training.options import Method

_FOLDS = 3


class WordLibrary:
    """The takes in the studio's folder `words`, and their model in `words.kanosa`."""

    def __init__(self, folder: Path, encoder: EncoderSize | None, weights: Path | None) -> None:
        self._corpus, self._removed = folder / "words", folder / "removed"
        self._encoder, self._weights = encoder, weights
        self.model_file = folder / "words.kanosa"
        self._recognizer: Recognizer | None = None
        self._training = threading.Lock()

    def takes(self) -> dict[str, list[Path]]:
        """Return each word's takes, the oldest first."""
        folders = self._corpus.glob("[!.]*/")
        return {
            name_of(own): sorted(recordings_below(own), key=lambda take: take.stat().st_mtime_ns)
            for own in sorted(folders, key=lambda own: name_of(own).casefold())
        }

    def folder(self, word: str) -> Path:
        """Return a word's folder, whatever its capitals."""
        if not (folder := find_folder(self._corpus, word)):
            raise KanosaError("that word is no longer there")
        return folder

    def add(self, word: str) -> Path:
        """Return a word's folder, and make it if the word is new."""
        return folder_for(self._corpus, word)

    def take_name(self, take: Path) -> str:
        """Return a take's path within its word's folder."""
        return "/".join(take.relative_to(self._corpus).parts[1:])

    def take(self, word: str, name: str) -> Path:
        """Return the file of a word's take, by its path within the word's folder."""
        found = [own for own in recordings_below(self.folder(word)) if self.take_name(own) == name]
        require(found, "that take is no longer there")
        return found[0]

    def remove(self, path: Path) -> None:
        """Move a take or a word's folder into the folder `removed`."""
        set_aside(path, self._removed / path.parent.relative_to(self._corpus.parent))

    def train(self, method: str) -> list[str]:
        """Train on all the takes, save the model, and return the warnings."""
        recordings = [Recording(take, word) for word, own in self.takes().items() for take in own]
        require(recordings, "record some takes first")
        with self._training, _training_warnings() as warnings:
            recognizer = self._train_on(recordings, method)
            save_model(recognizer.model, self.model_file)
            self._recognizer = recognizer
        lacking = [word for word, own in self.takes().items() if not own]
        return warnings + [f"Left out, as they have no takes: {', '.join(lacking)}"] * bool(lacking)

    def held_out(self) -> Evaluation | None:
        """Cross-validate in three folds. It returns None if no word has two takes."""
        takes, method, trials = self.takes().items(), self.recognizer().model.kind.method, []
        for fold in range(_FOLDS):
            rows = [
                (Recording(t, word), len(own) > 1 and n % _FOLDS == fold)
                for word, own in takes
                for n, t in enumerate(own)
            ]
            if test := [recording for recording, is_held_out in rows if is_held_out]:
                with self._training, _training_warnings():
                    model = self._train_on(
                        [r for r, is_held_out in rows if not is_held_out], method
                    )
                trials.append(kanosa.evaluate(model, test))
        return pooled(trials) if trials else None

    def _train_on(self, recordings: list[Recording], method: str) -> Recognizer:
        encoder, weights = (self._encoder, self._weights) if method == "encoder" else (None, None)
        return kanosa.train(
            recordings,
            method=cast(Method, method),
            units="words",
            speech="isolated",
            encoder=encoder,
            weights=weights,
        )

    def recognizer(self) -> Recognizer:
        """Return the trained model, which is loaded on first use."""
        require(self.model_file.exists(), "train a model first")
        self._recognizer = self._recognizer or kanosa.load(self.model_file, self._weights)
        return self._recognizer


@contextmanager
def _training_warnings() -> Iterator[list[str]]:
    """Collect what training logs, in a list that is filled when the context ends."""
    handler = BufferingHandler(1000)
    logger = logging.getLogger("kanosa.training")
    messages = list[str]()
    logger.addHandler(handler)
    try:
        yield messages
    finally:
        logger.removeHandler(handler)
    messages += (record.getMessage() for record in handler.buffer)
