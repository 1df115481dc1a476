"""Statistical G2P: guessing pronunciations by a joint n-gram of letters and their phones.

Each letter of each entry of a lexicon is aligned with none, one or two phones, by Viterbi training.
Such a *pair* is a graphone of a joint-sequence model (Bisani and Ney, 2008). A 6-gram over pairs is
estimated, and the speech search finds the pairs q that spell a new word and maximise the product of
P(q_i | q_{i-5} ... q_{i-1}).
"""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, members, offsets_of, positions
from kanosa.errors import require
from kanosa.hmm.building import GraphBuilder
from kanosa.hmm.graph import NONE
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.hmm.viterbi import ViterbiSearch
from kanosa.jit import kernel
from kanosa.language.labels import folded
from kanosa.language.lexicon import Entry
from kanosa.language.ngram import END, START
from kanosa.language.smoothing import estimate_from_numbers

_ORDER = 6
_ROUNDS = 4
_MOST_CELLS = 50_000_000
_PRUNING = Pruning(most_active=50)
_NO_TRANSITIONS = Transitions.of([left_to_right(1)])
_FIRST_PAIR = 2  # After START and END.


class LetterToSound:
    """A joint n-gram, which is trained on a lexicon's entries when it is made."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._letters, numbers, shape, pairs = _pair_entries(entries)
        kinds, pairs = _as_sentences(pairs)
        ngram = estimate_from_numbers([START, END, *map(str, kinds.tolist())], pairs, _ORDER)
        letter, *sounds = np.unravel_index(kinds, shape)
        symbols = ["", *numbers]
        self._sounds = [[symbols[n] for n in own if n] for own in zip(*sounds, strict=True)]

        self._first_pair = offsets_of(np.bincount(letter, minlength=shape[0]))
        pair_symbols = np.arange(len(kinds)) + _FIRST_PAIR
        self._automaton = ngram.histories(pair_symbols, np.zeros(len(kinds)), 1.0)

    def __call__(self, word: str) -> tuple[str, ...]:
        """Return a word's likeliest phones. Unknown letters are skipped, so there may be none."""
        numbers = [self._letters[letter] for letter in _letters(word) if letter in self._letters]
        known = np.array([n for n in numbers if self._first_pair[n] < self._first_pair[n + 1]], int)
        # Each letter is a frame, and is left by one arc for each of its pairs.
        builder = GraphBuilder(_NO_TRANSITIONS)
        nodes = builder.add_nodes([*[0] * (len(known) + 1), NONE])
        position, pair = members(self._first_pair, known)
        builder.add_arcs([0, nodes[-2]], nodes[[0, -1]])
        builder.add_arcs(nodes[position], nodes[position + 1], labels=pair)
        search = ViterbiSearch(
            builder.build(nodes[-1:])[0], _PRUNING, count=5, automaton=self._automaton
        )
        frames = np.zeros((len(known) + 1, 1), np.float32)
        paths = search.feed(frames, np.array([len(frames)])).steps
        guesses = ([s for pair in path["label"] for s in self._sounds[pair]] for path in paths)
        return tuple(next(filter(None, guesses), ()))


def _pair_entries(
    entries: Iterable[Entry],
) -> tuple[dict[str, int], dict[str, int], tuple[int, int, int], Ragged]:
    """Return the numbers of letters and phones, the shape of a table of pairs, and the pairs."""
    spelt = [(_letters(word), units) for word, (units, _) in entries if units and word]
    alphabet, letters = _numbered([word for word, _ in spelt])
    numbers, phones = _numbered([units for _, units in spelt])
    shape = len(alphabet), len(numbers) + 1, len(numbers) + 1
    require(0 < np.prod(shape) <= _MOST_CELLS, "the lexicon has too many letters to guess from")
    return (
        alphabet,
        numbers,
        shape,
        _align_entries(letters, phones.with_values(phones.values + 1), shape),
    )


