"""A large vocabulary and a long recording, as whole commands."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import kanosa
from benchmarks.data import CMU_DICTIONARY, DERIVED, LIBRISPEECH
from benchmarks.measure import Figure, cpu_clock, cpu_seconds, run, wall_seconds
from benchmarks.peers import Installed
from benchmarks.sentences import librispeech_trigram
from kanosa.corpus import read_corpus

# A process reports its own peak: as a child's, that would count the parent it was forked from.
_COMMAND = """
import atexit, pathlib, kanosa.cli
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
kanosa.cli.main()
"""


def _model() -> Path:
    if not (path := DERIVED / "librispeech.kanosa").exists():
        DERIVED.mkdir(parents=True, exist_ok=True)
        kanosa.train(LIBRISPEECH / "train.csv", lexicon=CMU_DICTIONARY).save(path)
    return path


def measured(
    *arguments: object, one_core: bool = True, **variables: str
) -> tuple[str, float, float]:
    """What a command printed, its CPU seconds, and its peak memory in MB."""
    printed: list[str] = []
    timed = cpu_seconds if one_core else partial(wall_seconds, clock=cpu_clock)
    seconds = timed(
        lambda: printed.append(
            run(sys.executable, "-c", _COMMAND, *arguments, cwd=None, **variables)
        ),
        1,
    )
    return printed[0], seconds, int(re.findall(r"VmHWM:\s*(\d+)", printed[0])[0]) * 1024 / 1e6


def vocabulary(_: Installed) -> Iterator[Figure]:
    """LibriSpeech's test set with 20,000 words and a trigram, on one core"""
    corpus, trigram = LIBRISPEECH / "test.csv", librispeech_trigram(20_000)
    printed, seconds, peak = measured("evaluate", _model(), corpus, "--lm", trigram)
    audio_seconds = sum(recording.read().seconds for recording in read_corpus(corpus))
    yield Figure("word error", float(re.findall(r"Word error ([\d.]+)%", printed)[0]), "%")
    yield Figure("share of real time", seconds / audio_seconds, "", at_most=1)
    yield Figure("peak memory", peak, "MB", at_most=2000)


def hour(_: Installed) -> Iterator[Figure]:
    """aligning an hour joined from LibriSpeech's test set, against aligning each part alone"""
    model, audio, recordings = _model(), DERIVED / "hour.wav", read_corpus(LIBRISPEECH / "test.csv")
    alone, words, edges = list(kanosa.load(model).align_all(recordings)), [], []
    with soundfile.SoundFile(audio, "w", 16_000, 1) as file:
        for recording, alignment in zip(recordings * 2, alone * 2, strict=True):
            assert not isinstance(alignment, kanosa.KanosaError)
            if (start := file.frames / file.samplerate) < 3600:
                file.write(recording.read().samples)
                words += recording.text.split()
                edges += [(start + word.start, start + word.end) for word in alignment.words]
    audio.with_suffix(".txt").write_text(" ".join(words), "utf-8")

    seconds, peak = measured("align", model, audio, "-o", DERIVED / "hour", "--format", "ctm")[1:]
    found = np.loadtxt(DERIVED / "hour" / "words.ctm", usecols=(2, 3)).cumsum(axis=1)
    agreeing = 100 * float(np.mean(np.abs(found - edges).round(3) <= 0.05))
    yield Figure(f"edges of {len(words):,} words that agree within 50 ms", agreeing, "%")
    yield Figure("CPU time", seconds, "s")
    yield Figure("peak memory", peak, "MB", at_most=500)
    for name in ("en-gmm", "en"):
        seconds, peak = measured("spot", name, audio, "-k", "computer", "-k", "run away")[1:]
        yield Figure(f"spotting with {name}: CPU time", seconds, "s")
        yield Figure("  peak memory", peak, "MB", at_most=500)
