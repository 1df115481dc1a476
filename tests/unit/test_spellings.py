# ruff: noqa: RUF001  It is about letters that look alike.
"""When two texts are one word, what a list's entries are, and how signs and scripts are read."""

import unicodedata

import numpy as np
import pytest

import kanosa
from kanosa.audio.espeak import read_aloud
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.language import english
from kanosa.language.labels import folded, usual_spellings, word_key, words_of
from kanosa.language.orthography import standard_spelling
from kanosa.language.spelling import spelt

JOINER, NON_JOINER = "\u200d", "\u200c"


@pytest.fixture(scope="module")
def en():
    return kanosa.load("en-gmm")


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("don't", "don’t"),
        ("yes", "yes."),
        ("yes please", "Yes, please!"),
        ("होय", "होय।"),
        ("हो", f"हो{NON_JOINER}"),
        ("हो", "ह\u093e\u0947"),
        ("ओठ", "अ\u093e\u0947ठ"),
        ("डॉक्टर", "ड\u093e\u0945क्टर"),
        ("ॲप", f"अ{JOINER}\u0945प"),
        ("द\u0931्या", f"दर्{JOINER}या"),
        ("द\u0931्या", "दर\u093c्या"),
        ("अक्षर", f"अक्{JOINER}षर"),
        ("दुःख", "दु:ख"),
        ("-5", "\u22125"),
        ("\u06a9تاب", "\u0643ت\u0640اب"),
        ("അവൻ", f"അവന്{JOINER}"),
    ],
)
def test_ways_to_type_one_word_are_one_word(usual, other):
    assert usual_spellings([usual, other, usual]) == {usual: usual, other: usual}
    if len(words_of(other)) == 1:
        assert folded(words_of(other)[0]) == folded(usual)


@pytest.mark.parametrize(
    "pair",
    [
        ("दर्या", f"दर्{JOINER}या"),
        ("taL", "tal"),
        ("5", "-5"),
        ("5", ".5"),
        ("C", "C#"),
        ("A", "A-"),
        ("net", ".net"),
    ],
)
def test_different_words_stay_apart(pair):
    assert len(set(map(word_key, pair))) == 2


def test_a_standard_spelling_is_its_own_and_ignores_normal_forms():
    random, letters = np.random.default_rng(0), list(f"अआरकाेैॅं़्{JOINER}{NON_JOINER}")
    for _ in range(2_000):
        text = "".join(random.choice(letters, random.integers(1, 6)))
        standard = standard_spelling(text)
        assert standard_spelling(standard) == standard
        assert standard_spelling(unicodedata.normalize("NFD", text)) == standard


def test_punctuation_goes_but_the_start_of_a_number_stays():
    text = 'It was (-5), ".5" or –.5... - 5 well...5 -no- 5.'
    assert words_of(text) == ["It", "was", "-5", ".5", "or", "-.5", "5", "well...5", "no", "5"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("-5", "minus five"),
        (".5", "point five"),
        ("-2.05", "minus two point zero five"),
        ("-$3", "minus three dollars"),
        ("$1.5", "one dollar fifty"),
        ("$1.5m", "one point five million dollars"),
        ("1,00,000", "one hundred thousand"),
        ("C#", "C. sharp"),
        ("*9", "star nine"),
        ("105", "one hundred and five"),
        ("105th", "one hundred fifth"),
        ("1905", "nineteen oh five"),
    ],
)
def test_signs_are_read_aloud(typed, said):
    assert said.split() in english.readings(*words_of(typed))


def test_no_entry_of_a_list_vanishes_or_merges_unsaid(en, caplog):
    entries = ["-5", "5", ".5", "SILENCE", "STOP", "C", "C#"]
    assert sorted(en.expecting(words=entries).decoder.words) == sorted(entries)
    assert not caplog.messages
    ways = en.model.g2p(entries).values()
    assert len({frozenset(way.units for way in own) for own in ways}) == len(entries)

    en.expecting(words=["stop", "Stop.", "sil", "...", "", "two", "too"])
    for said in ("Stop.: is the same as stop", "sil: is only", "...: is only", "two and too"):
        assert said in caplog.text
    with pytest.raises(kanosa.KanosaError, match="5→: has no pronunciation"):
        en.expecting(words=["5", "5→"])


def test_silence_in_capitals_is_a_pause_only_in_a_grammar(en):
    assert Vocabulary(en.model).words_in("THE SILENCE GREW sil") == ["THE", "SILENCE", "GREW"]
    assert en.expecting(rules="( SILENCE go SILENCE )").decoder.words == ["go"]


@pytest.mark.parametrize(
    ("word", "language"), [("水", "ja"), ("食べる", "ja"), ("水", "de"), ("да", "mr")]
)
def test_a_letter_that_is_only_described_has_no_pronunciation(word, language, en):
    assert spelt([word], language) == [()]
    with pytest.raises(kanosa.KanosaError, match=f"{word}: has no pronunciation"):
        en.expecting(words=[word], language=language)


def test_loans_and_other_scripts_are_still_pronounced():
    assert spelt(["TV", "पाणी"], "mr") == [("t", "iː", "v", "iː"), ("p", "aː", "ɳ", "i")]
    assert spelt(["अ\u0945प", "\u0972प"], "mr") == [("ɛ", "p")] * 2
    assert all(
        spelt(["й"], "ru") + spelt(["みず"], "ja") + spelt(["水"], "cmn") + spelt(["eau"], "fr-fr")
    )
    assert spelt(["ह\u093e\u0947", ".5"], "mr") == spelt(["हो", "0.5"], "mr")


def test_long_text_is_neither_cut_nor_split_within_a_letter():
    (word,), (long,) = spelt(["नमस्कार"], "mr"), spelt([" ".join(["नमस्कार"] * 150)], "mr")
    assert long == word * 150
    short, long = (read_aloud("नमस्कार. " * count, "mr").seconds for count in (6, 120))
    assert long == pytest.approx(20 * short, rel=0.02)
