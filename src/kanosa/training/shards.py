"""Dividing a corpus into shards, and shards into tasks.

A shard is what the cache holds as one entry, and a task is what a worker takes at once. Both depend
on the corpus alone, and never on the number of workers, so that every sum is made in one order.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kanosa.arrays import runs_within
from kanosa.corpus import Recording
from kanosa.errors import KanosaError
from kanosa.training.cache import digest, files_digest
from kanosa.workers import chunks

# Enough parts to keep many cores busy, each large enough to dwarf Python's share of the time.
_WORD_TASKS, _MOST_SHARDS_A_WORD_TASK = 48, 8
_SENTENCE_SHARDS, _SENTENCE_SHARD_SECONDS = 16, (60, 400)
_RECORDINGS_TIMED = 12


class TrainingUtterance(NamedTuple):
    """A recording with its transcript, and the VTLN warp factor to analyse it with."""

    recording: Recording
    words: Sequence[str]
    warp: float = 1.0


class Shard:
    """Minutes of sentences, or takes of one word. It holds no frames, so it is small to send.

    Its *sequences* of frames are those of the utterances in order, and then the same again for each
    of the `copies` that augmentation makes. A shard of isolated takes names their `word`, and has a
    `number` among that word's shards.
    """

    def __init__(
        self,
        utterances: Sequence[TrainingUtterance],
        copies: int = 0,
        word: str | None = None,
        number: int = 0,
    ) -> None:
        self.utterances, self.copies, self.word, self.number = utterances, copies, word, number
        self.audio_key = self.present_audio_key()
        """A cache key for what depends on the audio alone."""
        self.key = digest(self.audio_key, [each.words for each in utterances], number)
        """A cache key for what depends on the transcripts too."""

    @property
    def recordings(self) -> list[Recording]:
        """The recording of each utterance."""
        return [utterance.recording for utterance in self.utterances]

    @property
    def sequences(self) -> list[TrainingUtterance]:
        """The utterance that each sequence of frames comes from."""
        return [*self.utterances] * (1 + self.copies)

    def present_audio_key(self) -> str:
        """Return what `audio_key` would be for the files as they are now."""
        warps = [utterance.warp for utterance in self.utterances]
        return digest(files_digest(self.recordings), warps, self.copies)

    def generator(self) -> np.random.Generator:
        """Return a random generator that depends only on the shard's word and number."""
        return np.random.default_rng([self.number, *(self.word or "").encode(errors="replace")])


Task = Sequence[Shard]


def word_tasks(
    takes: Sequence[Recording], takes_a_shard: int, copies_for: Callable[[int], int]
) -> list[Task]:
    """Divide takes that are sorted by word. Each shard samples all of its word's takes evenly.

    `copies_for` gives the number of altered copies for a word with so many takes.
    """
    shards = []
    for word, recordings in groupby(takes, lambda recording: recording.text):
        words = (word,)
        own = [TrainingUtterance(recording, words) for recording in recordings]
        count = math.ceil(len(own) / takes_a_shard)
        shards += [Shard(own[n::count], copies_for(len(own)), word, n) for n in range(count)]
    most = _MOST_SHARDS_A_WORD_TASK * takes_a_shard
    takes_a_task = min(max(len(takes) // _WORD_TASKS, takes_a_shard), most)
    sizes = [len(shard.utterances) for shard in shards]
    return [shards[run] for run in runs_within(sizes, takes_a_task)]


def sentence_tasks(utterances: Sequence[TrainingUtterance], copies: int) -> list[Task]:
    """Divide sentences in their order, by the length of a few. Each task is one shard."""
    lengths = []
    for utterance in utterances[:: 1 + len(utterances) // _RECORDINGS_TIMED]:
        with suppress(KanosaError):  # It is reported when the corpus is read.
            lengths.append(next(utterance.recording.blocks()).seconds)
    usual = max(float(np.mean(lengths or 1)), 0.5) * (1 + copies)
    seconds = np.clip(usual * len(utterances) / _SENTENCE_SHARDS, *_SENTENCE_SHARD_SECONDS)
    return [[Shard(own, copies)] for own in chunks(utterances, int(seconds / usual) + 1)]
