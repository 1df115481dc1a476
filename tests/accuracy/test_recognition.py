"""Training and recognition through the Python interface."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import soundfile
import soxr
from conftest import quick

import kanosa
from kanosa.corpus import Recording
from kanosa.decoding import isolated
from kanosa.errors import KanosaError
from kanosa.hmm import em
from kanosa.training.isolated_words import read_words
from kanosa.training.options import TrainingOptions
from kanosa.training.recipes.gmm_words import GmmWordRecipe
from kanosa.workers import Workers

METHODS = pytest.mark.parametrize("method", ["gmm", "vq"])


@pytest.mark.parametrize(
    ("options", "least"), [({}, 0.99), ({"init": "flat"}, 0.98), ({"method": "vq"}, 0.97)]
)
def test_real_digits(digits, options, least):
    model = kanosa.train(digits[0], **{"method": "gmm"} | options)
    assert model.rate == 8_000
    assert kanosa.evaluate(model, digits[1]).accuracy >= least


@METHODS
@pytest.mark.parametrize(
    ("decibels", "lead_in"), [(10, 0), (20, 3_200)], ids=["noise", "quiet start"]
)
def test_long_noisy_pauses_do_little_harm(digits, method, decibels, lead_in):
    random, model = np.random.default_rng(0), kanosa.train(digits[0][::3], method=method).lenient()
    right = np.zeros(2)
    for recording in digits[0][1::15]:
        word, rate = recording.read()
        noisy = np.pad(word, rate) + random.normal(
            0, word.std() * 10 ** (-decibels / 20), len(word) + 2 * rate
        )
        forms = (
            noisy[rate - 1_200 : 1_200 - rate],
            np.append(random.normal(0, 2e-5, lead_in), noisy),
        )
        right += [model.recognize((samples, rate)).text == recording.text for samples in forms]
    assert right[1] > 0.95 * right[0] > 100


@METHODS
def test_one_real_take_a_word_is_enough(digits, method):
    own = [recording for recording in digits[0] if recording.speaker == "jackson"]
    model = kanosa.train(
        list({recording.text: recording for recording in own}.values()), method=method
    )
    assert set(model.takes.values()) == {1}
    assert kanosa.evaluate(model, own).accuracy > 0.8


@METHODS
@pytest.mark.parametrize("seconds", [0.1, 1.0])
def test_a_single_steady_take_trains(tmp_path, method, seconds):
    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(8_000 * seconds) * np.pi / 4) / 2, 8_000)
    model = kanosa.train([Recording(tmp_path / "a.wav", "aa")], method=method, states=20)
    assert model.lenient().recognize(tmp_path / "a.wav").text == "aa"


def test_unheard_voices(model, sample):
    assert kanosa.evaluate(model, sample[1]).accuracy > 0.9


def test_results_carry_times_and_ranked_alternatives(model, sample):
    recording = next(r for r in sample[1] if r.text == "पाणी")  # Its start is sharp.
    samples, rate = recording.read()
    quiet = np.random.default_rng(0).normal(0, samples[:800].std(), 2 * rate)
    result = model.recognize((np.concatenate([quiet, samples, quiet]), rate))
    loud = np.flatnonzero(np.abs(samples) > 0.1 * np.abs(samples).max()) / rate
    ((word, start, end, _),) = result.words
    assert word == result.text == recording.text
    assert (start, end) == pytest.approx((2 + loud[0], 2 + loud[-1]), abs=0.1)

    texts, confidences = zip(*result.alternatives, strict=True)
    assert (texts[0], confidences[0], len(set(texts))) == (result.text, result.confidence, 5)
    assert list(confidences) == sorted(confidences, reverse=True)
    assert 0.5 < sum(confidences) < 1.0001


@pytest.mark.parametrize("rate", [22_050, 48_000])
def test_rate_level_and_channels_do_not_matter(model, sample, rate):
    for recording in sample[1][::8]:
        samples = soxr.resample(*recording.read(), rate)
        stereo = np.int16(np.outer(samples, [3_000, 5_000]))
        assert model.recognize((stereo, rate)).text == model.recognize(recording.audio).text


def test_a_mixed_corpus_trains_at_its_lowest_rate(word_folders):
    assert kanosa.train(word_folders, method="gmm").rate == 16_000
    forms = {"mp3": 44_100, "flac": 11_025, "ogg": 48_000}
    for path, (suffix, rate) in zip(
        sorted(word_folders.glob("*/1.wav")), forms.items(), strict=True
    ):
        soundfile.write(
            path.with_suffix(f".{suffix}"), soxr.resample(*soundfile.read(path), rate), rate
        )
        path.unlink()
    model = kanosa.train(word_folders, method="gmm")
    assert (model.rate, kanosa.evaluate(model, word_folders).accuracy) == (11_025, 1)


def test_each_input_is_accounted_for_in_order(model, sample, tmp_path):
    inputs = [
        tmp_path / "none.wav",
        (np.zeros(8_000), 8_000),
        sample[1][0],
        ([0.1] * 9, 8_000),
    ] * 40
    outcomes = list(model.recognize_all(inputs, jobs=2))
    assert all(isinstance(outcome, KanosaError) for outcome in outcomes[::4])
    described = [outcome.reason or outcome.text for i, outcome in enumerate(outcomes) if i % 4]
    assert described == ["silent", sample[1][0].text, "too short"] * 40


@pytest.mark.parametrize("method", ["encoder", "gmm", "vq"])
def test_neither_jobs_nor_row_order_changes_the_model(sample, tmp_path, method):
    corpus = sample[0][:: 5 if method == "encoder" else 1]
    kanosa.train(corpus, **quick(method), jobs=1).save(tmp_path / "a")
    kanosa.train(corpus[::-1], **quick(method), jobs=3).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_one_model_serves_many_threads(model, sample):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(model.recognize, sample[1])) == list(map(model.recognize, sample[1]))


def test_pruning_keeps_the_winner(model, sample, monkeypatch):
    exact = list(model.lenient().recognize_all(sample[1]))
    monkeypatch.setattr(isolated, "_ALWAYS_ACTIVE", 40)
    pruned = list(kanosa.Recognizer(model.model).lenient().recognize_all(sample[1]))
    assert [result.words[0][:3] for result in pruned] == [result.words[0][:3] for result in exact]
    assert pruned != exact


def test_sizes_follow_the_data_or_the_options(sample, digits):
    def sizes(corpus, **options):
        parameters = kanosa.train(corpus, **{"method": "gmm"} | options).model.acoustic.parameters
        return set(parameters.transitions.sizes[1:]), parameters.emissions

    assert np.median(sizes(sample[0][::8])[1].sizes) == 1
    assert np.median(sizes(digits[1] + digits[0][::3])[1].sizes) > 4
    states, mixtures = sizes(sample[0], states=7, gaussians=3)
    assert (states, set(mixtures.sizes)) == ({7}, {3})
    for options, shape in (({}, 64), ({"codewords": 16}, 16)):
        states, codebook = sizes(sample[0], method="vq", **options)
        assert (states, len(codebook.codewords)) == ({5}, shape)


def test_fifty_words_stay_under_two_megabytes_however_many_takes(sample, tmp_path, monkeypatch):
    recipe = partial(GmmWordRecipe, frames_a_gaussian=1)
    monkeypatch.setattr("kanosa.training.isolated_words.GmmWordRecipe", recipe)
    corpus = [replace(recording, text=str(i)) for i, recording in enumerate(sample[0][:150:3])]
    kanosa.train(corpus, method="gmm", states=14).save(tmp_path / "m")
    assert 1.7e6 < (tmp_path / "m").stat().st_size < 2e6


@pytest.mark.parametrize("init", ["flat", "segmental"])
def test_likelihood_never_falls_on_speech(digits, init):
    options = TrainingOptions("gmm", "words", "isolated")
    recipe = GmmWordRecipe(init=init, states=16)
    trainer, initial = recipe.prepare(read_words(digits[1], options, Workers()))
    parameters = recipe.find_states(trainer, initial).acoustic.parameters
    parameters = replace(parameters, emissions=parameters.emissions.split(np.full(161, 2)))
    passes = [s for _, s in em.reestimate(parameters, trainer.e_step(initial), 12)]
    assert not any(statistics.unfit for statistics in passes)
    assert (np.diff([statistics.log_likelihood for statistics in passes]) > 0).all()


def test_training_lists_all_unusable_recordings(word_folders):
    (word_folders / "होय" / "x.wav").touch()
    soundfile.write(word_folders / "पाणी" / "y.wav", np.zeros(8_000), 8_000)
    with pytest.raises(KanosaError, match=r"(?s)2 recordings.*y\.wav: is silent.*x\.wav: is empty"):
        kanosa.train(word_folders)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "dnn"},
        {"states": 0},
        {"method": "gmm", "codewords": 8},
        {"method": "encoder", "units": "phones"},
        {"augment": 0, "noise": "hum.wav"},
        {"method": "vq", "gaussians": 2},
        {"jobs": 0},
    ],
)
def test_impossible_options_are_refused(word_folders, options):
    with pytest.raises(KanosaError):
        kanosa.train(word_folders, **options)
