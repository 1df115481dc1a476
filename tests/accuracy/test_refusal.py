"""Refusing what was not taught, and holding up in noise."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile

import kanosa
from benchmarks.data import ARABIC, take_number
from kanosa.arrays import Ragged
from kanosa.audio.augmentation import Augmentation
from kanosa.audio.denoising import denoised
from kanosa.audio.noises import clatter, excerpt, steady_noise
from kanosa.corpus import Recording, read_corpus
from kanosa.errors import KanosaError
from kanosa.evaluation.refusals import RefusalStatistics
from kanosa.evaluation.report import write_report


@pytest.fixture(scope="module")
def arabic(shared):
    return read_corpus(ARABIC / "all.csv")


@pytest.fixture(scope="module")
def half_taught(arabic):
    """The calibration was fitted on s05 to s12, so none of them is here."""
    words = sorted({r.text for r in arabic})[::2]
    lesson = [r for r in arabic if r.speaker == "s13" and take_number(r) <= 3 and r.text in words]
    test = [
        r
        for r in arabic
        if r.speaker in ("s01", "s02", "s03", "s14", "s15", "s16") and take_number(r) == 5
    ]
    return kanosa.evaluate(kanosa.train(lesson), test)


@pytest.mark.xfail(reason="16 of 120 are accepted", strict=True, raises=AssertionError)
def test_untaught_words_in_other_voices_are_seldom_accepted(half_taught):
    assert half_taught.refusals.outcomes.false_accepts < 0.12 * 120


def test_one_real_voice_teaches_others_and_most_untaught_words_are_refused(half_taught, tmp_path):
    found, refusals = half_taught, half_taught.refusals
    assert (refusals.taught, refusals.others, len(found.untaught)) == (120, 120, 20)
    assert found.accuracy > 0.96
    assert refusals.outcomes.right_and_accepted > 0.85 * 120
    assert refusals.outcomes.false_accepts < 0.15 * 120
    assert replace(found, others=found.others[::6]).refusals.calibration_error < 0.06
    write_report(found, tmp_path / "r.html", "t")
    assert (tmp_path / "r.html").read_text("utf-8").count('<svg class="plot"') == 2


@pytest.mark.parametrize("rules", [None, "( < होय | नाही | दिवा > )"])
def test_noise_is_refused_unless_strictness_is_0(model, rules):
    random = np.random.default_rng(0)
    sounds = [(0.1 * steady_noise(12_000, random), 16_000) for _ in range(20)]
    strict = list(model.expecting(rules=rules).recognize_all(sounds))
    assert sum(result.text is None for result in strict) >= 19
    assert all(result.reason for result in strict if result.text is None)
    if not rules:
        lenient = list(model.expecting(strictness=0).recognize_all(sounds))
        assert [r.alternatives for r in lenient] == [r.alternatives for r in strict]
        assert all(result.text == result.alternatives[0].text for result in lenient)


def test_a_word_in_company_is_refused(taught, sample):
    takes = [take.read().samples for take in sample[1][::9]]
    pairs = [(np.append(one, other), 16_000) for one, other in pairwise(takes)]
    assert sum(bool(result.text) for result in taught.recognize_all(pairs)) <= 1


def test_knocks_are_refused(taught):
    random = np.random.default_rng(1)
    sounds = [(0.05 * clatter(16_000, 16_000, random), 16_000) for _ in range(20)]
    assert not any(result.text for result in taught.recognize_all(sounds))


def test_a_taught_word_that_is_not_expected_is_refused(model, sample):
    two = model.expecting(words=["होय", "नाही"])
    results = dict(zip(sample[1], two.recognize_all(sample[1]), strict=True))
    assert sum(result.text is not None for r, result in results.items() if r.text == "पाणी") <= 1
    assert sum(result.text == r.text for r, result in results.items() if r.text == "होय") >= 4
    assert {guess.text for r in results.values() for guess in r.alternatives} == {"होय", "नाही"}


def test_phones_refuse_what_their_grammar_lacks(an4, shared):
    train, test = (read_corpus(shared / f"corpora/an4/{part}.csv") for part in ("train", "test"))
    commands = ["yes", "no", "go", "stop", "start", "repeat", "erase"]
    short = [r for r in train[1::3] if r.text.lower() in commands]
    few = an4.expecting(words=commands)
    refusals = kanosa.evaluate(few, short, others=[r for r in test if " " in r.text][::4]).refusals
    assert refusals.outcomes.right_and_accepted >= 0.8 * len(short) > 4
    assert refusals.outcomes.false_accepts <= 0.1 * refusals.others


@pytest.mark.parametrize("method", ["encoder", "gmm"])
def test_others_sharpen_it_and_are_never_reported(sample, method, tmp_path):
    lesson = [r for r in sample[0][::2] if r.text in ("पाणी", "मदत")]
    examples, later = ([r for r in part if r.text == "मागे"] for part in sample)
    plain = kanosa.train(lesson, method=method)
    kanosa.train(lesson, method=method, others=examples[::2]).save(tmp_path / "m")
    for sharper in (kanosa.load(tmp_path / "m"), plain.add(others=examples[::2])):
        assert sharper.words == plain.words
        before, after = (list(each.recognize_all(later)) for each in (plain, sharper))
        assert sum(r.confidence for r in after) < 0.5 * sum(r.confidence for r in before)
        assert {guess.text for r in after for guess in r.alternatives} <= set(plain.words)
        assert all(sharper.recognize(r).text == r.text for r in lesson)
    with pytest.raises(KanosaError, match="is a take of a taught word"):
        kanosa.train(lesson, method=method, others=[lesson[0].audio])


def test_rows_without_text_are_to_be_refused(taught, sample, tmp_path):
    soundfile.write(
        tmp_path / "hiss.wav", 0.1 * steady_noise(9_000, np.random.default_rng(0)), 16_000
    )
    (tmp_path / "m.csv").write_text("audio,text\nhiss.wav,\n")
    found = kanosa.evaluate(taught, tmp_path / "m.csv")
    assert (found.as_json()["refusal"]["others"], found.refusals.outcomes.false_accepts) == (1, 0)
    write_report(found, tmp_path / "r.html", "t")
    assert not re.search(r"\bnan\b", (tmp_path / "r.html").read_text("utf-8"))


def test_the_figures_of_refusal():
    rows = [(0.95, True, True), (0.91, False, True), (0.35, True, True), (np.nan, False, True)]
    refusals = RefusalStatistics.of(0.5, [*rows, (0.31, False, False), (0.55, False, False)])
    assert refusals.outcomes == (0.5, 1, 1, 2, 1)
    assert refusals.at(0) == (0, 2, 1, 1, 2)
    assert refusals.calibration_error == pytest.approx((2 * 0.43 + 2 * 0.17 + 0.55) / 5)


def test_denoising_keeps_speech_and_weakens_noise(sample):
    random, clean = np.random.default_rng(0), np.pad(sample[1][0].read().samples, 4_000)
    noisy = clean + clean.std() * steady_noise(len(clean), random)
    kept, mended = denoised(Ragged.of([clean, noisy]), 16_000)
    assert np.std(kept - clean) < 0.05 * clean.std()
    assert np.std(mended - clean) < 0.7 * np.std(noisy - clean)


def test_a_copy_knows_where_its_speech_is(sample):
    clip = sample[0][0].clip(sample[0][0].read(), 16_000)
    augment = Augmentation(16_000, [], reverberation=0, noise=0)
    for seed in range(20):
        samples, _, (start, end) = augment(clip, np.random.default_rng(seed))
        inside = samples[int(start * 16_000) : int(end * 16_000)]
        assert inside @ inside > 0.97 * (samples @ samples)


@pytest.mark.parametrize(
    ("remedy", "share"),
    [
        ("noise", 0.8),
        ("denoise", 0.9),
        pytest.param("denoise", 0.8, marks=pytest.mark.xfail(reason="0.85 remain", strict=True)),
    ],
)
def test_remedies_help_gmms_first_hearing_in_real_noise(
    shared, remedy, share, tmp_path, monkeypatch
):
    monkeypatch.setattr("kanosa.decoding.isolated.is_noisy", lambda *_: False)
    digits, tap = read_corpus(shared / "corpora/fsdd/train.csv"), shared / "corpora/noise/tap.opus"
    hiss = Recording(tap).read().resampled(8_000).samples
    random = np.random.default_rng(0)
    test = []
    for number, recording in enumerate(digits[1::20]):
        word = recording.read().samples
        noise = 0.5 * word.std() * excerpt(hiss, len(word) + 4_000, random)
        soundfile.write(path := tmp_path / f"{number}.wav", np.pad(word, 2_000) + noise, 8_000)
        test.append(replace(recording, audio=path))
    options = {remedy: tap if remedy == "noise" else True}
    plain, helped = (kanosa.train(digits[::6], method="gmm", **own) for own in ({}, options))
    helped.save(tmp_path / "m")
    errors = [1 - kanosa.evaluate(m, test).accuracy for m in (plain, kanosa.load(tmp_path / "m"))]
    assert errors[1] < share * errors[0]
