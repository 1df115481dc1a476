"""Ways to cut one corpus into recordings to train on and recordings to test on."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from kanosa.corpus.recording import Recording
from kanosa.errors import KanosaError, require

Split = Literal["random", "speakers", "each-speaker"]

_TEST_SHARE = 0.3


class Fold(NamedTuple):
    """One division of a corpus into a training set and a test set."""

    train: list[Recording]
    test: list[Recording]


def folds(
    recordings: Sequence[Recording],
    split: Split,
    seed: int = 0,
    originals: Mapping[Recording, Recording] | None = None,
    by_text: bool = True,
) -> list[Fold]:
    """Return one fold that holds out 30% of takes or of speakers, or a fold for each speaker.

    A random split draws from each text's takes if `by_text`, and else from all. Duplicates go where
    their `originals` do.
    """
    originals = originals or {}
    random = np.random.default_rng(seed)

    def fold(is_test: Callable[[Recording], bool]) -> Fold:
        return Fold(
            [r for r in recordings if not is_test(r)], [r for r in recordings if is_test(r)]
        )

    if split == "random":
        by_word = defaultdict(list)
        for recording in dict.fromkeys(originals.get(r, r) for r in recordings):
            by_word[recording.text if by_text else ""].append(recording)
        held_out = {takes[i] for takes in by_word.values() for i in _drawn(len(takes), random)}
        require(held_out, "a random split needs at least two takes of a word")
        return [fold(lambda recording: originals.get(recording, recording) in held_out)]

    speakers = sorted({recording.speaker for recording in recordings})
    require(
        len(speakers) > 1 and all(speakers),
        f"--split {split} needs two or more speakers, and one for every recording: "
        "give a manifest a speaker column, or use folders WORD/SPEAKER/",
    )
    if split == "speakers":
        unheard = {speakers[i] for i in _drawn(len(speakers), random)}
        return [fold(lambda recording: recording.speaker in unheard)]
    if split == "each-speaker":
        return [fold(lambda r, s=speaker: r.speaker == s) for speaker in speakers]  # type: ignore[misc]
    raise KanosaError(f"the split must be random, speakers or each-speaker, not {split}")


def _drawn(count: int, random: np.random.Generator) -> list[int]:
    """Draw the test share of `count` indices: none of one, and otherwise at least one."""
    return list(random.permutation(count)[: round(_TEST_SHARE * count)])
