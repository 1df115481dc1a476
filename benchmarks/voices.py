"""Children and new speakers: vocal tract normalisation, and adaptation."""

import csv
from collections.abc import Iterator
from functools import cache

import kanosa
from benchmarks.accuracy import official_split
from benchmarks.data import AN4, CMU_DICTIONARY, LIBRISPEECH, SPEECHOCEAN, take_number
from benchmarks.measure import Figure
from benchmarks.peers import Installed
from benchmarks.sentences import word_error
from benchmarks.strings import DIGIT_LOOP
from kanosa.corpus import read_corpus
from kanosa.corpus.splits import folds

CHILDREN = SPEECHOCEAN / "child-digits.csv"


@cache
def an4_phones(**options: bool) -> kanosa.Recognizer:
    return kanosa.train(AN4 / "train.csv", lexicon=AN4 / "an4.dic", **options)  # type: ignore[arg-type]


@cache
def adult_phones() -> kanosa.Recognizer:
    with (SPEECHOCEAN / "train.csv").open(encoding="utf-8") as file:
        adults = {row["speaker"] for row in csv.DictReader(file) if int(row["age"]) >= 18}
    recordings = [r for r in read_corpus(SPEECHOCEAN / "train.csv") if r.speaker in adults]
    recordings += read_corpus(AN4 / "train.csv") + read_corpus(LIBRISPEECH / "train.csv")
    return kanosa.train(recordings, lexicon=CMU_DICTIONARY)


def second_pass(_: Installed) -> Iterator[Figure]:
    """AN4 with its own unigram, gmm phones, adapting to each test speaker without transcripts"""
    for name, model, adapt, target in (
        ("before", an4_phones(), False, None),
        ("after", an4_phones(), True, 5.0),
        (
            "after, without speaker-adaptive training",
            an4_phones(speaker_adaptive=False),
            True,
            None,
        ),
    ):
        listener = model.expecting(lm=AN4 / "an4.lm", adapt=adapt)
        yield Figure(name, word_error(listener, AN4 / "test.csv"), "%", at_most=target)


def children(_: Installed) -> Iterator[Figure]:
    """children's digit strings, a digit loop, gmm phones trained on adults; word error"""
    for name, model, most in (("AN4", an4_phones(), None), ("all adults", adult_phones(), 27)):
        off, feature, warped = (
            word_error(model.expecting(rules=DIGIT_LOOP, vtln=form), CHILDREN)
            for form in ("off", "feature", "model")
        )
        yield Figure(f"{name}: off", off, "%")
        yield Figure(f"{name}: feature", feature, "%", at_most=most)
        yield Figure(f"{name}: errors removed", 100 * (1 - feature / off), "%", at_least=30)
        yield Figure(f"{name}: model, less feature", warped - feature, "points", at_most=1.5)
        adapted = model.expecting(rules=DIGIT_LOOP, adapt=True)
        yield Figure(f"{name}: feature, with --adapt", word_error(adapted, CHILDREN), "%")
    sharper = an4_phones(warp_training=True).expecting(rules=DIGIT_LOOP)
    yield Figure("AN4, warped in training too: feature", word_error(sharper, CHILDREN), "%")


def personal_models(_: Installed) -> Iterator[Figure]:
    """A3's models, adapted to takes 5 to 7 of the speaker left out, and tested on the other 47"""
    train, test = official_split()
    for method in ("gmm", "vq"):
        target = 70 if method == "gmm" else None
        before = after = 0
        for others, own in folds(train + test, "each-speaker"):
            model = kanosa.train(others, method=method)
            few = [r for r in own if 5 <= take_number(r) <= 7]
            rest = [recording for recording in own if recording not in few]
            before += kanosa.evaluate(model, rest).word_errors.errors
            after += kanosa.evaluate(model.adapt(few), rest).word_errors.errors
        yield Figure(f"{method}: before", before, "errors")
        yield Figure(f"{method}: removed", 100 * (1 - after / before), "%", at_least=target)
