"""Dictionaries in their several forms, and pronunciations for words that they lack."""

import math

import pytest

from kanosa.errors import KanosaError
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.language.letter_to_sound import LetterToSound
from kanosa.language.lexicon import Lexicon
from kanosa.language.lexicon_files import read_lexicon
from kanosa.language.spelling import spelt
from kanosa.language.word_errors import WordErrors, paired

FORMS = {
    "cmu": ";;; A comment\n'EM  AH0 M\nCAFÉ  K AE1 F EY2 # French\nREAD  R IY1 D\n"
    "READ(1)  R EH1 D\n",
    "htk": "\\'EM AH M sp\nCAF\\303\\211 [CAFÉ] K AE F EY sp\nREAD R IY D sp\nREAD R IY D sil\n"
    "READ  [READ] 1.0 R EH D sp\nSENT-END [] sil\n",
    "kaldi": "!SIL SIL\n'em 1.0 AH M\ncafé 1 K AE F EY\nread\t1.0 R IY D\n"
    "read 1.0 0.2 1.1 0.9 R EH D",
    "wikipron": "\u2019em\tAH M\ncafe\u0301\tK AE F EY\nread\tR IY D\nread\tR EH D\n"
    "New York\tN Y\n",
    "untidy": "'em AH\tM\ncafé\tK AE F EY #loan\nread 1.0\tR IY D\nread R\tEH\tD\n",
    "remarks": '"\'em"\t"AH M"\tchecked\ncafé\tK AE F EY\nread\tR IY D\tnow\nread\tR EH D\n',
    "pasted": "'em,AH M\nread,R IY D\nread,R EH D\n  café\tK AE F EY\t# near: cafe\n",
    "excel": "\ufeffMy words;\r\nWord;Pronunciation\r\n'em;AH M\r\n;\r\nCafé;K AE F EY\r\n"
    'read;"R IY D"\r\nread;R EH D\r\n',
}


def lexicon_of(tmp_path, text):
    (tmp_path / "words.dict").write_text(text, encoding="utf-8", newline="")
    return read_lexicon(tmp_path / "words.dict")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pronunciations(tmp_path, form):
    stored = GraphemeToPhoneme(
        GraphemeToPhoneme.of(lexicon_of(tmp_path, FORMS[form])).packed_lexicon
    )
    found = stored(["'em", "Café", "read"])
    assert {word: [(" ".join(units), p) for units, p in own] for word, own in found.items()} == {
        "'em": [("AH M", 0)],
        "Café": [("K AE F EY", 0)],
        "read": [("R EH D", 0), ("R IY D", 0)],
    }


def test_probabilities_tones_and_telling_capitals_are_kept(tmp_path):
    lexicon = lexicon_of(tmp_path, "ma 0.25 m a1\nma 1.0 m a3\ntaL 1.0 t a1 L\ntal 1.0 t a1 l\n")
    assert lexicon["MA"] == ((("m", "a1"), math.log(0.25)), (("m", "a3"), 0))
    assert [lexicon[word][0].units[-1] for word in ("taL", "Tal")] == ["L", "l"]
    assert lexicon_of(tmp_path, "y 1 r\nby b 1\n")["y"][0].units == ("1", "r")


def test_all_bad_lines_are_listed(tmp_path):
    with pytest.raises(KanosaError, match=r"(?s)line 2: two has no phones.*line 4: four has no"):
        lexicon_of(tmp_path, "one W AH N\ntwo\nthree TH R IY\nfour 0.5\n")
    with pytest.raises(KanosaError, match="holds no pronunciations"):
        lexicon_of(tmp_path, "\n;;; Nothing\n")


def test_missing_words_are_listed_at_once_with_guesses_and_near_spellings(tmp_path, caplog):
    lexicon = lexicon_of(tmp_path, "tap t a p\npat p a t\nsit s i t\ntips t i p s\n")
    found = GraphemeToPhoneme.of(lexicon)(["[cough]", "tap", "spat", "tpis", "42"])
    assert list(found) == ["[cough]", "tap", "spat", "tpis"]
    assert found["[cough]"][0].units == ("<any>",)
    assert caplog.messages[0].splitlines()[1:] == [
        "  spat\ts p a t\t# near: pat",
        "  tpis\tt p i s\t# near: tips",
    ]


