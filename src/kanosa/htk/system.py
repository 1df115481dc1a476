"""A set of HMMs as the core's parameters, and the core's estimates back in the set."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats
from kanosa.emissions import Accumulator, Discrete, Emissions, Gaussians, Streams
from kanosa.hmm.em import Parameters
from kanosa.hmm.transitions import Transitions
from kanosa.htk.errors import HtkError, check
from kanosa.htk.model_set import LEAST_WEIGHT, Density, HmmDefinition, ModelSet
from kanosa.htk.observations import ObservationLoader
from kanosa.htk.parameter_files import ParameterData
from kanosa.htk.scanner import from_dprob, to_dprob
from kanosa.model.inventory import Unit
from kanosa.probability import STARVED, estimate_distributions

_LEAST_VARIANCE = 1e-20


class UpdateOptions(NamedTuple):
    """Which parameters re-estimation changes, and their floors: the options -u, -v and -w."""

    flags: str = "tmvw"
    """Its letters stand for transitions, means, variances and weights."""
    least_variance: float = 0.0
    """The variance floor where the set has no varFloor macro."""
    least_weight: float = 0.0
    """The floor of mixture weights and discrete probabilities, in units of 1e-5."""


class System:
    """A snapshot of a model set as the core's `parameters`, with a unit for each model."""

    def __init__(
        self,
        models: ModelSet,
        chosen: Sequence[HmmDefinition] = (),
        dtype: type = np.float32,
        weighted: bool = True,
    ) -> None:
        """Convert the `chosen` models, or all. Unless `weighted`, stream weights are ignored.

        HTK's Baum-Welch ignores them.
        """
        self.set, self.models = models, list(chosen) or models.physical
        self.states = list(dict.fromkeys(state for model in self.models for state in model.states))
        self._matrices = list(dict.fromkeys(model.matrix for model in self.models))
        numbers = {
            part: n for parts in (self.states, self._matrices) for n, part in enumerate(parts)
        }
        self.units = {
            model.name: Unit(tuple(numbers[state] for state in model.states), numbers[model.matrix])
            for model in self.models
        }
        weights = {
            state.stream_weights if weighted else (1.0,) * len(models.widths)
            for state in self.states
        }
        check(
            len(weights) == 1, 7037, "stream weights that differ between states are not supported"
        )
        self._parts = [self._emissions(stream, dtype) for stream in range(len(models.widths))]
        emissions = self._parts[0] if weights == {(1.0,)} else Streams(self._parts, weights.pop())
        transitions = Transitions.of(
            [_normalise_rows(matrix.values) for matrix in self._matrices], 0.0
        )
        self.parameters: Parameters[Emissions] = Parameters(transitions, emissions)
        assert models.kind
        self.columns = np.concatenate(models.kind.stream_columns(models.widths))

    def _emissions(self, stream: int, dtype: type) -> Gaussians | Discrete:
        densities = [state.streams[stream] for state in self.states]
        weights = [density.weights / density.weights.sum() for density in densities]
        shapes = {
            own.weights.shape if self.set.is_discrete else own.covariances.shape[1:]
            for own in densities
        }
        check(
            len(shapes) == 1,
            7037,
            "states must agree in their codebook's size and kind of covariance",
        )
        if self.set.is_discrete:
            return Discrete(np.array([density.weights for density in densities]), slack=0.02)
        means, covariances = (
            np.concatenate([getattr(own, name) for own in densities])
            for name in ("means", "covariances")
        )
        return Gaussians(
            means.astype(dtype),
            covariances,
            np.concatenate(weights),
            list(map(len, weights)),
            _LEAST_VARIANCE,
        )

    def frames(
        self, name: str, data: ParameterData, observations: ObservationLoader, number: int
    ) -> Array:
        """Return a file's data as the emissions read them, or raise HTK's error `number`."""
        size = sum(self.set.widths)
        if self.set.is_discrete:
            symbols = observations.symbols(data) - 1
            sizes = [len(own.weights) for own in self.states[0].streams]
            fits = symbols.shape[1] == size and (symbols >= 0).all() and (symbols < sizes).all()
            check(
                fits,
                number,
                f"{name}: its symbols are not from the models' codebooks, of {sizes} entries",
            )
            return symbols
        if (data.kind, data.values.shape[1]) != (self.set.kind, size):
            raise HtkError(
                number,
                f"{name}: gives {data.values.shape[1]} values of {data.kind}, and the models "
                f"{size} of {self.set.kind}; set TARGETKIND in a file given with -C",
            )
        return data.values if len(self._parts) == 1 else data.values.take(self.columns, axis=1)

    def occupancies(self, statistics: Accumulator) -> Floats:
        """Return the number of frames that the statistics give to each state."""
        part, table = self._parts[0], self.parameters.emissions.split_by_stream(statistics.sums)[0]
        counts = part.occupancy(table)
        return (
            counts
            if self.set.is_discrete
            else np.add.reduceat(counts, part.as_gaussians().offsets[:-1])
        )

    def update(
        self, statistics: Accumulator, how: UpdateOptions, models: Collection[HmmDefinition]
    ) -> None:
        """Change these models in the set. This system still holds their old parameters."""
        wanted = {part for model in models for part in model.parts}
        transitions = self.parameters.transitions.updated(statistics.transitions)
        for index, matrix in enumerate(self._matrices):
            if matrix in wanted and "t" in how.flags:
                matrix.values = transitions.matrix(index).copy()
        for stream, (part, table) in enumerate(
            zip(
                self._parts, self.parameters.emissions.split_by_stream(statistics.sums), strict=True
            )
        ):
            new = None if self.set.is_discrete else part.updated(table).as_gaussians()
            for index, state in enumerate(self.states):
                if state in wanted:
                    density = state.streams[stream]
                    if new:
                        rows = slice(*new.offsets[index : index + 2])
                        counts = new.occupancy(table[rows])
                        self._update_gaussians(density, new, rows, counts >= STARVED, how, stream)
                    self._update_weights(density, counts if new else table[index], how)

    def _update_gaussians(
        self,
        density: Density,
        new: Gaussians,
        rows: slice,
        has_data: Array,
        how: UpdateOptions,
        stream: int,
    ) -> None:
        means = new.means[rows][has_data].astype(float)
        covariances = new.covariances[rows][has_data].astype(float)
        if "m" in how.flags:
            density.means[has_data] = means
        if "v" in how.flags:
            off = means - density.means[has_data]
            floor = np.maximum(self.set.floor(stream, how.least_variance), _LEAST_VARIANCE)
            if new.full:
                covariances += off[:, :, None] * off[:, None]
                np.einsum("gii->gi", covariances)[:] = np.maximum(
                    covariances.diagonal(0, 1, 2), floor
                )
                density.covariances[has_data] = covariances
            else:
                density.covariances[has_data] = np.maximum(covariances + off**2, floor)

    def _update_weights(self, density: Density, counts: Floats, how: UpdateOptions) -> None:
        if "w" in how.flags and len(counts) > 1 and counts.sum() >= STARVED:
            weights: Floats = counts / counts.sum()
            floor = how.least_weight * LEAST_WEIGHT
            check(
                floor * len(counts) < 1,
                2327,
                "the floor on weights leaves no room for them; lower -w",
            )
            weights[weights <= LEAST_WEIGHT] = 0
            if self.set.is_discrete:
                weights = np.maximum(weights, floor) / np.maximum(weights, floor).sum()
            elif weights.min() < floor:
                weights = estimate_distributions(
                    weights, np.ones_like(weights), np.array([0, len(weights)]), floor
                )
            density.weights = from_dprob(to_dprob(weights)) if self.set.is_discrete else weights


def _normalise_rows(matrix: Floats) -> Floats:
    """Make each row sum to exactly 1, as files give probabilities to a few digits only."""
    probabilities: Floats = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
    return probabilities
