"""What the search remembers of its paths: chains of *steps*, which share their beginnings."""

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.hmm.graph import NONE
from kanosa.jit import inlined, kernel

BACKPOINTER = np.dtype(
    [("label", "i4"), ("previous", "i4"), ("frame", "i4"), ("rival", "i4"), ("score", "f8")]
)
"""A labelled arc, how many frames lay behind the path when it took it, and its score then."""

JOIN = -2
"""The label of a step where paths met: the `rival` lost to the `previous`, by `score`."""


@inlined
def add_backpointer(
    backpointers: Array, at: int, label: int, previous: int, frame: int, score: float
) -> None:
    step = backpointers[np.uintp(at)]
    step["label"], step["previous"], step["frame"], step["score"] = label, previous, frame, score


@kernel
def pruned(
    backpointers: Array, ends: Integers, losses: Floats, beam: float, room: int
) -> tuple[Array, Integers, int]:
    """Keep the steps on ways to the `ends` that lose no more than `beam`, with their `losses`.

    Returns a new backpointers with at least `room` to spare, each old step's new place, and the length.
    """
    # One slot more, so that NONE, as the index -1, has a place and maps to NONE.
    least_loss, moved = (
        np.full(len(backpointers) + 1, np.inf),
        np.full(len(backpointers) + 1, NONE, np.int32),
    )
    for index, end in enumerate(ends):
        least_loss[end] = min(least_loss[end], losses[index])
    kept = 0
    for index in range(len(backpointers) - 1, -1, -1):
        step, loss = backpointers[index], least_loss[index]
        if loss <= beam:
            kept += 1
            least_loss[step["previous"]] = min(least_loss[step["previous"]], loss)
            if step["label"] == JOIN:
                least_loss[step["rival"]] = min(least_loss[step["rival"]], loss + step["score"])

    tidy, kept = np.empty(kept + (kept + room if room else 0), BACKPOINTER), 0
    for index in range(len(backpointers)):
        step, loss = backpointers[index], least_loss[index]
        if loss > beam:
            continue
        if step["label"] == JOIN and loss + step["score"] > beam:
            moved[index] = moved[step["previous"]]
            continue
        tidy[kept] = step
        tidy[kept]["previous"] = moved[step["previous"]]
        tidy[kept]["rival"] = moved[step["rival"]] if step["label"] == JOIN else NONE
        moved[index], kept = kept, kept + 1
    return tidy, moved, kept


@kernel
def grown(records: Array, needed: int) -> Array:
    if needed <= len(records):
        return records
    larger = np.empty(2 * needed, records.dtype)
    for index in range(len(records)):
        larger[index] = records[index]
    return larger
