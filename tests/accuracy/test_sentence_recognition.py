"""Recognising running speech: grammars, n-grams and streams."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soxr

import kanosa
from benchmarks.strings import DIGIT_LOOP
from kanosa.corpus import read_corpus
from kanosa.errors import KanosaError
from kanosa.evaluation.report import write_report

HOME = """#JSGF V1.0;
public <order> = (दिवा {light} | पंखा {fan}) (चालू {on} | बंद {off}) | थांबा;"""


def said(takes, text, speaker=0):
    """One voice's takes of the words, joined."""
    name = sorted({take.speaker for take in takes})[speaker]
    own = {take.text: take for take in takes if take.speaker == name}
    return np.concatenate([own[word].read().samples for word in text.split()]), 16_000


@pytest.fixture(scope="module")
def spoken(shared):
    return read_corpus(shared / "corpora/an4/test.csv")


def test_isolated_digits_teach_strings(shared):
    model = kanosa.train(shared / "corpora/fsdd/train.csv", method="gmm").expecting(
        rules=DIGIT_LOOP
    )
    errors = kanosa.evaluate(model, shared / "corpora/fsdd/strings.csv").word_errors
    assert errors.words == 782
    assert errors.errors <= 4


def test_grammars_are_swapped_on_one_model_and_give_their_tags(model, sample):
    home, other = model.expecting(rules=HOME), model.expecting(rules="( SENT-START < होय | पंखा > )")
    result = home.recognize(said(sample[1], "पंखा बंद"))
    assert (result.text, result.tags, result.as_json()["tags"]) == (
        "पंखा बंद",
        ("fan", "off"),
        ("fan", "off"),
    )
    assert other.recognize(said(sample[1], "होय पंखा होय")).text == "होय पंखा होय"
    assert home.recognize(said(sample[1], "थांबा")).tags == ()
    assert model.recognize(said(sample[1], "होय")).tags is None
    assert home.model is other.model is model.model


def test_a_jsgf_weight_can_outvote_the_sound(model, sample):
    texts = [
        model.expecting(rules=f"public <a> = /{weight}/ होय | /1/ नाही;", beam=1e6, strictness=0)
        .recognize(said(sample[1], "होय"))
        .text
        for weight in ("1", "1e-99")
    ]
    assert texts == ["होय", "नाही"]


def test_word_lists_hold_words_and_phrases(model, sample, tmp_path):
    (tmp_path / "words.txt").write_text("\ufeffहोय\r\n\r\n नाही. \r\nहोय\r\n", encoding="utf-8")
    result = model.expecting(words=tmp_path / "words.txt").recognize(said(sample[1], "नाही"))
    assert [guess.text for guess in result.alternatives] == ["नाही", "होय"]
    phrases = model.expecting(words=["दिवा बंद", "दिवा चालू", "दिवा"])
    assert phrases.recognize(said(sample[1], "दिवा चालू")).text == "दिवा चालू"
    with pytest.raises(
        KanosaError, match=r"(?s)2 words.*दीवा: is not a word.*near: दिवा.*cat: is not"
    ):
        model.expecting(words=["होय", "दीवा", "cat"])


def test_a_phrase_taught_whole_can_be_typed_in_a_grammar(sample):
    names = {"होय": "turn on", "नाही": "turn off", "दिवा": "Light"}
    model = kanosa.train([replace(t, text=names[t.text]) for t in sample[0] if t.text in names])
    heard = model.expecting(rules="( ( turn on | Turn Off ) light )").recognize(
        said(sample[1], "नाही दिवा")
    )
    assert [word.word for word in heard.words] == ["turn off", "Light"]


def test_a_bigram_settles_a_confusable_pair_by_the_word_before(sample, tmp_path):
    """Two words are taught from alternate takes of one, so only what came before can part them."""
    takes = [t for t in sample[0] if t.text in ("दिवा", "पंखा", "चालू")]
    twins = [
        replace(t, text="चालु") if t.text == "चालू" and i % 2 else t for i, t in enumerate(takes)
    ]
    kanosa.lm(["दिवा चालू", "पंखा चालु"] * 200, tmp_path / "lm.arpa", order=2)
    model = kanosa.train(twins).expecting(lm=tmp_path / "lm.arpa", lm_weight=40)
    for speaker in range(4):
        words = [said(sample[1], word, speaker) for word in ("दिवा", "चालू", "पंखा", "चालू")]
        assert [result.text for result in model.recognize_in_turn(words)] == [
            "दिवा",
            "चालू",
            "पंखा",
            "चालु",
        ]
        assert model.recognize(said(sample[1], "पंखा चालू", speaker)).text == "पंखा चालु"


def test_a_phone_model_hears_words_that_it_never_met(an4, spoken, caplog):
    recording = next(r for r in spoken if r.text == "NO")
    assert an4.expecting(words=["yes", "noh", "stop"]).recognize(recording).text == "noh"
    assert "noh\tN OW" in caplog.text


