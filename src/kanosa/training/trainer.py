"""The trainer: the steps of estimation that every recipe is made of."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions import Accumulator, Emissions, Gaussians
from kanosa.hmm import em
from kanosa.hmm.initial import AlignedFrames, flat_from, grow_mixtures, moments_of
from kanosa.hmm.pruning import EXACT, Pruning
from kanosa.model.model import Model
from kanosa.training.cache import unique_key
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import FeatureStore, ShardFeatures
from kanosa.training.graphs import TrainingGraphs
from kanosa.training.shards import Shard, Task

Aligner = Callable[[Shard, ShardFeatures], AlignedFrames]
"""Gives a state to each of a shard's frames, which come as the model in training reads them."""

_FLAT_START_STRIDE = 7  # Neighbouring frames tell little more about a mean and a variance.


class Trainer:
    """Estimates models on one dataset. Each method returns a new model, and changes none.

    Each transcript's graph is tried with the `beams` in turn, until a path gets through.
    """

    def __init__(self, dataset: Dataset, beams: Sequence[Pruning] = (EXACT,)) -> None:
        self.dataset, self.beams = dataset, beams
        self._graphs: TrainingGraphs | None = None

    def features(self, model: Model) -> FeatureStore:
        """Return the store of the frames that the model's emissions read."""
        return self.dataset.features.transformed(model.acoustic.transform)

    def graphs(self, model: Model) -> TrainingGraphs:
        """Return the training graphs, which are compiled again only for a new inventory."""
        if self._graphs is None or self._graphs.inventory is not model.inventory:
            words, cache = list(self.dataset.words), self.dataset.features.cache
            self._graphs = TrainingGraphs(
                model.inventory, model.acoustic.transitions, words, self.beams, cache, unique_key()
            )
            if words:
                self._graphs.of_words()  # Now, or every thread would compile them at once.
        return self._graphs

    def flat_start(
        self, states: int, floor_share: float, transform: Floats | None = None
    ) -> Gaussians:
        """Give every state one Gaussian, with the mean and the variance of all the frames.

        Later training takes no variance below `floor_share` of that one.
        """
        if transform is None:
            return flat_from(self.dataset.moments, states, floor_share)
        features = self.dataset.features.transformed(transform)
        moments = self.dataset.map(
            lambda shard: moments_of(features(shard).frames.values[::_FLAT_START_STRIDE])
        )
        return flat_from(np.sum(list(moments), axis=0), states, floor_share)

    def e_step(
        self, model: Model, method: em.EStep = em.BAUM_WELCH, features: FeatureStore | None = None
    ) -> em.Pass:
        """Return the E-step over the whole dataset, for any parameters with the model's units.

        It reads the model's own frames, unless other `features` are given.
        """
        method, graphs = method._replace(beams=self.beams), self.graphs(model)
        work = partial(_task_statistics, method, features or self.features(model), graphs)
        return lambda parameters: self.dataset.accumulators(partial(work, parameters))

    def reestimate(
        self, model: Model, passes: int, method: em.EStep = em.BAUM_WELCH, stage: str = ""
    ) -> Model:
        """Re-estimate the transitions and emissions by EM: Baum-Welch, or Viterbi training.

        With a `stage`, each pass is reported as progress.
        """
        steps = em.reestimate(model.acoustic.parameters, self.e_step(model, method), passes)
        for done, (parameters, statistics) in enumerate(steps, 1):
            if stage:
                self.dataset.workers.progress(stage, done, passes)
            if done == passes:
                model = with_estimates(model, parameters, statistics.sums)
        return model

    def reestimate_aligned(self, model: Model, aligner: Aligner, passes: int = 1) -> Model:
        """Re-estimate the emissions on a fixed alignment, which is far quicker than Baum-Welch.

        A further pass helps only mixtures, whose components share out a state's frames anew.
        """
        features, emissions = self.features(model), model.acoustic.emissions
        for _ in range(passes):
            work = partial(_aligned_statistics, aligner, features, emissions)
            parts = self.dataset.accumulators(work)
            statistics = Accumulator.total(parts, emissions.statistics_shape).sums
            emissions = emissions.updated(statistics)
        parameters = em.Parameters(model.acoustic.transitions, emissions)
        return with_estimates(model, parameters, statistics)

    def grow_mixtures(
        self, model: Model, sizes: Integers, reestimate: Callable[[Model], Model]
    ) -> Model:
        """Split Gaussians until each state has its size, and `reestimate` after each doubling."""

        def after_a_split(gaussians: Gaussians) -> Gaussians:
            nonlocal model  # It carries the transitions and the occupancy from round to round.
            model = reestimate(model.with_acoustic(emissions=gaussians))
            return gaussians_of(model)

        grow_mixtures(gaussians_of(model), sizes, after_a_split)
        return model


def gaussians_of(model: Model) -> Gaussians:
    """Return the emissions of a model that is known to have Gaussians."""
    return model.acoustic.emissions.as_gaussians()


def state_occupancy(model: Model) -> Floats:
    """Return how many training frames each state of a Gaussian model accounts for."""
    return np.add.reduceat(model.acoustic.occupancy, gaussians_of(model).offsets[:-1])


def with_estimates(model: Model, parameters: em.Parameters[Emissions], statistics: Floats) -> Model:
    """Return the model with new parameters, and the occupancy in the table that they came from."""
    return model.with_acoustic(
        transitions=parameters.transitions,
        emissions=parameters.emissions,
        occupancy=parameters.emissions.occupancy(statistics).astype(np.float32),
    )


def _task_statistics(
    method: em.EStep,
    features: FeatureStore,
    graphs: TrainingGraphs,
    parameters: em.Parameters[Emissions],
    task: Task,
) -> Accumulator:
    batches = [batch for shard in task for batch in graphs.batches(shard, features(shard).frames)]
    return method.accumulate(parameters, batches)


def _aligned_statistics(
    aligner: Aligner, features: FeatureStore, emissions: Emissions, task: Task
) -> Accumulator:
    aligned = AlignedFrames.joined([aligner(shard, features(shard)) for shard in task])
    return aligned.statistics(emissions)
