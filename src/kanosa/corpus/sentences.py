"""Whether a corpus holds running speech, or takes of words and fixed phrases."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from kanosa.corpus.recording import Recording
from kanosa.language.labels import folded, words_of

_MOST_PHRASES_SAID_ONCE = 20
_MOST_WORDS_A_PHRASE = 8
_LEAST_TAKES = 3


def holds_sentences(recordings: Sequence[Recording]) -> bool:
    """Tell whether the texts are running speech: long, or many and mostly said only once."""
    texts = Counter(recording.text for recording in recordings)
    phrases = [text for text in texts if " " in text]
    said_once = sum(texts[text] == 1 for text in phrases)
    if not phrases:
        return False
    is_long = median(text.count(" ") + 1 for text in phrases) > _MOST_WORDS_A_PHRASE
    return is_long or said_once > max(_MOST_PHRASES_SAID_ONCE, len(phrases) / 2)


def words_are_rare(recordings: Sequence[Recording]) -> bool:
    """Tell whether the median word has too few takes for a whole-word model."""
    takes = Counter(folded(word) for each in recordings for word in words_of(each.text))
    return median(takes.values() or [0]) < _LEAST_TAKES
