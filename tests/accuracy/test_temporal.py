"""Temporal decomposition."""

import numpy as np
import pytest
from PIL import Image

import kanosa
from benchmarks.data import CMU_DICTIONARY
from kanosa.corpus import read_corpus
from kanosa.errors import KanosaError
from kanosa.features.temporal import decompose


@pytest.mark.parametrize("seed", range(5))
def test_planted_events_are_recovered(seed):
    random = np.random.default_rng(seed)
    peaks, targets = np.cumsum(random.integers(7, 14, 12)), random.normal(size=(12, 12))
    peaks -= peaks[0]
    lines = np.array([np.interp(np.arange(peaks[-1] + 1), peaks, own) for own in np.eye(12)])
    functions = np.sin(lines * np.pi / 2) ** 2
    found = decompose(functions.T @ targets + random.normal(0, 0.03, (peaks[-1] + 1, 12)), 2)
    assert found.peaks == pytest.approx(peaks, abs=2)
    assert found.targets == pytest.approx(targets, abs=0.25)
    assert found.functions == pytest.approx(functions, abs=0.15)


@pytest.mark.parametrize("parameters", ["log-area", "cepstra"])
def test_targets_get_fewer_as_the_threshold_rises(sample, parameters):
    found = [kanosa.decompose(sample[1][0], t, parameters) for t in (0.5, 3, 20, 1e6)]
    counts, errors = [len(each.targets) for each in found], [each.error for each in found]
    assert (np.diff(counts) < 0).all()
    assert errors == sorted(errors)
    assert found[2].functions.sum(axis=0) == pytest.approx(1)


def test_words_with_more_phones_have_more_targets(shared):
    entries = (
        line.split("#")[0].split() for line in CMU_DICTIONARY.read_text("utf-8").splitlines()
    )
    phones = {word: len(rest) for word, *rest in entries}
    words = [r for r in read_corpus(shared / "corpora/words500/test.csv")[3::7] if r.text in phones]
    counts = [len(kanosa.decompose(recording).targets) for recording in words]
    assert np.corrcoef(counts, [phones[recording.text] for recording in words])[0, 1] > 0.5


@pytest.mark.parametrize("frames", [np.zeros((1, 3)), np.zeros((30, 3)), np.arange(4.0)[:, None]])
def test_paths_with_nothing_to_find_give_no_nonsense(frames):
    found = decompose(frames, 0.01)
    assert found.functions.T @ found.targets == pytest.approx(frames, abs=1.6)
    assert 0 <= found.error < 1.01


def test_the_plot_is_drawn_and_replaces_no_recording(sample, tmp_path):
    kanosa.decompose(sample[1][0], plot=tmp_path / "word.png")
    assert len(Image.open(tmp_path / "word.png").getcolors(1 << 20)) > 100
    with pytest.raises(KanosaError, match="must end in"):
        kanosa.decompose(sample[1][0], plot=tmp_path / "word.wav")


@pytest.mark.parametrize("method", ["gmm", "vq"])
def test_words_start_with_a_state_for_each_event(sample, method):
    model = kanosa.train(sample[0], method=method, init="temporal")
    sizes = {word: len(model.model.inventory.units[word].states) for word in ("होय", "नमस्कार")}
    assert sizes["होय"] < sizes["नमस्कार"]
    assert kanosa.evaluate(model, sample[1]).accuracy > 0.9
