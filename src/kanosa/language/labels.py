"""What the words of a text are, and when two are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from kanosa.language.network import SILENCE

COUNTER_EXAMPLE = "<other {:04}>"
"""The pattern for the name of a counter-example: a word trained on something to be refused."""

# Zero-width spaces and direction marks come along with pasted text. Joiners are not among them:
# one tells the Marathi for "valleys" from that for "sea".
_INVISIBLE = dict.fromkeys(
    [0xAD, 0x200B, 0x200E, 0x200F, *range(0x202A, 0x202F), 0x2060, *range(0x2066, 0x206A), 0xFEFF]
)
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc", "'''")
_PUNCTUATION = '.,;:!?"()-\u2013…“”„«»¿¡।॥،؛؟。、\uff0c\uff01\uff1f'
_WORD_BREAK = re.compile(r" |—|--|[,;](?!\d)")


def normalised(label: str) -> str:
    """Return a label in Unicode's NFC with single spaces, so that what looks alike is alike."""
    return " ".join(unicodedata.normalize("NFC", label.translate(_INVISIBLE)).split())


def word_key(label: str) -> str:
    """Return a key that is the same for yes, Yes and YES.

    Capitals inside a word, as in transliterated taL, count.
    """
    words = unicodedata.normalize("NFKC", normalised(label)).split()
    return " ".join(w.lower() if w.isupper() or w[1:] == w[1:].lower() else w for w in words)


def folded(word: str) -> str:
    """Return a word without any capitals, and with one kind of apostrophe."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFKC", normalised(word)).translate(_APOSTROPHES).casefold()


def words_of(text: str) -> list[str]:
    """Split a text into its words, without the punctuation round them."""
    words = _WORD_BREAK.split(normalised(text).translate(_APOSTROPHES))
    bare = (word.strip(_PUNCTUATION) for word in words)
    quoteless = (w[1:-1].strip(_PUNCTUATION) if w[:1] == w[-1:] == "'" else w for w in bare)
    return list(filter(None, quoteless))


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
