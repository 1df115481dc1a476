"""Reading pronouncing dictionaries in the forms of CMU, HTK, Kaldi and WikiPron."""

import math
import re
from itertools import dropwhile
from pathlib import Path

from kanosa.errors import refuse_all, require
from kanosa.files import read_text, without_escapes
from kanosa.language.lexicon import PAUSE_PHONES, Lexicon, Pronunciation
from kanosa.language.lexicon_tables import NUMBER, as_plain_lines

_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_OUTPUT_SYMBOL = re.compile(r"\s\[[^\]\s]*\](?=\s|$)")
_COMMENT = re.compile(r"^(?:;;;|#\s|##).*|\s#(?:\s.*|[^\W\d]{2}.*)?$")
_FRACTION = re.compile(r"-?\d*\.\d+(?:e[-+]?\d+)?|\de[-+]\d+", re.IGNORECASE)
_PROBABILITY = re.compile(rf"{_FRACTION.pattern}|1\.?", re.IGNORECASE)
_STRESSED_VOWEL = re.compile(r"(?:A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]", re.IGNORECASE)


def read_lexicon(path: Path, keep_stress: bool = False) -> Lexicon:
    """Read a dictionary, whose form is told from its content. A spreadsheet's CSV will do too.

    Variant numbers, output symbols and pause phones are dropped, as are CMU's stress marks unless
    they are to be kept.
    """
    numbered = enumerate(map(_without_comment, read_text(path).split("\n")), 1)
    lines = as_plain_lines(path, {n: line for n, line in numbered if line.strip().strip(",;")})
    rows = _rows({number: _cells(line) for number, line in lines.items()})
    require(rows, f"{path}: holds no pronunciations; write a word and its phones on each line")
    refuse_all(
        [
            f"{path}, line {number}: {word} has no phones; add them after a space or a tab"
            for number, (word, fields) in rows.items()
            if not fields or (fields != ["1"] and all(map(_PROBABILITY.fullmatch, fields)))
        ],
        "lines cannot be used",
    )

    # In X-SAMPA, 1 is a phone. So it is a probability only where others show that column.
    firsts = [fields[0] for _, fields in rows.values()]
    is_one_a_phone = not all(map(NUMBER.fullmatch, firsts)) and not any("." in f for f in firsts)

    def weighted(fields: list[str]) -> tuple[float, list[str]]:
        # Kaldi and the Montreal Forced Aligner may add three numbers about pauses.
        has_four = len(fields) > 4 and all(map(NUMBER.fullmatch, fields[:4]))
        is_phone = is_one_a_phone and fields[0] == "1" and not has_four
        if is_phone or not _PROBABILITY.fullmatch(fields[0]):
            return 0.0, fields
        phones = list(dropwhile(_FRACTION.fullmatch, fields[4 if has_four else 1 :]))
        # A negative number is a logarithm already, and one above 1 is a count, which is not used.
        number = min(float(fields[0]), 1)
        return number if number < 0 else math.log(max(number, 1e-10)), phones

    entries = [(word, *weighted(fields)) for word, fields in rows.values()]
    renamed = _plain_phones({phone for _, _, phones in entries for phone in phones})
    if keep_stress:
        renamed = {phone: phone for phone in renamed}
    return Lexicon(
        (word, Pronunciation(tuple(filter(None, map(renamed.get, phones))), weight))
        for word, weight, phones in entries
    )


def _without_comment(line: str) -> str:
    has_mark = "#" in line or ";" in line
    return (_COMMENT.sub(_kept_if_cell, line) if has_mark else line).rstrip()


def _kept_if_cell(comment: re.Match[str]) -> str:
    """Keep a spreadsheet's error, such as #N/A, so that it is reported."""
    return comment[0] if re.match(r"\t#[A-Z/0]+[!?]?\t", comment[0]) else ""


def _cells(line: str) -> list[list[str]]:
    """Return the words in each of a line's cells, which tabs part."""
    line = _OUTPUT_SYMBOL.sub(" ", line, count=1) if "[" in line else line
    cells = filter(None, map(str.strip, line.split("\t")))
    return [_unwrapped(cell).split() or [cell] for cell in cells]


def _unwrapped(cell: str) -> str:
    """Take off a spreadsheet's quotes, or the slashes or brackets that go round a transcription."""
    marks = cell[0] + cell[-1]
    is_wrapped = marks in ('""', "//") or (marks == "[]" and " " in cell)
    return cell[1:-1] if is_wrapped and len(cell) > 2 else cell


def _rows(lines: dict[int, list[list[str]]]) -> dict[int, tuple[str, list[str]]]:
    """Return each line's word, with its probabilities and phones."""
    wide = [cells for cells in lines.values() if len(cells) > 2]
    has_remarks = 2 * sum(len(cells[1]) > 1 for cells in wide) > len(wide)
    phones = {field for cells in lines.values() for cell in cells[1:] for field in cell}
    in_capitals, rows = 2 * sum(map(str.isupper, phones)) > len(phones), {}
    for number, ((word, *first), *others) in lines.items():
        # Before a tab, a word may hold spaces, unless what follows them is surely not part of it.
        shouted = in_capitals and word.islower() and "".join(first).isupper()
        if (
            first
            and others
            and not (shouted or phones.issuperset(first) or _PROBABILITY.fullmatch(first[0]))
        ):
            word, first = " ".join([word, *first]), []
        kept = others[:1] if has_remarks else others
        rows[number] = _plain_word(word), first + [field for cell in kept for field in cell]
    return rows


def _plain_word(word: str) -> str:
    word = _VARIANT_NUMBER.sub("", word) if word[-1] == ")" else word
    if len(word) > 2 and word[0] == word[-1] == '"':
        word = word[1:-1]
    return without_escapes(word.encode()).decode(errors="replace") if "\\" in word else word


def _plain_phones(phones: set[str]) -> dict[str, str]:
    """Map phones to their names without CMU's stress marks, and leave out pauses.

    Pauses are Kanosa's to place, and stress marks would only thin the data.
    """
    numbered = {phone for phone in phones if phone[-1].isdigit()}
    stressed = numbered if all(map(_STRESSED_VOWEL.fullmatch, numbered)) else set()
    return {
        phone: phone[:-1] if phone in stressed else phone
        for phone in phones
        if phone.lower() not in PAUSE_PHONES
    }
