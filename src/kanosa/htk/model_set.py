"""A set of HMMs as HTK's files describe it. Parts that are tied are one object."""

import copy
from dataclasses import dataclass, field

import numpy as np

from kanosa.arrays import Floats
from kanosa.htk.kinds import ParameterKind

LEAST_WEIGHT = 1e-5
"""A mixture component below it is defunct."""


@dataclass(eq=False)
class Density:
    """One stream of a state: a mixture or, without means, a table of probabilities."""

    weights: Floats
    means: Floats
    covariances: Floats
    """They are (gaussians, width) variances, or (gaussians, width, width) matrices."""

    @property
    def constants(self) -> Floats:
        """HTK's GCONST of each Gaussian: log((2 pi)^width * det(covariance))."""
        full = self.covariances.ndim == 3
        logs = (
            np.linalg.slogdet(self.covariances)[1] if full else np.log(self.covariances).sum(axis=1)
        )
        constants: Floats = self.means.shape[1] * np.log(2 * np.pi) + logs
        return constants


@dataclass(eq=False)
class State:
    """An emitting state, with a density for each stream."""

    streams: list[Density]
    stream_weights: tuple[float, ...]
    name: str | None = None
    """The name of its ~s macro, if it has one."""

    def unshared(self) -> State:
        """Return a copy that has no macro, and is tied to nothing."""
        return State(copy.deepcopy(self.streams), self.stream_weights)


@dataclass(eq=False)
class TransitionMatrix:
    """The (n + 2, n + 2) probabilities of a model, and the name of any ~t macro for them."""

    values: Floats
    name: str | None = None

    def log_entries(self) -> list[float]:
        """Return the log probability of entering at each state, and last that of skipping all."""
        with np.errstate(divide="ignore"):
            return list(np.log(self.values[0, 1:] / self.values[0].sum()).tolist())

    def unshared(self) -> TransitionMatrix:
        """Return a copy that has no macro, and is tied to nothing."""
        return TransitionMatrix(self.values.copy())


@dataclass(eq=False)
class HmmDefinition:
    """A physical model, with its emitting states."""

    name: str
    states: list[State]
    matrix: TransitionMatrix
    file: str
    """The file that it was loaded from."""

    @property
    def parts(self) -> list[TransitionMatrix | State]:
        """Its matrix and its states, which are what can be tied."""
        return [self.matrix, *self.states]

    def cloned(self, name: str) -> HmmDefinition:
        """Return a copy under another name. What has a macro stays shared."""
        states = [state if state.name else state.unshared() for state in self.states]
        return HmmDefinition(
            name, states, self.matrix if self.matrix.name else self.matrix.unshared(), self.file
        )


@dataclass(eq=False)
class ModelSet:
    """The models of an HMM list, with their global options and macros."""

    kind: ParameterKind | None = None
    widths: list[int] = field(default_factory=list)
    """The number of values in each stream."""
    models: dict[str, HmmDefinition] = field(default_factory=dict)
    """The physical model of each logical name."""
    variances: dict[str, Floats] = field(default_factory=dict)
    """The ~v macros, such as varFloor1."""
    files: list[str] = field(default_factory=list)
    homes: dict[object, str] = field(default_factory=dict)
    """For each state, matrix or variance's name that a macro defined, its file."""
    copied_macro: str | None = None
    """A macro that ties less than a state, if any. It was copied out, so the set is read-only."""

    @property
    def physical(self) -> list[HmmDefinition]:
        """The distinct models, in the order of the list."""
        return list(dict.fromkeys(self.models.values()))

    @property
    def states(self) -> list[State]:
        """The distinct states of all the models."""
        return list(dict.fromkeys(state for model in self.physical for state in model.states))

    @property
    def is_discrete(self) -> bool:
        """Whether the states emit VQ symbols, and not vectors."""
        return bool(self.kind and self.kind.base == "DISCRETE")

    def floor(self, stream: int, otherwise: float) -> Floats:
        """Return a stream's variance floor: its varFloor macro, or else `otherwise` throughout."""
        return self.variances.get(f"varFloor{stream + 1}", np.full(self.widths[stream], otherwise))
