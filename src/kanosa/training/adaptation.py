"""Fitting a trained model to one speaker, in *steps* that each improve on the last."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, unit_rows
from kanosa.emissions import Codebook, Directions, Emissions, Gaussians, Softmax
from kanosa.emissions.codebook import kmeans, nearest
from kanosa.emissions.editing import restored, rows_of
from kanosa.emissions.transforms import Constrained, applied, mean_transform
from kanosa.errors import require
from kanosa.hmm import em
from kanosa.hmm.initial import Assigned, statistics_of
from kanosa.language.network import transcript
from kanosa.model.model import Model
from kanosa.search.tracing import Trace, trace
from kanosa.training.course import gaussians_of
from kanosa.training.thresholds import with_background
from kanosa.training.whole_words import emissions_of

# Frames of the speaker's that weigh as much as the old model.
_TRANSFORM_PRIOR, _CLASS_PRIOR, _SHIFT_PRIOR = 200.0, 500.0, 100.0
_MAP_PRIORS = {Gaussians: 2.0, Directions: 5.0, Codebook: 15.0}
_FRAMES_A_CLASS, _MOST_CLASSES = 2_000, 16
_ALIGNMENTS, _NETWORK_STEPS = 2, 3
_PIECE_FRAMES = 5_000


class Example(NamedTuple):
    frames: Floats
    """The front end's."""
    words: Sequence[str]


class Heard(NamedTuple):
    """The speaker's frames as a model reads them, with their states."""

    frames: Floats
    owners: Integers

    def statistics(self, emissions: Emissions) -> Floats:
        cuts = range(_PIECE_FRAMES, len(self.owners), _PIECE_FRAMES)
        pieces = map(Assigned, np.split(self.frames, cuts), np.split(self.owners, cuts))
        return statistics_of(emissions, pieces)


Step = Callable[[Model, Heard], Model]


def adapted(model: Model, examples: Sequence[Example], steps: Sequence[Step]) -> Model:
    """The second round starts from the same model again, with a better alignment."""
    if not (examples and steps):
        return model
    plain, best = _frames_of(model, examples), model
    start = replace(model, canonical=None)
    if model.canonical and cmllr in steps:
        start = _with(start, model.canonical)
    for _ in range(_ALIGNMENTS):
        paths = paths_of(best, examples)
        if not any(paths):
            return model
        fitted, best = plain.picked(np.flatnonzero([bool(path) for path in paths])), start
        owners = np.concatenate([path.states.repeat(path.durations) for path in paths if path])
        for step in steps:
            best = step(best, Heard(best.transformed(fitted).values, owners))
    return with_background(best) if best.refusal else best


def _frames_of(model: Model, examples: Sequence[Example]) -> Ragged:
    """As in its search, no single word is too short for its states."""
    frames = Ragged.of([example.frames for example in examples])
    return frames.stretched_to(max(model.parameters.transitions.sizes) if model.refusal else 0)


def paths_of(model: Model, examples: Sequence[Example]) -> list[Trace | None]:
    graphs = model.compile([transcript(example.words) for example in examples]).graphs
    pairs = zip(graphs, model.transformed(_frames_of(model, examples)), strict=True)
    return [
        trace(graph, model.parameters.emissions, own, model.search.beam) for graph, own in pairs
    ]


def _with(model: Model, emissions: Emissions) -> Model:
    return replace(model, parameters=em.Parameters(model.parameters.transitions, emissions))


def _shares(model: Model) -> Floats:
    """Of each Gaussian in all training frames. An imported model has no count of them."""
    occupancy = model.occupancy.astype(float) + 1
    shares: Floats = occupancy / occupancy.sum()
    return shares


def speaker_transformer(model: Model) -> Callable[[Heard], Floats]:
    """What does not depend on the speaker is done once."""
    constrained = Constrained(gaussians_of(model))
    prior, blocks = constrained.expected(_TRANSFORM_PRIOR * _shares(model)), [constrained.dimension]
    return lambda heard: constrained.transform(heard.statistics(constrained) + prior, blocks)


def cmllr(model: Model, heard: Heard) -> Model:
    """The matrix joins the model's own transform, and the bias goes to the means."""
    emissions, transform = gaussians_of(model), speaker_transformer(model)(heard).astype(np.float32)
    matrix = transform[:, 1:].T if model.transform is None else model.transform @ transform[:, 1:].T
    moved = _with(model, emissions.replace(means=emissions.means - transform[:, 0]))
    return replace(moved, transform=np.ascontiguousarray(matrix), inverse=None)