def _as_sentences(pairs: Ragged) -> tuple[Integers, Ragged]:
    """Return the pairs that occur, and each entry's by their rank, between START and END."""
    kinds = np.flatnonzero(np.bincount(pairs.values))
    ranks = kinds.searchsorted(pairs.values).astype(np.int32) + _FIRST_PAIR
    ends = np.column_stack((pairs.offsets[:-1], pairs.offsets[1:])).ravel()
    tokens = np.insert(ranks, ends, np.tile([0, 1], len(pairs)))
    return kinds, Ragged(tokens, offsets_of(pairs.lengths + 2))


def _letters(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFD", folded(word))


def _numbered(sequences: Sequence[Sequence[str]]) -> tuple[dict[str, int], Ragged]:
    numbers = {symbol: number for number, symbol in enumerate(sorted(set().union(*sequences)))}
    values = np.fromiter(map(numbers.__getitem__, chain.from_iterable(sequences)), np.int32)
    return numbers, Ragged(values, offsets_of(list(map(len, sequences))))


def _align_entries(letters: Ragged, phones: Ragged, shape: tuple[int, int, int]) -> Ragged:
    """Return each letter's index in a table by letter, first phone and second. Phone 0 is none."""
    possible = np.flatnonzero(phones.lengths <= 2 * letters.lengths)
    require(len(possible), "the lexicon's words have too many phones a letter to guess from")
    letters, phones = letters.picked(possible), phones.picked(possible)

    pairs = _uniform_alignment(letters, phones, shape)
    for _ in range(_ROUNDS):
        counts = np.bincount(pairs, minlength=np.prod(shape)).reshape(shape) + 0.01
        single = counts[:, :, 0] / counts[:, :, 0].sum(axis=1, keepdims=True)
        # A little is lent to silent letters and to double sounds, so that they can be found.
        smoothing = 0.01 * np.minimum(single[:, :, None] + single[:, None, :], 1) / shape[1]
        smoothing[:, 0, 0] = 0.01
        probabilities = counts / counts.sum(axis=(1, 2), keepdims=True) + smoothing
        pairs = _align(
            letters.values, letters.offsets, phones.values, phones.offsets, np.log(probabilities)
        )
    return letters.with_values(pairs)


def _uniform_alignment(letters: Ragged, phones: Ragged, shape: tuple[int, int, int]) -> Integers:
    """Pair each letter with the phone that lies as far through the word, as a flat start."""
    through = (positions(letters.lengths) + 0.5) * (phones.lengths / letters.lengths).repeat(
        letters.lengths
    )
    facing = phones.values[phones.offsets[:-1].repeat(letters.lengths) + through.astype(np.int32)]
    return np.asarray(np.ravel_multi_index((letters.values, facing, 0), shape))


@kernel
def _align(
    letters: Integers, word_at: Integers, phones: Integers, sound_at: Integers, weights: Floats
) -> Integers:
    """Return each letter's pair on the best alignment, for the pairs' log probabilities."""
    pairs, width = np.empty_like(letters), weights.shape[1]
    for index in range(len(word_at) - 1):
        word, sound = letters[word_at[index] : word_at[index + 1]], phones[sound_at[index] :]
        length = sound_at[index + 1] - sound_at[index]
        best = np.full((len(word) + 1, length + 1), -np.inf)
        taken, best[0, 0] = np.zeros(best.shape, np.int64), 0.0
        for i, letter in enumerate(word):
            for j in range(min(2 * i, length) + 1):
                for size in range(min(2, length - j) + 1):
                    first, second = sound[j] if size else 0, sound[j + 1] if size > 1 else 0
                    score = best[i, j] + weights[letter, first, second]
                    if score > best[i + 1, j + size]:
                        best[i + 1, j + size] = score
                        taken[i + 1, j + size] = (letter * width + first) * width + second
        for i in range(len(word), 0, -1):
            pair = pairs[word_at[index] + i - 1] = taken[i, length]
            length -= int(pair % width > 0) + int(pair // width % width > 0)
    return pairs
