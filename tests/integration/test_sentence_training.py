"""Training from transcripts alone."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

import kanosa
from kanosa.arrays import Ragged
from kanosa.corpus import read_corpus
from kanosa.errors import KanosaError
from kanosa.features import FrontEnd
from kanosa.features.splicing import delta_transform, projected
from kanosa.model.container import read_contents, write_contents
from kanosa.model.tying import LEAF, Context, Tying
from kanosa.training.decision_trees import TreeLimits, TreeStatistics, grow_trees
from kanosa.training.mllt import mllt


def word_error(model, corpus):
    return kanosa.evaluate(model, corpus).word_errors.rate


def test_real_speech_is_learnt_and_triphones_beat_monophones(an4, shared):
    folder = shared / "corpora" / "an4"
    takes = read_corpus(folder / "train.csv")[::3]
    monophones = kanosa.train(takes, lexicon=folder / "an4.dic", context="none")
    assert word_error(an4, folder / "test.csv") < min(
        0.12, word_error(monophones, folder / "test.csv")
    )
    assert word_error(an4.expecting(lm=folder / "an4.lm"), folder / "test.csv") < 0.2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"units": "words", "init": "flat"},
        {"units": "phones", "context": "none"},
        {"context": "word-internal", "gaussians": 2},
        {"language": "mr"},
        {"language": "mar-Deva"},
    ],
    ids=str,
)
def test_every_recipe_learns_synthetic_marathi_sentences(sentences, options, request, tmp_path):
    if options.get("language") == "mr":
        request.getfixturevalue("espeak")
    kanosa.train(sentences[0], **options).save(tmp_path / "m.kanosa")
    model = kanosa.load(tmp_path / "m.kanosa")
    assert bool(model.model.g2p) == (options.get("units") != "words" and bool(options))
    assert word_error(model, sentences[1]) < 0.1


def test_phones_from_single_words_expect_one_word_and_can_say_others(sample):
    model = kanosa.train([take for take in sample[0] if take.text != "मागे"], units="phones")
    assert kanosa.evaluate(model, [t for t in sample[1] if t.text != "मागे"]).accuracy > 0.9
    assert (
        kanosa.evaluate(
            model.expecting(words=["मागे", "होय", "बंद"]), [t for t in sample[1] if t.text == "मागे"]
        ).accuracy
        > 0.7
    )


def test_training_picks_the_variant_that_was_said(sentences, tmp_path):
    words = kanosa.check(sentences[0]).recordings
    lines = {f"{word} {' '.join(word)}" for take in words for word in take.text.split()}
    (tmp_path / "dict").write_text("\n".join([*lines, "पाणी ब ं द"]), encoding="utf-8")
    model = kanosa.train(sentences[0], lexicon=tmp_path / "dict")
    weights = dict(model.model.inventory.lexicon["पाणी"])
    assert weights[tuple("पाणी")] == 0 > weights[tuple("बंद")] + 5


def test_an_interrupted_run_resumes_and_ends_the_same_whatever_the_jobs(
    sentences, phones_file, tmp_path
):
    stages, options = [], {"units": "phones", "checkpoint": tmp_path / "m.checkpoint"}

    def interrupt(stage, done, total):
        if stage == "Growing the mixtures":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kanosa.train(sentences[0], progress=interrupt, jobs=3, **options)
    model = kanosa.train(
        sentences[0], progress=lambda stage, *_: stages.append(stage), jobs=1, **options
    )
    model.save(tmp_path / "m.kanosa")
    assert set(stages) == {"Reading", "Growing the mixtures", "Estimating the language model"}
    assert (tmp_path / "m.kanosa").read_bytes() == phones_file.read_bytes()

    other_corpus = read_corpus(sentences[0])[1:]
    kanosa.train(other_corpus, progress=lambda stage, *_: stages.append(stage), **options)
    assert "Finding the units" in stages


def test_a_recording_too_short_for_its_words_is_named(sentences, caplog):
    first, *rest = read_corpus(sentences[0])
    kanosa.train([replace(first, text=" ".join([first.text] * 30)), *rest], units="phones")
    assert caplog.messages == [
        f"Too short for their transcripts, and so not trained on:\n  {first.name}"
    ]


def test_bad_recordings_and_words_are_listed(sentences, tmp_path):
    takes, noise = read_corpus(sentences[0]), np.random.default_rng(0).normal(0, 0.1, 130 * 8000)
    soundfile.write(tmp_path / "long.wav", noise, 8000)
    soundfile.write(tmp_path / "mute.wav", np.zeros(8000), 8000)
    takes += [replace(takes[0], audio=tmp_path / name) for name in ("long.wav", "mute.wav")]
    with pytest.raises(KanosaError, match=r"(?s)long\.wav: is too long.*mute\.wav: is silent"):
        kanosa.train(takes, method="gmm")
    errors = [problem.kind for problem in kanosa.check(takes).problems if problem.stops_training]
    assert errors == ["too long", "silent"]
    with pytest.raises(KanosaError, match=r"(?s)\+: has no pronunciation.*=: has no"):
        kanosa.train([*takes, replace(takes[0], text="होय + =")], units="phones")


@pytest.mark.parametrize("text", ['QS "nasal" { न-*,म-* }\nRO 100 stats', "nasal: न, म\n", "न म x"])
def test_given_questions_are_the_ones_asked(sentences, tmp_path, text):
    (tmp_path / "questions").write_text(text, encoding="utf-8")
    inventory = kanosa.train(sentences[0], questions=tmp_path / "questions").model.inventory
    sets = [set(np.array(list(inventory.units))[row]) for row in inventory.tying.questions[:-6]]
    assert [own for own in sets if len(own) > 1] == [{"न", "म"}]


def test_a_tree_splits_on_the_context_that_matters_and_covers_unseen_ones():
    left, right = np.divmod(np.arange(15), 4)  # The last pair, (3, 3), is never seen.
    means = np.where(np.isin(right, (1, 3)), 2.0, -2.0)
    sums = 50 * np.column_stack((np.ones(15), means, means**2 + 1))
    statistics = TreeStatistics(np.zeros(15, int), Context(left, right, 0 * left), sums)
    limits = TreeLimits(9, 10, 1, np.full(1, 0.1))
    tying = Tying(*grow_trees(statistics, 1, 4, [[0], [0, 1], [1, 3]], limits), True, 0, ())
    assert tying.nodes.tolist() == [[1, 2, 1, 2], [LEAF, 0, 0, 0], [LEAF, 1, 0, 0]]
    assert tying.states(
        np.zeros(2, int), Context(*np.array([[3, 3], [3, 2], [0, 0]]))
    ).tolist() == [0, 1]


def test_the_rotation_undoes_a_mixing_of_independent_values():
    random = np.random.default_rng(0)
    mixing = np.linalg.qr(random.normal(size=(4, 4)))[0]
    states = [random.normal(0, random.uniform(0.3, 2, 4), (3000, 4)) @ mixing for _ in range(20)]
    scatters = np.array([frames.T @ frames for frames in states])
    unmixed = np.abs(mixing @ mllt(np.full(20, 3000), scatters))
    assert (np.sort(unmixed, axis=0)[-2] < 0.05 * unmixed.max(axis=0)).all()


def test_a_transform_of_neighbours_gives_the_front_ends_deltas(sample):
    samples = Ragged.of([take.read().samples for take in sample[0][:3]])
    statics = FrontEnd(16_000, delta_windows=())(samples)
    expected = FrontEnd(16_000, delta_windows=(3, 2))(samples)
    for found, own in zip(projected(statics, delta_transform(13, (3, 2))), expected, strict=True):
        np.testing.assert_allclose(found[:, :26], own[:, :26], atol=1e-4)
        np.testing.assert_allclose(found[2:-2], own[2:-2], atol=1e-4)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda arrays: arrays["tying.nodes"].__setitem__((-1, 1), 10**6),
        lambda arrays: arrays["tying.nodes"].__setitem__(-1, (0, 0, 0, 0)),
        lambda arrays: arrays.update({"tying.questions": arrays["tying.questions"][:, :5]}),
        lambda arrays: arrays["ngram.2.grams"].__setitem__((-1, 1), 99),
        lambda arrays: arrays["ngram.3.grams"].__setitem__(-1, (1, 1, 1)),
        lambda arrays: arrays["ngram.1.backoffs"].fill(np.nan),
        lambda arrays: arrays.update(transform=arrays["transform"][13:]),
    ],
)
def test_a_phone_model_that_contradicts_itself_is_refused(phones_file, tmp_path, spoil):
    contents = read_contents(phones_file)
    spoil(contents.arrays)
    write_contents(tmp_path / "bad.kanosa", contents)
    with pytest.raises(KanosaError, match="damaged"):
        kanosa.load(tmp_path / "bad.kanosa")


def test_a_few_sentences_are_not_taken_for_single_words(sentences):
    few = read_corpus(sentences[0])[:15]
    assert word_error(kanosa.train(few, units="phones"), few) < 0.1
