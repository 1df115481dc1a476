"""Back-pointers: what the search remembers of its paths, for the backtrace and for lattices.

A path is a linked list of records, from its latest labelled arc back to its first, and paths share
their beginnings. These are the word link records of token passing. All lie in one array, in which a
record comes after those that it points to.
"""

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.hmm.graph import NONE
from kanosa.jit import inlined, kernel

BACKPOINTER = np.dtype(
    [("label", "i4"), ("previous", "i4"), ("frame", "i4"), ("rival", "i4"), ("score", "f8")]
)
"""A labelled arc that a path took, with the number of frames behind it and its score then.

`previous` is the index of the path's record before this one, or NONE.
"""

JOIN = -2
"""The label of a record where two paths were recombined, which is kept for the lattice.

The path in `rival` lost to the one in `previous`, and `score` is by how much.
"""


@inlined
def add_backpointer(
    backpointers: Array, at: int, label: int, previous: int, frame: int, score: float
) -> None:
    """Write a record at the index `at`, for which the caller has made room."""
    pointer = backpointers[np.uintp(at)]
    pointer["label"], pointer["previous"], pointer["frame"], pointer["score"] = (
        label,
        previous,
        frame,
        score,
    )


@kernel
def prune_backpointers(
    backpointers: Array, ends: Integers, losses: Floats, beam: float, room: int
) -> tuple[Array, Integers, int]:
    """Keep only the records on paths to the `ends` that come within `beam` of the best.

    This is both garbage collection and lattice pruning. `losses` says how far each end lies behind
    the best, and going through a rival adds to the loss. Returns a new array with at least `room`
    to spare, each old record's index in it, and the number of records kept.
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
        pointer, loss = backpointers[index], least_loss[index]
        if loss <= beam:
            kept += 1
            least_loss[pointer["previous"]] = min(least_loss[pointer["previous"]], loss)
            if pointer["label"] == JOIN:
                least_loss[pointer["rival"]] = min(
                    least_loss[pointer["rival"]], loss + pointer["score"]
                )

    compacted, kept = np.empty(kept + (kept + room if room else 0), BACKPOINTER), 0
    for index in range(len(backpointers)):
        pointer, loss = backpointers[index], least_loss[index]
        if loss > beam:
            continue
        if pointer["label"] == JOIN and loss + pointer["score"] > beam:
            moved[index] = moved[pointer["previous"]]
            continue
        compacted[kept] = pointer
        compacted[kept]["previous"] = moved[pointer["previous"]]
        compacted[kept]["rival"] = moved[pointer["rival"]] if pointer["label"] == JOIN else NONE
        moved[index], kept = kept, kept + 1
    return compacted, moved, kept


@kernel
def grow(records: Array, needed: int) -> Array:
    """Return the array if it has `needed` records, or else a copy with room for twice as many."""
    if needed <= len(records):
        return records
    larger = np.empty(2 * needed, records.dtype)
    for index in range(len(records)):
        larger[index] = records[index]
    return larger
