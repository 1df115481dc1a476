"""When two labels are the same word."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

# Zero-width spaces and direction marks come along with pasted text. Joiners are not among them:
# one tells the Marathi for "valleys" from that for "sea".
_INVISIBLE = dict.fromkeys(
    [0xAD, 0x200B, 0x200E, 0x200F, *range(0x202A, 0x202F), 0x2060, *range(0x2066, 0x206A), 0xFEFF]
)


def normalised(label: str) -> str:
    """Composed characters and single plain spaces, so that labels that look alike are alike."""
    return " ".join(unicodedata.normalize("NFC", label.translate(_INVISIBLE)).split())


def word_key(label: str) -> str:
    """The same for yes, Yes and YES. Capitals inside a word, as in transliterated taL, count."""
    words = unicodedata.normalize("NFKC", normalised(label)).split()
    return " ".join(w.lower() if w.isupper() or w[1:] == w[1:].lower() else w for w in words)


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to the commonest spelling of its word."""
    counts = Counter(labels)
    usual = {word_key(label): normalised(label) for label, _ in reversed(counts.most_common())}
    return {label: usual[word_key(label)] for label in counts}
