"""Audio files, through libsndfile, which on its own passes off part of a file as the whole."""

import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from kanosa.arrays import Array
from kanosa.audio import containers
from kanosa.audio.sound import NO_SAMPLES, Sound, channel_of, require_short_enough
from kanosa.errors import KanosaError, naming, require

_FORMATS = "WAV, FLAC, Ogg, Opus, MP3, MP4, WebM or uncompressed NIST SPHERE"
_TRUNCATED = "is truncated or damaged: it ends before it should; copy or record it again"
_SEGMENT_OVERSHOOT_SECONDS = 0.5  # As much as Kaldi allows.
_BLOCK_FRAMES = 1 << 20
_TRUSTED_SUFFIXES = (".mp3", ".au", ".snd", ".gsm", ".vox")

# libsndfile reads what is left of a truncated file, and admits it only in its log.
_WRONG_LENGTH = re.compile(r"(?:data|SSND|Size|size|riff) *: (\d+) \(should be (\d+)\)")
_AFTER_OGG_PAGES = "Junk after the last page"
_LONGEST_OGG_PAGE, _OGG_HEADER = 65_307, 27
_PLACEHOLDER_LENGTH = 0x7F00_0000  # A recorder that writes to a pipe claims 2 GB or more.
_MP3_LENGTH_TAG = re.compile(rb"\0{7}(?:Xing|Info)\0\0\0")


class _UnseekableFile(soundfile.SoundFile):  # type: ignore[misc]
    """It spares soundfile's seek after each read, which is slow, and fails at an unknown end."""

    def seekable(self) -> bool:
        return False


class _OverstatedBuffer(io.BytesIO):
    """A buffer that claims to be larger than it is, so that the decoder reads to the real end.

    An MP3 with no length tag is otherwise read only as far as its first frame's bit rate suggests.
    """

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        asks_size = (offset, whence) == (0, os.SEEK_END)
        return super().seek(20 * len(self.getbuffer()) if asks_size else offset, whence)


