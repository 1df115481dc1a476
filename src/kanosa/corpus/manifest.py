"""CSV and TSV manifests, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from kanosa.corpus.recording import AUDIO_SUFFIXES, Listing, Recording
from kanosa.errors import KanosaError, require
from kanosa.files import read_text
from kanosa.language.labels import normalised

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")

_SEPARATORS = ",\t;|"
_COLUMNS = ("audio", "text", "speaker")
_HEADER_WITHIN_ROWS = 20
_SWALLOWED_ROW = re.compile(rf"\n.*(?:{'|'.join(map(re.escape, AUDIO_SUFFIXES))})\b", re.IGNORECASE)

_Rows = Iterator[tuple[int, list[str]]]


def read_manifest(path: Path, need_text: bool, blanks: bool = False) -> Listing:
    """List the rows of a table with the columns audio, text and speaker.

    With `blanks`, a row may lack its text even where the column is needed.
    """
    header, rows = _find_header(path, read_text(path))
    require(
        "text" in header or not need_text,
        f"{path}: has no column named text (it has: {', '.join(header)}); "
        "add one, with the words said",
    )
    for name in _COLUMNS:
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
        else:
            if audio.casefold() != "audio":  # Joined manifests repeat their header.
                file = folder / audio.replace("\\", "/")
                recordings.append(Recording(file, normalised(text), normalised(speaker)))
            continue
        problems.append(f"{path}, line {line}: {fault}")
    return Listing(recordings, problems)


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
