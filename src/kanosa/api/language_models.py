"""Estimating an n-gram from whatever holds sentences."""

import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from kanosa.corpus import Recording, read_corpus
from kanosa.errors import naming, require
from kanosa.files import PathLike, text_lines
from kanosa.language.arpa import MOST_GRAMS, write_arpa
from kanosa.language.labels import folded, words_of
from kanosa.language.ngram import NGram
from kanosa.language.smoothing import estimate
from kanosa.language.texts import sentences_of, transcripts_of
from kanosa.outputs import NGRAM, require_replaceable

_MOST_CHARACTERS = 30_000_000
_MANIFEST_HEADER = re.compile(r"""(?:^|[,;|\t])[\s"]*audio[\s"]*(?:[,;|\t]|$)""", re.IGNORECASE)


def lm(
    source: PathLike | Iterable[str | Recording],
    output: PathLike,
    order: int = 3,
    words: PathLike | Iterable[str] = (),
) -> NGram:
    """Write an ARPA n-gram of a corpus's transcripts, a text file's sentences, or a list of either.

    `words` adds words that the sentences may lack: a list, or a file.
    """
    inputs = [each for each in (source, words) if isinstance(each, str | os.PathLike)]
    require_replaceable(Path(output), NGRAM, inputs)
    if isinstance(source, str | os.PathLike):
        name, path = source, Path(source)
        texts = (
            [r.text for r in read_corpus(path)] if _is_corpus(path) else sentences_of(_lines(path))
        )
    else:
        name, texts = "the text", [each if isinstance(each, str) else each.text for each in source]
    sentences = list(filter(None, transcripts_of(texts)))
    said = {folded(word) for word in {word for sentence in sentences for word in sentence}}
    listed = _lines(Path(words)) if isinstance(words, str | os.PathLike) else words
    more = {folded(word): word for line in listed for word in words_of(line)}
    with naming(name):
        ngram = estimate(sentences, order, [word for key, word in more.items() if key not in said])
        grams = sum(len(each.grams) for each in ngram.orders)
        require(grams <= MOST_GRAMS, f"gives over {MOST_GRAMS:,} n-grams; choose a lower order")
    write_arpa(ngram, Path(output))
    return ngram


def _is_corpus(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() in (".csv", ".tsv"):
        return True
    top = [line.strip() for _, line in islice(text_lines(path), 20)]
    return any(_MANIFEST_HEADER.search(line) and "text" in line.lower() for line in top)


def _lines(path: Path) -> list[str]:
    lines, size = [], 0
    for _, line in text_lines(path):
        lines.append(line)
        size += len(line)
        require(
            size <= _MOST_CHARACTERS, f"{path}: passes the limit of {_MOST_CHARACTERS:,} characters"
        )
    return lines
