"""The confidence features: the evidence for and against a hypothesis, whatever the task.

A phrase is only as right as its weakest stretch, so beside the mean score along the best path
there are the scores of its worst stretches, measured in several ways. Each is taken twice: against
the garbage model's score of the same frames, which is a log likelihood ratio, and against the
garbage model's mean over the hypothesis, which keeps frames that nothing fits from looking good.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.confidence.garbage import NOISE, SPEECH
from kanosa.jit import kernel

_FIT_NAMES = (
    "mean",
    "spread",
    "worst 120 ms",
    "worst 240 ms",
    "worst 2 states",
    "worst 4 states",
    "worst unit",
    "first states",
    "last states",
)
# How far these fall below the mean. On a log scale, a small dip shows in an otherwise close fit.
_DIPS = ("worst 120 ms", "worst 240 ms", "worst 4 states")

FEATURE_NAMES = (
    *(f"likelihood ratio: {name}" for name in _FIT_NAMES),
    *(f"score: {name}" for name in _FIT_NAMES),
    "likelihood ratio: worst loud 120 ms",
    "likelihood ratio: worst loud 240 ms",
    "garbage score",
    "speech over noise",
    "log seconds",
    "log frames a state",
    "log frames a state, at the quickest",
    "share of states skipped",
    "log longest state",
    "leftover speech",
    "level of leftover speech",
    "level of leftover sound",
    "level just before",
    "level just after",
    "level of the background",
    "log margin",
    "deficit",
    "log choices",
    "inverse root of takes",
    "is foreign",
    "is filtered",
    *(f"log dip: {name}" for name in _DIPS),
    "is the only choice",
    "lone sound just before",
    "lone sound just after",
)
"""The columns that `confidence_features` returns. A model file's calibrators weigh these."""

_FITS = len(_FIT_NAMES)
_FROM_FRAMES = FEATURE_NAMES.index("log margin")
_MEAN, *_WORST = (FEATURE_NAMES.index(f"score: {name}") for name in ("mean", *_DIPS))
_BESIDE = [FEATURE_NAMES.index(f"level just {side}") for side in ("before", "after")]
_BACKGROUND = FEATURE_NAMES.index("level of the background")
_LOG_SECONDS = FEATURE_NAMES.index("log seconds")
_LONGEST_LONE_WORD = 1.0  # Seconds. A longer one may be a phrase that is written without spaces.
_WORD_BREAK = re.compile(r"[\s_-]")
_QUIET = -30.0  # Decibels from the hypothesis's peak. Anything fainter is as good as silence.
_LOUD = -15.0  # Speech that is louder than this is probably the same speaker's.
_FAINT, _FADE = -20.0, 3.0  # A frame at the first level counts half. The second is the scale.
# Clatter often fits speech a little better than it does noise. So leftover sound is taken for
# speech only if it leads by this share of what the words themselves do.
_SPEECHLIKE = 0.4
_MOST_MARGIN = 30.0


class FrameEvidence(NamedTuple):
    """All that verification knows of each frame of some utterances, which lie end to end."""

    scores: Floats
    """The log score of the frame's state on the hypothesis's best path."""
    garbage: Floats
    """The (frames, 2) scores of the garbage model."""
    levels: Floats
    """The loudness in decibels."""
    is_word: Array
    """Whether the frame belongs to a word of the hypothesis, and not to a pause or the filler."""
    units: Integers
    """A number that changes with each unit on the path: each phone, or each whole word."""
    positions: Integers
    """The place of the frame's state within its unit."""


class Circumstances(NamedTuple):
    """The features that come from the search and the model, and not from the frames."""

    margin: float = np.inf
    """The log odds of the hypothesis against its best rival."""
    choices: float = 1
    """How many hypotheses could have won. The more there are, the better one fits by chance."""
    takes: float = 0
    """From how many recordings its least known word was taught, or 0 if it was typed."""
    is_foreign: bool = False
    """Whether its words only borrow the phones of the model's language."""
    is_filtered: bool = False
    """Whether the frames came through the filter of the second hearing."""


