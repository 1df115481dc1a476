"""Kaldi data directories: wav.scp, text, and optional utt2spk and segments."""

import math
from pathlib import Path
from typing import NamedTuple

from kanosa.corpus.recording import Listing, Recording
from kanosa.errors import KanosaError, require
from kanosa.files import read_text
from kanosa.language.labels import normalised


class _TableRow(NamedTuple):
    value: str
    place: str


def read_kaldi_directory(folder: Path, need_text: bool) -> Listing:
    """List a data directory's utterances. An entry of wav.scp that is a command is a fault."""
    files = _table(folder / "wav.scp")
    texts = _table(folder / "text", optional=not need_text)
    speakers = _table(folder / "utt2spk", optional=True)
    segments = _table(folder / "segments", optional=True)
    utterances = segments or files

    def recording(key: str, row: _TableRow) -> Recording:
        source, start, end = _segment(row) if segments else (key, 0.0, None)
        require(source in files, f"{row.place}: wav.scp has no recording {source}")
        text, speaker = (normalised(t[key].value) if key in t else "" for t in (texts, speakers))
        require(text or not need_text, f"{row.place}: {folder / 'text'} has no words for {key}")
        return Recording(_audio_path(files[source], folder), text, speaker, start, end)

    recordings = []
    problems = [
        f"{e.place}: {key} has no audio" for key, e in texts.items() if key not in utterances
    ]
    for key, row in utterances.items():
        try:
            recordings.append(recording(key, row))
        except KanosaError as error:
            problems.append(str(error))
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


def _segment(row: _TableRow) -> tuple[str, float, float | None]:
    try:
        source, first, last = row.value.split()
        start, end = float(first), float(last)
    except ValueError:
        raise KanosaError(f"{row.place}: expected: utterance recording start end") from None
    to_the_end = end == -1
    require(
        0 <= start < math.inf and (to_the_end or start < end < math.inf),
        f"{row.place}: the start must be 0 or more, and the end after it",
    )
    return source, start, None if to_the_end else end


def _audio_path(row: _TableRow, folder: Path) -> Path:
    require(
        row.value and not row.value.endswith("|"),
        f"{row.place}: must name an audio file; Kanosa never runs a command",
    )
    # Kaldi takes paths from where a recipe runs, which is usually a folder above the data.
    bases = (Path(), folder, *folder.resolve().parents[:2])
    candidates = (base / row.value for base in bases)
    return next((path for path in candidates if path.exists()), Path(row.value))
