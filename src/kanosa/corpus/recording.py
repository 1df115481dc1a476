"""One entry of a corpus."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kanosa.audio.clips import Clip, clip_word
from kanosa.audio.files import read_blocks, read_sound
from kanosa.audio.sound import Sound
from kanosa.errors import naming

AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".aif", ".aiff"),
    *(".au", ".caf", ".w64", ".m4a", ".aac", ".mp4", ".webm", ".wma", ".amr", ".3gp"),
)
_SMALL_FILE_BYTES = 100_000
_READING = threading.Lock()


@dataclass(frozen=True, slots=True)
class Recording:
    audio: Path
    text: str = ""
    speaker: str = ""
    start: float = 0.0
    end: float | None = None
    """Seconds; with `start`, the part of a longer file."""

    @property
    def name(self) -> str:
        if self.end is None:
            return f"{self.audio}[{self.start}s-]" if self.start else str(self.audio)
        return f"{self.audio}[{self.start}s-{self.end}s]"

    def read(self) -> Sound:
        return read_sound(self.audio, self.start, self.end)

    def blocks(self) -> Iterator[Sound]:
        return read_blocks(self.audio, self.start, self.end)

    def clip(self, sound: Sound, rate: int) -> Clip:
        """The word in what `read` gave."""
        with naming(self.name):
            return clip_word(sound, rate)


class Listing(NamedTuple):
    recordings: list[Recording]
    faults: list[str]
    """What is wrong with each entry that gave no recording."""


def turn_to_read(recordings: Sequence[Recording]) -> AbstractContextManager[object]:
    """Let threads take turns at groups of small uncompressed files.

    Reading those is all Python, and two threads that trade the GIL at every call into libsndfile
    take twice as long as one.
    """
    with suppress(OSError, ValueError, IndexError):
        first = recordings[0].audio
        if first.suffix.lower() in (".wav", ".sph") and first.stat().st_size < _SMALL_FILE_BYTES:
            return _READING
    return nullcontext()