def read_sound(
    path: Path, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Sound:
    """Read a file, or the part between two times, in one channel or with all averaged."""
    first, *rest = read_blocks(path, start, end, channel)
    if not rest:
        return first
    return Sound(np.concatenate([block.samples for block in (first, *rest)]), first.rate)


def read_blocks(
    path: Path, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Iterator[Sound]:
    """Yield what `read_sound` gives in one or more blocks, so that no long file is held whole."""
    with naming(path):
        try:
            file, length = _open(path)
        except KanosaError:
            if not (demuxer := containers.demuxer_for(path)):
                raise
            yield from containers.read_container(path, demuxer, start, end, channel)
            return
        with file:
            rate, channels = file.samplerate, file.channels
            first = reached = round(start * rate)
            last = None if end is None else round(end * rate)
            if length is not None:
                needed = max(first, (last or 0) - _SEGMENT_OVERSHOOT_SECONDS * rate)
                require(needed <= length, "ends before its segment does; check the times")
                last = length if last is None else min(last, length)
            for samples in _read(file, first, last):
                reached += len(samples)
                require_short_enough(max(reached, last or 0) - first, rate, channels)
                yield Sound.of(channel_of(samples, channel), rate)
        require(length is None or reached == last, _TRUNCATED)
        require(reached > first, NO_SAMPLES)


def as_wav(sound: Sound) -> bytes:
    """Return the bytes of a 16-bit WAV file. Samples beyond full scale are clipped."""
    soundfile.write(content := io.BytesIO(), sound.samples.clip(-1, 1), sound.rate, format="WAV")
    return content.getvalue()


def _open(path: Path) -> tuple[_UnseekableFile, int | None]:
    """Return the open file, and its number of frames if its header knows."""
    try:
        # libsndfile would trust these names, and make noise of a voice memo that bears one.
        if path.suffix.lower() in _TRUSTED_SUFFIXES and containers.demuxer_for(path):
            raise ValueError
        file = _UnseekableFile(path if os.name == "nt" else os.fsencode(path))
        kind = file.format
        if kind == "MP3" and path.is_file() and (untagged := _untagged_mp3(path)):
            file.close()
            return _UnseekableFile(untagged), None
        if kind in ("WAV", "WAVEX") and not file.frames and path.is_file():
            file.close()
            return _UnseekableFile(_with_open_length(path)), None
    except (soundfile.SoundFileError, TypeError, ValueError) as error:  # .raw needs a rate.
        raise KanosaError(_why_unreadable(path)) from error
    if kind == "RAW":  # libsndfile takes any bytes named .au for audio.
        raise KanosaError(_why_unreadable(path))
    if file.frames >= _PLACEHOLDER_LENGTH or not soundfile.SoundFile.seekable(file):
        return file, None
    promised = _promised_by_sphere(path) if kind == "NIST" else 0
    require(promised <= file.frames and not _lost_its_end(path, file.extra_info), _TRUNCATED)
    return file, file.frames


def _untagged_mp3(path: Path) -> _OverstatedBuffer | None:
    content = path.read_bytes()
    # Without a name to go by, libsndfile knows an MP3 only by its very first bytes.
    return None if _MP3_LENGTH_TAG.search(content) else _OverstatedBuffer(content.lstrip(b"\0"))


def _with_open_length(path: Path) -> io.BytesIO:
    """Return a WAV file with the lengths mended that a recorder which was cut off left at 0."""
    head, mark, rest = path.read_bytes().partition(b"data\0\0\0\0")
    # What follows no samples may be another chunk, such as a title.
    is_chunk = re.match(rb"LIST|id3 |ID3 |cue |bext|JUNK", rest)
    endless = b"\xff\xff\xff\x7f"
    return io.BytesIO(
        head + mark
        if is_chunk or not mark
        else head[:4] + endless + head[8:] + b"data" + endless + rest
    )


def _lost_its_end(path: Path, log: str) -> bool:
    lengths = _WRONG_LENGTH.findall(log) if "should be" in log else []
    # A missing pad byte is no loss.
    lost = any(int(found) + 1 < int(claimed) < _PLACEHOLDER_LENGTH for claimed, found in lengths)
    return lost or (_AFTER_OGG_PAGES in log and _ends_within_a_page(path))


def _ends_within_a_page(path: Path) -> bool:
    """Tell a cut Ogg file from one with a tag after it. Some recorders never mark the last page."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LONGEST_OGG_PAGE, 0))
        tail = file.read()
    page = tail[tail.rfind(b"OggS") :]
    if len(page) < _OGG_HEADER:
        return True
    sizes = page[_OGG_HEADER:][: page[_OGG_HEADER - 1]]
    return len(page) < _OGG_HEADER + page[_OGG_HEADER - 1] + sum(sizes)


def _promised_by_sphere(path: Path) -> int:
    with path.open("rb") as file:
        count = re.search(rb"sample_count -i (\d+)", file.read(1024))
    return int(count[1]) if count else 0


def _read(file: _UnseekableFile, first: int, last: int | None) -> Iterator[Array]:
    # libsndfile converts in small pieces, at several times the cost of a plain read.
    dtype = "int16" if file.subtype == "PCM_16" else "float32"
    left = sys.maxsize if last is None else last - first
    try:
        if first:
            file.seek(first)
        while left > 0 and len(samples := file.read(min(left, _BLOCK_FRAMES), dtype)):
            left -= len(samples)
            yield samples
    except soundfile.SoundFileError as error:
        raise KanosaError(_TRUNCATED) from error


def _why_unreadable(path: Path) -> str:
    if str(path) == "-":  # libsndfile's name for standard input.
        return "standard input does not hold a WAV file; for raw samples, give their --rate"
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except OSError as error:
        return f"cannot be opened: {error.strerror}"
    except ValueError:
        return "cannot be the name of a file"
    return (
        "is empty (0 bytes)" if empty else f"is damaged, or is not {_FORMATS}; convert or remove it"
    )
