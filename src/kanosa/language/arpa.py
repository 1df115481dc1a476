"""N-grams in the ARPA text format."""

import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.errors import KanosaError, require
from kanosa.files import text_lines, write_text
from kanosa.language.labels import normalised
from kanosa.language.ngram import END, NEVER, START, NGram, Order
from kanosa.language.smoothing import MOST_ORDER

MOST_GRAMS = 10_000_000
_COUNT = re.compile(r"ngram\s*(\d{1,3})\s*=\s*(\d{1,15})", re.IGNORECASE)
_SECTION = re.compile(r"\\(\d{1,3})-grams:|\\end\\", re.IGNORECASE)
_BLANKS = " \t\r\n"  # Other spaces, such as the no-break one, may be part of a word.
_FIELD = re.compile(f"[^{_BLANKS}]+")
_LN10 = math.log(10)


class _Section:
    def __init__(self, length: int) -> None:
        self.length, self.words, self.weights = length, array("i"), array("d")

    def add(self, fields: list[str], numbers: dict[str, int]) -> None:
        length = self.length
        if not length < len(fields) <= length + 2:
            raise KanosaError(f"should hold a number, {length} words and perhaps another number")
        try:
            probability, backoff = float(fields[0]), float((*fields, "0")[length + 1])
        except ValueError:
            raise KanosaError("has a word where a number such as -1.25 should be") from None
        if not (probability < 1e-4 and backoff < math.inf):
            raise KanosaError("has a number that cannot be the logarithm of a probability")
        self.weights.extend((probability, backoff))
        if length == 1:
            require(fields[1] not in numbers, f"lists {fields[1]} a second time; keep one")
            numbers[fields[1]] = len(numbers)
        try:
            self.words.extend([numbers[word] for word in fields[1 : length + 1]])
        except KeyError as error:
            raise KanosaError(f"has the word {error.args[0]}, which no 1-gram lists") from None

    def arrays(self) -> tuple[Integers, Floats]:
        weights = np.maximum(np.array(self.weights).reshape(-1, 2) * _LN10, NEVER)
        return np.array(self.words, np.int32).reshape(-1, self.length), weights


def read_arpa(path: Path) -> NGram:
    """Read a back-off n-gram, and turn the file's logarithms to base 10 into natural ones."""
    lines = ((number, text) for number, line in text_lines(path) if (text := line.strip(_BLANKS)))
    # Prose may come first, and may mention \data\ in passing.
    require(
        any(text.lower() == "\\data\\" for _, text in lines),
        f"{path}: is not an ARPA n-gram: no line reads \\data\\; make one with kanosa lm",
    )
    promised: dict[int, int] = {}
    numbers: dict[str, int] = {}
    sections: list[_Section] = []
    for number, text in lines:
        try:
            if text[0] == "\\" and (heading := _SECTION.fullmatch(text)):
                if not heading[1]:
                    break
                expected = len(sections) + 1
                require(int(heading[1]) == expected, f"should be \\{expected}-grams:")
                require(expected in promised, f"needs a line ngram {expected}=… after \\data\\")
                sections.append(_Section(expected))
            elif sections:
                sections[-1].add(_FIELD.findall(text), numbers)
                if len(sections[-1].weights) > 2 * promised[len(sections)]:
                    raise KanosaError(f"is one {len(sections)}-gram more than \\data\\ lists")
            elif count := _COUNT.fullmatch(text):
                promised[int(count[1])] = int(count[2])
                require(
                    sum(promised.values()) <= MOST_GRAMS and max(promised) <= MOST_ORDER,
                    f"passes the limit of {MOST_GRAMS:,} n-grams or order {MOST_ORDER}; prune it",
                )
            else:
                raise KanosaError("should be ngram N=COUNT, or \\1-grams:")
        except KanosaError as error:
            raise KanosaError(f"{path}, line {number}: {error}") from None

    found = {section.length: len(section.weights) // 2 for section in sections}
    for length, count_promised in promised.items():
        held = f"holds {found.get(length, 0):,} of its {count_promised:,} {length}-grams"
        require(found.get(length, 0) == count_promised, f"{path}: {held}; is it cut short?")
    require(numbers, f"{path}: lists no words")
    return _complete(list(map(_word, numbers)), [section.arrays() for section in sections])


def _word(field: str) -> str:
    if field.lower() in (START, END):
        return field.lower()
    return normalised(field).replace(" ", "\N{NO-BREAK SPACE}") or field


def _complete(words: list[str], tables: list[tuple[Integers, Floats]]) -> NGram:
    """Sort, and add the shorter grams that pruning took from under longer ones."""
    implied: Integers = np.empty((0, len(tables)), np.int32)
    for index in reversed(range(len(tables))):
        grams, weights = tables[index]
        grams = np.concatenate((grams, implied))
        weights = np.concatenate((weights, np.tile([np.nan, 0], (len(implied), 1))))
        order = np.lexsort(grams.T[::-1])
        order = order[np.diff(grams[order], axis=0, prepend=-1).any(axis=1)]
        tables[index], implied = (grams[order], weights[order].astype("f4")), grams[order, :-1]

    orders: list[Order] = []
    for grams, weights in tables:
        if (unlisted := np.isnan(weights[:, 0])).any():
            listed = Order(grams[~unlisted], *weights[~unlisted].T)
            weights[unlisted, 0] = NGram(words, [*orders, listed]).log_probabilities(
                grams[unlisted]
            )
        orders.append(Order(grams, *weights.T.copy()))
    return NGram(words, orders)


def write_arpa(ngram: NGram, path: Path) -> None:
    """Write a back-off n-gram, which is compressed if the name ends in .gz."""
    write_text(path, "\n".join(_lines(ngram)))


def _lines(ngram: NGram) -> Iterator[str]:
    yield "\\data\\"
    yield from (f"ngram {n}={len(order.grams)}" for n, order in enumerate(ngram.orders, 1))
    for length, order in enumerate(ngram.orders, 1):
        yield f"\n\\{length}-grams:"
        for gram, probability, backoff in zip(*(each.tolist() for each in order), strict=True):
            line = f"{probability / _LN10:.5f}\t{' '.join([ngram.words[word] for word in gram])}"
            yield f"{line}\t{backoff / _LN10:.5f}" if backoff else line
    yield "\n\\end\\\n"