def test_results_have_ordered_words_and_distinct_ranked_alternatives(an4, spoken):
    results = list(an4.expecting(alternatives=8).recognize_all(spoken[:40]))
    for result in results:
        times = [time for word in result.words for time in word[1:3]]
        texts, shares = zip(*result.alternatives, strict=True)
        assert times == sorted(times)
        assert result.text == texts[0] == " ".join(word.word for word in result.words)
        assert len(set(texts)) == len(texts)
        assert list(shares) == sorted(shares, reverse=True)
    assert max(len(result.alternatives) for result in results) == 8
    with ThreadPoolExecutor(4) as pool:
        assert [r.text for r in pool.map(an4.recognize, spoken[:40])] == [r.text for r in results]


def test_wrong_words_are_less_confident(an4, spoken):
    right, wrong = [], []
    for trial in kanosa.evaluate(an4, spoken).trials:
        heard = [pair for pair in trial.pairs if pair.hypothesis]
        for pair, word in zip(heard, an4.recognize(trial.recording).words, strict=True):
            (right if pair.reference == pair.hypothesis else wrong).append(word.confidence)
    assert np.mean(wrong) + 0.15 < np.mean(right) > 0.9


@pytest.mark.parametrize(
    ("rate", "count", "most"), [(16_000, 1, 3), (44_100, 2, 5_000), (8_000, 25, 40_000)]
)
def test_a_stream_ends_as_the_whole_file_does(an4, spoken, rate, count, most):
    joined = np.concatenate([recording.read().samples for recording in spoken[5 : 5 + count]])
    samples, random = soxr.resample(joined, 16_000, rate), np.random.default_rng(rate)
    whole, stream, partials = an4.recognize((samples, rate)), an4.stream(rate, pause=np.inf), []
    cuts = np.cumsum(random.integers(0, most, 4 * len(samples) // most))
    chunks = np.split(samples, cuts[cuts < len(samples)])
    for index, chunk in enumerate(chunks):
        assert stream.feed(chunk) == []
        if index % (len(chunks) // 15 + 1) == 0:
            partials.append(len(stream.partial.words))
    (final,) = stream.finish()
    assert [word[:3] for word in final.words] == [word[:3] for word in whole.words]
    assert final.confidence == pytest.approx(whole.confidence, abs=1e-3)
    assert partials[0] < len(whole.words) / 2 < partials[-1]
    with pytest.raises(KanosaError, match="finished"):
        stream.feed(samples)


def test_a_stream_of_one_word_and_of_nothing(model, sample):
    samples, rate = said(sample[1], "पुढे")
    stream = model.stream(rate)
    for chunk in np.array_split(samples, 7):
        stream.feed(chunk)
    assert stream.partial.text == "पुढे"
    assert stream.finish() == [model.recognize((samples, rate))]
    silent = model.expecting(rules=HOME).stream(rate)
    assert silent.partial.reason == "silent"
    silent.feed(np.zeros(rate))
    assert (silent.partial.reason, silent.finish()) == ("silent", [])


def test_words_keep_their_times_across_a_long_silence(an4, spoken):
    samples, rate = spoken[5].read()
    twice = an4.recognize((np.concatenate([samples, np.zeros(60 * rate), samples]), rate))
    first, second = np.split(np.array([word.start for word in twice.words]), 2)
    assert second - first == pytest.approx(60 + len(samples) / rate, abs=0.1)


def test_a_recording_too_short_for_the_grammar_has_no_text(model, sample):
    result = model.expecting(rules=f"( {'होय ' * 30})").recognize(said(sample[1], "होय"))
    assert (result.text, result.reason) == (None, "no sentence fits")


def test_the_report_aligns_errors_and_draws_the_tiers(phones_file, sentences, tmp_path):
    first, *rest = read_corpus(sentences[1])
    corpus = [replace(first, text=f"<b>x</b> {first.text}"), *rest]
    write_report(kanosa.evaluate(kanosa.load(phones_file), corpus), tmp_path / "r.html", "t")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert '<span class="deleted"><bdi>&lt;b&gt;x&lt;/b&gt;</bdi>' in page
    assert page.count('<img src="data:image/jpeg') == len(corpus) <= page.count('"tier states"')
    assert not re.search(r"<b>x|<script|<link|url\(|@import|https?:", page)


def test_partial_results_survive_a_pause_that_is_cut_from_the_piece(an4, spoken):
    samples, rate = spoken[1].read()
    pause = np.random.default_rng(0).normal(0, samples[:1500].std(), 10 * rate)
    stream, texts = an4.stream(rate, pause=np.inf), []
    for chunk in np.array_split(np.concatenate([samples, pause, samples]), 160):
        stream.feed(chunk)
        texts.append(stream.partial.text)
    assert texts[80] == an4.recognize(spoken[1]).text
    assert texts[-1] == stream.finish()[0].text


def test_htks_names_for_a_sentences_edges_count_as_such(an4, spoken, tmp_path):
    kanosa.lm(spoken, usual := tmp_path / "usual.arpa")
    text = usual.read_text().replace("<s>", "!ENTER").replace("</s>", "!EXIT")
    (tmp_path / "htk.arpa").write_text(text)
    results = (
        an4.expecting(lm=path).recognize(spoken[0]) for path in (usual, tmp_path / "htk.arpa")
    )
    assert next(results) == next(results)
