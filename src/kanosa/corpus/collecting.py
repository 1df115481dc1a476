"""Recording takes of words or sentences into a folder corpus."""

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
from kanosa.corpus.folder_names import folder_for
from kanosa.corpus.layout import LAYOUT_FILE, SPEAKERS_FIRST, WORDS_FIRST, stated_layout
from kanosa.files import write_atomically, write_text

SENTENCE_PAUSE_SECONDS = 1.2
"""The quiet that ends a phrase or a sentence, which may have shorter pauses within it."""

_TIMEOUT_SECONDS, _MOST_SECONDS, _MOST_SENTENCE_SECONDS = 6, 10, 20
_MARGIN_SECONDS = 0.3
_LEAST_PEAK = 10 ** (-45 / 20)


class TakeAttempt(NamedTuple):
    """One try at recording a take, which has either a sound or a fault."""

    sound: Sound | None
    fault: str | None
    """Why it is no good as a take, and what to do."""


def folder_for_takes(corpus: Path, word: str, speaker: str | None) -> Path:
    """Make the folder WORD or WORD/SPEAKER in a corpus, or SPEAKER/WORD if that is its layout."""
    if speaker is None:
        return folder_for(corpus, word)
    if (layout := stated_layout(corpus)) == SPEAKERS_FIRST:
        return folder_for(folder_for(corpus, speaker), word)
    folder = folder_for(folder_for(corpus, word), speaker)
    if not layout:
        write_text(corpus / LAYOUT_FILE, f"{WORDS_FIRST}\n")
    return folder


class TakeDetector:
    """It finds an attempt in each utterance of a stream, and in each long silence."""

    def __init__(self, rate: int, pause: float, sentences: bool = False) -> None:
        self._rate, self._vad = rate, VoiceActivityDetector(rate, pause)
        self._most_seconds = _MOST_SENTENCE_SECONDS if sentences else _MOST_SECONDS
        self._waited = 0

    def feed(self, chunk: Floats) -> list[TakeAttempt]:
        """Take more samples, and return the attempts that have now ended."""
        vad = self._vad
        self._waited = 0 if vad.is_speaking else self._waited + len(chunk)
        found = [_judge(sound, self._most_seconds) for sound in vad.utterances(chunk)]
        if self._waited > _TIMEOUT_SECONDS * self._rate and not vad.is_speaking:
            self._waited = 0
            found.append(TakeAttempt(None, "silent; speak up, or check that the microphone is on"))
        return found


def attempts(
    chunks: Iterable[Floats], rate: int, pause: float, sentences: bool = False
) -> Iterator[TakeAttempt]:
    """Yield the attempts in a stream. `pause` seconds of silence end each utterance."""
    return chain.from_iterable(map(TakeDetector(rate, pause, sentences).feed, chunks))


def _judge(sound: Sound, most_seconds: float) -> TakeAttempt:
    start, end = find_speech(sound) or (0, 0)
    if end - start < LEAST_SECONDS or np.abs(sound.samples).max() < _LEAST_PEAK:
        return TakeAttempt(None, "too faint or too short; come nearer to the microphone")
    if end - start > most_seconds:
        return TakeAttempt(None, "too long; say it once, in a quiet place")
    first, last = (round(t * sound.rate) for t in (start - _MARGIN_SECONDS, end + _MARGIN_SECONDS))
    sound = Sound(sound.samples[max(first, 0) : last], sound.rate)
    if clipped_share(sound) > CLIPPED_SHARE:
        return TakeAttempt(None, "clipped; speak more softly, or further from the microphone")
    return TakeAttempt(sound, None)


def save_take(sound: Sound, folder: Path, transcript: str | None = None) -> Path:
    """Save a take as N.wav for the first free N, even if another program is recording there.

    A transcript goes into N.txt first, so that an interruption leaves no recording without one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(draft := folder / f".{secrets.token_hex(4)}.tmp", as_wav(sound))
    for number in count(1):
        if (path := folder / f"{number}.wav").exists():
            continue
        with suppress(FileExistsError):
            if transcript is not None:
                with path.with_suffix(".txt").open("x", encoding="utf-8") as file:
                    file.write(f"{transcript}\n")
            path.touch(exist_ok=False)
            break
    return draft.replace(path)
