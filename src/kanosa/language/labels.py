"""What the words of a text are, and when two are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from kanosa.language.network import SILENCE
from kanosa.language.orthography import APOSTROPHES, standard_spelling

COUNTER_EXAMPLE = "<other {:04}>"
"""The pattern for the name of a counter-example: a word trained on something to be refused."""

# Zero-width spaces and direction marks come along with pasted text. Joiners stay, as they change
# how a word is drawn.
_INVISIBLE = dict.fromkeys(
    [0xAD, 0x200B, 0x200E, 0x200F, *range(0x202A, 0x202F), 0x2060, *range(0x2066, 0x206A), 0xFEFF]
)
_PUNCTUATION = '.,;:!?"()-\u2013…“”„«»¿¡।॥،؛؟。、「」『』\uff0c\uff01\uff1f'
_OPENING, _CLOSING = re.sub("[-.\u2013]", "", _PUNCTUATION), re.sub("[-\u2013]", "", _PUNCTUATION)
_NUMBER = re.compile(r"[$£€₹]?\d")
_NUMBER_START = re.compile(r"(?<![-.\u2013])(?:[-\u2013]\.?|\.)$")
_WORD_BREAK = re.compile(r" |—|--|[,;](?!\d)")


def normalised(label: str) -> str:
    """Return a label in Unicode's NFC with single spaces, so that what looks alike is alike."""
    return " ".join(unicodedata.normalize("NFC", label.translate(_INVISIBLE)).split())


def word_key(label: str) -> str:
    """Return a key that is the same for yes, Yes, YES and "yes.", however the letters were typed.

    Capitals inside a word, as in transliterated taL, count.
    """
    typed = standard_spelling(normalised(label)).split()
    # A hyphen, or a point at the start, may be what tells two labels apart, as in A- and .net.
    words = list(filter(None, (w.lstrip(_OPENING).rstrip(_CLOSING) for w in typed))) or typed
    return " ".join(w.lower() if w.isupper() or w[1:] == w[1:].lower() else w for w in words)


def folded(word: str) -> str:
    """Return a word without any capitals, in its standard spelling."""
    if word.isascii():
        return word.lower()
    return standard_spelling(normalised(word)).casefold()


def words_of(text: str) -> list[str]:
    """Split a text into its words, without the punctuation round them."""
    words = map(_bare, _WORD_BREAK.split(normalised(text).translate(APOSTROPHES)))
    return list(filter(None, (_bare(w[1:-1]) if w[:1] == w[-1:] == "'" else w for w in words)))


def _bare(word: str) -> str:
    """Strip punctuation, but not the sign or the point that starts a number, as in -5 and .5."""
    bare = word.strip(_PUNCTUATION)
    if _NUMBER.match(bare) and (start := _NUMBER_START.search(word[: word.index(bare)])):
        return start[0].replace("\u2013", "-") + bare
    return bare


def is_counter_example(word: str) -> bool:
    """Tell whether a word is a counter-example, which competes but is never reported."""
    return word.startswith("<other ")


def label_fault(label: str) -> str | None:
    """Return why a normalised label cannot be a word, or None if it can."""
    if not label:
        return "has a blank label; say which word it holds"
    if label == SILENCE or is_counter_example(label):
        return f"has the label {label}, which is reserved; rename it"
    if "??" in label or "\ufffd" in label:
        return f"has the label {label}, whose letters were lost in saving; save it as CSV UTF-8"
    return None


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to the commonest spelling of its word."""
    counts = Counter(labels)
    usual = {word_key(label): normalised(label) for label, _ in reversed(counts.most_common())}
    return {label: usual[word_key(label)] for label in counts}
