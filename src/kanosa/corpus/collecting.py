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

_TIMEOUT_SECONDS, _MOST_SECONDS = 6, 10
_MARGIN_SECONDS = 0.3
_LEAST_PEAK = 10 ** (-45 / 20)
_UNFIT_FOR_A_FOLDER = re.compile(r'[\0-\x1f/\\:*?"<>|]|^\.|\.$|^__MACOSX')


class TakeAttempt(NamedTuple):
    """One try at recording a take, which has either a sound or a fault."""

    sound: Sound | None
    fault: str | None
    """Why it is no good as a take, and what to do."""


def folder_for(corpus: Path, word: str, speaker: str | None) -> Path:
    """Return the folder WORD or WORD/SPEAKER in a corpus, if those can name folders."""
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


class TakeDetector:
    """It finds an attempt in each utterance of a stream, and in each long silence."""

    def __init__(self, rate: int, pause: float) -> None:
        self._rate, self._vad = rate, VoiceActivityDetector(rate, pause)
        self._waited = 0

    def feed(self, chunk: Floats) -> list[TakeAttempt]:
        """Take more samples, and return the attempts that have now ended."""
        vad = self._vad
        self._waited = 0 if vad.is_speaking else self._waited + len(chunk)
        found = list(map(_judge, vad.utterances(chunk)))
        if self._waited > _TIMEOUT_SECONDS * self._rate and not vad.is_speaking:
            self._waited = 0
            found.append(TakeAttempt(None, "silent; speak up, or check that the microphone is on"))
        return found


def attempts(chunks: Iterable[Floats], rate: int, pause: float) -> Iterator[TakeAttempt]:
    """Yield the attempts in a stream. `pause` seconds of silence end each utterance."""
    return chain.from_iterable(map(TakeDetector(rate, pause).feed, chunks))


def _judge(sound: Sound) -> TakeAttempt:
    start, end = find_speech(sound) or (0, 0)
    if end - start < LEAST_SECONDS or np.abs(sound.samples).max() < _LEAST_PEAK:
        return TakeAttempt(None, "too faint or too short; come nearer to the microphone")
    if end - start > _MOST_SECONDS:
        return TakeAttempt(None, "too long; say it once, in a quiet place")
    first, last = (round(t * sound.rate) for t in (start - _MARGIN_SECONDS, end + _MARGIN_SECONDS))
    sound = Sound(sound.samples[max(first, 0) : last], sound.rate)
    if clipped_share(sound) > CLIPPED_SHARE:
        return TakeAttempt(None, "clipped; speak more softly, or further from the microphone")
    return TakeAttempt(sound, None)


def save_take(sound: Sound, folder: Path) -> Path:
    """Save a take as N.wav for the first free N, even if another program is recording there."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(draft := folder / f".{secrets.token_hex(4)}.tmp", as_wav(sound))
    for number in count(1):
        with suppress(FileExistsError):
            (path := folder / f"{number}.wav").touch(exist_ok=False)
            break
    return draft.replace(path)
