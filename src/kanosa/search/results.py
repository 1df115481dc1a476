"""What recognition returns."""

from typing import Any, NamedTuple


class Word(NamedTuple):
    word: str
    start: float
    end: float
    """Seconds from the start of the recording."""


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

    def as_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "confidence": self.confidence,
            "words": [word._asdict() for word in self.words],
            "alternatives": [alternative._asdict() for alternative in self.alternatives],
        } | ({"reason": self.reason} if self.reason else {})
