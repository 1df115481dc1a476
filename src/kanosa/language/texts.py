"""Sentences from plain text."""

import re
from collections.abc import Iterable
from itertools import chain, pairwise

from kanosa.language.labels import usual_spellings, words_of
from kanosa.language.ngram import END, START

_TITLES = r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|vs))(?<!\bMrs)"
_SENTENCE_END = re.compile(rf"""{_TITLES}\.+['"”)]*\s|[!?।॥؟。]+['"”)]*""")
_LEAST_WRAPPED_LINE = 40  # In characters. A shorter line is a heading, or ends a paragraph.


def transcripts_of(texts: Iterable[str]) -> list[list[str]]:
    """Return each text's words, with any that differ only in capitals spelt alike."""
    typed = [
        [word for word in words_of(text) if word.lower() not in (START, END)] for text in texts
    ]
    usual = usual_spellings(chain.from_iterable(typed))
    return [[usual[word] for word in words] for words in typed]


def sentences_of(lines: Iterable[str]) -> list[str]:
    """Split lines into sentences at their marks. Initials and short titles end none."""
    return [
        sentence for line in lines for sentence in _SENTENCE_END.split(line) if sentence.strip()
    ]


def punctuated_sentences(lines: Iterable[str]) -> list[str]:
    """Split lines as `sentences_of` does, but keep the marks, and rejoin prose that was wrapped.

    A text counts as wrapped if more of its sentences end within a line than at the end of one.
    """
    stripped = [line.strip() for line in lines]
    is_last = [end >= len(line) for line in stripped for end in _sentence_ends(f"{line} ")]
    is_wrapped = 2 * sum(is_last) < len(is_last)
    joined = "".join(
        f"{line} " if is_wrapped and len(line) >= _LEAST_WRAPPED_LINE else f"{line}\n"
        for line in stripped
    )
    return [
        sentence
        for line in joined.split("\n")
        for start, end in pairwise([0, *_sentence_ends(line), None])
        if (sentence := line[start:end].strip())
    ]


def _sentence_ends(line: str) -> list[int]:
    return [mark.end() for mark in _SENTENCE_END.finditer(line)]
