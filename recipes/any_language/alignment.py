"""Forced alignment of the whole pool of speech, first by the English model and then by `any`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Scorer, Softmax
from kanosa.emissions.softmax import SCALE
from kanosa.hmm.alignment import align, widening_beams
from kanosa.language import ipa
from kanosa.language.borrowing import borrowed
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import transcript
from kanosa.model.compiling import compile_networks
from kanosa.model.inventory import LONG_PAUSE
from kanosa.model.model import Model
from kanosa.model.monophones import Monophones
from kanosa.workers import Workers, chunks
from recipes.any_language.states import STATES, states_of, topology
from recipes.any_language.transcripts import Transcript
from recipes.small_encoder.pools import Pool

FRAME = 320
"""The samples in a frame."""
UNKNOWN = -100
"""The state of a frame that has no transcript, or a doubtful one. PyTorch's losses ignore it."""

_WORST_SHARE = 0.04  # Some transcripts are of other words than were said.


class NearestEnglish:
    """Scores each state of `any` as the English states of its nearest phones, taken together."""

    def __init__(self, english: Model) -> None:
        softmax = english.acoustic.emissions
        assert isinstance(softmax, Softmax)
        monophones = Monophones(english.inventory, softmax)
        nearest = np.zeros((STATES, softmax.state_count), np.float32)
        nearest[0, english.inventory.pause_states] = 1
        for unit in ipa.UNITS:
            for phone in {p for way in borrowed([unit]) for p in way.units} or {LONG_PAUSE}:
                for state, own in zip(states_of(unit), monophones.units[phone].states, strict=True):
                    nearest[state, monophones.tied_states[own]] = 1
        self._softmax = softmax
        self._shares = csr_array(nearest / (nearest @ np.exp(softmax.log_priors))[:, None])

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Return the (frames, len(states)) scaled likelihoods."""
        ratios = self._shares @ np.exp(self._softmax.log_posteriors(frames)).T
        return np.ascontiguousarray(SCALE * np.log(ratios[states].T + 1e-6), np.float32)


class _Path(NamedTuple):
    first: int
    """The number of its first frame in the pool."""
    states: Integers
    fit: float


def aligned(
    pool: Pool, transcripts: Sequence[Transcript], model: Model, scorer: Scorer
) -> Integers:
    """Return the state of each frame of the pool. The `scorer` takes the frames of the `model`."""
    (inventory, transitions), beams = topology(model), widening_beams(model.search.beam)
    firsts, counts = -(-pool.starts.numpy() // FRAME), pool.lengths.numpy() // FRAME - 1

    def paths(numbers: Sequence[int]) -> list[_Path]:
        texts = [list(map(" ".join, transcripts[number].words)) for number in numbers]
        words = {word: (Pronunciation(tuple(word.split())),) for own in texts for word in own}
        spelt = replace(inventory, lexicon={**inventory.lexicon, **words})
        graphs, found = (
            compile_networks(list(map(transcript, texts)), spelt, transitions).graphs,
            [],
        )
        for number, graph in zip(numbers, graphs, strict=True):
            samples = pool.samples[firsts[number] * FRAME :][: counts[number] * FRAME] / 32768
            frames = model.acoustic.frames(Ragged.of([samples.numpy()])).values
            if path := align(graph, scorer, frames, beams):
                fit = float(path.frame_scores[path.states > 0].mean())
                found.append(_Path(firsts[number], path.states, fit))
        return found

    usable = [number for number, own in enumerate(transcripts) if own.words and counts[number] > 0]
    found = [path for some in Workers().map(paths, chunks(usable, 64)) for path in some]
    least = np.quantile([path.fit for path in found], _WORST_SHARE)
    states = np.full(len(pool.samples) // FRAME, UNKNOWN)
    states[0] = 0  # Pauses between excerpts have their origin there.
    for first, own, fit in found:
        states[first : first + len(own)] = own if fit >= least else UNKNOWN
    return states