def confidence_features(
    frames: FrameEvidence,
    spans: Integers,
    circumstances: Sequence[Circumstances],
    frame_seconds: float,
) -> Floats:
    """Return the (hypotheses, FEATURE_NAMES) matrix.

    A row of `spans` holds four frame numbers: where the hypothesis's context starts, where its
    first word starts, where its last word stops, and where its context stops.
    """
    margin, choices, takes, is_foreign, is_filtered = np.array(circumstances, float).T
    margin = margin.clip(-_MOST_MARGIN, _MOST_MARGIN)
    table = np.column_stack((frames.scores, frames.garbage, frames.levels)).astype(float)
    path = np.column_stack((frames.is_word, frames.units, frames.positions)).astype(np.int64)
    from_frames = _frame_features(table, path, spans.astype(np.int64), frame_seconds)
    return np.column_stack(
        (
            from_frames,
            np.log1p(np.maximum(margin, 0)),
            np.log1p(np.maximum(-margin, 0)),
            np.log(choices),
            (takes > 0) / np.sqrt(takes.clip(3, 50)),  # Calibration has seen no fewer, or more.
            is_foreign,
            is_filtered,
            np.log1p(np.maximum(from_frames[:, [_MEAN]] - from_frames[:, _WORST], 0)),
            choices == 1,
            _lone_sounds(from_frames),
        )
    )


def _lone_sounds(from_frames: Floats) -> Floats:
    """Return how far a sound that touches the words is both loud and alone, before and after them.

    Amid talk, such a sound means nothing. In quiet, it is a syllable, as the "un" of "unlock" is.
    """
    loudness, quiet = from_frames[:, _BESIDE] - _LOUD, _FAINT - from_frames[:, [_BACKGROUND]]
    return np.asarray(np.minimum(loudness, quiet).clip(0))


def are_lone_words(texts: Sequence[str], features: Floats) -> Array:
    """Tell for each hypothesis whether it is one short word, and not a phrase."""
    is_short: Array = features[:, _LOG_SECONDS] < np.log(_LONGEST_LONE_WORD)
    return is_short & [not _WORD_BREAK.search(text) for text in texts]


def leftover_speech(frames: FrameEvidence) -> Array:
    """Tell for each frame whether it sounds like speech, though no word accounts for it."""
    is_speech: Array = frames.garbage[:, SPEECH] > frames.garbage[:, NOISE]
    return is_speech & ~frames.is_word


@kernel
def _frame_features(table: Floats, path: Integers, spans: Integers, period: float) -> Floats:
    features = np.zeros((len(spans), _FROM_FRAMES))
    for row in range(len(spans)):
        _, start, stop, _ = spans[row]
        rows, states, units, skips = _segments(path, start, stop)
        count, out = len(rows), features[row]
        own, ratios, speech, noise = np.empty(count), np.empty(count), 0.0, 0.0
        for i in range(count):
            score, of_speech, of_noise, _ = table[rows[i]]
            own[i], ratios[i] = score, score - max(of_speech, of_noise)
            speech, noise = speech + of_speech / count, noise + of_noise / count
        for i in range(count):
            own[i] -= speech
        _describe_fit(ratios, states, units, period, out)
        _describe_fit(own, states, units, period, out[_FITS:])
        _describe_loud_fit(ratios, table[:, 3], rows, period, out[2 * _FITS :])

        lengths = np.empty(len(states) - 1)
        longest = 0.0
        for i in range(len(lengths)):
            lengths[i] = states[i + 1] - states[i]
            longest = max(longest, lengths[i])
        out = out[2 * _FITS + 2 :]
        out[0], out[1], out[2] = speech, speech - noise, np.log(count * period)
        out[3], out[4] = np.log(count / len(lengths)), np.log(_least_mean(lengths, 4))
        out[5], out[6] = skips / (skips + len(lengths)), np.log(longest * period)
        least = _SPEECHLIKE * max(speech - noise, 0.0)
        _describe_context(table, path, spans[row], least, period, out[7:])
    return features


@kernel
def _segments(path: Integers, start: int, stop: int) -> tuple[Integers, Integers, Integers, int]:
    """Return the words' frames, the edges among them of each state and unit, and the skips."""
    rows = np.empty(stop - start, np.int64)
    states, units = np.empty(stop - start + 1, np.int64), np.empty(stop - start + 1, np.int64)
    count = state_count = unit_count = skips = 0
    unit = position = -1
    for frame in range(start, stop):
        if path[frame, 0] or (count == 0 and frame == stop - 1):
            if path[frame, 1] != unit or path[frame, 2] < position:
                units[unit_count], unit_count, position = count, unit_count + 1, -1
            if path[frame, 2] != position:
                states[state_count], state_count = count, state_count + 1
                skips += path[frame, 2] - position - 1
            rows[count], count, unit, position = frame, count + 1, path[frame, 1], path[frame, 2]
    states[state_count] = units[unit_count] = count
    return rows[:count], states[: state_count + 1], units[: unit_count + 1], skips


