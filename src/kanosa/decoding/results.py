"""What recognition and alignment return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from kanosa.decoding.lattice import TimedLattice

MOST_ALTERNATIVES = 5


class Word(NamedTuple):
    word: str
    start: float
    end: float
    """Seconds from the start of the recording."""
    confidence: float = 1.0


class Hit(NamedTuple):
    keyword: str
    """As it was typed."""
    start: float
    end: float
    confidence: float


class Alternative(NamedTuple):
    text: str
    confidence: float


class Result(NamedTuple):
    text: str | None
    """None if no word was heard, or the best guess was refused; `reason` then says why."""
    confidence: float = 0.0
    """The probability that the best guess is right."""
    words: tuple[Word, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    """The best guesses, the winner first."""
    reason: str | None = None
    tags: tuple[str, ...] | None = None
    """Those that the winner passed, in order; None without a grammar."""
    lattice: "TimedLattice | None" = None
    warp: float | None = None
    """With vocal tract normalisation, the factor that was used."""

    def judged(self, strictness: float) -> "Result":
        """Refused, with its alternatives kept, if its confidence is below `strictness`."""
        if self.text is None or self.confidence >= strictness:
            return self
        is_torn = sum(guess.confidence for guess in self.alternatives) >= strictness
        reason = "ambiguous" if is_torn else "not understood"
        return self._replace(text=None, words=(), reason=reason, tags=self.tags and ())

    def later_by(self, seconds: float) -> "Result":
        def moved(time: float) -> float:
            return round(time + seconds, 3)

        words = tuple(w._replace(start=moved(w.start), end=moved(w.end)) for w in self.words)
        lattice = self.lattice and self.lattice._replace(times=list(map(moved, self.lattice.times)))
        return self._replace(words=words, lattice=lattice)

    def as_json(self, with_lattice: bool = False) -> dict[str, Any]:
        lattice = self.lattice.as_json() if with_lattice and self.lattice else None
        optional = {"reason": self.reason, "tags": self.tags, "warp": self.warp, "lattice": lattice}
        return {
            "text": self.text,
            "confidence": self.confidence,
            "words": [word._asdict() for word in self.words],
            "alternatives": [alternative._asdict() for alternative in self.alternatives],
        } | {name: value for name, value in optional.items() if value is not None}


class Interval(NamedTuple):
    label: str
    start: float
    end: float


@dataclass(frozen=True)
class Tier(Sequence[Interval]):
    """Its intervals are made when asked for, as all the states' take a fifth of the time."""

    labels: list[str]
    starts: list[float]
    ends: list[float]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> Any:
        fields = self.labels[index], self.starts[index], self.ends[index]
        return tuple(map(Interval, *fields)) if isinstance(index, slice) else Interval(*fields)


class Alignment(NamedTuple):
    """Three tiers, each in order. Pauses are the gaps."""

    seconds: float
    words: tuple[Interval, ...]
    phones: tuple[Interval, ...]
    """In a whole-word model, the words again."""
    states: Sequence[Interval]
    """Labelled with their number in their phone, from 1."""
