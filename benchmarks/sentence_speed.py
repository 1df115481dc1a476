"""Phone models beside HTK's on AN4, in CPU seconds on one core."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import kanosa
from benchmarks.data import AN4, DERIVED, an4_manifest
from benchmarks.measure import Figure, cpu_seconds, ratios, run_kanosa
from benchmarks.peers import Installed
from benchmarks.peers.htk_phones import HtkPhones
from benchmarks.sentences import an4_bigram, word_errors
from kanosa.arrays import Ragged
from kanosa.corpus import Recording, read_corpus
from kanosa.corpus.analysis import AnalysedRecording, analyse_recordings
from kanosa.decoding.alignment import ForcedAligner
from kanosa.decoding.continuous import ContinuousDecoder
from kanosa.hmm import em
from kanosa.hmm.pruning import Pruning
from kanosa.language.network import transcript
from kanosa.workers import Workers


@cache
def _same_size() -> kanosa.Recognizer:
    """And of the same kind as HTK's."""
    options: dict[str, Any] = {"context": "word-internal", "tied_states": 286, "gaussians": 8}
    return kanosa.train(AN4 / "train.csv", lexicon=AN4 / "an4.dic", **options)


def _heard(part: str) -> tuple[list[Recording], list[AnalysedRecording]]:
    recordings, model = read_corpus(an4_manifest(part)), _same_size().model
    outcomes = analyse_recordings(recordings, model.acoustic.front_end, model.acoustic.frames)
    return recordings, [outcome for outcome in outcomes if isinstance(outcome, AnalysedRecording)]


def _htk_seconds(
    peers: Installed, recordings: list[Recording], work: Callable[[HtkPhones, int], object]
) -> dict[str, float]:
    """Less its start-up, which is measured on one recording."""
    seconds = []
    for some in (recordings[:1], recordings) if "HTK" in peers else ():
        (htk := HtkPhones()).prepare(some)
        htk.align()
        seconds.append(cpu_seconds(partial(work, htk, len(some)), 3))
    return {"HTK": seconds[1] - seconds[0]} if seconds else {}


def reestimation(peers: Installed) -> Iterator[Figure]:
    """one Baum-Welch pass over AN4 from features, 286 states of 8 Gaussians, HTK's beams"""
    (recordings, heard), model = _heard("train"), _same_size().model
    method = em.EStep(beams=[Pruning(beam) for beam in range(250, 1001, 150)])

    def one_pass() -> None:
        graphs = model.compile([transcript(r.text.split()) for r in recordings]).graphs
        batches = list(
            map(em.Batch, graphs, (Ragged.of([each.speech.frames]) for each in heard), strict=True)
        )
        next(em.reestimate(model.acoustic.parameters, em.pass_over(batches, Workers(1), method), 1))

    others = _htk_seconds(peers, recordings, lambda htk, _: htk.reestimate())
    yield from ratios(cpu_seconds(one_pass), others, "s", {"HTK": 5})


def decoding(peers: Installed) -> Iterator[Figure]:
    """the AN4 test set from features, 286 states of 8 Gaussians, a bigram"""
    (recordings, heard), decoder = _heard("test"), _same_size().expecting(lm=an4_bigram()).decoder
    assert isinstance(decoder, ContinuousDecoder)
    theirs: list[list[str]] = []
    others = _htk_seconds(peers, recordings, lambda htk, count: theirs.append(htk.decode(count)))
    most = word_errors(recordings, theirs[-1]).errors if theirs else None

    def decode() -> list[str | None]:
        return [decoder.decode_speech(each.speech).text for each in heard]

    yield Figure(
        "Kanosa; the target is HTK's",
        word_errors(recordings, decode()).errors,
        "errors",
        at_most=most,
    )
    yield from ratios(cpu_seconds(decode), others, "s", {"HTK": 10})


def alignment(peers: Installed) -> Iterator[Figure]:
    """aligning the AN4 training set from features, 286 states of 8 Gaussians, HTK's beam"""
    (recordings, heard), model = _heard("train"), _same_size().model
    model = replace(model, search=model.search._replace(beam=250))
    spellings, words = {word: word for word in model.takes}, [r.text.split() for r in recordings]
    own = cpu_seconds(lambda: list(ForcedAligner(model, spellings).align_all(words, heard)))
    yield from ratios(
        own, _htk_seconds(peers, recordings, lambda htk, _: htk.align()), "s", {"HTK": 3}
    )


def training(peers: Installed) -> Iterator[Figure]:
    """AN4 from WAV files to tied triphones, whole command"""
    corpus, path = an4_manifest("train"), DERIVED / "s9.kanosa"
    options = "--units", "phones", "--method", "gmm", "--lexicon", AN4 / "an4.dic"

    def train() -> None:
        with tempfile.TemporaryDirectory() as empty:
            run_kanosa("train", corpus, "-o", path, *options, KANOSA_CACHE=empty)

    own = cpu_seconds(train, 3)
    errors = kanosa.evaluate(
        kanosa.load(path).expecting(lm=an4_bigram()), AN4 / "test.csv"
    ).word_errors
    yield Figure("Kanosa's word error", 100 * errors.rate, "%", at_most=6.1)
    recordings = read_corpus(corpus)
    others = (
        {"HTK": cpu_seconds(lambda: HtkPhones().train(recordings), 2)} if "HTK" in peers else {}
    )
    yield from ratios(own, others, "s", {"HTK": 5})
