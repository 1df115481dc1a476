"""Speaker adaptation: methods that each fit a model to one speaker, and can be chained.

Every method has the old model as its prior, so that little data makes little change.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.emissions import Accumulator, Emissions, Posteriors
from kanosa.emissions.clustering import kmeans, nearest
from kanosa.emissions.transforms import CmllrEstimator, applied, mean_transform
from kanosa.errors import require
from kanosa.hmm.alignment import StateAlignment, align, widening_beams
from kanosa.language.network import transcript
from kanosa.model.model import Model

# How many of the speaker's frames weigh as much as the old model.
_TRANSFORM_PRIOR, _CLASS_PRIOR, _SHIFT_PRIOR = 200.0, 500.0, 100.0
_FRAMES_A_CLASS, _MOST_CLASSES = 2_000, 16
_ALIGNMENTS = 2
_BLOCK_FRAMES = 5_000
_LEAST_MLLR_SECONDS, _VARIED_WORDS = 8, 25


class AdaptationUtterance(NamedTuple):
    """One recording of the speaker's, with the words that it holds or is thought to hold."""

    frames: Floats
    """The front end's frames, before the model's layers and transform."""
    words: Sequence[str]


class AdaptationData(NamedTuple):
    """The speaker's frames as a model reads them, with the state of each."""

    frames: Floats
    alignment: Integers

    def statistics(self, emissions: Emissions) -> Floats:
        """Return the emissions' table of statistics. Blocks of frames keep the memory small."""
        cuts = range(_BLOCK_FRAMES, len(self.alignment), _BLOCK_FRAMES)
        posteriors = map(Posteriors.from_alignment, np.split(self.alignment, cuts))
        parts = map(emissions.accumulate, np.split(self.frames, cuts), posteriors, strict=True)
        return Accumulator.total(parts, emissions.statistics_shape).sums


def cmllr_estimator(model: Model) -> Callable[[AdaptationData], Floats]:
    """Return a function from a speaker's data to the transform that fits them to the model."""
    estimator = CmllrEstimator(model.acoustic.emissions.as_gaussians())
    prior = estimator.expected_statistics(_TRANSFORM_PRIOR * _occupancy_shares(model))
    blocks = [estimator.dimension]
    return lambda data: estimator.transform(data.statistics(estimator) + prior, blocks)


def cmllr(model: Model, data: AdaptationData) -> Model:
    """Adapt by constrained MLLR (fMLLR), which is one linear transform of the frames.

    The matrix joins the model's own transform, and the bias goes to the means.
    """
    gaussians, old = model.acoustic.emissions.as_gaussians(), model.acoustic.transform
    transform = cmllr_estimator(model)(data).astype(np.float32)
    matrix = transform[:, 1:].T if old is None else old @ transform[:, 1:].T
    return model.with_acoustic(
        emissions=gaussians.replace(means=gaussians.means - transform[:, 0]),
        transform=np.ascontiguousarray(matrix),
        inverse=None,
    )


