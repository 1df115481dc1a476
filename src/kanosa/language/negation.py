"""The words by which an answer turns an option down, in each language that stories know."""

from typing import NamedTuple


class Negation(NamedTuple):
    """How one language says no."""

    words: tuple[str, ...]
    follows: bool
    """Whether the word comes after what it negates, as in "जंगल नको". English puts it before."""
    neutral: tuple[str, ...]
    """Phrases that hold a negating word, or sound like one, but neither negate nor choose."""


_NEGATIONS = {
    "en": Negation(
        ("not", "don't", "never", "won't"), False, ("don't know", "not sure", "want", "went")
    ),
    "mr": Negation(("नको", "नाही"), True, ("माहित नाही", "मला माहित नाही")),
    "hi": Negation(("नहीं", "मत"), True, ("पता नहीं", "मुझे नहीं पता", "मालूम नहीं")),
}
_EPITRAN_CODES = {"eng": "en", "mar": "mr", "hin": "hi"}


def negation_in(language: str) -> Negation:
    """Return the negation of a language, by espeak-ng's code or epitran's. It may have no words."""
    code = language.lower().split("-")[0]
    return _NEGATIONS.get(_EPITRAN_CODES.get(code, code), Negation((), False, ()))