@kernel
def _describe_fit(
    scores: Floats, states: Integers, units: Integers, period: float, out: Floats
) -> None:
    """Write the statistics of _FIT_NAMES. A state counts by its best frame."""
    peaks = np.full(len(states) - 1, -np.inf)
    for state in range(len(peaks)):
        for frame in range(states[state], states[state + 1]):
            peaks[state] = max(peaks[state], scores[frame])
    mean = _least_mean(scores, len(scores))
    above, worst_unit = 0.0, np.inf
    for score in scores:
        above += max(score - mean, 0.0) / len(scores)
    for unit in range(len(units) - 1):
        own = scores[units[unit] : units[unit + 1]]
        worst_unit = min(worst_unit, _least_mean(own, len(own)))
    out[0], out[1] = mean, above
    out[2], out[3] = (
        _least_mean(scores, round(0.12 / period)),
        _least_mean(scores, round(0.24 / period)),
    )
    out[4], out[5], out[6] = _least_mean(peaks, 2), _least_mean(peaks, 4), worst_unit
    out[7], out[8] = _least_mean(peaks[:2], 2), _least_mean(peaks[-2:], 2)


@kernel
def _describe_loud_fit(
    scores: Floats, levels: Floats, rows: Integers, period: float, out: Floats
) -> None:
    """Write the worst stretches again, with faint frames drawn towards the mean score.

    A pause or a weak consonant often fits badly in another voice. A wrong vowel means more.
    """
    mean, peak, weighted = _least_mean(scores, len(scores)), -np.inf, np.empty(len(scores))
    for frame in rows:
        peak = max(peak, levels[frame])
    for i, frame in enumerate(rows):
        weight = 1 / (1 + np.exp((peak + _FAINT - levels[frame]) / _FADE))
        weighted[i] = mean + weight * (scores[i] - mean)
    out[0] = _least_mean(weighted, round(0.12 / period))
    out[1] = _least_mean(weighted, round(0.24 / period))


@kernel
def _describe_context(
    table: Floats, path: Integers, span: Integers, least_lead: float, period: float, out: Floats
) -> None:
    """Write how much sound the hypothesis leaves unexplained, and how loud that is.

    A frame counts as speech if the garbage model's speech beats its noise by `least_lead`.
    """
    first, start, stop, last = span
    peak = -np.inf
    for frame in range(start, stop):
        peak = max(peak, table[frame, 3])
    # Both are negated, so that `_least_mean` finds their loudest stretch.
    sound, speech = np.full(last - first, -_QUIET), np.full(last - first, -_QUIET)
    loud, outside, background = 0, 0, 0.0
    for frame in range(first, last):
        if not path[frame, 0]:
            level = min(max(table[frame, 3] - peak, _QUIET), 0.0)
            sound[frame - first], outside, background = -level, outside + 1, background + level
            if table[frame, 1 + SPEECH] - table[frame, 1 + NOISE] > least_lead:
                speech[frame - first], loud = -level, loud + (level > _LOUD)
    width = round(0.08 / period)
    before, after = (
        sound[max(start - first - width, 0) : start - first],
        sound[stop - first :][:width],
    )
    out[0] = np.log1p(loud * period / 0.1)
    out[1], out[2] = -_least_mean(speech, width), -_least_mean(sound, width)
    out[3] = -_least_mean(before, width) if len(before) else _QUIET
    out[4] = -_least_mean(after, width) if len(after) else _QUIET
    out[5] = background / outside if outside else _QUIET


@kernel
def _least_mean(values: Floats, width: int) -> float:
    """Return the least mean of so many values in a row, or of all if they are fewer."""
    width, total, least = min(max(width, 1), len(values)), 0.0, np.inf
    for index in range(len(values)):
        total += values[index] - (values[index - width] if index >= width else 0.0)
        if index >= width - 1:
            least = min(least, total)
    return least / width