def mllr(model: Model, heard: Heard) -> Model:
    """One transform for all speech and one for pauses; then, given the data, one for each class."""
    emissions, shares = gaussians_of(model), _shares(model)
    is_pause = np.isin(np.arange(len(shares)), rows_of(emissions, model.inventory.pause_states))
    count = min(len(heard.owners) // _FRAMES_A_CLASS, _MOST_CLASSES, (~is_pause).sum() // 100)
    levels = [is_pause.astype(int)]
    if count > 1:
        points = emissions.means / np.sqrt(emissions.covariances.mean(axis=0))
        centres = kmeans(points[~is_pause], count, np.random.default_rng(0))
        levels.append(np.where(is_pause, count, nearest(points, centres)))
    for classes in levels:
        statistics, means = heard.statistics(emissions), emissions.means.copy()
        for own in np.unique(classes)[:, None] == classes:
            prior = restored(emissions, _CLASS_PRIOR * shares / shares[own].sum())
            transform = mean_transform(emissions, statistics + prior, own, [emissions.dimension])
            means[own] = applied(transform, means[own])
        emissions = emissions.replace(means=means)
    return _with(model, emissions)


def shift(model: Model, heard: Heard) -> Model:
    """Move everything by the speaker's average offset, so that unheard words gain too."""
    emissions, spoken = emissions_of(model), ~np.isin(heard.owners, model.inventory.pause_states)
    frames, owners = heard.frames[spoken], heard.owners[spoken]
    if isinstance(emissions, Gaussians):
        statistics = Heard(frames, owners).statistics(emissions)
        gap = emissions.frame_sums(statistics).sum(axis=0) - statistics[:, 0] @ emissions.means
        offset = (gap / (len(frames) + _SHIFT_PRIOR)).astype(np.float32)
        return _with(model, emissions.replace(means=emissions.means + offset))
    if isinstance(emissions, Codebook):
        gaps = frames - (emissions.table.probabilities @ emissions.codewords)[owners]
        offset = gaps.sum(axis=0) / np.float32(len(gaps) + _SHIFT_PRIOR)
        return _with(model, Codebook(emissions.codewords + offset, emissions.table))
    assert isinstance(emissions, Directions)
    means = emissions.means[emissions.offsets[owners]]
    lengths = np.vecdot(frames, means)
    offset = (frames - lengths[:, None] * means).sum(axis=0) / (lengths.sum() + _SHIFT_PRIOR)
    moved, words = emissions.means.copy(), slice(emissions.sizes[0], None)
    moved[words] = unit_rows(moved[words] + offset)
    return _with(model, Directions(moved, emissions.sizes, emissions.concentration))


def map_means(model: Model, heard: Heard) -> Model:
    """MAP: each state moves towards the speaker's frames, the further the more it has heard."""
    if isinstance(network := model.parameters.emissions, Softmax):
        for _ in range(_NETWORK_STEPS):
            network = network.updated(heard.statistics(network))
        return _with(model, network)
    emissions = emissions_of(model)
    prior = restored(emissions, np.full(len(model.occupancy), _MAP_PRIORS[type(emissions)]))
    moved = emissions.updated(prior + heard.statistics(emissions))
    if isinstance(emissions, Gaussians) and isinstance(moved, Gaussians):
        moved = emissions.replace(means=moved.means, weights=moved.weights)
    return _with(model, moved)


STEPS = {"cmllr": cmllr, "mllr": mllr, "shift": shift, "map": map_means}
_LEAST_MLLR_SECONDS, _VARIED_WORDS = 8, 25


def suitable_steps(model: Model, examples: Sequence[Example], transcribed: bool) -> list[str]:
    """MAP would learn a guess's errors. It and a transform would both favour the words heard."""
    if isinstance(model.parameters.emissions, Softmax):
        return ["map"]
    seconds = sum(len(example.frames) for example in examples) * model.front_end.frame_seconds
    said = {word for example in examples for word in example.words}
    is_varied = model.pronouncer or len(said) >= min(0.8 * len(model.takes), _VARIED_WORDS)
    names = ["shift"]
    if is_varied and isinstance(model.parameters.emissions, Gaussians):
        names = ["cmllr", "mllr"] if seconds >= _LEAST_MLLR_SECONDS else ["cmllr"]
    return names + ["map"] * bool(transcribed and (model.pronouncer or said >= set(model.takes)))


def require_adaptable(model: Model) -> None:
    emissions = model.parameters.emissions
    is_full = isinstance(emissions, Gaussians) and emissions.full
    require(
        type(emissions) in (*_MAP_PRIORS, Softmax) and not is_full,
        "models with several streams or full covariances cannot be adapted",
    )
