"""Lexicons as spreadsheets save them: with titles, columns of numbers, and any separator."""

import csv
import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from pathlib import Path

from kanosa.errors import KanosaError, refuse_all, require
from kanosa.notices import warn

Lines = dict[int, str]
"""A file's lines that are not blank, by their numbers."""

NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)

_WORD = "(?:(?:head)?words?|orthography|spelling|graphemes?|entry)"
_PHONES = "(?:pron|pronunciations?|phones?|phonemes?|phonetics?|ipa|transcriptions?)"
_HEADER = re.compile(rf"\W*{_WORD}\W+(?:\w{{3,}}\W+)*{_PHONES}(?:\W.*)?", re.IGNORECASE)
_REVERSED_HEADER = re.compile(rf"\W*{_PHONES}\W+{_WORD}\W*", re.IGNORECASE)
_SPREADSHEET_ROW = re.compile(r'(?:"[^"\t]+"|[^\s,;"]+)(?P<separator>[,;])[^\t]*')
_HEADER_WITHIN, _MOST_TITLES, _LONGEST_PHONE = 10, 5, 4
_IPA_SCRIPTS = {"LATIN", "GREEK", "MODIFIER"}
_log = logging.getLogger(__name__)


def as_plain_lines(path: Path, lines: Lines) -> Lines:
    """Return the entries' lines alone, with tabs between their cells, and plain numbers."""
    first = list(lines)[:_HEADER_WITHIN]
    top = max((number for number in first if _HEADER.fullmatch(lines[number])), default=0)
    reversal = f"{path}: has phones in its first column; put the words there"
    require(not any(_REVERSED_HEADER.fullmatch(lines[number]) for number in first), reversal)
    lines = _with_tabs(path, {number: line for number, line in lines.items() if number > top})
    warn(_log, f"{path}: taken for a title, and not for an entry", map(lines.pop, _titles(lines)))

    rows = {number: line.split("\t") for number, line in lines.items() if "\t" in line}
    if 2 * len(rows) <= len(lines):
        return lines
    require(not _mostly(_has_phones_first(cells) for cells in rows.values()), reversal)
    require(
        not _mostly(_has_a_spare_word(cells) for cells in rows.values()),
        f"{path}: has a column of text too many before its phones; keep only that of the words",
    )
    faults = {n: "has no word; add it" for n, cells in rows.items() if _lacks_its_word(cells)}
    for column in _number_columns(rows.values()):
        for number, cells in rows.items():
            if len(cells) > column + 1:
                cells[column] = _plain_number(cell := cells[column])
                if not NUMBER.fullmatch(cells[column]):
                    faults[number] = f'has "{cell}" where the other lines have a number; mend it'
    refuse_all(
        [f"{path}, line {n}: {fault}" for n, fault in faults.items()], "lines cannot be used"
    )
    return lines | {number: "\t".join(cells) for number, cells in rows.items()}


def _mostly(flags: Iterable[object]) -> bool:
    return 2 * sum(own := list(map(bool, flags))) > len(own)


def _with_tabs(path: Path, lines: Lines) -> Lines:
    """Put tabs in place of commas or semicolons, if those part the cells of most lines."""
    rows = {number: _SPREADSHEET_ROW.fullmatch(line.strip()) for number, line in lines.items()}
    if not _mostly(rows.values()):
        return lines
    try:
        return lines | {
            number: "\t".join(next(csv.reader([row[0]], delimiter=row["separator"])))
            for number, row in rows.items()
            if row
        }
    except csv.Error as error:
        raise KanosaError(f"{path}: is not a table ({error})") from error


def _titles(lines: Mapping[int, str]) -> list[int]:
    """Return the numbers of the first lines, if they are a title or a header in any language.

    Such a line has a word in place of its phones, or lacks the tab that all the others have.
    """
    numbers = list(lines)
    count = min(_MOST_TITLES, len(numbers) // 2)
    rest = [lines[number].strip() for number in numbers[count:]]
    has_tabs = all("\t" in line for line in rest)

    def is_title(number: int) -> bool:
        fields = _phones_in(line := lines[number].strip())
        is_unparted = has_tabs and "\t" not in line
        if not (line[0].isalpha() and (is_unparted or any(map(_may_be_a_word, fields)))):
            return False
        others = list(map(_phones_in, rest))
        known = {phone for phones in others for phone in phones}
        if _mostly(field in known for field in fields):
            return False
        # Where units are whole words, have long names or are letters, one more is nothing odd.
        has_phones = any(len(own) > 1 for own in others) and not any(map(_may_be_a_word, known))
        return is_unparted or has_phones

    return list(takewhile(is_title, numbers[:count]))


def _phones_in(line: str) -> list[str]:
    """Return what stands in place of a line's phones, between its numbers and any remark."""
    cells = line.split("\t")[1:] or line.split(maxsplit=1)[1:]
    fields = (
        [own for own in cell.strip('"').split() if not NUMBER.fullmatch(own)] for cell in cells
    )
    return next(filter(None, fields), [])


def _may_be_a_word(symbol: str) -> bool:
    """Tell whether a symbol is unlike any phone: long, in another script, or a column's name."""
    if not symbol[0].isalpha() or len(symbol) < 2:
        return False
    is_foreign = unicodedata.name(symbol[0], "?").split()[0] not in _IPA_SCRIPTS
    is_long = sum(each.isascii() and each.isalpha() for each in symbol) >= _LONGEST_PHONE
    return is_long or is_foreign or bool(re.fullmatch(_PHONES, symbol, re.IGNORECASE))


def _has_phones_first(cells: list[str]) -> bool:
    """Tell whether a row is short symbols, and then one whole word."""
    symbols, word = cells[0].split(), cells[1].split()
    are_short = len(symbols) > 1 and max(map(len, symbols)) < _LONGEST_PHONE
    return are_short and len(word) == 1 and len(word[0]) > 1 and not any(cells[2:])


def _has_a_spare_word(cells: list[str]) -> bool:
    """Tell whether a row has two cells, such as a word and its class, before its short symbols."""
    if len(cells) < 3 or not cells[0].strip() or NUMBER.fullmatch(_plain_number(cells[1])):
        return False
    return _has_phones_first([cells[2], cells[1]]) and len(cells[1].strip()) > 2


def _lacks_its_word(cells: list[str]) -> bool:
    """Tell whether a row's first cell is empty, and a word does not just stand further right."""
    filled = [cell for cell in cells if cell.strip()]
    return not cells[0].strip() and (len(filled) == 1 or bool(NUMBER.fullmatch(filled[0])))


def _number_columns(rows: Collection[list[str]]) -> list[int]:
    """Return the columns after the word that mostly hold numbers, with the phones further right."""

    def has_numbers(column: int) -> bool:
        return _mostly(
            len(cells) > column + 1 and NUMBER.fullmatch(_plain_number(cells[column]))
            for cells in rows
        )

    return list(takewhile(has_numbers, range(1, 5)))


def _plain_number(cell: str) -> str:
    """Return a number in ASCII with a decimal point, as Python reads it. Other text stays."""
    plain = unicodedata.normalize("NFKC", cell).strip(' "').replace(",", ".")
    return repr(float(plain)) if NUMBER.fullmatch(plain) else cell
