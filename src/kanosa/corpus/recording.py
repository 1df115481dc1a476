"""One entry of a corpus."""

from dataclasses import dataclass
from pathlib import Path

from kanosa.audio.clips import Clip, clip_word
from kanosa.audio.sound import Sound, read_sound
from kanosa.errors import KanosaError, naming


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
        return (
            str(self.audio) if self.end is None else f"{self.audio}[{self.start:g}-{self.end:g}s]"
        )

    def read(self) -> Sound:
        return read_sound(self.audio, self.start, self.end)

    def clip(self, sound: Sound, rate: int) -> Clip:
        """The word in what `read` gave."""
        with naming(self.name):
            return clip_word(sound, rate)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise KanosaError(f"{path}: cannot be opened: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise KanosaError(
            f"{path}, line {line}: is not UTF-8 text; save it as UTF-8 (in a spreadsheet: CSV UTF-8)"
        ) from error