@pytest.mark.parametrize(
    ("name", "stride", "most_error"), [("cmudict.dict", 4, 0.13), ("marathi-wikipron.tsv", 1, 0.10)]
)
def test_guesses_for_held_out_words_are_near_the_dictionarys(shared, name, stride, most_error):
    lexicon = read_lexicon(shared / "lexicons" / name)
    words = sorted({word for word, _ in lexicon})[::stride]
    held_out = set(words[:: len(words) // 200])
    guess = LetterToSound(Lexicon((w, own) for w in set(words) - held_out for own in lexicon[w]))
    tries = ([paired(units, guess(word)) for units, _ in lexicon[word]] for word in held_out)
    nearest = (min(own, key=lambda pairs: WordErrors.of(pairs).errors) for own in tries)
    assert WordErrors.of([pair for pairs in nearest for pair in pairs]).rate < most_error


def test_letters_serve_as_phones():
    found = spelt(["Don't", "आई", "माती", "नमस्कार", "한", "?"], None)
    assert list(map(" ".join, found)) == ["d o n t", "आ ई", "म आ त ई", "न म स क आ र", "ᄒ ᅡ ᆫ", ""]


@pytest.mark.parametrize("language", ["mr", "mar-Deva"])
def test_programs_pronounce_marathi(language, espeak):
    mother, nothing, water = spelt(["मामा", "…", "पाणी"], language)
    assert [phone[0] for phone in mother] == list("mama")
    assert nothing == ()
    assert [phone[0] for phone in water] == list("paɳi")


@pytest.mark.parametrize("language", ["qq", "qqq-Deva", "../voice", "-w"])
def test_an_unknown_language_is_named(language, espeak):
    with pytest.raises(KanosaError, match=r"does not know|no language code"):
        spelt(["word"], language)


@pytest.mark.parametrize(
    "top",
    [
        "",
        "My Marathi lexicon\n",
        "Lexicon\t\t\n\n",
        "Word\tTranscription\tNotes\n",
        "शब्द\tउच्चार\n",
        "Wort\tIPA\n",
        "単語\t発音\n",
        "Lexicon 2\nword\tprob\tsil\tbefore\tafter\tphones\n",
    ],
)
@pytest.mark.parametrize("numbers", ["", "1\t", "1\t0.04\t2\t1\t", "1\t0\t1\t1\t"])
def test_neither_a_title_nor_a_number_becomes_part_of_an_entry(tmp_path, top, numbers):
    entries = {"the": "ð ə", "at": "æ t", "that": "ð æ t"}
    text = top + "".join(f"{word}\t{numbers}{phones}\n" for word, phones in entries.items())
    assert {word: " ".join(way.units) for word, way in lexicon_of(tmp_path, text)} == entries


def test_first_entries_that_are_unlike_the_rest_are_no_title(tmp_path):
    for text in ("seven seven\none one\ntwo two\n", "!noise +NOISE+\na AH\nb B IY\nc S IY\n"):
        assert len(list(lexicon_of(tmp_path, text))) == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "the;0,5;0,04;2;1;ð ə\nat;1;0,1;1;1;æ t\n",
        "the,5E-01,0.04,2,1,ð ə\nat,1E+00,0.1,1,1,æ t\n",
        'the,"0,5",ð ə\nat,\uff11,æ t\n',
        "\tthe\t0.5\tð ə\n\tat\t1\tæ t\n",
    ],
)
def test_a_spreadsheets_numbers_are_probabilities(tmp_path, text):
    assert list(lexicon_of(tmp_path, text)) == [
        ("the", (("ð", "ə"), math.log(0.5))),
        ("at", (("æ", "t"), 0)),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ð ə\tthe\næ t\tat\n", "has phones in its first column"),
        ("1\tcat\tk a t\n2\tdog\td o g\n", "a column of text too many"),
        ("the\tð ə\n\tæ t\nit\ti t\n", "line 2: has no word"),
        ("the\t1\tð ə\nat\t#N/A\tæ t\nit\t1\ti t\n", 'line 2: has "#N/A" where'),
        ("the\t1\tð ə\nat\t\tæ t\nit\t1\ti t\n", 'line 2: has "" where'),
    ],
)
def test_a_table_that_would_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(KanosaError, match=cause):
        lexicon_of(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "cat\t1\t0.04\t2\t1\tk a t\nentry\te n\nice cream\ta i s\n",
        "cat\tk a t\tanimal\nentry\te n\tsee IPA chart\nice cream\ta i s\tfood\n",
        "cat\t23\t/k a t/\nentry\t4\t[e n]\nice cream\t1\ta i s\n",
        'cat,k a t\nentry,e n\n"ice cream","a i s"\n',
    ],
)
def test_every_entry_keeps_its_own_phones_and_no_others(tmp_path, text):
    found = {word: " ".join(way.units) for word, way in lexicon_of(tmp_path, text)}
    assert found == {"cat": "k a t", "entry": "e n", "ice cream": "a i s"}
