"""Trying a recogniser on recordings whose words are known."""

import logging
import time
from dataclasses import fields
from typing import Any

from kanosa.api import Recognizer, train
from kanosa.api.expecting import SearchOptions
from kanosa.corpus import Corpus, read_corpus
from kanosa.corpus.checks import check
from kanosa.corpus.reading import Inputs, read_all_inputs
from kanosa.corpus.splits import Split, folds
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.errors import KanosaError, refuse_all
from kanosa.evaluation.scores import Evaluation, Trial, pooled
from kanosa.language.labels import folded
from kanosa.language.word_errors import paired
from kanosa.notices import warn, without_repeats
from kanosa.workers import Progress

_log = logging.getLogger(__name__)


def evaluate(
    model: Recognizer,
    corpus: Corpus,
    jobs: int | None = None,
    progress: Progress | None = None,
    in_turn: bool = False,
    others: Inputs = (),
    cluster: str | None = None,
) -> Evaluation:
    """Recognise a corpus, and compare the results with its transcripts.

    `others` should be refused; so should recordings with no text, and untaught single words. With
    `in_turn`, each recording goes on from the words heard in those before it.
    """
    recordings, decoder = read_corpus(corpus, blanks=True), model.decoder
    labelled, recordings = len(recordings), recordings + read_all_inputs(others)
    vocabulary, unknown = Vocabulary(decoder.model), dict[str, str]()

    def spelt(word: str) -> str:
        return vocabulary.known(word) or unknown.setdefault(folded(word), word)

    texts = {text: vocabulary.words_in(text) for text in dict.fromkeys(r.text for r in recordings)}
    said = {text: list(map(spelt, words)) for text, words in texts.items()}
    expected, is_isolated = set(decoder.words), decoder.expects_one_word
    if is_isolated and any(len(words) > 1 and expected >= set(words) for words in said.values()):
        advice = "give a grammar or an n-gram"
        warn(_log, "The model expects one word, but these are sentences", [advice])
    model.warm_up()  # Loading or compiling kernels is no part of an utterance's time.
    started = time.perf_counter()
    outcomes = list(
        model.lenient().recognize_in_turn(recordings)
        if in_turn
        else model.lenient().recognize_all(recordings, jobs, progress, cluster)
    )
    seconds = time.perf_counter() - started

    unreadable = [str(each) for each in outcomes if isinstance(each, KanosaError)]
    if len(unreadable) == len(recordings):
        refuse_all(unreadable, "recordings cannot be used")
    trials, to_refuse, untaught = [], [], set[str]()
    for number, (recording, outcome) in enumerate(zip(recordings, outcomes, strict=True)):
        result, words = None if isinstance(outcome, KanosaError) else outcome, said[recording.text]
        pairs = paired(words, [word.word for word in result.words] if result else [])
        trial = Trial(recording, pairs, result.confidence if result else 0.0, model)
        if number < labelled and (lacking := set(words) - expected):
            untaught |= {" ".join(words)} if is_isolated else lacking
        is_sayable = words and (not is_isolated or (len(words) == 1 and words[0] in expected))
        if is_sayable and number < labelled:
            trials.append(trial)
        elif result:  # One that cannot be read is no proof of refusal.
            to_refuse.append(trial)
    strictness = decoder.model.search.strictness if decoder.can_refuse else None
    return Evaluation(trials, seconds, sorted(untaught), unreadable, to_refuse, strictness)


def crossvalidate(
    corpus: Corpus,
    split: Split = "random",
    *,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    cluster: str | None = None,
    **options: Any,
) -> Evaluation:
    """Train on part of a corpus and test on the rest, pooling all folds.

    The options are those of `train` and of `Recognizer.expecting`.
    """
    expected = {
        own.name: options.pop(own.name) for own in fields(SearchOptions) if own.name in options
    }
    options["language"] = expected.pop("language", None)  # It is the trained model's own.
    found = check(corpus, jobs, progress, options.get("speech"))
    refuse_all([p.message for p in found.problems if p.stops_training], "entries cannot be used")
    parts = folds(found.recordings, split, seed, found.originals, by_text=not found.connected)
    options["speech"] = "connected" if found.connected else "isolated"

    def run(number: int) -> Evaluation:
        def report(stage: str, done: int, total: int) -> None:
            if progress:
                progress(
                    f"{number + 1}/{len(parts)}: {stage}" if len(parts) > 1 else stage, done, total
                )

        model = train(parts[number].train, jobs=jobs, progress=report, cluster=cluster, **options)
        listener = model.expecting(**expected)
        return evaluate(listener, parts[number].test, jobs, report, cluster=cluster)

    with without_repeats():
        return pooled([run(number) for number in range(len(parts))])
