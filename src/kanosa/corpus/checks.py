"""Everything that is wrong with a corpus, found in one go."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from statistics import median_high
from typing import NamedTuple

import numpy as np

from kanosa.audio.clips import MOST_SENTENCE_SECONDS, NotAWordError, clip_word, working_rate
from kanosa.audio.pieces import Cutter
from kanosa.audio.sound import Sound
from kanosa.corpus.analysis import unheard
from kanosa.corpus.reading import Corpus, list_corpus
from kanosa.corpus.recording import Recording, turn_to_read
from kanosa.corpus.sentences import holds_sentences
from kanosa.errors import KanosaError, naming
from kanosa.workers import Progress, Workers, chunks

ENOUGH_TAKES = 3

_FULL_SCALE = 0.97  # Mu-law and 8-bit files stop a little short of 1.
CLIPPED_SHARE = 0.002


class CorpusProblem(NamedTuple):
    """Something wrong with an entry, a recording or a word, with a message for the user."""

    kind: str
    """It is bad entry, unreadable, silent, too short, too long, clipped, duplicate, few takes or
    low rate."""
    message: str

    @property
    def stops_training(self) -> bool:
        """Whether it is an error, and not only a warning."""
        return self.kind not in ("clipped", "duplicate", "few takes", "low rate")


class CorpusReport(NamedTuple):
    """What `check` found: a corpus's recordings, total duration, distinct rates and problems."""

    recordings: list[Recording]
    seconds: float
    rates: list[int]
    problems: list[CorpusProblem]
    originals: dict[Recording, Recording]
    """For each duplicate, the first recording with the same samples."""
    connected: bool
    """Whether the transcripts are taken for sentences."""


class _RecordingReport(NamedTuple):
    problem: CorpusProblem | None
    seconds: float = 0.0
    rate: int = 0
    fingerprint: bytes = b""


def check(
    corpus: Corpus,
    jobs: int | None = None,
    progress: Progress | None = None,
    speech: str | None = None,
) -> CorpusReport:
    """Read every recording of a corpus, and list all its problems. `speech` is as in training."""
    recordings, faults, _ = list_corpus(corpus)
    connected = speech == "connected" if speech else holds_sentences(recordings)
    examine = partial(_examine_group, connected=connected)
    groups = Workers(jobs, progress).map(examine, chunks(recordings), "Checking")
    examined = list(chain.from_iterable(groups))
    problems = [CorpusProblem("bad entry", fault) for fault in faults]
    problems += [each.problem for each in examined if each.problem]

    firsts: dict[bytes, Recording] = {}
    originals, takes = {}, Counter[str]()
    for recording, each in zip(recordings, examined, strict=True):
        if first := firsts.get(each.fingerprint):
            originals[recording] = first
            problems.append(_duplicate(recording, first))
        elif each.fingerprint:
            firsts[each.fingerprint] = recording
            takes[recording.text] += 1
    for word in sorted({recording.text for recording in recordings if not connected}):
        if takes[word] < ENOUGH_TAKES:
            advice = f"has {takes[word]} of the {ENOUGH_TAKES} good takes that a word should have"
            problems.append(CorpusProblem("few takes", f"{word}: {advice}; record more"))
    rates = sorted({each.rate for each in examined} - {0})
    problems += _low_rates(recordings, [each.rate for each in examined])
    seconds = sum(each.seconds for each in examined)
    return CorpusReport(recordings, seconds, rates, problems, originals, connected)


def _low_rates(recordings: Sequence[Recording], rates: Sequence[int]) -> list[CorpusProblem]:
    """Name the recordings that would narrow the whole model's band, if they are the fewer."""
    usual = working_rate(median_high([rate for rate in rates if rate] or [0]))
    advice = "and would bring the whole model down to that; record it again or leave it out"
    return [
        CorpusProblem("low rate", f"{recording.name}: is at {rate:,} Hz, {advice}")
        for recording, rate in zip(recordings, rates, strict=True)
        if rate and working_rate(rate) < usual
    ]


def _examine_group(recordings: Sequence[Recording], connected: bool) -> list[_RecordingReport]:
    with turn_to_read(recordings):
        return [_examine(recording, connected) for recording in recordings]


def _examine(recording: Recording, connected: bool) -> _RecordingReport:
    try:
        sound = recording.read()
    except KanosaError as error:
        return _RecordingReport(CorpusProblem("unreadable", str(error)))
    try:
        with naming(recording.name):
            (_require_sentence if connected else clip_word)(sound, working_rate(sound.rate))
    except NotAWordError as error:
        return _RecordingReport(CorpusProblem(error.reason, str(error)), sound.seconds, sound.rate)

    problem = None
    if (share := clipped_share(sound)) > CLIPPED_SHARE:
        detail = f"{share:.1%} of its samples are at the limit"
        problem = CorpusProblem(
            "clipped", f"{recording.name}: is clipped ({detail}); record it more quietly"
        )
    return _RecordingReport(
        problem, sound.seconds, sound.rate, hashlib.sha1(sound.samples.data).digest()
    )


def _require_sentence(sound: Sound, rate: int) -> None:
    if sound.seconds > MOST_SENTENCE_SECONDS:
        raise NotAWordError.overlong(sound.seconds)
    if not Cutter(sound.rate, rate).feed(sound.samples, last=True):
        raise unheard(sound.seconds)


def clipped_share(sound: Sound) -> float:
    """Return the share of samples at full scale, or in flat tops that were turned down later."""
    sizes = np.abs(sound.samples)
    at_peak = sizes == sizes.max()
    flat_tops = at_peak[2:] & at_peak[1:-1] & at_peak[:-2]
    return float(max((sizes >= _FULL_SCALE).mean(), flat_tops.mean()))


def _duplicate(copy: Recording, first: Recording) -> CorpusProblem:
    clash = f", but says {copy.text} and not {first.text}" if copy.text != first.text else ""
    return CorpusProblem(
        "duplicate", f"{copy.name}: is a duplicate of {first.name}{clash}; keep one"
    )
