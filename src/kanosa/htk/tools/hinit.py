"""Start a model from even segments, and improve it by Viterbi training."""

from dataclasses import replace

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, positions
from kanosa.emissions import Accumulator, Posteriors
from kanosa.emissions.quantisers import split_clusters
from kanosa.hmm import em
from kanosa.htk.command import Command, OptionTable
from kanosa.htk.errors import check, numbered
from kanosa.htk.model_reading import load_single
from kanosa.htk.single_model import ITERATING, SingleModelTrainer, save_single, update_of
from kanosa.htk.system import System
from kanosa.workers import Workers

NUMBER, ARGUMENTS = 2100, "hmm trainFiles..."
OPTIONS: OptionTable = {
    "n": ("", "start from the model as it is"),
    "o": ("s", "give the model this name"),
    **ITERATING,
}


def run(command: Command) -> None:
    """Estimate a model from a uniform segmentation, and then by segmental k-means."""
    models, model = load_single(command)
    trainer, how = (
        SingleModelTrainer(command, models, model),
        update_of(command, least_variance=1e-2),
    )
    sequences = trainer.sequences
    if not command.has("n"):
        system = trainer.system()
        counts = np.zeros(len(system.parameters.transitions.probabilities))
        alignment = np.take(
            system.units[model.name].states, _uniform_alignment(sequences, len(model.states))
        )
        sums = _sums(system, sequences.values, alignment, clustering=True)
        start = Accumulator(np.arange(len(sums)), sums, counts)
        system.update(start, how, [model])

    def gather(system: System) -> Accumulator:
        batch = em.Batch(trainer.graph(system), sequences)
        path = em.VITERBI.occupancy(system.parameters, batch)
        statistics = em.accumulate(
            system.parameters, [batch], Workers(1), em.EStep(lambda *_: path)
        )
        at, alignment, _ = path.posteriors
        return replace(
            statistics, sums=_sums(system, sequences.values[at], alignment, clustering=False)
        )

    trainer.iterate(gather, how, updates_last=False)
    save_single(command, models, model)


def _uniform_alignment(sequences: Ragged, states: int) -> Integers:
    frames_a_state = (sequences.lengths / states).astype(np.float32).repeat(sequences.lengths)
    return (positions(sequences.lengths).astype(np.float32) / frames_a_state).astype(np.int64)


def _sums(system: System, frames: Floats, alignment: Integers, clustering: bool) -> Floats:
    """Return statistics that give each frame to one Gaussian: its cluster's, or the likeliest."""
    emissions = system.parameters.emissions
    table, row, column = np.zeros(emissions.statistics_shape), 0, 0
    for part in emissions.streams:
        own, targets = frames[:, column : column + part.dimension], alignment
        if not system.set.is_discrete:
            mixtures, targets = part.as_gaussians(), alignment.copy()
            part = mixtures.replace(sizes=1, weights=None)
            for state in np.unique(alignment):
                here, members = alignment == state, np.arange(*mixtures.offsets[state : state + 2])
                check(
                    not clustering or here.sum() >= len(members),
                    7120,
                    "a state has fewer frames than Gaussians",
                )
                with numbered(7120):
                    best = (
                        split_clusters(own[here], len(members))
                        if clustering
                        else part.log_scores(own[here], members).argmax(axis=1)
                    )
                targets[here] = members[best]
        found = part.accumulate(own, Posteriors.from_alignment(targets))
        table[row + found.rows, : found.sums.shape[1]] = found.sums
        row, column = row + part.statistics_shape[0], column + part.dimension
    return table
