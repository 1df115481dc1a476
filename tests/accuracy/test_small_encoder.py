"""The small encoder: as a stream, at any loudness and bandwidth, and beside its teacher."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kanosa
from kanosa.arrays import Ragged
from kanosa.audio.noises import babble
from kanosa.audio.sound import Sound
from kanosa.corpus import read_corpus
from kanosa.decoding.frame_streams import frame_stream
from kanosa.features.encoder import encoded, small
from kanosa.features.speech import Speech
from kanosa.training.front_ends import front_end_for
from kanosa.training.options import TrainingOptions

RATE = 16_000


@pytest.fixture(scope="module")
def talk(sample):
    return np.concatenate([take.read().samples for take in sample[1][::9]])


def frames_of(samples, size="small", rate=RATE):
    encoder = front_end_for(TrainingOptions("encoder", encoder=size), rate)
    return encoder(Ragged.of([Sound(samples, RATE).resampled(rate).samples])).values


def test_the_network_is_the_one_that_stored_models_name():
    """A model cannot be heard through other weights. New ones must come beside these."""
    assert small.digest() == "13e8a4a16e0bfbaf61e6300ab574105416b2feb6df3b6a5abaa9e9f813856782"
    assert small.NETWORK_FILE.stat().st_size <= 10_000_000


@given(st.integers(0, 4 * RATE), st.lists(st.integers(0, 4 * RATE), max_size=12))
def test_a_stream_gives_the_frames_of_a_file_however_it_is_cut(talk, length, cuts):
    stream, samples = small.SmallEncoderStream(), talk[:length]
    parts = [stream.feed(chunk) for chunk in np.split(samples, sorted(cuts))]
    streamed = np.concatenate([*parts, stream.feed(samples[:0], last=True)])
    assert len(streamed) == length // 320
    np.testing.assert_array_equal(streamed, encoded(samples, "small"))


def test_it_looks_160_ms_ahead_and_forgets_after_five_seconds(talk):
    frames, second = encoded(talk, "small"), 50
    other_future = encoded(np.concatenate((talk[:RATE], talk[RATE:][::-1])), "small")
    assert (frames != other_future).any(axis=1).argmax() == second - 8
    other_past = encoded(np.concatenate((9 * talk[:RATE][::-1], talk[RATE:])), "small")
    assert len(frames) > 7 * second
    np.testing.assert_array_equal(other_past[6 * second :], frames[6 * second :])


@pytest.mark.parametrize("gain", [1e-4, 1e4])
def test_loudness_does_not_change_the_frames(talk, gain):
    assert np.vecdot(frames_of(talk), frames_of(gain * talk)).min() > 0.99


@pytest.fixture(scope="module")
def likeness(shared):
    """The mean cosines to the teacher's frames of clean speech, by speakers of a test set."""
    takes = [take.read().samples for take in read_corpus(shared / "corpora/wake/all.csv")[::25]]
    talkers = read_corpus(shared / "corpora/librispeech/test.csv")[::30]
    voices, random = [each.read().samples for each in talkers], np.random.default_rng(0)
    cosines = {"clean": [], "telephone": [], "small in babble": [], "large in babble": []}
    for take in takes:
        wanted, noisy = (
            frames_of(take, "large"),
            take + take.std() * babble(voices, len(take), random),
        )
        powers = take[: len(wanted) * 320].reshape(-1, 320).var(axis=1)
        heard = (
            frames_of(take),
            frames_of(take, rate=8_000),
            frames_of(noisy),
            frames_of(noisy, "large"),
        )
        for own, frames in zip(cosines.values(), heard, strict=True):
            own.extend(np.vecdot(wanted, frames[: len(wanted)])[powers > powers.max() / 100])
    return {name: np.mean(own) for name, own in cosines.items()}


def test_it_follows_its_teacher_and_loses_little_on_the_telephone(likeness):
    assert likeness["clean"] > 0.6
    assert likeness["telephone"] > likeness["clean"] - 0.05


@pytest.mark.xfail(strict=True, reason="the bundled weights have had too little training")
def test_it_is_close_to_its_teacher_and_better_in_babble(likeness):
    assert likeness["clean"] > 0.75
    assert likeness["small in babble"] > likeness["large in babble"]


@pytest.mark.parametrize("size", [997, 10**6])
@pytest.mark.parametrize("kind", ["taught", "hybrid"])
def test_a_spotter_gets_each_frame_once_and_as_a_file_gives_it(taught, talk, kind, size):
    model = (taught if kind == "taught" else kanosa.load("en", encoder="small")).model
    stream, chunks = frame_stream(model, RATE), np.split(talk, range(size, len(talk), size))
    steps = [step for chunk in chunks for step in stream.feed(chunk)]
    speech = Speech.joined([step.speech for step in (*steps, *stream.feed(talk[:0], last=True))])
    assert speech.frames == pytest.approx(model.acoustic.frames(Ragged.of([talk])).values, abs=1e-3)
    assert speech.times == pytest.approx(0.02 * np.arange(len(talk) // 320))
    assert len(speech.levels) == len(speech.frames)
    assert len(talk) / RATE - steps[-1].end < 0.37
