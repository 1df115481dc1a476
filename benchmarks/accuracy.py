"""How often the best guess is right, with default settings."""

from collections.abc import Iterator, Sequence
from typing import Any

import kanosa
from benchmarks import encoders
from benchmarks.data import FSDD, synthetic_marathi
from benchmarks.measure import Figure
from benchmarks.peers import Installed
from benchmarks.peers.hmmlearn_peer import DiscreteHmmlearn
from kanosa.corpus import read_corpus
from kanosa.corpus.splits import Fold, folds


def official_split() -> Fold:
    return Fold(read_corpus(FSDD / "train.csv"), read_corpus(FSDD / "test.csv"))


def percent_right(parts: Sequence[Fold], **options: Any) -> float:
    scores = [
        kanosa.evaluate(encoders.train(train, **options), test).overall for train, test in parts
    ]
    return 100 * sum(score.right for score in scores) / sum(score.total for score in scores)


def _peers(parts: Sequence[Fold], peers: Installed) -> Iterator[Figure]:
    for name, kind in peers.items():
        right: list[bool] = []
        for train, test in parts:
            (peer := kind()).train(train)
            right += [heard == r.text for heard, r in zip(peer.decoder(test)(), test, strict=True)]
        yield Figure(name, 100 * sum(right) / len(right), "%")


def official_gmm(peers: Installed) -> Iterator[Figure]:
    """FSDD's official split, gmm"""
    yield Figure("Kanosa", percent_right([official_split()], method="gmm"), "%", at_least=99.3)
    yield from _peers([official_split()], peers)


def official_vq(peers: Installed) -> Iterator[Figure]:
    """FSDD's official split, vq with 64 codewords and 5 states"""
    yield Figure("Kanosa", percent_right([official_split()], method="vq"), "%", at_least=97)
    if "hmmlearn" in peers:
        yield from _peers([official_split()], {"hmmlearn": DiscreteHmmlearn})


def unheard_speakers(peers: Installed) -> Iterator[Figure]:
    """all of FSDD, each speaker left out in turn, gmm, one utterance at a time"""
    train, test = official_split()
    parts = folds(train + test, "each-speaker")
    yield Figure("Kanosa", percent_right(parts, method="gmm"), "%", at_least=92)
    yield from _peers(parts, peers)


def synthetic_words(_: Installed) -> Iterator[Figure]:
    """500 synthetic Marathi words, trained on 20 voices"""
    for method in ("vq", "gmm", "encoder"):
        targets = (91.2, 84.5) if method == "vq" else (None, None)
        model = encoders.train(synthetic_marathi("train"), method=method)
        for part, target in zip(("new-takes", "unheard-voices"), targets, strict=True):
            accuracy = 100 * kanosa.evaluate(model, synthetic_marathi(part)).accuracy
            yield Figure(f"Kanosa {method}, {part}", accuracy, "%", at_least=target)


def codebook_sweep(_: Installed) -> Iterator[Figure]:
    """vq by the size of its codebook"""
    marathi = Fold(*(read_corpus(synthetic_marathi(part)) for part in ("train", "unheard-voices")))
    for name, fold in {
        "FSDD": official_split(),
        "synthetic Marathi, unheard voices": marathi,
    }.items():
        for size in (8, 16, 32, 64, 128, 256, 512):
            yield Figure(
                f"{name}, {size} codewords", percent_right([fold], method="vq", codewords=size), "%"
            )
