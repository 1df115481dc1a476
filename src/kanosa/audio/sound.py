"""Mono samples with their rate, from a file or an array."""

import os
import re
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike

from kanosa.arrays import Array, Floats
from kanosa.errors import KanosaError, naming, require

MAX_SECONDS = 2 * 3600
MAX_SAMPLES = 1 << 30
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist"),
    *(".aif", ".aiff", ".au", ".caf", ".w64", ".rf64"),
    # These cannot be read, but are recordings all the same, and must not be passed over in silence.
    *(".m4a", ".aac", ".mp4", ".webm", ".wma", ".amr", ".3gp", ".raw", ".pcm"),
)
_FORMATS = "WAV, FLAC, Ogg, Opus, MP3 or uncompressed NIST SPHERE"

# libsndfile reads what is left of a truncated file, and admits it only in its log.
_WRONG_LENGTH = re.compile(r"(?:data|SSND|Size|size|riff) *: (\d+) \(should be (\d+)\)")
_UNFINISHED_OGG = "lacks an end-of-stream bit"
_UNKNOWN_LENGTH = 0x7FFF_0000  # A recorder that writes to a pipe claims about 2 or 4 GB.


class Sound(NamedTuple):
    samples: Floats
    """float32, with full scale at ±1."""
    rate: int

    @classmethod
    def of(cls, samples: ArrayLike, rate: int) -> Self:
        """From (frames,) or (frames, channels) floats, or integers that use their type's range."""
        array = np.asarray(samples)
        require(rate >= 1 and rate == int(rate), f"the rate must be a whole number, not {rate}")
        require(array.size, "holds no samples")
        require(
            array.dtype.kind in "iuf"
            and (array.ndim == 1 or (array.ndim == 2 and array.shape[1] <= 64)),
            "samples must be numbers, shaped (frames,) or (frames, channels)",
        )
        _require_short_enough(len(array), rate)
        if array.dtype.kind == "f":
            require(np.abs(array).max() < 1e10, "holds NaN or infinite samples; export it again")
        else:
            # Plain Python integers have no width of their own: take them for 16-bit samples.
            half = 2 ** (15 if array.itemsize == 8 else 8 * array.itemsize - 1)
            scaled = np.multiply(array, 1 / half, dtype=np.float32)
            array = scaled - 1 if array.dtype.kind == "u" else scaled
        if array.ndim == 2:
            array = array @ np.full(array.shape[1], 1 / array.shape[1], np.float32)
        return cls(np.ascontiguousarray(array, np.float32), int(rate))

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def resampled(self, rate: int) -> "Sound":
        return (
            self if rate == self.rate else Sound(soxr.resample(self.samples, self.rate, rate), rate)
        )


def read_sound(path: Path, start: float = 0.0, end: float | None = None) -> Sound:
    """Read a file, or the part between two times, with its channels averaged."""
    with naming(path):
        return Sound.of(*_read_samples(path, start, end))


def _read_samples(path: Path, start: float, end: float | None) -> tuple[Array, int]:
    try:
        file = soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path))
    except (soundfile.SoundFileError, TypeError, ValueError) as error:  # .raw needs a rate.
        raise KanosaError(_why_unreadable(path)) from error
    with file:
        rate, length = file.samplerate, file.frames
        if (kind := file.format) == "RAW":  # libsndfile takes any bytes named .au for audio.
            raise KanosaError(_why_unreadable(path))
        first, last = round(start * rate), length if end is None else min(round(end * rate), length)
        require(not first or first < length, f"ends before {start:g} s, where its segment starts")
        _require_short_enough(last - first, rate, file.channels)
        # libsndfile converts in small pieces, at five times the cost of a plain read.
        stored = "int16" if file.subtype == "PCM_16" else "float32"
        try:
            if first:
                file.seek(first)
            samples = file.read(last - first, dtype=stored)
        except soundfile.SoundFileError as error:
            raise KanosaError("is truncated or damaged; copy or record it again") from error
        cut_short = len(samples) < last - first or _lost_its_end(file.extra_info)
    if cut_short or (kind == "NIST" and length < _promised_by_sphere(path)):
        raise KanosaError("is truncated: it ends before its header says; copy or record it again")
    return samples, rate


def _require_short_enough(frames: int, rate: int, channels: int = 1) -> None:
    require(
        frames <= MAX_SECONDS * rate and frames * channels <= MAX_SAMPLES,
        f"is longer than the limit of {MAX_SECONDS // 3600} hours or 2^30 samples; cut it up",
    )


def _lost_its_end(log: str) -> bool:
    lengths = _WRONG_LENGTH.findall(log) if "should be" in log else []
    # A missing pad byte is no loss.
    lost = any(int(found) + 1 < int(claimed) < _UNKNOWN_LENGTH for claimed, found in lengths)
    return lost or _UNFINISHED_OGG in log


def _promised_by_sphere(path: Path) -> int:
    with path.open("rb") as file:
        count = re.search(rb"sample_count -i (\d+)", file.read(1024))
    return int(count[1]) if count else 0


def _why_unreadable(path: Path) -> str:
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except OSError as error:
        return f"cannot be opened: {error.strerror}"
    except ValueError:
        return "cannot be the name of a file"
    return "is empty (0 bytes)" if empty else f"is damaged, or is not {_FORMATS}; convert it to WAV"
