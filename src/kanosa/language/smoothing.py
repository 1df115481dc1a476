"""Estimating an n-gram by interpolated, modified Kneser-Ney smoothing (Chen and Goodman, 1998)."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, distinct, offsets_of, positions
from kanosa.errors import require
from kanosa.language.ngram import END, NEVER, START, NGram, Order

MOST_ORDER = 8
_USUAL_DISCOUNTS = np.array([0, 0.5, 1.0, 1.5])


def estimate(
    sentences: Sequence[Sequence[str]], order: int = 3, vocabulary: Iterable[str] = ()
) -> NGram:
    """Estimate an n-gram from sentences of words.

    Words of `vocabulary` that no sentence holds get the least probability.
    """
    require(1 <= order <= MOST_ORDER, f"the order must be 1 to {MOST_ORDER}")
    require(any(sentences), "there are no words to count")
    words = [START, END, *sorted({*vocabulary, *chain.from_iterable(sentences)} - {START, END})]
    numbers = {word: number for number, word in enumerate(words)}
    tokens = [numbers[word] for sentence in sentences for word in (START, *sentence, END)]
    lengths = [len(sentence) + 2 for sentence in sentences]
    return estimate_from_numbers(words, Ragged(np.array(tokens), offsets_of(lengths)), order)


def estimate_from_numbers(words: Sequence[str], sentences: Ragged, order: int) -> NGram:
    """Estimate an n-gram from sentences of word numbers, each from 0 (START) to 1 (END).

    With h' the history h without its first word, and the uniform distribution at the bottom:

        P(w | h) = (c(hw) - D(c(hw))) / sum_v c(hv) + gamma(h) P(w | h')
        gamma(h) = sum_v D(c(hv)) / sum_v c(hv)

    At the highest order c counts occurrences. Below that it is the continuation count: the number
    of different words that a gram follows. gamma becomes the back-off weight.
    """
    tokens, depth = (
        own.astype(np.int32) for own in (sentences.values, positions(sentences.lengths))
    )
    # For each order: its grams, how often each occurs, and its rows in the order below.
    grams = [np.arange(len(words), dtype=np.int32)[:, None]]
    counts = [np.bincount(tokens, minlength=len(words))]
    prefixes, suffixes, row_at = [np.zeros(len(words), int)], [np.zeros(len(words), int)], tokens
    for length in range(2, min(order, int(sentences.lengths.max())) + 1):
        at = np.flatnonzero(depth >= length - 1)
        firsts, groups = distinct(row_at[at - 1], tokens[at])
        prefixes.append(row_at[at[firsts] - 1])
        suffixes.append(row_at[at[firsts]])
        grams.append(np.column_stack((grams[-1][prefixes[-1]], tokens[at[firsts]])))
        counts.append(np.bincount(groups).astype(np.int32))
        row_at = np.zeros_like(tokens)
        row_at[at] = groups

    # A shorter gram counts the different words that it follows, unless none can come before it.
    for index, longer in enumerate(suffixes[1:]):
        followed = np.bincount(longer, minlength=len(counts[index]))
        counts[index] = np.where(grams[index][:, 0] == 0, counts[index], followed)
    counts[0][0] = 0

    probabilities, gammas = [np.array([1 / (len(words) - 1)])], []
    for count, prefix, suffix in zip(counts, prefixes, suffixes, strict=True):
        discount, histories = _discounts(count)[np.minimum(count, 3)], len(probabilities[-1])
        totals, discounted = (np.bincount(prefix, each, histories) for each in (count, discount))
        gammas.append(np.divide(discounted, totals, out=np.ones(histories), where=totals > 0))
        lower = gammas[-1][prefix] * probabilities[-1][suffix]
        probabilities.append((count - discount) / totals[prefix] + lower)

    backoffs = [*gammas[1:], np.ones(len(grams[-1]))]
    orders = [
        Order(own, np.log(probability, dtype="f4"), np.log(gamma, dtype="f4"))
        for own, probability, gamma in zip(grams, probabilities[1:], backoffs, strict=True)
    ]
    orders[0].log_probabilities[0] = NEVER
    return NGram(tuple(words), orders)


def _discounts(counts: Integers) -> Floats:
    """Return the discounts of counts of 0, 1, 2, and 3 or more.

    With n_k grams seen k times, D_k = k - (k + 1) Y n_{k+1} / n_k, where Y = n_1 / (n_1 + 2 n_2).
    Fixed values stand in where the data are too few for that.
    """
    times = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if times.min() == 0:
        return _USUAL_DISCOUNTS
    sizes = np.arange(1, 4)
    found = sizes - (sizes + 1) * times[0] / (times[0] + 2 * times[1]) * times[1:] / times[:-1]
    return np.append(0, found) if found.min() > 0.05 else _USUAL_DISCOUNTS
