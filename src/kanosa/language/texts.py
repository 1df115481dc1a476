"""Sentences from plain text."""

import re
from collections.abc import Iterable
from itertools import chain

from kanosa.language.labels import usual_spellings, words_of
from kanosa.language.ngram import END, START

_TITLES = r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|vs))(?<!\bMrs)"
_SENTENCE_END = re.compile(rf"""{_TITLES}\.+['"”)]*\s|[!?।॥؟。]+['"”)]*""")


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
