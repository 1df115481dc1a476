import re
from dataclasses import replace
from pathlib import Path

import pytest
from scipy.stats import binomtest

import kanosa
from kanosa.corpus import Recording
from kanosa.evaluation.report import write_report
from kanosa.evaluation.scores import Accuracy, Evaluation, Trial
from kanosa.language.word_errors import WordPair


def evaluation_of(rows):
    trials = [
        Trial(Recording(Path("x.wav"), said, who), [WordPair(said, heard)], 0.5, None)
        for said, heard, who in rows
    ]
    return Evaluation(trials, seconds=0.012, untaught=[], unreadable=[])


@pytest.mark.parametrize(("right", "total"), [(0, 1), (7, 10), (299, 300), (300, 300)])
def test_the_interval_is_wilsons(right, total):
    expected = binomtest(right, total).proportion_ci(method="wilson")
    assert Accuracy(right, total).interval == pytest.approx(tuple(expected))


def test_figures():
    rows = [
        ("a", "a", "p"),
        ("a", "b", "p"),
        ("a", "b", "q"),
        ("b", None, "q"),
        *[("b", "b", "p")] * 2,
    ]
    found = evaluation_of(rows)
    assert (found.overall, found.milliseconds) == ((3, 6), 2)
    assert found.speakers == {"p": (3, 4), "q": (0, 2)}
    assert found.spread == pytest.approx((0, 0.75, 0.75 / 2**0.5))
    assert found.confusions == [("a", "b", 2), ("b", "(no word)", 1)]


def test_untaught_and_unreadable_recordings_are_reported(model_file, sample):
    good = sample[1][0]
    corpus = [good, replace(good, text="new"), replace(good, audio=Path("none.wav"))]
    found = kanosa.evaluate(kanosa.load(model_file), corpus)
    assert (found.overall, found.untaught, len(found.unreadable)) == ((1, 2), ["new"], 1)
    assert found.refusals.outcomes[1:] == (1, 0, 1, 1)


def test_capitals_in_a_test_manifest_do_not_matter(sample):
    named = [replace(r, text=r.audio.name.split("-")[0]) for r in sample[0][:32]]
    found = kanosa.evaluate(kanosa.train(named), [replace(r, text=r.text.upper()) for r in named])
    assert found.accuracy == 1


def test_crossvalidation_tries_each_speaker_once(sample):
    found = kanosa.crossvalidate(sample[0][:48], "each-speaker", method="gmm", states=8)
    assert sorted(trial.recording.name for trial in found.trials) == sorted(
        r.name for r in sample[0][:48]
    )
    assert found.accuracy > 0.9


def test_the_report_is_self_contained_and_text_stays_text(tmp_path):
    hostile = '"><script src=//x>'
    write_report(
        evaluation_of([(hostile, "होय", hostile), ("होय", "होय", "q")]),
        tmp_path / "r.html",
        hostile,
    )
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "होय" in page
    assert "&#34;&gt;&lt;script" in page
    assert not re.search(r"<script|<link|<img|url\(|@import|https?:", page)


def test_a_report_of_500_words_holds_every_cell_and_stays_small(tmp_path):
    rows = [
        (f"w{i:03}", f"w{(i + (take == 0)) % 500:03}", "p") for i in range(500) for take in range(4)
    ]
    write_report(evaluation_of(rows), tmp_path / "r.html", "500")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert re.search(r'grid-area:500/1;[^>]*"said w499, heard w000: 1">1<', page)
    assert re.search(r'grid-area:500/500;[^>]*"said w499, heard w499: 3">3<', page)
    assert len(page) < 600_000
