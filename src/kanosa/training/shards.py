"""A corpus of running speech in *shards*: minutes of it, which any worker can turn into frames."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Ragged
from kanosa.audio.clips import MOST_SENTENCE_SECONDS, NotAWordError
from kanosa.corpus import Recording
from kanosa.corpus.analysis import AnalysedRecording, analyse_recordings
from kanosa.corpus.recording import turn_to_read
from kanosa.errors import KanosaError, require
from kanosa.features import FeatureExtractor, FrontEnd
from kanosa.features.warping import warped_by
from kanosa.model.container import Contents
from kanosa.training.cache import UnreadableError, key_of, settings_of, stored
from kanosa.workers import chunks

_SHARDS, _SECONDS = 16, (60, 400)


class Utterance(NamedTuple):
    recording: Recording
    words: Sequence[str]
    warp: float = 1.0


class Summary(NamedTuple):
    """For each utterance of a shard; or else what is wrong with some."""

    frames: list[int]
    loud_frames: list[int]
    rates: list[int]
    problems: list[str]


class Shard:
    """It holds no frames itself, so it is small enough to send."""

    def __init__(self, utterances: Sequence[Utterance], front_end: FeatureExtractor) -> None:
        self.utterances, self._front_end = utterances, front_end
        self.key = self._key()

    def _key(self) -> str:
        recordings, _, warps = zip(*self.utterances, strict=True)
        return key_of((settings_of(self._front_end), warps), recordings)

    def summary(self) -> Summary:
        try:
            description, arrays = stored(self.key, self._analysed)
        except UnreadableError as error:
            return Summary([], [], [], error.problems)
        loud = np.add.reduceat(arrays["loud"], arrays["offsets"][:-1], dtype=int)
        return Summary(np.diff(arrays["offsets"]).tolist(), loud.tolist(), description["rates"], [])

    def frames(self) -> Ragged:
        return self._part("frames")

    def loud(self) -> Ragged:
        """Whether each frame is, or lies within a few of one that is."""
        return self._part("loud")

    def _part(self, name: str) -> Ragged:
        def again() -> Contents:
            changed = (
                f"{self.utterances[0].recording.name}, or one near it, changed during training"
            )
            require(self._key() == self.key, changed)
            return self._analysed()

        arrays = stored(self.key, again).arrays
        return Ragged(arrays[name], arrays["offsets"])

    def _analysed(self) -> Contents:
        heard, problems = [], []
        for group in chunks(self.utterances, 32):
            for (recording, *_), outcome in zip(group, self._listened(group), strict=True):
                if isinstance(outcome, KanosaError):
                    problems.append(str(outcome))
                elif outcome.seconds > MOST_SENTENCE_SECONDS:
                    problems.append(f"{recording.name}: {NotAWordError.overlong(outcome.seconds)}")
                else:
                    heard.append(outcome)
        if problems:
            raise UnreadableError(problems)
        frames = Ragged.of([each.speech.frames for each in heard])
        loud = np.concatenate([_loud(each.speech.levels) for each in heard])
        arrays = {"frames": frames.values, "offsets": frames.offsets, "loud": loud}
        return Contents({"rates": [each.rate for each in heard]}, arrays)

    def _listened(self, group: Sequence[Utterance]) -> list[AnalysedRecording | KanosaError]:
        front_end, recordings = self._front_end, [each.recording for each in group]
        if isinstance(front_end, FrontEnd) and any(each.warp != 1 for each in group):
            own = (warped_by(front_end, each.warp) for each in group)
            return [
                next(analyse_recordings([r], f, f)) for r, f in zip(recordings, own, strict=True)
            ]
        with turn_to_read(recordings if isinstance(front_end, FrontEnd) else []):
            return list(analyse_recordings(recordings, front_end, front_end))


def _loud(levels: Floats) -> Array:
    noise, peak = np.sort(levels)[[len(levels) // 20, len(levels) * 19 // 20]]
    near: Array = np.convolve(levels >= noise + 0.35 * (peak - noise), np.ones(9))[4:-4] > 0
    return near


def sharded(utterances: Sequence[Utterance], front_end: FeatureExtractor) -> list[Shard]:
    """By the corpus alone, so that the number of workers changes no sum."""
    lengths = []
    for recording, *_ in utterances[:: 1 + len(utterances) // 12]:
        with suppress(KanosaError):
            lengths.append(next(recording.blocks()).seconds)
    usual = max(float(np.mean(lengths or 1)), 0.5)
    seconds = np.clip(usual * len(utterances) / _SHARDS, *_SECONDS)
    return [Shard(own, front_end) for own in chunks(utterances, int(seconds / usual) + 1)]
