"""Counter-examples: recordings of what is not a command.

They train garbage words, which compete in the search as other words do, and are never reported.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from kanosa.audio.clips import NotAWordError, working_rate
from kanosa.corpus import Recording
from kanosa.corpus.reading import Inputs, read_all_inputs
from kanosa.errors import KanosaError, refuse_all, require
from kanosa.language.labels import COUNTER_EXAMPLE, word_key
from kanosa.notices import warn

MOST_COUNTER_EXAMPLES = 1000
_log = logging.getLogger(__name__)


def read_counter_examples(
    inputs: Inputs,
    recordings: Sequence[Recording],
    known: Iterable[str] = (),
    garbage_words: Sequence[str] = (),
) -> list[Recording]:
    """Return the audible counter-examples, each with the name of its garbage word as its text.

    Those with the same text share a garbage word, and the rest get one each. None may be among the
    `recordings` or of a `known` word. The names of the model's `garbage_words` are not used again.
    """
    examples = sorted(read_all_inputs(inputs), key=lambda r: (r.text, str(r.audio), r.start))
    if not examples:
        return []
    words = set(map(word_key, {*known, *(recording.text for recording in recordings)}))
    files = {(recording.audio.resolve(), recording.start) for recording in recordings}
    clashes = [
        r
        for r in examples
        if word_key(r.text or r.audio.parent.name) in words or (r.audio.resolve(), r.start) in files
    ]
    advice = "is among the others, but is a take of a taught word; keep it in one place"
    refuse_all([f"{example.name}: {advice}" for example in clashes], "others cannot be used")

    keys = [word_key(example.text) or example for example in examples]
    free = (name for name in map(COUNTER_EXAMPLE.format, count()) if name not in garbage_words)
    names = dict(zip(dict.fromkeys(keys), free, strict=False))
    require(
        len(garbage_words) + len(names) <= MOST_COUNTER_EXAMPLES,
        f"the others pass the limit of {MOST_COUNTER_EXAMPLES:,}; "
        "keep those that were taken for a word",
    )
    labelled = (replace(r, text=names[k]) for r, k in zip(examples, keys, strict=True))
    return list(filter(_is_audible, labelled))


def _is_audible(example: Recording) -> bool:
    try:
        sound = example.read()
        example.clip(sound, working_rate(sound.rate))
    except NotAWordError as error:
        if error.reason == "too long":
            advice = "cut out what was taken for a word, or give it as --noise instead"
            raise KanosaError(f"{example.name}: is too long for an example; {advice}") from error
        warn(_log, "Refused without being learnt", [f"{example.name}: is {error.reason}"])
        return False
    return True
