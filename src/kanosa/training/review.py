"""What a teacher should know of her takes: those that disagree, and words that sound alike."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Ragged, unit_rows
from kanosa.confidence.verification import Verifier
from kanosa.decoding.isolated import IsolatedWordDecoder
from kanosa.hmm import em
from kanosa.hmm.graph import Graph
from kanosa.hmm.initial import mean_and_spread
from kanosa.language.labels import is_counter_example
from kanosa.language.network import one_word_of
from kanosa.model.model import Model
from kanosa.notices import MOST_SHOWN, warn
from kanosa.training.dataset import Dataset
from kanosa.training.shards import Shard
from kanosa.training.shortlists import shortlists
from kanosa.training.topology import SILENCE_STATE

_LEAST_AGREEMENT = 0.55  # Of a take with the others of its word, as a share of the usual.
_ALIKE = 0.8  # The confidence with which a word would be taken for another, were it not taught.
_DOUBTFUL = 0.15  # The confidence below which a new take is unlike its word.
_TAKES_TRIED = 3
_log = logging.getLogger(__name__)


class Rival(NamedTuple):
    """The word, or the counter-example, whose model fits another word's takes best."""

    word: str
    confidence: float
    """With which it would be accepted for them, if it had no competitor."""


def review(model: Model, dataset: Dataset) -> None:
    """Warn of takes that are unlike the others of their word, and of words that sound alike."""
    warn(
        _log,
        "These takes sound unlike the others of their word. Listen, and replace any that is wrong",
        odd_takes(model, dataset),
        MOST_SHOWN,
    )
    warn(
        _log,
        "These sound alike, and may be confused. Record more takes, or choose another word",
        _pairs(close_rivals(model, dataset)),
        MOST_SHOWN,
    )


def review_additions(model: Model, dataset: Dataset) -> None:
    """Warn of new takes that are unlike their word, before the model has learnt from them."""
    if not dataset.words:
        return
    decoder, doubtful = (
        IsolatedWordDecoder(model, list(dataset.words), among=list(dataset.words)),
        [],
    )
    for shard in dataset.shards:
        frames = model.acoustic.transformed(dataset.features.takes(shard).frames)
        pairs = zip(shard.recordings, decoder.fits(frames, str(shard.word)), strict=False)
        doubtful += [f"{take.name} ({shard.word})" for take, fit in pairs if fit < _DOUBTFUL]
    warn(
        _log,
        "These takes sound unlike the word that the model has. Listen, and if any is wrong, "
        "remove the word and add it again",
        doubtful,
        MOST_SHOWN,
    )


def close_rivals(model: Model, dataset: Dataset) -> dict[str, Rival]:
    """Return the dataset's words whose takes another word fits as if they were its own."""
    inventory, alike, verifier = model.inventory, shortlists(dataset), Verifier(model)
    features, everything = dataset.features, [*inventory.words, *inventory.counter_examples]
    if len(everything) < 2:
        return {}
    # Old words have no takes by which to be shortlisted, so all of them are tried.
    old = [word for word in everything if word not in dataset.words]
    whole = None if alike else IsolatedWordDecoder(model, everything, 2, verifier=verifier)

    def rival_of(shard: Shard) -> Rival | None:
        if is_counter_example(word := str(shard.word)):
            return None
        decoder = whole
        if not decoder:
            names = [n for n in dict.fromkeys((*old, word, *alike[word])) if n in inventory.lexicon]
            decoder = IsolatedWordDecoder(model, names, 2, among=names, verifier=verifier)
        takes = features.takes(shard).frames
        chosen = np.unique(np.linspace(0, len(shard.recordings) - 1, _TAKES_TRIED).astype(int))
        frames = model.acoustic.transformed(takes.picked(chosen))
        others = [
            other
            for own in decoder.n_best(frames).words
            for other in own[:2]
            if other not in ("", word)
        ]
        if not others:
            return None
        rival = max(others, key=others.count)
        return Rival(rival, float(np.median(decoder.fits(frames, rival))))

    rivals = dataset.map_words(rival_of).items()
    return {word: rival for word, rival in rivals if rival and rival.confidence > _ALIKE}


def _pairs(rivals: Mapping[str, Rival]) -> list[str]:
    """Name each word with its rival, once for each pair, and the closest pair first."""
    pairs = (
        [word, "one of the others"] if is_counter_example(rival) else sorted((word, rival))
        for word, (rival, _) in sorted(rivals.items(), key=lambda item: -item[1].confidence)
    )
    return list(dict.fromkeys(map(" and ".join, pairs)))


def odd_takes(model: Model, dataset: Dataset) -> list[str]:
    """Name the takes that are unlike the others of their word, the worst first."""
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
    """Return each take's mean cosine to the other takes' frames in the same states."""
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
