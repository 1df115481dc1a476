"""The object that `train` and `load` return."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kanosa.arrays import Ragged
from kanosa.audio.clips import Clip, NotAWordError, clip_word
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording
from kanosa.corpus.recording import turn_to_read
from kanosa.errors import KanosaError, require
from kanosa.files import PathLike
from kanosa.model.model import Model
from kanosa.model.storage import save_model
from kanosa.search.isolated import WordSearch
from kanosa.search.results import Result
from kanosa.workers import Progress, Workers, chunks

Audio = PathLike | tuple[ArrayLike, int] | Recording
"""A file, or samples with their rate."""


class Recognizer:
    """A trained model. One recogniser may serve many threads at once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._search = WordSearch(model)

    @property
    def words(self) -> list[str]:
        return list(self.model.takes)

    @property
    def takes(self) -> Mapping[str, int]:
        """How many recordings taught each word."""
        return self.model.takes

    @property
    def rate(self) -> int:
        """Audio at any other rate is resampled to this one."""
        return self.model.front_end.rate

    def save(self, path: PathLike) -> None:
        """Write the whole file or, if that fails, leave the old one."""
        save_model(self.model, Path(path))

    def recognize(self, audio: Audio) -> Result:
        """The word in a file or in `(samples, rate)`. Raises KanosaError if it cannot be read."""
        (outcome,) = self.recognize_all([audio], jobs=1)
        if isinstance(outcome, KanosaError):
            raise outcome
        return outcome

    def recognize_all(
        self, inputs: Iterable[Audio], jobs: int | None = None, progress: Progress | None = None
    ) -> Iterator[Result | KanosaError]:
        """For each input in order, its result, or the error that `recognize` would raise."""
        require(not isinstance(inputs, str | os.PathLike), "give a list, or use recognize for one")
        groups = chunks(list(inputs))
        batches = Workers(jobs, progress).map(self._recognize_batch, groups, "Recognising")
        return chain.from_iterable(batches)

    def warm_up(self) -> None:
        """Load the compiled code now, so that the first recording is as quick as the rest."""
        self.recognize((np.sin(np.arange(self.rate // 4)), self.rate))

    def _recognize_batch(self, given: Sequence[Audio]) -> list[Result | KanosaError]:
        inputs = [Recording(Path(a)) if isinstance(a, str | os.PathLike) else a for a in given]
        with turn_to_read([audio for audio in inputs if isinstance(audio, Recording)]):
            prepared = [self._prepare(audio) for audio in inputs]
        found = []
        if clips := [each for each in prepared if isinstance(each, Clip)]:
            frames = self.model.frames(Ragged.of([clip.samples for clip in clips]))
            found = self._search(frames, [clip.start for clip in clips])
        results = iter(found)
        return [next(results) if isinstance(each, Clip) else each for each in prepared]

    def _prepare(self, audio: Recording | tuple[ArrayLike, int]) -> Clip | Result | KanosaError:
        try:
            if isinstance(audio, Recording):
                return audio.clip(audio.read(), self.rate)
            require(isinstance(audio, tuple) and len(audio) == 2, "give a file, or (samples, rate)")
            return clip_word(Sound.of(*audio), self.rate)
        except NotAWordError as error:
            return Result(None, reason=error.reason)
        except KanosaError as error:
            return error
