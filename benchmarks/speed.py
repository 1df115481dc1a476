"""Ratios to the peers, taken side by side in CPU seconds on one core."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import kanosa
from benchmarks.data import DERIVED, FSDD, an4_as_wav, synthetic_marathi
from benchmarks.measure import Figure, cpu_seconds, ratios, run_kanosa, wall_seconds
from benchmarks.peers import Installed
from kanosa.arrays import Ragged
from kanosa.corpus import Recording, read_corpus
from kanosa.decoding.isolated import IsolatedWordDecoder
from kanosa.emissions import Codebook
from kanosa.emissions.clustering import nearest
from kanosa.features import FrontEnd
from kanosa.hmm import HMM, Gaussians
from kanosa.language.network import SILENCE
from kanosa.training.isolated_words import read_words, train_words
from kanosa.training.options import TrainingOptions
from kanosa.workers import Workers, chunks


def features(peers: Installed) -> Iterator[Figure]:
    """all of AN4, from WAV files to 39 MFCC values; start-up is subtracted from the peers"""
    recordings, front_end = [Recording(path) for path in an4_as_wav()], FrontEnd(16_000)

    def analyse() -> int:
        groups = (Ragged.of([r.read().samples for r in group]) for group in chunks(recordings))
        return sum(len(front_end(samples).values) for samples in groups)

    per_frame, others = 1e6 / analyse(), {}
    for name in sorted(peers.keys() - {"hmmlearn"}):
        work = peers[name]().analyse
        start_up = cpu_seconds(partial(work, recordings[:1]))
        others[name] = (cpu_seconds(partial(work, recordings), 3) - start_up) * per_frame
    yield from ratios(cpu_seconds(analyse) * per_frame, others, "µs a frame", {"Kaldi": 3})


def training(peers: Installed) -> Iterator[Figure]:
    """FSDD from WAV files to 8 states of 8 Gaussians (hmmlearn: 4), whole command"""
    DERIVED.mkdir(parents=True, exist_ok=True)
    corpus, sizes = FSDD / "train.csv", ("--method", "gmm", "--states", 8, "--gaussians", 8)
    own = cpu_seconds(partial(run_kanosa, "train", corpus, "-o", DERIVED / "s2.kanosa", *sizes), 3)
    others = {
        name: cpu_seconds(partial(peer().train, read_corpus(corpus)), 3 if name == "HTK" else 1)
        for name, peer in peers.items()
    }
    yield from ratios(own, others, "s", {"HTK": 5})


def decoding(peers: Installed) -> Iterator[Figure]:
    """FSDD digits from features, 1,010 Gaussians; start-up is subtracted from the peers"""
    train, test = read_corpus(FSDD / "train.csv"), read_corpus(FSDD / "test.csv") * 5
    model = kanosa.train(train, method="gmm", states=10, gaussians=10).model
    decoder, starts = IsolatedWordDecoder(model, model.inventory.words), [0.0] * len(test)
    frames, levels = decoder.analyse([r.read().samples for r in test])
    own = cpu_seconds(lambda: decoder.results(decoder.hypotheses(frames, levels), starts))
    others = {}
    for name, kind in peers.items():
        (peer := kind()).train(train)
        start_up = cpu_seconds(peer.decoder(test[:1]))
        others[name] = (cpu_seconds(peer.decoder(test), 3) - start_up) * 1000 / (len(test) - 1)
    yield from ratios(own * 1000 / len(test), others, "ms a word", {"Kaldi": 3})


def general_hmm(peers: Installed) -> Iterator[Figure]:
    """ergodic HMMs of overlapping Gaussians in 39 dimensions; 100 sequences of 1,000 frames"""
    for states in (8, 64):
        for task, (own, other) in _general_tasks(states).items():
            others = {"hmmlearn": 10 * cpu_seconds(other, 3)} if "hmmlearn" in peers else {}
            name = f"{states} states, {task}: "
            yield from ratios(10 * cpu_seconds(own), others, "µs a frame", {"hmmlearn": 3}, name)


def _general_tasks(states: int) -> dict[str, tuple[Callable[[], object], Callable[[], object]]]:
    random = np.random.default_rng(states)
    start, moves = random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states)
    means, variances = random.normal(0, 0.5, (states, 39)), random.uniform(0.7, 1.4, (states, 39))

    def ours() -> HMM:
        return HMM(start, moves, Gaussians(means, variances))

    def theirs() -> Any:
        from hmmlearn.hmm import GaussianHMM

        model = GaussianHMM(states, n_iter=1, init_params="", implementation="scaling")
        model.startprob_ = start
        model.transmat_ = moves
        model.means_ = means
        model.covars_ = variances
        return model

    sequences = [ours().sample(1000, seed)[0] for seed in range(100)]
    joined = np.concatenate(sequences), [1000] * 100
    return {
        "score": (lambda: list(map(ours().score, sequences)), lambda: theirs().score(*joined)),
        "decode": (lambda: list(map(ours().decode, sequences)), lambda: theirs().decode(*joined)),
        "EM pass": (lambda: ours().fit(sequences, passes=1, jobs=1), lambda: theirs().fit(*joined)),
    }


def large_vocabulary(peers: Installed) -> Iterator[Figure]:
    """one word among 500, vq, from an audio file, one call at a time"""
    recognizer = kanosa.train(synthetic_marathi("train"), method="vq")
    test = read_corpus(synthetic_marathi("unheard-voices"))[::61]
    ways: dict[str, Callable[[Recording], object]] = {
        "Kanosa": lambda r: recognizer.recognize(r).alternatives[0].text
    }
    if "hmmlearn" in peers:
        ways["hmmlearn"] = _in_hmmlearn(recognizer)
    costs = {}
    for name, recognise in ways.items():
        right = sum(recognise(recording) == recording.text for recording in test)
        yield Figure(f"{name}, right", 100 * right / len(test), "%")
        costs[name] = cpu_seconds(lambda: list(map(recognise, test)), 2) * 1000 / len(test)  # noqa: B023
    yield from ratios(costs.pop("Kanosa"), costs, "ms a word", {"hmmlearn": 30})


def _in_hmmlearn(recognizer: kanosa.Recognizer) -> Callable[[Recording], str]:
    """The same tables and transitions, as one hmmlearn model a word with silence at each end."""
    from hmmlearn.hmm import CategoricalHMM

    model, models = recognizer.model, {}
    codebook, transitions = model.acoustic.emissions, model.acoustic.transitions
    assert isinstance(codebook, Codebook)
    for word in recognizer.words:
        units = [model.inventory.units[name] for name in (SILENCE, word, SILENCE)]
        stays = np.concatenate([transitions.matrix(unit.matrix).diagonal()[1:-1] for unit in units])
        stays[-1] = 1
        peer = models[word] = CategoricalHMM(len(stays), implementation="scaling")
        peer.startprob_ = np.pad(transitions.matrix(units[0].matrix)[0, 1:], (0, len(stays) - 2))
        peer.transmat_ = np.diag(stays) + np.diag(1 - stays[:-1], k=1)
        peer.emissionprob_ = codebook.table.probabilities[
            [s for unit in units for s in unit.states]
        ]

    def recognise(recording: Recording) -> str:
        clip = recording.clip(recording.read(), recognizer.rate)
        symbols = nearest(model.acoustic.frames(Ragged.of([clip.samples]))[0], codebook.codewords)[
            :, None
        ]
        return max(models, key=lambda word: models[word].score(symbols))

    return recognise


def threads(_: Installed) -> Iterator[Figure]:
    """two threads against one, gmm, in process, in wall-clock time"""
    corpora = {"FSDD": FSDD / "train.csv", "500 words": synthetic_marathi("train")}
    for name, corpus in corpora.items():
        recordings = read_corpus(corpus)
        for task, work in _threaded_tasks(recordings).items():
            repeats = 9 if name == "FSDD" else 3
            one, two = (wall_seconds(partial(work, jobs), repeats) for jobs in (1, 2))
            yield Figure(f"{name}, {task}: one thread", one, "s")
            yield Figure(f"{name}, {task}: speed-up", one / two, "times", at_least=1.7)


def _threaded_tasks(recordings: list[Recording]) -> dict[str, Callable[[int], object]]:
    model = kanosa.train(recordings, method="gmm")
    options = TrainingOptions("gmm", "words", "isolated")
    dataset = read_words(recordings, options, Workers())
    return {
        "training from features": lambda jobs: train_words(
            replace(dataset, workers=Workers(jobs)), options
        ),
        "training from WAV": lambda jobs: kanosa.train(recordings, method="gmm", jobs=jobs),
        "recognising WAV": lambda jobs: deque(model.recognize_all(recordings[:3000], jobs), 0),
    }
