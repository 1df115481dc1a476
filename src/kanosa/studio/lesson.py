"""The words that are being taught: a folder corpus, and the model that was trained on it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path

import kanosa
from kanosa.api import Recognizer
from kanosa.corpus import Recording
from kanosa.corpus.collecting import folder_for
from kanosa.corpus.folders import recordings_below
from kanosa.errors import require
from kanosa.evaluation.scores import Evaluation, pooled
from kanosa.files import set_aside
from kanosa.language.labels import normalised, word_key

_FOLDS = 3


class Lesson:
    def __init__(self, folder: Path, weights: Path | None) -> None:
        self._corpus, self._removed, self._weights = folder / "words", folder / "removed", weights
        self.model_file = folder / "words.kanosa"
        self._recognizer: Recognizer | None = None
        self._training = threading.Lock()

    def takes(self) -> dict[str, list[Path]]:
        """For each word, the oldest first."""
        folders = self._corpus.glob("[!.]*/")
        return {
            normalised(own.name): sorted(
                recordings_below(own), key=lambda take: take.stat().st_mtime_ns
            )
            for own in sorted(folders, key=lambda own: own.name.casefold())
        }

    def folder(self, word: str) -> Path:
        alike = (own for own in self._corpus.glob("[!.]*/") if word_key(own.name) == word_key(word))
        return next(alike, None) or folder_for(self._corpus, word, None)

    def take(self, word: str, name: str) -> Path:
        folder = self.folder(word)
        found = [
            own for own in recordings_below(folder) if own.relative_to(folder).as_posix() == name
        ]
        require(found, "that take is no longer there")
        return found[0]

    def remove(self, path: Path) -> None:
        set_aside(path, self._removed / path.parent.relative_to(self._corpus.parent))

    def train(self, method: str) -> list[str]:
        """Returns its warnings."""
        recordings = [Recording(take, word) for word, own in self.takes().items() for take in own]
        require(recordings, "record some takes first")
        with self._training, _warnings() as warnings:
            recognizer = self._trained(recordings, method)
            recognizer.save(self.model_file)
            self._recognizer = recognizer
        lacking = [word for word, own in self.takes().items() if not own]
        return warnings + [f"Left out, as they have no takes: {', '.join(lacking)}"] * bool(lacking)

    def held_out(self) -> Evaluation | None:
        """Each take is tried by a model that was trained without it."""
        takes, method, trials = self.takes().items(), self.recognizer().model.kind.method, []
        for fold in range(_FOLDS):
            rows = [
                (Recording(t, word), len(own) > 1 and n % _FOLDS == fold)
                for word, own in takes
                for n, t in enumerate(own)
            ]
            if test := [recording for recording, is_held_out in rows if is_held_out]:
                with self._training, _warnings():
                    model = self._trained([r for r, is_held_out in rows if not is_held_out], method)
                trials.append(kanosa.evaluate(model, test))
        return pooled(trials) if trials else None

    def _trained(self, recordings: list[Recording], method: str) -> Recognizer:
        weights = self._weights if method == "encoder" else None
        return kanosa.train(
            recordings, method=method, units="words", speech="isolated", weights=weights
        )

    def recognizer(self) -> Recognizer:
        require(self.model_file.exists(), "train a model first")
        self._recognizer = self._recognizer or kanosa.load(self.model_file, self._weights)
        return self._recognizer


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """Those of training; the list is filled at the end."""
    handler = BufferingHandler(1000)
    logger = logging.getLogger("kanosa.training")
    messages = list[str]()
    logger.addHandler(handler)
    try:
        yield messages
    finally:
        logger.removeHandler(handler)
    messages += (record.getMessage() for record in handler.buffer)
