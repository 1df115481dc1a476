"""Recording takes of words into a folder corpus."""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.audio.clips import LEAST_SECONDS
from kanosa.audio.endpoints import find_speech
from kanosa.audio.files import as_wav
from kanosa.audio.sound import Sound
from kanosa.audio.vad import VoiceActivityDetector
from kanosa.corpus.checks import CLIPPED_SHARE, clipped_share
from kanosa.errors import require
from kanosa.files import write_atomically
from kanosa.language.labels import label_fault, normalised

_PATIENCE_SECONDS, _MOST_SECONDS = 6, 10
_MARGIN_SECONDS = 0.3
_LEAST_PEAK = 10 ** (-45 / 20)
_UNFIT_FOR_A_FOLDER = re.compile(r'[\0-\x1f/\\:*?"<>|]|^\.|\.$|^__MACOSX')


class Attempt(NamedTuple):
    sound: Sound | None
    fault: str | None
    """Why it is no good as a take, and what to do."""


def folder_for(corpus: Path, word: str, speaker: str | None) -> Path:
    require(corpus.is_dir() or not corpus.exists(), f"{corpus}: is a file; give a folder")
    names = [normalised(name) for name in (word, speaker) if name is not None]
    for name in names:
        require(
            not (label_fault(name) or _UNFIT_FOR_A_FOLDER.search(name))
            and len(name.encode()) < 256,
            f'"{name}" cannot name a folder; write it in words, without / \\ : * ? " < > | '
            "or a dot at either end",
        )
    return corpus.joinpath(*names)


class Attempts:
    """One for each utterance, and one for each long wait in which nothing is said."""

    def __init__(self, rate: int, pause: float) -> None:
        self._rate, self._endpointer = rate, VoiceActivityDetector(rate, pause)
        self._waited = 0

    def feed(self, chunk: Floats) -> list[Attempt]:
        endpointer = self._endpointer
        self._waited = 0 if endpointer.is_speaking else self._waited + len(chunk)
        found = list(map(_judged, endpointer.utterances(chunk)))
        if self._waited > _PATIENCE_SECONDS * self._rate and not endpointer.is_speaking:
            self._waited = 0
            found.append(Attempt(None, "silent; speak up, or check that the microphone is on"))
        return found


def attempts(chunks: Iterable[Floats], rate: int, pause: float) -> Iterator[Attempt]:
    return chain.from_iterable(map(Attempts(rate, pause).feed, chunks))


def _judged(sound: Sound) -> Attempt:
    start, end = find_speech(sound) or (0, 0)
    if end - start < LEAST_SECONDS or np.abs(sound.samples).max() < _LEAST_PEAK:
        return Attempt(None, "too faint or too short; come nearer to the microphone")
    if end - start > _MOST_SECONDS:
        return Attempt(None, "too long; say it once, in a quiet place")
    first, last = (round(t * sound.rate) for t in (start - _MARGIN_SECONDS, end + _MARGIN_SECONDS))
    sound = Sound(sound.samples[max(first, 0) : last], sound.rate)
    if clipped_share(sound) > CLIPPED_SHARE:
        return Attempt(None, "clipped; speak more softly, or further from the microphone")
    return Attempt(sound, None)


def save_take(sound: Sound, folder: Path) -> Path:
    """Under the first number that is free, even if another program is recording there too."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(draft := folder / f".{secrets.token_hex(4)}.tmp", as_wav(sound))
    for number in count(1):
        with suppress(FileExistsError):
            (path := folder / f"{number}.wav").touch(exist_ok=False)
            break
    return draft.replace(path)
