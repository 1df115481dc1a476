"""What recognition and alignment return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from kanosa.decoding.lattice import TimedLattice

MOST_ALTERNATIVES = 5


class Word(NamedTuple):
    """One word of a result, with the probability that it is right."""

    word: str
    start: float
    end: float
    """Seconds from the start of the recording."""
    confidence: float = 1.0


class Hit(NamedTuple):
    """A keyword that was spotted, with its times and the probability that it was said."""

    keyword: str
    """As it was typed."""
    start: float
    end: float
    confidence: float


class Alternative(NamedTuple):
    """An entry of an N-best list, with the probability that it is right."""

    text: str
    confidence: float


class Result(NamedTuple):
    """What a recogniser made of one utterance."""

    text: str | None
    """None if no word was heard, or the best guess was refused; `reason` then says why."""
    confidence: float = 0.0
    """The probability that the best guess is right."""
    words: tuple[Word, ...] = ()
    """Those of the best guess, even if it was refused."""
    alternatives: tuple[Alternative, ...] = ()
    """The best guesses, the winner first."""
    reason: str | None = None
    """Why there is no text. A decoder may give one in advance, for `judged` to keep or drop."""
    tags: tuple[str, ...] | None = None
    """Those that the winner passed, in order; None without a grammar."""
    lattice: TimedLattice | None = None
    warp: float | None = None
    """With vocal tract normalisation, the factor that was used."""

    def judged(self, strictness: float) -> Result:
        """Refuse the result if its confidence is below `strictness`. Nothing else refuses.

        A refused result keeps its words and alternatives, to show what was missed. It loses its
        text and its tags, which are what programs act on.
        """
        if self.text is None or self.confidence >= strictness:
            return self._replace(reason=None) if self.text and self.reason else self
        is_torn = sum(guess.confidence for guess in self.alternatives) >= strictness
        reason = self.reason or ("ambiguous" if is_torn else "not understood")
        return self._replace(text=None, reason=reason, tags=self.tags and ())

    def later_by(self, seconds: float) -> Result:
        """Return the result with all its times moved on."""

        def moved(time: float) -> float:
            return round(time + seconds, 3)

        words = tuple(w._replace(start=moved(w.start), end=moved(w.end)) for w in self.words)
        lattice = self.lattice and self.lattice._replace(times=list(map(moved, self.lattice.times)))
        return self._replace(words=words, lattice=lattice)

    def as_json(self, with_lattice: bool = False) -> dict[str, Any]:
        """Return the form that `--json` prints."""
        lattice = self.lattice.as_json() if with_lattice and self.lattice else None
        optional = {"reason": self.reason, "tags": self.tags, "warp": self.warp, "lattice": lattice}
        return {
            "text": self.text,
            "confidence": self.confidence,
            "words": [word._asdict() for word in self.words],
            "alternatives": [alternative._asdict() for alternative in self.alternatives],
        } | {name: value for name, value in optional.items() if value is not None}


class Interval(NamedTuple):
    """A labelled stretch of a recording, in seconds."""

    label: str
    start: float
    end: float


@dataclass(frozen=True)
class Tier(Sequence[Interval]):
    """Intervals that are made only when asked for, as making all the states' would be slow."""

    labels: list[str]
    starts: list[float]
    ends: list[float]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> Any:
        fields = self.labels[index], self.starts[index], self.ends[index]
        return (
            tuple(map(Interval, *fields, strict=True))
            if isinstance(index, slice)
            else Interval(*fields)
        )


class Alignment(NamedTuple):
    """When each word, phone and state of a transcript was said. Pauses are the gaps."""

    seconds: float
    words: tuple[Interval, ...]
    phones: tuple[Interval, ...]
    """In a whole-word model, the words again."""
    states: Sequence[Interval]
    """Labelled with their number in their phone, from 1."""
    word_fits: tuple[float, ...] = ()
    """For each of the `words`, the probability that it was said there."""
    fit: float = 1.0
    """From 0 to 1: the mean fit of the transcript's words, times the share of speech in them."""
    problems: tuple[str, ...] = ()
    """Where the transcript and the recording disagree. The fit is poor if there are any."""
    omissions: tuple[int, ...] = ()
    """The indices of those `words` before which some of the transcript was left out."""
