"""One entry of a corpus."""

import threading
from collections.abc import Iterator, Mapping, Sequence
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
    *(".3gpp", ".3g2", ".3ga", ".awb", ".m4b", ".mka", ".weba"),
)
_SMALL_FILE_BYTES = 100_000
_READING = threading.Lock()


@dataclass(frozen=True, slots=True)
class Recording:
    """An audio file, or a segment of one, with its transcript and speaker if they are known."""

    audio: Path
    text: str = ""
    speaker: str = ""
    start: float = 0.0
    end: float | None = None
    """With `start`, it picks a segment of a longer file, in seconds. None is the file's end."""
    channel: int | None = None
    """The one channel to read, counting from 0. With None, they are averaged."""

    @property
    def name(self) -> str:
        """What messages call it: the path, with any channel, and the times of a segment."""
        name = str(self.audio) if self.channel is None else f"{self.audio}[channel {self.channel}]"
        if self.end is None:
            return f"{name}[{self.start}s-]" if self.start else name
        return f"{name}[{self.start}s-{self.end}s]"

    def read(self) -> Sound:
        """Read its samples."""
        return read_sound(self.audio, self.start, self.end, self.channel)

    def blocks(self) -> Iterator[Sound]:
        """Yield its samples in consecutive blocks, so that a long file is never held whole."""
        return read_blocks(self.audio, self.start, self.end, self.channel)

    def clip(self, sound: Sound, rate: int) -> Clip:
        """Cut the word out of what `read` gave, and name this recording in any error."""
        with naming(self.name):
            return clip_word(sound, rate)


class SourceTextGrid(NamedTuple):
    """The TextGrid that gave an audio file's segments, and the time at which it ends."""

    path: Path
    end: float


class Listing(NamedTuple):
    """The entries of a corpus, before any audio has been read."""

    recordings: list[Recording]
    faults: list[str]
    """What is wrong with each entry that gave no recording."""
    textgrids: Mapping[Path, SourceTextGrid] = {}
    """They are listed by audio file, for those files whose segments came from one."""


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
