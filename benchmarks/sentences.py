"""Word error and word edges in connected speech, with default settings."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

import kanosa
from benchmarks.data import AN4, CMU_DICTIONARY, DATA, DERIVED, FSDD, LIBRISPEECH, an4_manifest
from benchmarks.measure import Figure
from benchmarks.peers import Installed
from benchmarks.peers.htk_phones import HtkPhones
from benchmarks.strings import DIGIT_LOOP, RATE, String, given_strings, joined_strings
from kanosa.corpus import Recording, read_corpus
from kanosa.language.word_errors import WordErrors, paired
from kanosa.training.options import PhoneContext


def word_errors(recordings: Sequence[Recording], heard: Iterable[str | None]) -> WordErrors:
    pairs = (
        paired(r.text.split(), (text or "").split())
        for r, text in zip(recordings, heard, strict=True)
    )
    return WordErrors.of([pair for own in pairs for pair in own])


def an4_bigram() -> Path:
    """HTK's network also has the two test words that the training text lacks, and so does this."""
    DERIVED.mkdir(parents=True, exist_ok=True)
    words = DATA / "htk-reference" / "common" / "an4" / "wordlist"
    kanosa.lm(AN4 / "train.csv", DERIVED / "an4.arpa", order=2, words=words)
    return DERIVED / "an4.arpa"


def word_error(model: kanosa.Recognizer, corpus: Path) -> float:
    return 100 * kanosa.evaluate(model, corpus).word_errors.rate


def digit_strings(_: Installed) -> Iterator[Figure]:
    """FSDD's strings, a digit loop, gmm trained on the isolated words"""
    model = kanosa.train(FSDD / "train.csv", method="gmm").expecting(rules=DIGIT_LOOP)
    errors = kanosa.evaluate(model, FSDD / "strings.csv").word_errors
    yield Figure(f"Kanosa, in {errors.words} words", errors.errors, "errors", at_most=4)


def an4(peers: Installed) -> Iterator[Figure]:
    """AN4, gmm phones, a bigram from the training text; word error"""
    for context in ("none", "word-internal", "cross-word"):
        model = kanosa.train(AN4 / "train.csv", lexicon=AN4 / "an4.dic", context=context)
        error = word_error(model.expecting(lm=an4_bigram()), AN4 / "test.csv")
        yield Figure(
            f"Kanosa, context {context}",
            error,
            "%",
            at_most=5.0 if context == "cross-word" else None,
        )
    unwarped = model.expecting(lm=an4_bigram(), vtln="off")
    yield Figure("  without VTLN", word_error(unwarped, AN4 / "test.csv"), "%")
    kanosa.lm(AN4 / "train.csv", path := DERIVED / "an4-training-words.arpa", order=2)
    yield Figure(
        "  with only the training words",
        word_error(model.expecting(lm=path), AN4 / "test.csv"),
        "%",
    )
    if "HTK" in peers:
        (htk := HtkPhones()).train(read_corpus(an4_manifest("train")))
        htk.prepare(test := read_corpus(an4_manifest("test")))
        heard = htk.decode(len(test), "out/all.mmf", "tied")
        yield Figure("HTK, word-internal", 100 * word_errors(test, heard).rate, "%")


def word_edges(_: Installed) -> Iterator[Figure]:
    """aligned word edges within 50 ms of the speech, gmm trained on FSDD's isolated words"""
    model = kanosa.train(FSDD / "train.csv", method="gmm")

    def within(strings: Iterable[String]) -> float:
        errors = [
            np.subtract(word[1:], edges)
            for samples, text, known in strings
            for word, edges in zip(model.align((samples, RATE), text).words, known, strict=True)
        ]
        return 100 * float(np.mean(np.abs(errors).round(3) <= 0.05))

    joined = joined_strings(read_corpus(FSDD / "test.csv"), 300)
    yield Figure("FSDD's strings", within(given_strings()), "%", at_least=95)
    yield Figure("300 strings joined here", within(joined), "%", at_least=95)


def librispeech_trigram(vocabulary: int = 0) -> Path:
    """From the training text, with the test words, filled up from the dictionary to that many."""
    train, test = (read_corpus(LIBRISPEECH / f"{part}.csv") for part in ("train", "test"))
    words = dict.fromkeys(word for recording in train + test for word in recording.text.split())
    entries = (line.split()[0] for line in CMU_DICTIONARY.read_text("utf-8").splitlines())
    others = [word for word in entries if word.isalpha() and word not in words]
    more = np.random.default_rng(0).choice(others, max(vocabulary - len(words), 0), replace=False)
    DERIVED.mkdir(parents=True, exist_ok=True)
    kanosa.lm(train, path := DERIVED / "librispeech.arpa", words=[*words, *more.tolist()])
    return path


def triphones(_: Installed) -> Iterator[Figure]:
    """LibriSpeech, a trigram of the training text that has the test words too; word error"""
    errors, trigram = {}, librispeech_trigram()
    contexts: dict[str, PhoneContext] = {"monophones": "none", "triphones": "cross-word"}
    for name, context in contexts.items():
        model = kanosa.train(LIBRISPEECH / "train.csv", lexicon=CMU_DICTIONARY, context=context)
        errors[name] = word_error(model.expecting(lm=trigram), LIBRISPEECH / "test.csv")
        yield Figure(name, errors[name], "%")
    model.save(DERIVED / "librispeech.kanosa")
    fewer = 100 * (1 - errors["triphones"] / errors["monophones"])
    yield Figure("fewer errors with triphones", fewer, "%", at_least=20)