def mllr(model: Model, data: AdaptationData) -> Model:
    """Adapt the means by MLLR: speech and pauses, and then, given the data, regression classes."""
    gaussians, shares = model.acoustic.emissions.as_gaussians(), _occupancy_shares(model)
    is_pause = np.isin(np.arange(len(shares)), gaussians.rows_of(model.inventory.pause_states))
    of_speech = int((~is_pause).sum())
    count = min(len(data.alignment) // _FRAMES_A_CLASS, _MOST_CLASSES, of_speech // 100)
    levels = [is_pause.astype(int)]
    if count > 1:
        points = gaussians.means / np.sqrt(gaussians.covariances.mean(axis=0))
        centres = kmeans(points[~is_pause], count, np.random.default_rng(0))
        levels.append(np.where(is_pause, count, nearest(points, centres)))
    for classes in levels:
        statistics, means = data.statistics(gaussians), gaussians.means.copy()
        for own in np.unique(classes)[:, None] == classes:
            prior = gaussians.expected_statistics(_CLASS_PRIOR * shares / shares[own].sum())
            transform = mean_transform(gaussians, statistics + prior, own, [gaussians.dimension])
            means[own] = applied(transform, means[own])
        gaussians = gaussians.replace(means=means)
    return model.with_acoustic(emissions=gaussians)


def shift(model: Model, data: AdaptationData) -> Model:
    """Adapt by one bias, the speaker's average offset, so that words not heard gain too."""
    pauses = model.inventory.pause_states
    spoken = ~np.isin(data.alignment, pauses)
    frames, alignment = data.frames[spoken], data.alignment[spoken]
    moved = model.acoustic.emissions.shifted(frames, alignment, _SHIFT_PRIOR, pauses)
    return model.with_acoustic(emissions=moved)


def maximum_a_posteriori(model: Model, data: AdaptationData) -> Model:
    """Adapt by MAP: each state moves towards its frames, the further the more of them it has."""
    emissions = model.acoustic.emissions
    prior = np.full(emissions.statistics_shape[0], emissions.map_prior)
    for _ in range(emissions.map_rounds):
        emissions = emissions.map_updated(data.statistics(emissions), prior)
    return model.with_acoustic(emissions=emissions)


METHODS: dict[str, Callable[[Model, AdaptationData], Model]] = {
    "cmllr": cmllr,
    "mllr": mllr,
    "shift": shift,
    "map": maximum_a_posteriori,
}


def suitable_methods(
    model: Model, utterances: Sequence[AdaptationUtterance], transcribed: bool
) -> list[str]:
    """Choose the methods that suit the model and the data, in the order in which to apply them.

    MAP would learn the errors of a guessed transcript. Both it and a transform favour the words
    that were heard, so they need most of a whole-word model's words to have been said.
    """
    possible = model.acoustic.emissions.adaptation_methods
    if len(possible) == 1:
        return list(possible)
    frames = sum(len(utterance.frames) for utterance in utterances)
    said = {word for utterance in utterances for word in utterance.words}
    is_varied = model.kind.has_phones or len(said) >= min(0.8 * len(model.takes), _VARIED_WORDS)
    names = ["shift"]
    if is_varied and "cmllr" in possible:
        is_long = frames * model.acoustic.front_end.frame_seconds >= _LEAST_MLLR_SECONDS
        names = ["cmllr", "mllr"] if is_long else ["cmllr"]
    if transcribed and (model.kind.has_phones or said >= set(model.takes)):
        names.append("map")
    return names


def require_adaptable(model: Model) -> None:
    """Raise KanosaError if no method can adapt the model."""
    require(
        model.acoustic.emissions.adaptation_methods,
        "models with several streams or full covariances cannot be adapted",
    )


def adapted(
    model: Model, utterances: Sequence[AdaptationUtterance], methods: Sequence[str]
) -> Model:
    """Apply the named methods in turn. A second round starts again with a better alignment."""
    if not (utterances and methods):
        return model
    plain, best = _frames_of(model, utterances), model
    start = model.with_acoustic(canonical=None)
    if model.acoustic.canonical and "cmllr" in methods:
        start = start.with_acoustic(emissions=model.acoustic.canonical)
    for _ in range(_ALIGNMENTS):
        alignments = alignments_of(best, utterances)
        if not any(alignments):
            return model
        fitted = plain.picked(np.flatnonzero([bool(alignment) for alignment in alignments]))
        states = np.concatenate([alignment.states for alignment in alignments if alignment])
        best = start
        for name in methods:
            data = AdaptationData(best.acoustic.transformed(fitted).values, states)
            best = METHODS[name](best, data)
    return best


def alignments_of(
    model: Model, utterances: Sequence[AdaptationUtterance]
) -> list[StateAlignment | None]:
    """Align each utterance with its words. None stands for one that is too short for them."""
    graphs = model.compile([transcript(utterance.words) for utterance in utterances]).graphs
    sequences = model.acoustic.transformed(_frames_of(model, utterances))
    beams = widening_beams(model.search.beam)
    return [
        align(graph, model.acoustic.emissions, frames, beams)
        for graph, frames in zip(graphs, sequences, strict=True)
    ]


def _frames_of(model: Model, utterances: Sequence[AdaptationUtterance]) -> Ragged:
    """Join the frames. As in its search, no isolated word is too short for its states."""
    frames = Ragged.of([utterance.frames for utterance in utterances])
    if model.kind.is_isolated_words:
        return frames.stretched_to(max(model.acoustic.transitions.sizes))
    return frames


def _occupancy_shares(model: Model) -> Floats:
    """Return each Gaussian's share of the training frames. An imported model has no counts."""
    occupancy = model.acoustic.occupancy.astype(float) + 1
    shares: Floats = occupancy / occupancy.sum()
    return shares
