"""The filter that keeps the nearest voice, and the second hearing that rests on it."""

import numpy as np
import pytest
import torch

import kanosa
from kanosa.audio import foreground as filtering
from kanosa.audio.foreground import foreground
from kanosa.audio.noises import babble
from kanosa.audio.spectra import samples_of, spectra_of
from kanosa.corpus import read_corpus
from kanosa.decoding.second_hearing import better_hearing
from recipes.foreground import Network


@pytest.fixture(scope="module")
def talkers(shared):
    sentences = read_corpus(shared / "corpora/librispeech/test.csv")[::15]
    return [sentence.read().resampled(8_000).samples for sentence in sentences]


def in_chatter(take, talkers, decibels, random, seconds=0.3):
    word = take.read().samples
    clean = np.pad(word, int(seconds * 8_000))
    return clean, clean + babble(talkers, len(clean), random) * word.std() * 10 ** (-decibels / 20)


@pytest.mark.parametrize("rate", [8_000, 11_025, 16_000, 44_100])
def test_spectra_give_their_samples_back_and_the_filter_ignores_loudness(rate):
    samples = np.random.default_rng(rate).standard_normal(rate // 9, np.float32)
    assert samples_of(spectra_of(samples, rate), rate, len(samples)) == pytest.approx(
        samples, abs=1e-5
    )
    assert 1000 * foreground(samples / 1000, rate) == pytest.approx(
        foreground(samples, rate), abs=1e-3
    )


def test_the_network_computes_what_it_did_in_training():
    network, weights = Network(), filtering._weights()
    network.load_state_dict({name: torch.tensor(own) for name, own in weights.items()})
    levels = np.random.default_rng(0).standard_normal((40, filtering.BINS), np.float32) / 2
    expected = network(torch.tensor(levels)[None])[0].detach().numpy()
    assert filtering.estimate_mask(levels, weights) == pytest.approx(expected, abs=1e-4)


def test_chatter_is_damped_and_a_lone_voice_is_kept(digits, talkers):
    random, gains, kept = np.random.default_rng(0), [], []
    for take in digits[1][::10]:
        clean, noisy = in_chatter(take, talkers, 3, random)
        gains.append(np.var(noisy - clean) / np.var(foreground(noisy, 8_000) - clean))
        kept.append(np.var(foreground(clean, 8_000)) / np.var(clean))
    assert np.median(10 * np.log10(gains)) > 7
    assert np.median(kept) > 0.9


@pytest.mark.parametrize("method", ["encoder", "gmm", "vq"])
def test_a_second_hearing_finds_words_in_chatter(method, digits, talkers, monkeypatch):
    model, random = kanosa.train(digits[0][::18], method=method), np.random.default_rng(0)
    takes = digits[1][::7]
    sounds = [(in_chatter(take, talkers, 6, random, 0.8)[1], 8_000) for take in takes]

    def heard():
        results = zip(model.lenient().recognize_all(sounds), takes, strict=True)
        return [result for result, take in results if result.text == take.text]

    twice = heard()
    monkeypatch.setattr("kanosa.decoding.isolated.is_noisy", lambda *_: False)
    assert len(twice) > len(heard()) + 2
    start = np.median([result.words[0].start for result in twice])
    assert start == pytest.approx(0.8, abs=0.3 if method == "vq" else 0.1)


@pytest.mark.parametrize(
    ("first", "filtered", "winner"),
    [(0.7, 0.6, "first"), (0.6, 0.7, "filtered"), (0.2, 0.1, "filtered"), (0.4, 0.1, "first")],
)
def test_the_filtered_hearing_is_favoured_only_when_the_first_is_unlikely(first, filtered, winner):
    results = kanosa.Result("first", first), kanosa.Result("filtered", filtered)
    assert better_hearing(*results).text == winner
