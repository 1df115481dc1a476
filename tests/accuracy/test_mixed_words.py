"""Typed and taught words in one model, with whichever encoder is the default."""

from dataclasses import replace

import numpy as np
import pytest

import kanosa
from kanosa.corpus import read_corpus
from kanosa.errors import KanosaError

TYPED = ["down", "go", "left", "no", "off", "on", "right", "stop", "up", "yes"]


@pytest.fixture(scope="module")
def arabic(shared):
    """Return some takes of ten words, labelled so that English spelling gives no help."""
    rows = read_corpus(shared / "corpora/arabic/all.csv")
    names = dict(zip(sorted({r.text for r in rows})[::4], "بتثجحخدذرز", strict=True))

    def picked(speakers, takes):
        stems = {f"s{speaker:02}_{take}" for speaker in speakers for take in takes}
        own = (r for r in rows if r.text in names and r.audio.stem in stems)
        return [replace(r, text=f"كلمة{names[r.text]}") for r in own]

    return picked


@pytest.fixture(scope="module")
def mixed(arabic, tmp_path_factory):
    path = tmp_path_factory.mktemp("mixed") / "m.kanosa"
    kanosa.load("en").add(arabic([5], [1, 2, 3])).save(path)
    return kanosa.load(path)


def errors(model, takes):
    results = model.lenient().recognize_all(takes)
    return sum(result.text != take.text for result, take in zip(results, takes, strict=True))


def test_each_kind_of_word_is_heard_as_well_as_alone(mixed, arabic, shared):
    both, test = mixed.expecting(words=[*TYPED, *mixed.words]), arabic(range(6, 13), [5])
    assert errors(both, test) <= errors(kanosa.train(arabic([5], [1, 2, 3])), test) + 2
    english = read_corpus(shared / "corpora/commands/test.csv")
    english = english[:: len(english) // 60]
    assert errors(both, english) <= errors(kanosa.load("en").expecting(words=TYPED), english) + 1


def test_a_sentence_holds_both_kinds_in_a_file_or_a_stream(mixed, arabic, shared):
    stop = next(r for r in read_corpus(shared / "corpora/commands/test.csv") if r.text == "stop")
    take = arabic([5], [5])[0]
    samples = np.concatenate([own.read().resampled(16_000).samples for own in (stop, take)])
    rules = f"#JSGF V1.0; grammar g; public <a> = (stop|go) {{verb}} ({'|'.join(mixed.words)});"
    model = mixed.expecting(rules=rules).lenient()
    result = model.recognize((samples, 16_000))
    assert (result.text, result.tags) == (f"stop {take.text}", ("verb",))
    stream = model.stream(16_000, pause=np.inf)
    assert not stream.feed(samples[:24_000]) and stream.partial
    assert [own.text for own in stream.feed(samples[24_000:]) + stream.finish()] == [result.text]


def test_a_taught_word_that_is_not_expected_is_refused(mixed, arabic):
    first, *others = arabic([5], [5])
    model = mixed.expecting(words=[first.text, "window"])
    assert [model.recognize(take).text for take in (first, *others)] == [first.text] + [None] * 9


def test_words_come_and_go_and_outlast_adaptation(mixed, arabic):
    first, second, *_ = arabic([5], [5])
    alone = mixed.remove(*set(mixed.words) - {first.text})
    assert alone.recognize(first).text == first.text
    grown = alone.add([first, second]).adapt([first, second])
    assert grown.model.whole_words.takes == grown.takes == {first.text: 4, second.text: 1}
    assert grown.recognize(second).text == second.text
    assert grown.expecting(adapt=True).recognize(second).text == second.text
    assert kanosa.evaluate(grown, [first, second]).matrix[first.text, first.text] == 1


def test_taught_words_of_another_kind_are_refused(mixed, taught):
    with pytest.raises(KanosaError, match="do not suit"):
        type(mixed)(replace(kanosa.load("en-gmm").model, whole_words=taught.model))
