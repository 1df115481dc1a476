"""States that emit vectors from a Gaussian or a mixture, with diagonal or full covariances."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kanosa.arrays import Array, Floats, Integers, offsets_of, positions, ranges
from kanosa.emissions.gaussian_kernels import score_states, sum_terms, sum_terms_densely
from kanosa.emissions.interface import Posteriors, Sums
from kanosa.errors import require
from kanosa.probability import STARVED, estimate_distributions, require_distributions

_WEIGHT_FLOOR = 1e-5
_SPLIT_DEVIATIONS = 0.2
_VECTOR_LANES = 16
_NEGLIGIBLE = np.exp(-10)  # A share of a frame, in float32; the same as in HTK.


class Gaussians:
    """One row for each Gaussian, state after state.

    means: (gaussians, dimension). If it is float32 all arithmetic is, at twice the speed.
    covariances: (gaussians, dimension) variances, or (gaussians, dimension, dimension) matrices.
    weights: (gaussians,), summing to 1 in each state; equal by default.
    sizes: how many Gaussians each state has: one number for all, or one a state.
    floor: the least variance that training leaves: one number, or one a dimension. By default, a
        millionth of the least given. A variance that starts below the floor need not rise.
    """

    FIELDS = ("means", "covariances", "weights", "sizes", "floor")

    def __init__(
        self,
        means: ArrayLike,
        covariances: ArrayLike,
        weights: ArrayLike | None = None,
        sizes: ArrayLike = 1,
        floor: ArrayLike | None = None,
    ) -> None:
        means, sizes = np.asarray(means), np.array(sizes, dtype=np.int64)
        require(means.ndim == 2 and means.size, "means must be (gaussians, dimension)")
        require(sizes.ndim <= 1 and (sizes >= 1).all(), "each state needs at least one Gaussian")
        count, self.dimension = means.shape
        dtype = np.float32 if means.dtype == np.float32 else np.float64

        self.sizes: Integers = sizes if sizes.ndim else np.full(count // sizes, sizes)
        require(sum(self.sizes.tolist()) == count, f"sizes must add up to the {count} means")
        if weights is None:
            weights = np.repeat(1 / self.sizes, self.sizes)
        self.means: Floats = means.astype(dtype)
        self.covariances: Floats = np.array(covariances, dtype)
        self.weights: Floats = np.array(weights, dtype)

        self.state_count = len(self.sizes)
        self.offsets = offsets_of(self.sizes)
        self.full = self.covariances.ndim == 3
        self._check()
        floor = 1e-6 * self._variances.min(axis=0) if floor is None else floor
        self.floor: Floats = np.broadcast_to(floor, self.dimension).astype(dtype)
        require((self.floor > 0).all(), "the variance floor must be positive")
        for name in self.FIELDS:
            getattr(self, name).flags.writeable = False  # Scoring works from a cache of them.

        size = self.dimension
        self._term_count = 1 + size + (size * (size + 1) // 2 if self.full else size)
        self.statistics_shape = (count, -(-self._term_count // _VECTOR_LANES) * _VECTOR_LANES)
        # Squares of centred frames keep their digits, in float32 too.
        self._centre: Floats = self.means.mean(axis=0)

    def _check(self) -> None:
        shape = self.means.shape
        require(
            self.covariances.shape in (shape, (*shape, self.dimension)),
            f"covariances must be {shape} or {(*shape, self.dimension)}",
        )
        require(self.weights.shape == shape[:1], f"there must be {shape[0]} weights")
        require_distributions(self.weights, self.offsets, "mixture weights")
        require(
            np.isfinite(self.means).all() and np.isfinite(self.covariances).all(),
            "means and covariances must be finite",
        )
        spreads = np.linalg.eigvalsh(self.covariances) if self.full else self.covariances
        require((spreads > 0).all(), "covariances must be positive (definite)")
        symmetric = not self.full or np.allclose(self.covariances, self.covariances.mT)
        require(symmetric, "covariance matrices must be symmetric")

    @property
    def _variances(self) -> Floats:
        return self.covariances.diagonal(axis1=1, axis2=2) if self.full else self.covariances

    def replace(self, **changes: Any) -> "Gaussians":
        return Gaussians(**{name: getattr(self, name) for name in self.FIELDS} | changes)

    @cached_property
    def _coefficients(self) -> Floats:
        means = self.means.astype(np.float64) - self._centre
        covariances = self.covariances.astype(np.float64)
        if self.full:
            precisions = np.linalg.inv(covariances)
            linear = np.einsum("gij,gj->gi", precisions, means)
            rows, columns = np.tril_indices(self.dimension)
            quadratic = precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1.0)
            log_determinants = np.linalg.slogdet(covariances).logabsdet
        else:
            linear, quadratic = means / covariances, -0.5 / covariances
            log_determinants = np.log(covariances).sum(axis=1)
        normalisers = self.dimension * np.log(2 * np.pi) + log_determinants
        log_weights = np.log(np.maximum(self.weights, 1e-300, dtype=np.float64))
        constant = log_weights - 0.5 * (normalisers + (linear * means).sum(axis=1))

        coefficients = np.zeros(self.statistics_shape, self.means.dtype)
        np.concatenate(
            (constant[:, None], linear, quadratic), 1, coefficients[:, : self._term_count]
        )
        return coefficients

    def _terms_of(self, frames: Array) -> tuple[Floats, Floats, bool]:
        require(frames.shape[1:] == (self.dimension,), f"frames must hold {self.dimension} values")
        return np.ascontiguousarray(frames, self.means.dtype), self._centre, self.full

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        starts, sizes = self.offsets[states], self.sizes[states]
        return score_states(*self._terms_of(frames), self._coefficients, starts, sizes)

    def collect(self, frames: Array, posteriors: Posteriors) -> Sums:
        terms, exact = self._terms_of(frames), self.means.dtype == np.float64
        if exact and posteriors.weights.ndim == 2 and len(self.means) == self.state_count:
            sums = sum_terms_densely(*terms, posteriors.weights, self.statistics_shape[1])
            return Sums(posteriors.states, sums)
        (at, states, weights), negligible = posteriors.listed(), 1e-10 if exact else _NEGLIGIBLE
        mixtures = self._coefficients, self.offsets
        return Sums(*sum_terms(*terms, *mixtures, at, states, weights, negligible))

    def occupancy(self, statistics: Floats) -> Floats:
        """How many frames each Gaussian accounts for."""
        return statistics[:, 0]

    def frame_sums(self, statistics: Floats) -> Floats:
        sums: Floats = statistics[:, 1 : 1 + self.dimension] + statistics[:, :1] * self._centre
        return sums

    def expected_terms(self) -> Floats:
        """The statistics of one average frame from each Gaussian, if they are diagonal."""
        shifts, terms = self.means.astype(float) - self._centre, np.zeros(self.statistics_shape)
        columns = np.ones(len(shifts)), shifts, shifts**2 + self.covariances
        terms[:, : self._term_count] = np.column_stack(columns)
        return terms

    def updated(self, statistics: Floats) -> "Gaussians":
        counts = self.occupancy(statistics)
        fed = counts >= STARVED
        averages = statistics[fed, 1 : self._term_count] / counts[fed, None]
        shifts, squares = np.split(averages, [self.dimension], axis=1)

        means, covariances = self.means.copy(), self.covariances.copy()
        means[fed] = self._centre + shifts
        if self.full:
            rows, columns = np.tril_indices(self.dimension)
            products = np.empty((len(shifts), self.dimension, self.dimension))
            products[:, rows, columns] = products[:, columns, rows] = squares
            products -= shifts[:, :, None] * shifts[:, None, :]
            covariances[fed] = self._floored(products, covariances[fed])
        else:
            covariances[fed] = np.maximum(
                squares - shifts**2, np.minimum(self.floor, covariances[fed])
            )
        weights = estimate_distributions(counts, self.weights, self.offsets, _WEIGHT_FLOOR)
        return self.replace(means=means, covariances=covariances, weights=weights)

    def _floored(self, covariances: Floats, old: Floats) -> Floats:
        """Raise the variance to the floor in every direction, not only along the axes."""
        scale = np.outer(np.sqrt(self.floor), np.sqrt(self.floor))
        least = np.minimum(np.linalg.eigvalsh(old / scale)[:, :1], 1)
        values, vectors = np.linalg.eigh(covariances / scale)
        raised = (vectors * np.maximum(values, least)[:, None, :]) @ vectors.mT
        floored: Floats = (raised + raised.mT) / 2 * scale
        return floored

    def split(self, sizes: Integers) -> "Gaussians":
        """Grow each state towards its size, at most twofold, by halving its heaviest Gaussians."""
        extra = np.clip(sizes - self.sizes, 0, self.sizes)
        owners = np.repeat(np.arange(self.state_count), self.sizes)
        heaviest_first = np.lexsort((-self.weights, owners))
        copies = np.ones(len(owners), dtype=np.int64)
        copies[heaviest_first[ranges(self.offsets[:-1], extra)]] = 2

        parents = np.repeat(np.arange(len(owners)), copies)
        directions = (copies[parents] - 1) * (1 - 2 * positions(copies))
        steps = _SPLIT_DEVIATIONS * directions[:, None] * np.sqrt(self._variances[parents])
        return self.replace(
            means=(self.means[parents] + steps).astype(self.means.dtype),
            covariances=self.covariances[parents],
            weights=(self.weights / copies)[parents],
            sizes=self.sizes + extra,
        )

    def sample(self, states: Integers, random: np.random.Generator) -> Floats:
        # Weights sum to 1 in each state, so their running sum passes from s to s + 1 in state s.
        drawn = np.searchsorted(np.cumsum(self.weights), states + random.random(len(states)))
        drawn = drawn.clip(self.offsets[states], self.offsets[states + 1] - 1)
        noise = random.standard_normal((len(states), self.dimension))
        if self.full:
            for gaussian in np.unique(drawn):
                noise[drawn == gaussian] @= np.linalg.cholesky(self.covariances[gaussian]).T
        else:
            noise *= np.sqrt(self.covariances[drawn])
        frames: Floats = self.means[drawn] + noise
        return frames
