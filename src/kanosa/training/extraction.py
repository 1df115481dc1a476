"""Feature extraction: from a shard's audio to its frames, and to where the speech lies in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Ragged
from kanosa.audio.clips import MOST_SENTENCE_SECONDS, Clip, NotAWordError
from kanosa.audio.endpoints import Span
from kanosa.audio.sound import Sound
from kanosa.corpus.analysis import AnalysedRecording, Source, analyse_recordings
from kanosa.corpus.recording import turn_to_read
from kanosa.errors import KanosaError
from kanosa.features import FeatureExtractor, FrontEnd
from kanosa.features.warping import warped_by
from kanosa.language.labels import is_counter_example
from kanosa.training.augmentation import AugmentationSource, generator_for_copy
from kanosa.training.shards import Shard, TrainingUtterance
from kanosa.training.stray_sounds import without_stray_sounds
from kanosa.workers import chunks

_SENTENCES_A_TURN = 32  # Other threads wait while one reads so many small files.
_SPEECH_LEVEL = 0.35  # Of the way from the noise to the peak, in decibels.
_HANGOVER_FRAMES = 4  # Weak consonants lie beside loud frames.


class ExtractedFeatures(NamedTuple):
    """All that is learnt from reading a shard's audio."""

    frames: Ragged
    speech: Array
    """Where the speech lies, as in `ShardFeatures`."""
    speech_lengths: Array
    """For each utterance, how many frames its speech lasts."""
    rates: list[int]
    """For each utterance, the rate at which it was recorded."""


class UnreadableError(KanosaError):
    """Some recordings of a shard cannot be used. `problems` has a line for each."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def extract_features(
    shard: Shard, front_end: FeatureExtractor, source: AugmentationSource
) -> ExtractedFeatures:
    """Read, augment and analyse a shard's audio, or raise UnreadableError."""
    extract = _sentence_features if shard.word is None else _word_features
    return extract(shard, front_end, source)


def speech_spans(clips: Sequence[Clip], frames: Ragged, front_end: FeatureExtractor) -> Floats:
    """Decide where the word lies in each isolated take, and in each altered copy.

    The result is (takes, 2): the start and the end, as shares of the take's frames. It sets a
    word's number of states and its first alignment, and what lies outside first trains the silence.
    The spans are the endpoints that were found by loudness when the clips were cut.
    """
    seconds = np.array([len(clip.samples) for clip in clips]) / front_end.rate
    spans: Floats = np.array([clip.speech for clip in clips]) / seconds[:, None]
    return spans


def _word_features(
    shard: Shard, front_end: FeatureExtractor, source: AugmentationSource
) -> ExtractedFeatures:
    clips, rates, problems = [], [], []
    with turn_to_read(shard.recordings):
        for recording in shard.recordings:
            try:
                sound = recording.read()
                rates.append(sound.rate)
                clips.append(recording.clip(sound, front_end.rate))
            except KanosaError as error:
                problems.append(str(error))
    if problems:
        raise UnreadableError(problems)
    if not is_counter_example(str(shard.word)):
        clips = [without_stray_sounds(clip, front_end) for clip in clips]

    clips += [_altered(clip, copy, source) for copy in range(shard.copies) for clip in clips]
    frames = front_end(Ragged.of([clip.samples for clip in clips]))
    spans = speech_spans(clips, frames, front_end)
    lengths = np.diff(spans)[:, 0] * frames.lengths
    return ExtractedFeatures(frames, spans, lengths[: len(shard.utterances)], rates)


def _sentence_features(
    shard: Shard, front_end: FeatureExtractor, source: AugmentationSource
) -> ExtractedFeatures:
    originals = _original_sentences(shard, front_end)
    copies = [
        _altered_sentence(utterance, copy, front_end, source) or original
        for copy in range(shard.copies)
        for utterance, original in zip(shard.utterances, originals, strict=True)
    ]
    sequences = [each.speech for each in (*originals, *copies)]
    is_speech = [_voice_activity(each.levels) for each in sequences]
    return ExtractedFeatures(
        Ragged.of([each.frames for each in sequences]),
        np.concatenate(is_speech),
        np.array([flags.sum() for flags in is_speech[: len(originals)]]),
        [each.rate for each in originals],
    )


def _original_sentences(shard: Shard, front_end: FeatureExtractor) -> list[AnalysedRecording]:
    analysed, problems = [], []
    for group in chunks(shard.utterances, _SENTENCES_A_TURN):
        recordings = [utterance.recording for utterance in group]
        with turn_to_read(recordings if isinstance(front_end, FrontEnd) else []):
            outcomes = _analysed(recordings, [utterance.warp for utterance in group], front_end)
        for recording, outcome in zip(recordings, outcomes, strict=True):
            if isinstance(outcome, KanosaError):
                problems.append(str(outcome))
            elif outcome.seconds > MOST_SENTENCE_SECONDS:
                problems.append(f"{recording.name}: {NotAWordError.overlong(outcome.seconds)}")
            else:
                analysed.append(outcome)
    if problems:
        raise UnreadableError(problems)
    return analysed


def _altered_sentence(
    utterance: TrainingUtterance, copy: int, front_end: FeatureExtractor, source: AugmentationSource
) -> AnalysedRecording | None:
    """Analyse an altered copy, or return None if the noise has drowned its speech."""
    sound = utterance.recording.read().resampled(front_end.rate)
    clip = _altered(Clip(sound.samples, 0, Span(0, sound.seconds)), copy, source)
    (outcome,) = _analysed([Sound(clip.samples, sound.rate)], [utterance.warp], front_end)
    return None if isinstance(outcome, KanosaError) else outcome


def _altered(clip: Clip, copy: int, source: AugmentationSource) -> Clip:
    return source.augmentation(clip, generator_for_copy(clip.samples, copy))


def _analysed(
    sounds: Sequence[Source], warps: Sequence[float], front_end: FeatureExtractor
) -> list[AnalysedRecording | KanosaError]:
    if not isinstance(front_end, FrontEnd) or set(warps) == {1}:
        return list(analyse_recordings(sounds, front_end, front_end))
    warped = [warped_by(front_end, warp) for warp in warps]
    pairs = zip(sounds, warped, strict=True)
    return [next(analyse_recordings([sound], own, own)) for sound, own in pairs]


def _voice_activity(levels: Floats) -> Array:
    """Flag the frames that are loud, or lie within a few of one that is: an energy-based VAD."""
    noise, peak = np.sort(levels)[[len(levels) // 20, len(levels) * 19 // 20]]
    is_loud = levels >= noise + _SPEECH_LEVEL * (peak - noise)
    loud_nearby = np.convolve(is_loud, np.ones(2 * _HANGOVER_FRAMES + 1))
    is_speech: Array = loud_nearby[_HANGOVER_FRAMES:-_HANGOVER_FRAMES] > 0
    return is_speech
