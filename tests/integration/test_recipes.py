"""What every recipe shares: checkpoints, augmentation, and settings that give their reasons."""

import ast
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from conftest import quick

import kanosa
from kanosa.corpus import Recording, read_corpus
from kanosa.training import extraction, stages
from kanosa.training.isolated_words import read_words, train_word_models
from kanosa.training.options import TrainingOptions
from kanosa.training.sentences import read_sentences
from kanosa.training.shards import TrainingUtterance
from kanosa.workers import Workers

CONNECTED = TrainingOptions("gmm", "words", "connected")


def file_bytes(model, tmp_path):
    model.save(tmp_path / "m.kanosa")
    return (tmp_path / "m.kanosa").read_bytes()


def with_stages_that_last(seconds, monkeypatch):
    clock = count(step=seconds)
    monkeypatch.setattr(stages, "time", SimpleNamespace(monotonic=lambda: next(clock)))


def interrupted_at(name):
    def progress(stage, done, total):
        if stage == name:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(
    ("method", "first", "stage"),
    [
        ("encoder", "Training the words", "Checking the words"),
        ("gmm", "Finding the states", "Training 1 Gaussian a state"),
        ("gmm", "Finding the states", "Growing the mixtures"),
        ("gmm", "Finding the states", "Checking the words"),
        ("vq", "Finding the states", "Learning the codebook"),
        ("vq", "Finding the states", "Training the words"),
    ],
)
def test_interrupted_words_resume_and_end_the_same(
    method, first, stage, sample, tmp_path, monkeypatch
):
    takes, seen = sample[0][: 48 : 8 if method == "encoder" else 1], set()
    options = quick(method) | {"checkpoint": tmp_path / "m.checkpoint"}
    with_stages_that_last(60, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        kanosa.train(takes, progress=interrupted_at(stage), **options)
    resumed = kanosa.train(takes, progress=lambda name, *_: seen.add(name), **options)
    assert stage in seen and first not in seen
    assert file_bytes(resumed, tmp_path) == file_bytes(
        kanosa.train(takes, **quick(method)), tmp_path
    )


@pytest.mark.parametrize("change", ["takes", "labels", "states", "augment", "damage"])
def test_a_checkpoint_of_anything_else_is_ignored(change, sample, tmp_path, monkeypatch):
    takes, path, seen = sample[0][:32], tmp_path / "m.checkpoint", set()
    options = {"method": "gmm", "checkpoint": path}
    with_stages_that_last(60, monkeypatch)
    kanosa.train(takes, **options)
    if change == "takes":
        takes = takes[1:]
    elif change == "labels":
        takes = [replace(takes[0], text=takes[-1].text), *takes[1:]]
    elif change == "damage":
        path.write_bytes(path.read_bytes()[:-100])
    else:
        options[change] = 2
    kanosa.train(takes, progress=lambda name, *_: seen.add(name), **options)
    assert "Finding the states" in seen


def test_quick_words_write_no_checkpoint(sample, tmp_path, monkeypatch):
    with_stages_that_last(0.5, monkeypatch)
    kanosa.train(sample[0][:32], method="gmm", checkpoint=tmp_path / "m.checkpoint")
    assert not list(tmp_path.iterdir())


def test_word_models_can_be_trained_without_a_calibration(sample):
    takes, options = sample[0][:32], TrainingOptions("gmm", "words", "isolated")
    plain = train_word_models(read_words(takes, options, Workers()), options)
    whole = kanosa.train(takes, method="gmm").model
    assert plain.calibration is None
    assert np.array_equal(plain.acoustic.emissions.means, whole.acoustic.emissions.means)


@pytest.fixture
def hum(tmp_path):
    """A buzz, unlike any of the noise that augmentation makes up."""
    seconds = np.arange(5 * 16_000) / 16_000
    soundfile.write(tmp_path / "hum.wav", (seconds * 220 % 1 - 0.5) / 5, 16_000)
    return tmp_path / "hum.wav"


def dataset_of(corpus, **options):
    utterances = [TrainingUtterance(each, each.text.split()) for each in corpus]
    return read_sentences(utterances, replace(CONNECTED, **options), Workers())


def test_sentences_get_copies_only_when_asked(sentences, hum):
    corpus = read_corpus(sentences[0])[:6]

    def sequences(**options):
        dataset = dataset_of(corpus, **options)
        return [frames for shard in dataset.shards for frames in dataset.features(shard).frames]

    plain, twice, noisy = sequences(), sequences(augment=2), sequences(noise=hum)
    assert (len(plain), len(twice), len(noisy)) == (6, 18, 12)
    assert all(map(np.array_equal, plain, twice[:6], strict=True))
    assert not any(map(np.array_equal, twice[6:12], twice[12:], strict=True))
    assert not all(map(np.array_equal, twice[6:12], noisy[6:], strict=True))


def test_a_copy_that_cannot_be_heard_gives_way_to_its_original(sentences, monkeypatch, tmp_path):
    monkeypatch.setenv("KANOSA_CACHE", str(tmp_path))
    monkeypatch.setattr(
        extraction, "_altered", lambda clip, *_: clip._replace(samples=0 * clip.samples)
    )
    dataset = dataset_of(read_corpus(sentences[0])[:1], augment=1)
    original, copy = dataset.features(dataset.shards[0]).frames
    assert np.array_equal(original, copy)


@pytest.mark.parametrize("units", ["phones", "words"])
def test_augmented_sentences_are_learnt_and_counted_once(units, sentences, hum):
    model = kanosa.train(sentences[0], units=units, method="gmm", noise=hum, augment=2)
    assert kanosa.evaluate(model, sentences[1]).word_errors.rate < 0.1
    assert sum(model.takes.values()) == 3 * len(read_corpus(sentences[0]))


def test_phones_trained_with_a_noise_hear_better_through_it(an4, shared, tmp_path):
    folder, noisy = shared / "corpora" / "an4", []
    tap = Recording(shared / "corpora" / "noise" / "tap.opus").read().resampled(16_000).samples
    taught, unheard = np.array_split(tap, 2)
    soundfile.write(tmp_path / "tap.wav", taught, 16_000, "FLOAT")
    for number, recording in enumerate(read_corpus(folder / "test.csv")):
        samples, rate = recording.read()
        noise = np.resize(unheard, len(samples))
        mixed = samples + noise * samples.std() / noise.std() / 3
        soundfile.write(path := tmp_path / f"{number}.wav", mixed, rate, "FLOAT")
        noisy.append(replace(recording, audio=path))

    corpus = read_corpus(folder / "train.csv")[::3]
    hardened = kanosa.train(corpus, lexicon=folder / "an4.dic", noise=tmp_path / "tap.wav")
    before, after = (kanosa.evaluate(own, noisy).word_errors.rate for own in (an4, hardened))
    assert after < 0.9 * before


def test_a_recording_too_short_is_named_once_whatever_its_copies(sentences, caplog):
    first, *rest = read_corpus(sentences[0])[:20]
    overfull = replace(first, text=" ".join([first.text] * 30))
    kanosa.train([overfull, *rest], units="phones", augment=2)
    assert caplog.messages == [
        f"Too short for their transcripts, and so not trained on:\n  {first.name}"
    ]


def test_every_setting_of_a_recipe_gives_its_reason():
    for path in (Path(kanosa.__file__).parent / "training").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef) and node.name.endswith(("Recipe", "Settings")):
                for setting, after in zip(node.body, [*node.body[1:], None], strict=True):
                    if isinstance(setting, ast.AnnAssign):
                        assert isinstance(after, ast.Expr), f"{node.name}.{setting.target.id}"
