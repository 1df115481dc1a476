"""Kaldi data directories: wav.scp, text, and optional utt2spk and segments."""

import logging
import math
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kanosa.corpus.kaldi_commands import AudioSource, source_of_command
from kanosa.corpus.recording import Listing, Recording
from kanosa.errors import KanosaError, require
from kanosa.files import read_text
from kanosa.language.labels import normalised
from kanosa.notices import MOST_SHOWN, warn

_log = logging.getLogger(__name__)


class _TableRow(NamedTuple):
    value: str
    place: str


class _Segment(NamedTuple):
    recording: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None


def read_kaldi_directory(folder: Path, need_text: bool, blanks: bool = False) -> Listing:
    """List a data directory's utterances.

    Kaldi lets a transcript be empty. Where text is needed, such an utterance is named and left out,
    unless `blanks` are allowed.
    """
    files = _table(folder / "wav.scp")
    texts = _table(folder / "text", optional=not need_text)
    speakers = _table(folder / "utt2spk", optional=True)
    segments = _table(folder / "segments", optional=True)
    utterances, hidden = segments or files, list[str]()

    @cache
    def audio(name: str) -> tuple[Path, int | None]:
        written, channel = _source(files[name])
        path, *others = _places(written, folder)
        hidden.extend(f"{path}, and not {other}" for other in others)
        return path, channel

    def recording(key: str, row: _TableRow) -> Recording:
        name, start, end, channel = _segment(row) if segments else _Segment(key)
        require(name in files, f"{row.place}: wav.scp has no recording {name}")
        require(
            key in texts or not need_text, f"{row.place}: {folder / 'text'} has no words for {key}"
        )
        text, speaker = (normalised(t[key].value) if key in t else "" for t in (texts, speakers))
        path, decoded = audio(name)
        return Recording(path, text, speaker, start, end, channel if decoded is None else decoded)

    recordings, empty = [], []
    problems = [
        f"{e.place}: {key} has no audio" for key, e in texts.items() if key not in utterances
    ]
    for key, row in utterances.items():
        try:
            if (found := recording(key, row)).text or blanks or not need_text:
                recordings.append(found)
            else:
                empty.append(f"{texts[key].place}: {key}")
        except KanosaError as error:
            problems.append(str(error))
    warn(_log, "Left out, as their transcripts are empty", empty)
    warn(_log, f"Paths in {folder / 'wav.scp'} lead to two files. Reading", hidden, MOST_SHOWN)
    return Listing(recordings, list(dict.fromkeys(problems)))


def _table(path: Path, optional: bool = False) -> dict[str, _TableRow]:
    table: dict[str, _TableRow] = {}
    if optional and not path.exists():
        return table
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.split(maxsplit=1):
            key, place = fields[0], f"{path}, line {number}"
            require(key not in table, f"{place}: {key} is listed twice; keep one")
            table[key] = _TableRow("".join(fields[1:]).strip(), place)
    return table


def _segment(row: _TableRow) -> _Segment:
    try:
        name, first, last, *more = row.value.split()
        start, end, (channel,) = float(first), float(last), list(map(int, more)) or [-1]
    except ValueError:
        expected = "utterance recording start end, and perhaps a channel from 0"
        raise KanosaError(f"{row.place}: expected: {expected}") from None
    to_the_end = end == -1
    require(
        0 <= start < math.inf and (to_the_end or start < end < math.inf),
        f"{row.place}: the start must be 0 or more, and the end after it",
    )
    return _Segment(name, start, None if to_the_end else end, channel if channel >= 0 else None)


def _source(row: _TableRow) -> AudioSource:
    is_command = row.value.endswith("|")
    source = source_of_command(row.value[:-1]) if is_command else AudioSource(row.value)
    if not (source and source.path):
        raise KanosaError(
            f"{row.place}: must name an audio file, or only decode one with flac, sox, sph2pipe or "
            "ffmpeg; Kanosa never runs a command, so save its output and name that"
        )
    return source


def _places(written: str, folder: Path) -> list[Path]:
    """Return the different files that a path may mean, the nearest to the directory first.

    Kaldi takes paths from where a recipe runs, which is usually two folders above the data.
    """
    places: list[Path] = []
    for base in (folder, *folder.resolve().parents[:2], Path()):
        with suppress(OSError, ValueError):
            if (path := base / written).exists() and not any(map(path.samefile, places)):
                places.append(path)
    return places or [Path(written)]
