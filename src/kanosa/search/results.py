"""What recognition and alignment return."""

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from kanosa.search.lattice import TimedLattice

MOST_ALTERNATIVES = 5


class Word(NamedTuple):
    word: str
    start: float
    end: float
    """Seconds from the start of the recording."""
    confidence: float = 1.0


class Alternative(NamedTuple):
    text: str
    confidence: float


class Result(NamedTuple):
    text: str | None
    """None if no word was heard; `reason` then says why."""
    confidence: float = 0.0
    """The winner's share among the alternatives. It does not tell a taught word from another."""
    words: tuple[Word, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    """The best guesses, the winner first."""
    reason: str | None = None
    tags: tuple[str, ...] | None = None
    """Those that the winner passed, in order; None without a grammar."""
    lattice: "TimedLattice | None" = None

    def as_json(self, with_lattice: bool = False) -> dict[str, Any]:
        lattice = self.lattice.as_json() if with_lattice and self.lattice else None
        optional = {"reason": self.reason, "tags": self.tags, "lattice": lattice}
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


class Alignment(NamedTuple):
    """Three tiers, each in order. Pauses are the gaps."""

    seconds: float
    words: tuple[Interval, ...]
    phones: tuple[Interval, ...]
    """In a whole-word model, the words again."""
    states: tuple[Interval, ...]
    """Labelled with their number in their phone, from 1."""
