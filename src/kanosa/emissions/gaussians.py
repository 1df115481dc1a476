"""States that emit vectors from a Gaussian or a mixture, with diagonal or full covariances."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kanosa.arrays import Array, Floats, Integers, offsets_of, positions, ranges
from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.emissions.clustering import nearest
from kanosa.emissions.gaussian_kernels import score_states, sum_terms, sum_terms_densely
from kanosa.emissions.interface import Emissions, TypicalFrames
from kanosa.errors import require
from kanosa.probability import STARVED, estimate_distributions, require_distributions

_WEIGHT_FLOOR = 1e-5
_SPLIT_DEVIATIONS = 0.2
_VECTOR_LANES = 16
_MERGING_ROUNDS = 5
_GARBAGE_GAUSSIANS, _GARBAGE_PAUSE_GAUSSIANS = 128, 8
_GAUSSIANS_A_GARBAGE_GAUSSIAN = 16  # A garbage model as fine as the model would tie with it.
_NEGLIGIBLE = np.exp(-10)  # A share of a frame, in float32; the same as in HTK.


class Gaussians(Emissions):
    """Gaussian mixture models (GMMs): b_j(x) = sum over m of w_jm N(x; mean_jm, covariance_jm).

    The arrays have one row for each Gaussian, state after state. A row of statistics holds the
    count of its frames, their sum, and the sum of their squares or products.

    means: (gaussians, dimension). If it is float32 all arithmetic is, at twice the speed.
    covariances: (gaussians, dimension) variances, or (gaussians, dimension, dimension) matrices.
    weights: (gaussians,), summing to 1 in each state; equal by default.
    sizes: how many Gaussians each state has: one number for all, or one a state.
    floor: the least variance that training leaves: one number, or one a dimension. By default, a
        millionth of the least given. A variance that starts below the floor need not rise.
    """

    kind = "gaussians"
    map_prior = 2.0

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

    def replace(self, **changes: Any) -> Gaussians:
        """Return a copy with other values for some of the `FIELDS`."""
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
        """Return each state's log density at each frame."""
        starts, sizes = self.offsets[states], self.sizes[states]
        return score_states(*self._terms_of(frames), self._coefficients, starts, sizes)

    def accumulate(self, frames: Array, posteriors: Posteriors) -> Accumulator:
        """Share each frame among its state's Gaussians, and sum its powers by those shares."""
        terms, exact = self._terms_of(frames), self.means.dtype == np.float64
        if exact and posteriors.weights.ndim == 2 and len(self.means) == self.state_count:
            sums = sum_terms_densely(*terms, posteriors.weights, self.statistics_shape[1])
            return Accumulator(posteriors.states, sums)
        (at, states, weights), negligible = posteriors.flattened(), 1e-10 if exact else _NEGLIGIBLE
        mixtures = self._coefficients, self.offsets
        return Accumulator(*sum_terms(*terms, *mixtures, at, states, weights, negligible))

    def frame_sums(self, statistics: Floats) -> Floats:
        """Return the (gaussians, dimension) sums of frames that a table of statistics holds."""
        sums: Floats = statistics[:, 1 : 1 + self.dimension] + statistics[:, :1] * self._centre
        return sums

    def expected_statistics(self, occupancy: Floats) -> Floats:
        """Return each Gaussian's own moments times its count. They must be diagonal."""
        shifts, terms = self.means.astype(float) - self._centre, np.zeros(self.statistics_shape)
        columns = np.ones(len(shifts)), shifts, shifts**2 + self.covariances
        terms[:, : self._term_count] = np.column_stack(columns)
        return terms * occupancy[:, None]

    def updated(self, statistics: Floats) -> Gaussians:
        """Take the M-step, in which variances are floored.

        With gamma a Gaussian's share of a frame x: mean = sum(gamma x) / sum(gamma), and
        variance = max(sum(gamma x^2) / sum(gamma) - mean^2, floor). See Rabiner (1989), (52)-(54).
        """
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

    def split(self, sizes: Integers) -> Gaussians:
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
        """Draw one frame from each of the states."""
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

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Store the `FIELDS`."""
        return {"kind": self.kind}, {name: getattr(self, name) for name in self.FIELDS}

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Gaussians:
        """Read what `stored` gave."""
        return cls(**{name: arrays[name] for name in cls.FIELDS})

    def garbage_model(
        self, occupancy: Floats, pause_states: Integers, typical: TypicalFrames
    ) -> Gaussians:
        """Merge the model's own Gaussians, and add one of average width at each typical frame."""
        size = np.clip(len(self.means) // _GAUSSIANS_A_GARBAGE_GAUSSIAN, 32, _GARBAGE_GAUSSIANS)
        speech = self.speech_mixture(occupancy, pause_states, size)
        pauses = self.selected(pause_states)._merged(
            occupancy[self.rows_of(pause_states)] + 1, _GARBAGE_PAUSE_GAUSSIANS
        )
        variance = np.average(self._variances, axis=0, weights=occupancy + 1)

        def with_typical(own: Gaussians, centres: Floats) -> Gaussians:
            if not len(centres):
                return own
            weights = np.append(own.weights, np.full(len(centres), 1 / len(centres))) / 2
            variances = np.vstack((own.covariances, np.broadcast_to(variance, centres.shape)))
            return Gaussians(np.vstack((own.means, centres)), variances, weights, len(weights))

        return with_typical(speech, typical.speech).joined(with_typical(pauses, typical.noise))

    def speech_mixture(self, occupancy: Floats, pause_states: Integers, size: int) -> Gaussians:
        """Merge the Gaussians of all the states that are no pauses."""
        counts = occupancy.astype(float) + 1  # An imported model has no counts.
        counts[self.rows_of(pause_states)] = 1e-3
        return self._merged(counts, size)

    def _merged(self, counts: Floats, size: int) -> Gaussians:
        """Cluster the Gaussians by k-means into one mixture, which keeps each cluster's moments."""
        weights, means = counts / counts.sum(), self.means.astype(float)
        points = means / np.sqrt(weights @ self._variances)
        centres = points[np.linspace(0, len(points) - 1, min(size, len(points))).astype(int)]
        for _ in range(_MERGING_ROUNDS):
            clusters = nearest(points, centres)
            shares = (np.unique(clusters)[:, None] == clusters) * weights
            totals = shares.sum(axis=1)
            shares /= totals[:, None]
            centres = shares @ points
        merged = shares @ means
        variances = shares @ (self._variances + means**2) - merged**2
        return Gaussians(merged.astype(np.float32), variances, totals, len(totals), self.floor)

    def rows_of(self, states: Integers) -> Integers:
        """Return the numbers of the states' Gaussians."""
        return ranges(self.offsets[states], self.sizes[states])

    def selected(self, states: Integers) -> Gaussians:
        """Keep the Gaussians of these states."""
        rows = self.rows_of(states)
        own = self.means[rows], self.covariances[rows], self.weights[rows]
        return Gaussians(*own, self.sizes[states], self.floor)

    def joined(self, other: Gaussians) -> Gaussians:
        """Append the other's Gaussians."""
        names = "means", "covariances", "weights", "sizes"
        return self.replace(
            **{name: np.concatenate((getattr(self, name), getattr(other, name))) for name in names}
        )

    @property
    def adaptation_methods(self) -> tuple[str, ...]:
        """The linear transforms are estimated for diagonal covariances only."""
        return () if self.full else ("cmllr", "mllr", "shift", "map")

    def map_updated(self, statistics: Floats, prior_counts: Floats) -> Gaussians:
        """Move the means and weights. A few recordings are too little to estimate variances by."""
        return super().map_updated(statistics, prior_counts).replace(covariances=self.covariances)

    def shifted(
        self, frames: Floats, alignment: Integers, prior_count: float, pause_states: Integers
    ) -> Gaussians:
        """Move every mean, those of pauses too, since most of the offset is the microphone's."""
        own = self.accumulate(frames, Posteriors.from_alignment(alignment))
        gap = self.frame_sums(own.sums).sum(axis=0) - own.sums[:, 0] @ self.means[own.rows]
        offset = (gap / (len(frames) + prior_count)).astype(self.means.dtype)
        return self.replace(means=self.means + offset)

    def transformed(self, matrix: Floats) -> Gaussians:
        """Multiply the means, and leave the covariances."""
        return self.replace(means=self.means @ matrix)

    def as_gaussians(self) -> Gaussians:
        """Return these emissions themselves."""
        return self
