"""A set of HMMs as HTK's files describe it. Parts that are tied are one object."""

import copy
from dataclasses import dataclass, field

import numpy as np

from kanosa.arrays import Floats
from kanosa.htk.kinds import Kind

LEAST_WEIGHT = 1e-5
"""A mixture component below it is defunct."""


@dataclass(eq=False)
class Density:
    """One stream of a state: a mixture or, without means, a table of probabilities."""

    weights: Floats
    means: Floats
    covariances: Floats
    """Variances, or full matrices."""

    @property
    def constants(self) -> Floats:
        """HTK's GCONST."""
        full = self.covariances.ndim == 3
        logs = (
            np.linalg.slogdet(self.covariances)[1] if full else np.log(self.covariances).sum(axis=1)
        )
        constants: Floats = self.means.shape[1] * np.log(2 * np.pi) + logs
        return constants


@dataclass(eq=False)
class State:
    streams: list[Density]
    stream_weights: tuple[float, ...]
    name: str | None = None
    """Of its macro, if it has one."""

    def unshared(self) -> "State":
        return State(copy.deepcopy(self.streams), self.stream_weights)


@dataclass(eq=False)
class Matrix:
    values: Floats
    name: str | None = None

    def log_entries(self) -> list[float]:
        """Into each state, and last into none."""
        with np.errstate(divide="ignore"):
            return list(np.log(self.values[0, 1:] / self.values[0].sum()).tolist())

    def unshared(self) -> "Matrix":
        return Matrix(self.values.copy())


@dataclass(eq=False)
class Hmm:
    name: str
    states: list[State]
    matrix: Matrix
    file: str
    """Where it was loaded from."""

    @property
    def parts(self) -> list[Matrix | State]:
        return [self.matrix, *self.states]

    def cloned(self, name: str) -> "Hmm":
        """What has a macro stays shared."""
        states = [state if state.name else state.unshared() for state in self.states]
        return Hmm(
            name, states, self.matrix if self.matrix.name else self.matrix.unshared(), self.file
        )


@dataclass(eq=False)
class ModelSet:
    kind: Kind | None = None
    widths: list[int] = field(default_factory=list)
    """Of the streams."""
    models: dict[str, Hmm] = field(default_factory=dict)
    """By logical name."""
    variances: dict[str, Floats] = field(default_factory=dict)
    """The ~v macros, such as varFloor1."""
    files: list[str] = field(default_factory=list)
    homes: dict[object, str] = field(default_factory=dict)
    """For each state, matrix or variance's name that a macro defined, its file."""
    copied_macro: str | None = None
    """One that ties less than a whole state. It was copied out, so the set must not be changed."""

    @property
    def physical(self) -> list[Hmm]:
        return list(dict.fromkeys(self.models.values()))

    @property
    def states(self) -> list[State]:
        return list(dict.fromkeys(state for model in self.physical for state in model.states))

    @property
    def is_discrete(self) -> bool:
        return bool(self.kind and self.kind.base == "DISCRETE")

    def floor(self, stream: int, otherwise: float) -> Floats:
        return self.variances.get(f"varFloor{stream + 1}", np.full(self.widths[stream], otherwise))
