"""Trying a recogniser on recordings whose words are known."""

import time
from typing import Any

from kanosa.api import Recognizer, train
from kanosa.corpus import Corpus, read_corpus
from kanosa.corpus.checks import check
from kanosa.corpus.splits import Split, folds
from kanosa.errors import KanosaError, refuse_all
from kanosa.evaluation.scores import Evaluation, Trial, pooled
from kanosa.language.labels import word_key
from kanosa.workers import Progress


def evaluate(
    model: Recognizer, corpus: Corpus, jobs: int | None = None, progress: Progress | None = None
) -> Evaluation:
    recordings = read_corpus(corpus)
    taught = {word_key(word): word for word in model.words}
    spellings = {text: taught.get(word_key(text), text) for text in {r.text for r in recordings}}
    model.warm_up()  # Loading or compiling kernels is no part of an utterance's time.
    started = time.perf_counter()
    outcomes = list(model.recognize_all(recordings, jobs, progress))
    seconds = time.perf_counter() - started

    trials, unreadable = [], []
    for recording, outcome in zip(recordings, outcomes, strict=True):
        if isinstance(outcome, KanosaError):
            unreadable.append(str(outcome))
        else:
            trials.append(
                Trial(recording, spellings[recording.text], outcome.text, outcome.confidence)
            )
    if not trials:
        refuse_all(unreadable, "recordings cannot be used")
    return Evaluation(
        trials, seconds, sorted(set(spellings.values()) - set(model.words)), unreadable
    )


def crossvalidate(
    corpus: Corpus,
    split: Split = "random",
    *,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Evaluation:
    """Train with `options` on part of a corpus and test on the rest, pooling all folds."""
    found = check(corpus, jobs, progress)
    refuse_all([p.message for p in found.problems if p.stops_training], "entries cannot be used")
    parts = folds(found.recordings, split, seed, found.originals)

    def run(number: int) -> Evaluation:
        def report(stage: str, done: int, total: int) -> None:
            if progress:
                progress(
                    f"{number + 1}/{len(parts)}: {stage}" if len(parts) > 1 else stage, done, total
                )

        model = train(parts[number].train, jobs=jobs, progress=report, **options)
        return evaluate(model, parts[number].test, jobs, report)

    return pooled([run(number) for number in range(len(parts))])
