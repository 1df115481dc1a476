"""Adding and removing words, and what training tells the teacher."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import quick

import kanosa
from kanosa.arrays import Ragged
from kanosa.cli import cli
from kanosa.corpus import read_corpus
from kanosa.errors import KanosaError

NEW = ("पाणी", "दिवा")


def guesses(recognizer, recordings):
    return [result.text for result in recognizer.lenient().recognize_all(recordings)]


@pytest.mark.parametrize("method", ["encoder", "gmm", "vq"])
def test_added_words_are_heard_and_take_nothing_from_the_old(sample, method, tmp_path):
    lesson = sample[0][:: 3 if method == "encoder" else 1]
    kanosa.train([r for r in lesson if r.text not in NEW], **quick(method)).save(tmp_path / "m")
    grown = kanosa.load(tmp_path / "m").add([r for r in lesson if r.text in NEW])
    grown.save(tmp_path / "m")
    words = kanosa.evaluate(kanosa.load(tmp_path / "m"), sample[1]).words
    assert min(words[word].share for word in NEW) >= 0.75
    assert np.mean([own.share for word, own in words.items() if word not in NEW]) > 0.9
    assert sum(grown.recognize(r).text == r.text for r in sample[1] if r.text in NEW) >= 10


def test_removing_words_is_like_not_expecting_them(model, sample):
    # The garbage model shrinks with the vocabulary, and may sway the guess at an unknown word.
    smaller, test = model.remove(*NEW), [r for r in sample[1][::3] if r.text not in NEW]
    assert smaller.words == [word for word in model.words if word not in NEW]
    assert guesses(smaller, test) == guesses(model.expecting(words=smaller.words), test)
    with pytest.raises(KanosaError, match="near: पाणी"):
        model.remove("पाणि")
    with pytest.raises(KanosaError, match="leave no words"):
        model.remove(*model.words)


def test_more_takes_of_a_word_join_its_old_ones(model, sample):
    takes = [r for r in sample[1] if r.text == "होय"]
    grown = model.add(takes)
    assert grown.takes == {**model.takes, "होय": model.takes["होय"] + len(takes)}

    def fit(recognizer):
        clips = Ragged.of([r.clip(r.read(), 16_000).samples for r in takes])
        return recognizer.decoder.n_best(recognizer.model.acoustic.frames(clips)).scores[:, 0].sum()

    assert fit(grown) > fit(model)
    assert kanosa.evaluate(grown, sample[0][::5]).accuracy > 0.95


def test_a_wrong_take_of_an_old_word_is_named(taught, sample, caplog):
    right, wrong = (next(r for r in sample[1] if r.text == text) for text in ("होय", "थांबा"))
    taught.add([right])
    assert "that the model has" not in caplog.text
    taught.add([replace(wrong, text="होय")])
    assert wrong.name in caplog.text


def test_an_example_of_no_command_gives_way_to_a_word_taught_later(taught, sample, caplog):
    takes = [r for r in sample[0] if r.text == "थांबा"]
    examples = [replace(r, text="") for r in (*takes[:2], sample[0][0])]
    wary = taught.remove("थांबा", sample[0][0].text).add(others=examples)
    assert "sound alike" not in caplog.text
    assert len(wary.add(takes[2:6]).model.inventory.counter_examples) == 1


def test_restored_statistics_give_the_same_emissions(model):
    emissions, states = model.model.acoustic.emissions, np.arange(1, 20)
    again = emissions.updated(emissions.expected_statistics(model.model.acoustic.occupancy))
    frames = np.random.default_rng(0).normal(size=(9, emissions.dimension)).astype(np.float32)
    expected = emissions.log_scores(frames, states)
    assert again.log_scores(frames, states) == pytest.approx(expected, rel=1e-3, abs=0.02)


def test_a_blend_keeps_the_mean_and_variance_of_all_states(model_file):
    model = kanosa.load(model_file).model
    own = model.acoustic.emissions
    one = own.speech_mixture(model.acoustic.occupancy - 1, np.zeros(0, int), 1)
    mean = np.average(own.means, 0, model.acoustic.occupancy)
    variance = np.average(own.covariances + (own.means - mean) ** 2, 0, model.acoustic.occupancy)
    assert (one.means[0], one.covariances[0]) == (
        pytest.approx(mean, abs=1e-3),
        pytest.approx(variance, rel=1e-3),
    )


def test_models_of_phones_say_why_they_cannot_shrink(phones_file):
    with pytest.raises(KanosaError, match="--words, --grammar or --lm"):
        kanosa.load(phones_file).remove("होय")


def test_the_commands_change_a_model_in_place(word_folders, model_file, tmp_path):
    path, word = tmp_path / "m.kanosa", min(word_folders.iterdir()).name
    for arguments, count in (
        (["remove", model_file, word], 11),
        (["add", path, word_folders], 12),
    ):
        assert CliRunner().invoke(cli, [*map(str, arguments), "-o", str(path)]).exit_code == 0
        assert len(kanosa.load(path).words) == count


@pytest.mark.parametrize("method", ["encoder", "gmm"])
def test_training_names_a_stray_take_and_words_that_sound_alike(sample, method, caplog):
    lesson = sample[0][::3]
    kanosa.train(lesson, method=method)
    assert "unlike the others" not in caplog.text
    stray = replace(next(r for r in sample[1] if r.text == "थांबा"), text="होय")
    twins = [replace(r, text="twin") for r in sample[0][1::3] if r.text == "पाणी"]
    caplog.clear()
    kanosa.train([*lesson, stray, *twins], method=method)
    odd, alike = (message.splitlines()[1:] for message in caplog.messages)
    assert odd == [f"  {stray.name} (होय)"]
    assert alike[0] == "  twin and पाणी"


def test_shortlists_find_the_alike_words_that_trying_all_does(shared, caplog, monkeypatch):
    takes = [r for r in read_corpus(shared / "corpora/arabic/all.csv") if r.speaker == "s05"]
    twin = takes[0].text
    lesson = takes + [replace(r, text="twin") for r in takes if r.text == twin]

    def trained():
        caplog.clear()
        kanosa.train(lesson, method="gmm")
        return caplog.text.count(" and "), " and ".join(sorted((twin, "twin"))) in caplog.text

    expected = trained()
    monkeypatch.setattr("kanosa.training.shortlists._MANY_WORDS", 10)
    monkeypatch.setattr("kanosa.training.shortlists._KEPT", 4)
    assert trained() == expected
    assert expected[1]
