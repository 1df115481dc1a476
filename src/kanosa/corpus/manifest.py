"""CSV and TSV manifests, as spreadsheets and people save them."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kanosa.corpus.recording import AUDIO_SUFFIXES, Listing, Recording
from kanosa.errors import KanosaError, require
from kanosa.files import read_text
from kanosa.language.labels import normalised

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")

_SEPARATORS = ",\t;|"
_COLUMNS = ("audio", "text", "speaker")
_SEGMENT_COLUMNS = ("start", "end", "channel")
_HEADER_WITHIN_ROWS = 20
_SWALLOWED_ROW = re.compile(rf"\n.*(?:{'|'.join(map(re.escape, AUDIO_SUFFIXES))})\b", re.IGNORECASE)

_Rows = Iterator[tuple[int, list[str]]]


class ScoredSegment(NamedTuple):
    """A segment of a recording, and the mean probability that its words were said there."""

    recording: Recording
    fit: float


def read_manifest(path: Path, need_text: bool, blanks: bool = False) -> Listing:
    """List the rows of a table with the columns audio, text and speaker.

    If it has both start and end, its rows are segments, and may also name a channel.
    With `blanks`, a row may lack its text even where the column is needed.
    """
    header, rows = _find_header(path, read_text(path))
    require(
        "text" in header or not need_text,
        f"{path}: has no column named text (it has: {', '.join(header)}); "
        "add one, with the words said",
    )
    has_segments = "start" in header and "end" in header
    for name in (*_COLUMNS, *_SEGMENT_COLUMNS * has_segments):
        require(header.count(name) <= 1, f"{path}: has two columns named {name}; keep one")

    folder, recordings, problems = path.parent, [], []
    for line, cells in rows:
        row = dict(zip(header, cells, strict=False))
        audio, text, speaker = (row.get(name, "") for name in _COLUMNS)
        if any(cells[len(header) :]):
            fault = "has more cells than the header; put quotes round text that holds a separator"
        elif any(_SWALLOWED_ROW.search(cell) for cell in cells):
            fault = "opens a quote that runs on into the next rows; close it or remove it"
        elif not audio:
            fault = "names no audio file; add it or remove the row"
        elif need_text and not (text or blanks):
            fault = f"has no text for {audio}; add what was said or remove the row"
        elif audio.casefold() == "audio":  # Joined manifests repeat their header.
            continue
        else:
            try:
                part = _segment(row) if has_segments else ()
            except KanosaError as error:
                fault = str(error)
            else:
                file = folder / audio.replace("\\", "/")
                recordings.append(Recording(file, normalised(text), normalised(speaker), *part))
                continue
        problems.append(f"{path}, line {line}: {fault}")
    return Listing(recordings, problems)


def manifest_of(segments: Iterable[ScoredSegment], folder: Path) -> str:
    """Return the text of a manifest of segments that is to lie in `folder`."""
    segments, folder = list(segments), folder.resolve()
    has_channels = any(recording.channel is not None for recording, _ in segments)
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*_COLUMNS, "start", "end", *["channel"] * has_channels, "fit"])
    for own, fit in segments:
        audio = own.audio.parent.resolve() / own.audio.name
        # On Windows, no relative path leads to another drive.
        audio = Path(os.path.relpath(audio, folder)) if audio.drive == folder.drive else audio
        cells = [audio.as_posix(), own.text, own.speaker, own.start, own.end]
        writer.writerow([*cells, *[own.channel] * has_channels, f"{fit:.2f}"])
    return text.getvalue()


def _segment(row: Mapping[str, str]) -> tuple[float, float | None, int | None]:
    """Return a row's start, end and channel. Empty cells leave the whole file."""
    start, end, channel = _seconds(row, "start") or 0.0, _seconds(row, "end"), row.get("channel")
    require(end is None or start < end, f"ends at {end} s but starts at {start} s; mend the times")
    require(
        not channel or channel.isdecimal(), f'has the channel "{channel}"; give a number from 0'
    )
    return start, end, int(channel) if channel else None


def _seconds(row: Mapping[str, str], column: str) -> float | None:
    if not (cell := row.get(column)):
        return None
    try:
        seconds = float(cell.replace(",", "."))
    except ValueError:
        seconds = math.nan
    require(0 <= seconds < math.inf, f'has "{cell}" as its {column}; give seconds, such as 62.5')
    return seconds


def _find_header(path: Path, content: str) -> tuple[list[str], _Rows]:
    """Return the first row that names the most columns, by any separator, and the rows below."""
    found = []
    for separator in _SEPARATORS:
        for line, cells in islice(_rows(path, content, separator), _HEADER_WITHIN_ROWS):
            if "audio" in (header := [cell.casefold() for cell in cells]):
                found.append((-len(set(header) & set(_COLUMNS)), line, header, separator))
    require(
        found,
        f"{path}: has no column named audio; start it with a row such as audio,text,speaker",
    )
    _, header_line, header, separator = min(found)
    return header, (row for row in _rows(path, content, separator) if row[0] > header_line)


def _rows(path: Path, content: str, separator: str) -> _Rows:
    reader = csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            if any(cells := [cell.strip() for cell in raw]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise KanosaError(f"{path}, line {line}: is not a table row ({error})") from error
