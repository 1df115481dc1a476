"""Speech that is nearly right must be refused, and right speech in a real room accepted."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import kanosa
from benchmarks.data import COMMANDS, LIBRISPEECH, take_number
from benchmarks.mistakes import (
    OTHER_VOICES,
    cut_short,
    spoken,
    taught_from,
    taught_synthetically,
    texts_heard,
    wake_lesson,
)
from benchmarks.rooms import COFFEE, STRAY_SOUNDS, with_stray_sound
from kanosa.audio.noises import excerpt, steady_noise
from kanosa.audio.sound import Sound
from kanosa.cli import cli
from kanosa.corpus import Recording, read_corpus
from kanosa.story.books import opened
from kanosa.story.listener import Playing

OPPOSITES = {
    "turn on the light": "turn off the light",
    "lock the door": "unlock the door",
    "start the oven": "stop the oven",
}

pytestmark = pytest.mark.usefixtures("espeak")


@pytest.fixture(scope="module")
def en():
    return kanosa.load("en")


@pytest.fixture(scope="module")
def home():
    return taught_synthetically(OPPOSITES)


@pytest.fixture(scope="module")
def book(shared):
    return read_corpus(LIBRISPEECH / "test.csv")


def not_yet(reason):
    """Marks a value that is wanted and missed. The test fails once it is met."""
    return pytest.mark.xfail(reason=reason, strict=True, raises=AssertionError)


def joined(recordings):
    return Sound(np.concatenate([each.read().samples for each in recordings]), 16_000)


@pytest.mark.parametrize("way", ["taught", "typed"])
def test_the_opposite_command_is_refused(way, home, en):
    model = home if way == "taught" else en.expecting(words=OPPOSITES)
    assert texts_heard(model, map(spoken, OPPOSITES)) == list(OPPOSITES)
    assert texts_heard(model, map(spoken, OPPOSITES.values())) == [None] * 3


def test_a_syllable_before_a_taught_phrase_is_refused_in_other_voices(home):
    plain, opposite = (
        texts_heard(home, [spoken(text, voice=voice) for voice in OTHER_VOICES])
        for text in ("lock the door", "unlock the door")
    )
    assert (plain, opposite) == (["lock the door"] * 4, [None] * 4)


def test_another_subject_with_the_same_verb_is_refused():
    model = taught_synthetically(["होय", "नाही", "दिवा चालू"], "mr")
    said = [spoken(text, "mr") for text in ("दिवा चालू", "पंखा चालू")]
    assert texts_heard(model, said) == ["दिवा चालू", None]


def test_a_grammar_refuses_a_negation_and_a_word_that_it_lacks(en):
    rules = "( ( दिवा | पंखा ) ( चालू | बंद ) [ करा ] | एक | दोन | तीन | चार )"
    model = en.expecting(rules=rules, language="mr")
    texts = "दिवा चालू करा", "चार", "दिवा चालू करू नको", "सात"
    assert texts_heard(model, [spoken(text, "mr") for text in texts]) == [*texts[:2], None, None]


def test_a_refused_result_keeps_its_words_in_a_stream_too(home):
    samples, rate = spoken("turn off the light")
    (streamed,) = home.stream(rate).results([np.pad(samples, rate, "symmetric")[rate : -rate + 1]])
    for result in (home.recognize((samples, rate)), streamed):
        (word,) = result.words
        assert (result.text, word.word) == (None, "turn on the light")
        assert word.confidence == result.confidence < home.strictness
        assert 0.1 < word.start < 0.4 < 1 < word.end


def test_half_a_phrase_is_not_spotted(shared, en):
    model, takes = wake_lesson()
    versions = [
        cut_short(take, en)
        for take in takes
        if take.text == "smart mirror" and take.audio.stem < "015"
    ]
    for own in (model, en):
        assert all(own.spot(whole, ["smart mirror"]) for whole, _, _ in versions)
        assert not any(own.spot(smart, ["smart mirror"]) for _, smart, _ in versions)


def test_the_tail_of_a_longer_word_is_not_the_keyword_but_a_plural_is(en):
    def is_spotted(text, keyword, language=None):
        return bool(en.spot(spoken(text, language or "en-us"), [keyword], language))

    assert is_spotted("lock the door", "lock the door")
    assert is_spotted("please lock the door now", "lock the door")
    assert not is_spotted("unlock the door", "lock the door")
    assert not is_spotted("please disarm the alarm", "arm the alarm")
    assert is_spotted("look at the dragons", "dragon")
    assert en.choose(spoken("जंगलात जाऊ", "mr"), ["जंगल", "नदी"], "mr").text == "जंगल"


def test_taught_wake_phrases_keep_to_their_false_alarms(book):
    model, _ = wake_lesson()
    assert not any(model.spot_all(book[::8], model.words))


def test_words_that_are_no_number_are_refused(en):
    model = en.expecting(words=list(map(str, range(201))))
    said = [spoken(text) for text in ("forty two", "tall", "window", "seventeen")]
    assert texts_heard(model, said) == ["42", None, None, "17"]


@pytest.mark.parametrize("seconds", [55, 65, 130])
def test_no_length_switches_refusal_off(seconds, book):
    model, talk = kanosa.load("en-gmm"), joined(book[:16]).samples[: seconds * 16_000]
    noise = 0.05 * steady_noise(len(talk), np.random.default_rng(0))
    assert len(talk) == seconds * 16_000
    assert model.expecting(words=OPPOSITES).recognize((talk, 16_000)).text is None
    assert model.expecting(rules="( yes | no )").recognize((noise, 16_000)).text is None


@pytest.mark.parametrize("voice", OTHER_VOICES[1:3])
def test_two_answers_and_a_negated_one_choose_nothing(voice, en):
    def chosen(text):
        return en.choose(spoken(text, voice=voice), ["feather", "mountain", "forest"])

    assert chosen("the forest").text == chosen("I want the forest").text == "forest"
    assert chosen("feather or mountain").text is None
    assert chosen("forest or mountain")[::4] == (None, "ambiguous")
    assert chosen("not the forest")[::4] == (None, "negated")
    assert chosen("not the forest, the mountain").text == "mountain"
    assert chosen("not the forest, not the mountain").text is None
    assert chosen("not the mountain and not the feather").text is None


@pytest.mark.parametrize(
    ("language", "options", "plain", "negated"),
    [("mr", ["जंगल", "नदी"], "जंगल", "जंगल नको"), ("hi", ["जंगल", "नदी"], "जंगल", "जंगल नहीं")],
)
def test_negation_is_heard_in_each_language_of_stories(language, options, plain, negated, en):
    assert en.choose(spoken(plain, language), options, language).text == plain
    assert en.choose(spoken(negated, language), options, language).text is None


def test_a_child_who_does_not_know_is_asked_again(en):
    with opened("mango") as story:
        playing = Playing(en, story, 16_000)
        playing.narrated()
        second = playing.engine.heard(0)
        playing.narrated()
        again = playing.answered(spoken("मला माहित नाही", "mr"))
    assert (again.node, again.is_retry) == (second.node, True)


def test_a_long_order_does_not_pay_for_its_length(en, shared):
    model = en.expecting(grammar=COFFEE / "commands.jsgf")
    orders = sorted((COFFEE / "audio").iterdir(), key=lambda path: -path.stat().st_size)[:20]
    assert sum(map(bool, texts_heard(model, map(Recording, orders)))) >= 19


@pytest.fixture(scope="module")
def commands(shared):
    """A model of ten commands, and takes by other people that it accepts in quiet."""
    model = kanosa.train(read_corpus(COMMANDS / "train.csv")[::12])
    test = read_corpus(COMMANDS / "test.csv")[::30]
    return model, [
        r for r, text in zip(test, texts_heard(model, test), strict=True) if text == r.text
    ]


def share_accepted(model, takes, sounds):
    pairs = zip(takes, texts_heard(model, sounds), strict=True)
    return np.mean([text == take.text for take, text in pairs])


@pytest.mark.parametrize("kind", STRAY_SOUNDS)
def test_a_stray_sound_beside_a_word_is_absorbed(kind, commands):
    (model, takes), random = commands, np.random.default_rng(0)
    assert share_accepted(model, takes, [with_stray_sound(r, kind, random) for r in takes]) >= 0.9


@pytest.fixture(scope="module")
def accepted_under_talk(commands, book):
    (model, takes), random, talk = commands, np.random.default_rng(0), joined(book[::40]).samples
    sounds = []
    for take in takes:
        word = take.clip(take.read(), 16_000).samples
        other = excerpt(talk, len(word) + 16_000, random) * word.std() * 10 ** (-10 / 20)
        sounds.append(Sound(np.pad(word, 8_000) + other, 16_000))
    return share_accepted(model, takes, sounds)


@pytest.mark.parametrize("least", [0.5, pytest.param(0.8, marks=not_yet("too many are refused"))])
def test_commands_are_accepted_under_quieter_talk(least, accepted_under_talk):
    assert accepted_under_talk >= least


@pytest.mark.parametrize("kind", STRAY_SOUNDS)
def test_a_stray_sound_in_the_takes_is_not_learnt(kind, digits):
    lesson = [
        r for r in digits[0] if r.speaker == "jackson" and take_number(r) < 8 and r.text < "s"
    ]
    random, clean, noisy = np.random.default_rng(0), {}, {}
    for take in lesson:
        clean.setdefault(take.text, []).append(take.read())
        noisy.setdefault(take.text, []).append(with_stray_sound(take, kind, random))
    test = [r for r in digits[1] if r.text in clean][::3]
    plain, spoilt = (share_accepted(taught_from(takes), test, test) for takes in (clean, noisy))
    assert spoilt >= plain - 0.06


@pytest.mark.parametrize(
    ("method", "most"),
    [("gmm", 0.1), ("vq", 0.2), pytest.param("vq", 0.1, marks=not_yet("15% are accepted"))],
)
def test_a_classic_model_of_one_word_refuses_others(method, most, digits):
    model = kanosa.train([r for r in digits[0] if r.text == "seven"][::3], method=method)
    own, others = ([r for r in digits[1] if (r.text == "seven") == side] for side in (True, False))
    assert share_accepted(model, own, own) >= 0.8
    assert sum(map(bool, texts_heard(model, others))) <= most * len(others)


def test_speech_that_a_transcript_lacks_becomes_a_gap(en, book):
    first, second = joined(book[100:102]), joined(book[102:104])
    text = " ".join(each.text for each in book[102:104])
    alone, late = en.align(second, text), en.align(joined(book[100:104]), text)
    assert (alone.problems, alone.fit > 0.7) == ((), True)
    expected = np.array([word.start for word in alone.words]) + first.seconds
    assert [word.start for word in late.words] == pytest.approx(expected, abs=0.3)
    assert any("lacks the speech" in problem for problem in late.problems)


def test_text_that_was_never_said_is_reported(en, book):
    found = en.align(book[0], f"{book[0].text} {book[40].text}")
    assert len(found.words) <= len(book[0].text.split()) + 2
    assert any("was not said" in problem for problem in found.problems)


@pytest.mark.parametrize("name", ["en", "en-gmm"])
def test_an_unrelated_transcript_fails_the_command(name, book, tmp_path):
    for stem, recording, text in (("good", book[0], book[0].text), ("bad", book[1], book[40].text)):
        soundfile.write(tmp_path / f"{stem}.wav", *recording.read())
        (tmp_path / f"{stem}.txt").write_text(text)
    done = CliRunner().invoke(cli, ["align", name, str(tmp_path), "-o", str(tmp_path / "out")])
    assert done.exit_code == 1
    assert ("bad.wav" in done.stderr, "good.wav" in done.stderr) == (True, False)
    fits = map(json.loads, (tmp_path / "out/fits.jsonl").read_text("utf-8").splitlines())
    assert [own["fit"] > 0.5 for own in fits if "good" in own["audio"]] == [True]


@pytest.mark.parametrize("method", ["encoder", "gmm"])
def test_takes_that_contradict_their_labels_are_named_and_not_learnt(method, digits, caplog):
    words, swapped = ("one", "two", "three", "four"), {"one": "two", "two": "one"}
    train, test = ([r for r in part if r.text in words] for part in digits)
    model = kanosa.train([r for r in train if r.speaker != "theo"][::8], method=method)
    few = [r for r in train if r.speaker == "theo" and take_number(r) < 8]
    personal = model.adapt([replace(r, text=swapped.get(r.text, r.text)) for r in few])
    assert [r for r in few if r.name in caplog.text] == [r for r in few if r.text in swapped]
    assert kanosa.evaluate(personal, [r for r in test if r.speaker == "theo"]).accuracy >= 0.9


def test_takes_of_something_else_are_not_learnt(home, tmp_path, caplog):
    takes = []
    for text, label in (*zip(OPPOSITES, OPPOSITES, strict=True), ("the cave", "lock the door")):
        soundfile.write(path := tmp_path / f"{text}.wav", *spoken(text, voice="linda"))
        takes.append(Recording(path, label))
    assert home.adapt(takes).adaptation.recordings == 3
    assert [take.name in caplog.text for take in takes] == [False, False, False, True]


def test_a_taught_phrase_does_not_fit_other_speech(home):
    assert home.align(spoken("lock the door"), "lock the door").fit > 0.9
    with pytest.raises(kanosa.KanosaError, match="does not fit its transcript"):
        home.align(spoken("a red apple"), "lock the door")


def test_a_single_word_that_was_never_said_is_reported(en):
    assert en.align(spoken("the dragon woke up"), "the dragon woke up yesterday").problems


def test_a_tag_may_follow_a_taught_phrase(home):
    model = home.expecting(rules="#JSGF V1.0; grammar g; public <a> = lock the door {lock};")
    assert model.recognize(spoken("lock the door")).tags == ("lock",)


def test_an_entry_that_comes_twice_in_other_capitals_does_not_compete_with_itself(en):
    said, once, twice = spoken("the cave"), ["the cave", "a river"], ["The Cave"]
    assert en.choose(said, once + twice) == en.choose(said, once)
    one, other = (en.expecting(words=words).recognize(said) for words in (once, once + twice))
    assert one.alternatives == other.alternatives


@pytest.mark.parametrize("options", [None, [1], {"a": [], "b": ["cave"]}])
def test_options_that_are_no_text_are_refused_clearly(options, en):
    with pytest.raises(kanosa.KanosaError, match=r"as text|a: has no phrase"):
        en.choose(spoken("the cave"), options)
