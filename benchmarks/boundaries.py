"""Phone boundaries against those that phoneticians corrected, in 23 languages."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import encoders
from benchmarks.data import DATA
from benchmarks.measure import Figure, percent
from benchmarks.peers import Installed
from kanosa import KanosaError
from kanosa.corpus import Recording
from kanosa.decoding.results import Alignment

PHONES = DATA / "corpora" / "phones"


def phone_boundaries(_: Installed, model: str = "any") -> Iterator[Figure]:
    """VoxAngeles words aligned by their IPA; every edge counts, and an unaligned word's all miss"""
    with (PHONES / "all.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    # Each recording gets a word of its own, since two languages may spell theirs alike.
    words = ["zq" + "".join(ascii_lowercase[int(d)] for d in str(n)) for n in range(len(rows))]
    pairs = list(zip(words, rows, strict=True))
    with TemporaryDirectory() as scratch:
        lexicon = Path(scratch, "lexicon.txt")
        lexicon.write_text("".join(f"{word}\t{row['phones']}\n" for word, row in pairs), "utf-8")
        recordings = [Recording(PHONES / row["audio"], word) for word, row in pairs]
        outcomes = list(encoders.load(model).align_all(recordings, lexicon=lexicon))
    errors = [
        np.abs(_edges(outcome, row["phones"].split()) - np.array(row["edges"].split(), float))
        for outcome, row in zip(outcomes, rows, strict=True)
    ]

    def within(parts: Sequence[np.ndarray], milliseconds: int) -> float:
        return percent((np.concatenate(parts).round(3) <= milliseconds / 1000).tolist())

    yield Figure(f"{model}: words not aligned", sum(np.isinf(own[0]) for own in errors), "words")
    for milliseconds, target in ((20, 70), (50, 90)):
        name = f"{model}: within {milliseconds} ms"
        yield Figure(name, within(errors, milliseconds), "%", at_least=target)
        yield Figure(
            f"{name}, between phones", within([e[1:-1] for e in errors], milliseconds), "%"
        )
        yield Figure(f"{name}, at pauses", within([e[[0, -1]] for e in errors], milliseconds), "%")


def _edges(outcome: Alignment | KanosaError, phones: Sequence[str]) -> np.ndarray:
    """Return each phone's start, and the last one's end. One with no interval lasts no time."""
    if isinstance(outcome, KanosaError):
        return np.full(len(phones) + 1, np.inf)
    waiting, end, edges = list(outcome.phones), outcome.phones[-1].end, []
    for phone in phones:
        edges.append(waiting[0].start if waiting else end)
        if waiting and waiting[0].label == phone:
            del waiting[0]
    assert not waiting, f"{waiting} are not among {phones}"
    return np.array([*edges, end])
