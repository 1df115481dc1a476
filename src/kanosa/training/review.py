"""What a teacher should know of a lesson: takes that disagree, and words that sound alike."""

import logging
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from kanosa.arrays import Floats, Ragged, unit_rows
from kanosa.decoding.isolated import Ranking, WordSearch
from kanosa.hmm import em
from kanosa.hmm.graph import Graph
from kanosa.hmm.initial import mean_and_spread
from kanosa.language.labels import is_counter_example
from kanosa.language.network import one_word_of
from kanosa.model.model import Model
from kanosa.training.dataset import Dataset
from kanosa.training.shards import Shard
from kanosa.training.topology import SILENCE_STATE

_LEAST_AGREEMENT = 0.55  # As a share of the usual.
_ALIKE_FIT = {"encoder": 2.4, "gmm": 0.0, "vq": 2.2}  # About the least for one word taught twice.
_DOUBTFUL = 0.15
_SHOWN = 20
_log = logging.getLogger(__name__)


def review(model: Model, dataset: Dataset, rehearsal: Mapping[str, Ranking]) -> None:
    _tell(
        "These takes sound unlike the others of their word. Listen, and replace any that is wrong",
        odd_takes(model, dataset),
    )
    _tell(
        "These sound alike, and may be confused. Record more takes, or choose another word",
        [" and ".join(pair) for pair in alike_words(model, rehearsal)],
    )


def _tell(heading: str, lines: Sequence[str]) -> None:
    if lines:
        rest = [f"and {len(lines) - _SHOWN:,} more"] * (len(lines) > _SHOWN)
        _log.warning("\n  ".join([f"{heading}:", *lines[:_SHOWN], *rest]))


def alike_words(model: Model, rehearsal: Mapping[str, Ranking]) -> list[tuple[str, ...]]:
    """Pairs of which one fits the other's takes as if they were its own; the closest first."""
    fits: dict[tuple[str, ...], float] = {}
    for word, ranking in rehearsal.items():
        if found := likeness(model, word, ranking):
            rival, fit = found
            fits[
                (word, "one of the others")
                if is_counter_example(rival)
                else tuple(sorted((word, rival)))
            ] = fit
    return sorted(fits, key=lambda pair: -fits[pair])


def likeness(model: Model, word: str, ranking: Ranking) -> tuple[str, float] | None:
    """The other word that fits this one's takes as if they were its own, and how well."""
    evidence, winners = ranking.evidence, np.array([words[0] for words in ranking.words], object)
    is_rival = (winners == word) | (evidence.lead < 0)
    fits = evidence.fit - evidence.lead * is_rival
    middle = fits.argsort()[len(fits) // 2]
    rival = ranking.rivals[middle] if is_rival[middle] else winners[middle]
    return (
        (rival, float(fits[middle]))
        if rival and fits[middle] > _ALIKE_FIT[model.kind.method]
        else None
    )


def review_additions(model: Model, dataset: Dataset) -> None:
    """New takes of old words, before the model has learnt from them."""
    doubtful, search_for = [], lru_cache(1)(lambda word: WordSearch(model, [word]))
    for shard in dataset.shards:
        word, frames = shard.word, model.acoustic.transformed(dataset.features.takes(shard).frames)
        results = search_for(word)(frames, [0.0] * len(frames))
        pairs = zip(shard.recordings, results, strict=True)
        doubtful += [f"{r.name} ({word})" for r, result in pairs if result.confidence < _DOUBTFUL]
    _tell(
        "These takes sound unlike the word that the model has. Listen, and if any is wrong, "
        "remove the word and add it again",
        doubtful,
    )


def odd_takes(model: Model, dataset: Dataset) -> list[str]:
    """The worst first."""
    words = [word for word, own in dataset.words.items() if own.takes > 1 and word in model.takes]
    if not words:
        return []
    graphs = dict(zip(words, model.compile([one_word_of([w]) for w in words]).graphs, strict=True))
    centre, spread = np.array(mean_and_spread(dataset.moments), np.float32)
    if model.kind.method == "encoder":  # Its frames are on one scale, and centred on all speech.
        centre, spread = 0, 1

    features = dataset.features

    def agreements(shard: Shard) -> Floats:
        if not (graph := graphs.get(str(shard.word))):
            return np.empty(0)
        return _agreements(model, graph, features.takes(shard).frames, centre, spread + 1e-6)

    found = np.concatenate(list(dataset.map(agreements)))
    recordings = [r for own in dataset.shards if own.word in graphs for r in own.recordings]
    odd = found.argsort()[: (found < _LEAST_AGREEMENT * np.median(found)).sum()]
    return [f"{recordings[index].name} ({recordings[index].text})" for index in odd]


def _agreements(
    model: Model, graph: Graph, takes: Ragged, centre: Floats, spread: Floats
) -> Floats:
    """For each take, the mean cosine of its frames to the other takes' in the same states."""
    frames = takes.stretched_to(len(graph.states))
    posteriors = em.VITERBI.occupancy(
        model.acoustic.parameters, em.Batch(graph, model.acoustic.transformed(frames))
    ).posteriors
    spoken = posteriors.states != SILENCE_STATE
    at, states = posteriors.frames[spoken], posteriors.states[spoken]
    take = frames.offsets.searchsorted(at, side="right") - 1
    firsts = np.flatnonzero(np.diff(states, prepend=-1) | np.diff(take, prepend=-1))
    segments = np.add.reduceat(unit_rows((frames.values[at] - centre) / spread), firsts)
    membership = (np.unique(states)[:, None] == states[firsts]).astype(np.float32)
    fellows = unit_rows(membership.T @ (membership @ segments) - segments)
    sums = np.bincount(take[firsts], np.vecdot(segments, fellows), len(frames))
    return np.asarray(sums / np.bincount(take, minlength=len(frames)).clip(1))
