"""Reading Praat's TextGrid files, in the long or the short text format.

Both are the same sequence of numbers and quoted strings. All else in them is comment.
"""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from kanosa.errors import KanosaError, naming, require

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|![^\n]*|(?<!\S)([-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?)(?!\S)')
_ADVICE = "in Praat, use Save as text file, with UTF-8 or UTF-16 as the text writing preference"


class IntervalTier(NamedTuple):
    """A named tier, with the start, the end and the label of each of its intervals."""

    name: str
    intervals: list[tuple[float, float, str]]


class TextGrid(NamedTuple):
    """The time at which a TextGrid ends, and its tiers of intervals, but not those of points."""

    end: float
    tiers: list[IntervalTier]


def read_textgrid(path: Path) -> TextGrid:
    """Read a TextGrid, or raise KanosaError."""
    with naming(path):
        try:
            content = path.read_bytes()
            is_wide = content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
            return _parsed(content.decode("utf-16" if is_wide else "utf-8-sig"))
        except OSError as error:
            raise KanosaError(f"cannot be opened: {error.strerror}") from error
        except (ValueError, StopIteration, OverflowError) as error:
            raise KanosaError(f"is no TextGrid that can be read; {_ADVICE}") from error


def _parsed(text: str) -> TextGrid:
    tokens = (own[own.lastindex] for own in _TOKEN.finditer(text) if own.lastindex)

    def string() -> str:
        return next(tokens).replace('""', '"')

    def number() -> float:
        return float(next(tokens))

    is_textgrid = string().startswith("ooTextFile") and string() == "TextGrid"
    require(is_textgrid, f"is no TextGrid; {_ADVICE}")
    (_, end), tiers = (number(), number()), []
    for _ in range(int(number())):
        kind, name, _, _, count = string(), string(), number(), number(), int(number())
        if kind == "IntervalTier":
            tiers.append(IntervalTier(name, [(number(), number(), string()) for _ in range(count)]))
        else:
            for _ in range(count):
                number(), string()
    return TextGrid(end, tiers)
