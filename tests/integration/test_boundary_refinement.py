"""Phone boundaries below a frame, against signals with known changes and phoneticians' labels."""

from itertools import pairwise

import numpy as np
import pytest
import soundfile

import kanosa
from benchmarks import boundaries, encoders
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording, read_corpus
from kanosa.decoding import corpus_alignment, tiers
from kanosa.decoding.boundary_refinement import refine_boundaries
from kanosa.decoding.edges import ends_without_reverberation
from kanosa.decoding.results import Alignment, Interval


def one_word(edges, seconds):
    phones = tuple(Interval("a", *own) for own in pairwise(edges))
    return Alignment(seconds, (Interval("word", edges[0], edges[-1]),), phones, phones)


@pytest.mark.parametrize("rate", [8_000, 11_025, 16_000, 44_100])
def test_boundaries_move_to_the_changes_throughout_a_long_segment(tmp_path, rate):
    random = np.random.default_rng(0)
    changes = random.uniform(0.08, 0.2, 600).cumsum()
    times = np.arange(int(changes[-1] * rate)) / rate
    hertz = np.where(changes.searchsorted(times) % 2, 500, 2500)
    samples = 0.3 * np.sin(2 * np.pi * hertz * times) + random.normal(0, 0.01, len(times))
    soundfile.write(tmp_path / "a.wav", np.append(np.zeros(rate), samples), rate)
    coarse = ((changes[:-1] + random.uniform(-0.01, 0.01, 599)) / 0.02).round() * 0.02
    given = one_word([0, *coarse.round(3), changes[-1]], changes[-1])

    found = refine_boundaries(given, Recording(tmp_path / "a.wav", start=1))
    errors = np.array([phone.end for phone in found.phones[:-1]]) - changes[:-1]
    assert np.abs(coarse - changes[:-1]).mean() > 0.006
    assert np.abs(errors).mean() < 0.003
    assert abs(errors.mean()) < 0.001


def test_in_silence_and_at_the_ends_of_a_recording_nothing_moves():
    given = one_word([0, 0.02, 0.04, 0.06], 0.06)
    assert refine_boundaries(given, Sound(np.zeros(960, np.float32), 16_000)).phones == given.phones


def test_a_decay_is_cut_off_a_word_but_a_faint_consonant_is_not():
    levels = np.array([0, 0, -10, -20, -30, -40, -60, 0, 0, -33, -34, -60, 0, -30, 0], float)
    spans, last_phones = np.array([[0, 6], [7, 11], [12, 14], [14, 15]]), np.array([1, 9, 12, 14])
    assert ends_without_reverberation(spans, last_phones, levels).tolist() == [4, 11, 14, 15]


def test_refined_phones_tile_their_words_and_states_their_phones(shared):
    recordings = read_corpus(shared / "corpora/an4/test.csv")[::10]
    for found in kanosa.load("en", encoder="small").align_all(recordings):
        assert any(round(1000 * phone.start) % 20 for phone in found.phones)
        for upper, lower in ((found.words, found.phones), (found.phones, found.states)):
            for _, start, end in upper:
                inside = [each for each in lower if start <= each.start < end]
                assert [start, *(each.end for each in inside)] == [*(e.start for e in inside), end]
            assert all(each.start < each.end for each in lower)


def test_refining_agrees_better_with_phoneticians(shared, monkeypatch):
    def within_20_ms():
        return next(f.value for f in boundaries.phone_boundaries({}) if f.name.endswith("20 ms"))

    monkeypatch.setattr(encoders, "size", "small")
    refined = within_20_ms()
    for module in (corpus_alignment, tiers):
        monkeypatch.setattr(module, "needs_refining", lambda _: False)
    assert refined > within_20_ms() + 2
