"""The interface of every kind of emission distribution. No other code asks which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Protocol, Self

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.errors import KanosaError

if TYPE_CHECKING:
    from kanosa.emissions.gaussians import Gaussians


class Scorer(Protocol):
    """All that a search needs of an acoustic model."""

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Return log b_j(x_t), shaped (frames, len(states)), for (frames, dimension) frames."""


class TypicalFrames(NamedTuple):
    """Cluster centres of sound in general, each (centres, dimension). Either may have no rows."""

    speech: Floats
    noise: Floats


class Emissions(ABC):
    """The emission distributions of all of a model's states.

    They are immutable: an update returns new emissions, so threads can share the old. A new kind
    must implement the abstract methods, which are enough to train it, decode with it and store it.
    The other methods serve adding words, adaptation and VTLN, and refuse unless it overrides them.
    """

    kind: ClassVar[str]
    """The name under which model files store this kind."""
    kinds: ClassVar[dict[str, type[Emissions]]] = {}
    """Every kind that has been defined, by name."""

    state_count: int
    dimension: int
    """How many values a frame holds."""
    statistics_shape: tuple[int, int]
    """Of the table of statistics, which has a row for each mixture component or for each state."""

    map_prior: ClassVar[float] = 0.0
    """In MAP adaptation, the old parameters of a row weigh as much as this many frames."""
    map_rounds: ClassVar[int] = 1
    """How often MAP adaptation accumulates statistics and updates."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Emissions.kinds[cls.kind] = cls

    @abstractmethod
    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Return log b_j(x_t), shaped (frames, len(states)), for (frames, dimension) frames."""

    @abstractmethod
    def accumulate(self, frames: Array, posteriors: Posteriors) -> Accumulator:
        """Return the sufficient statistics of the frames, each weighted by its posteriors."""

    @abstractmethod
    def updated(self, statistics: Floats) -> Self:
        """Return the likeliest emissions for a table of statistics. Starved states are kept."""

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return the settings, which must be fit for JSON, and the arrays for a model file."""
        self._unable("be stored")

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Emissions:
        """Make emissions from what `stored` gave. `settings["kind"]` says of which class."""
        if (kind := Emissions.kinds.get(settings["kind"])) in (None, cls):
            raise KanosaError("its emissions are of an unknown kind")
        assert kind
        return kind.from_stored(settings, arrays)

    def garbage_model(
        self, occupancy: Floats, pause_states: Integers, typical: TypicalFrames
    ) -> Scorer:
        """Return a scorer of two states: 0 for any speech, and 1 for any other sound.

        Its scores are on the scale of this model's own. `occupancy` counts the training frames
        of each row of the statistics. The default is the on-line garbage model of Boite, Bourlard
        and others (1993) at its simplest: the best of the model's own states in each frame.
        """
        return _BestStates(self, pause_states)

    def occupancy(self, statistics: Floats) -> Floats:
        """Return how many frames each row of a table of statistics accounts for."""
        return statistics[:, 0]

    def rows_of(self, states: Integers) -> Integers:
        """Return the rows that these states have in a table of statistics."""
        return states

    @property
    def streams(self) -> Sequence[Emissions]:
        """The independent parts of the emissions, of which most kinds have one."""
        return (self,)

    def split_by_stream(self, statistics: Floats) -> list[Floats]:
        """Return the table of statistics of each of the `streams`."""
        return [statistics]

    def selected(self, states: Integers) -> Self:
        """Return the emissions of these states alone, in this order."""
        self._unable("lose words")

    def joined(self, other: Self) -> Self:
        """Return these states followed by the other's. The settings of these hold for all."""
        self._unable("gain words")

    @property
    def adaptation_methods(self) -> tuple[str, ...]:
        """The names of the methods in `kanosa.adaptation` that can adapt these emissions."""
        return ()

    def expected_statistics(self, occupancy: Floats) -> Floats:
        """Return the statistics of so many frames a row, drawn from the emissions themselves."""
        self._unable("be adapted")

    def map_updated(self, statistics: Floats, prior_counts: Floats) -> Self:
        """Return the maximum a posteriori (MAP) estimate (Gauvain and Lee, 1994).

        The present parameters of each row count as `prior_counts` frames, so that a mean becomes
        (prior_count * mean + sum of the frames) / (prior_count + number of frames).
        """
        return self.updated(self.expected_statistics(prior_counts) + statistics)

    def shifted(
        self, frames: Floats, alignment: Integers, prior_count: float, pause_states: Integers
    ) -> Self:
        """Move the emissions by the mean offset of speech frames from their aligned states.

        This is adaptation by a single bias. `prior_count` frames with no offset are counted too.
        """
        self._unable("be adapted by a shift")

    def transformed(self, matrix: Floats) -> Self:
        """Return the emissions for frames that have been multiplied by a square matrix."""
        self._unable("be warped")

    def as_gaussians(self) -> Gaussians:
        """Return diagonal Gaussians that score frames as these emissions do, up to a constant."""
        self._unable("be turned into Gaussians")

    def speech_mixture(self, occupancy: Floats, pause_states: Integers, size: int) -> Gaussians:
        """Return one mixture, of about `size` Gaussians, for all the speech that they describe."""
        self._unable("choose a warp")

    def _unable(self, action: str) -> NoReturn:
        raise KanosaError(f"a model whose emissions are {self.kind} cannot {action}")


class _BestStates(NamedTuple):
    emissions: Emissions
    pause_states: Integers

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        scores = self.emissions.log_scores(frames, np.arange(self.emissions.state_count))
        pause = scores[:, self.pause_states].max(axis=1)
        scores[:, self.pause_states] = -np.inf
        return np.column_stack((scores.max(axis=1), pause)).take(states, axis=1)
