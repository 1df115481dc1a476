"""Aligning in other languages, by users' lexicons, and from their TextGrids and annotations."""

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from praatio import textgrid

import kanosa
from kanosa.cli import cli
from kanosa.corpus import Recording, read_corpus
from kanosa.decoding.user_lexicon import UserLexicon
from kanosa.language.annotations import without_annotations


def align(*arguments):
    return CliRunner().invoke(cli, ["align", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def english():
    return kanosa.load("en-gmm")


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("ANN: hello (laughs) there\nB2: well {LG} ((door shuts))", "hello there well"),
        ("आई: पाणी आण\n\nबाळ: हो (हसतो)", "पाणी आण हो"),
        ("*CHI: more (long pause) milk (0.5)", "more milk"),
        ("Note: he came (as he said he would) at 10:30", None),
        ("स्वत: कर", None),
        ("HE SAID: GO", None),
        ("SPEAKER 1: HELLO (laughs)(coughs)", "HELLO"),
        ("we (sighted land) then", None),
        ("the dog(s) and f(x) [noise]", None),
    ],
)
def test_names_and_marks_are_not_words(text, spoken):
    assert " ".join(without_annotations(text)[0].split()) == (spoken or text)


@pytest.mark.parametrize(
    ("form", "encoding"), [("long_textgrid", "utf-8"), ("short_textgrid", "utf-16")]
)
def test_a_textgrid_gives_tiers_for_each_speaker(sample, tmp_path, form, encoding):
    takes = sample[1][::17][:4]
    sounds = [take.read().samples for take in takes]
    edges = np.cumsum([0, *map(len, sounds)]) / 16_000
    soundfile.write(tmp_path / "talk.wav", np.concatenate(sounds), 16_000)
    turns = [(edges[n], edges[n + 1], f"{take.text} (laughs)") for n, take in enumerate(takes)]
    grid, tiers = textgrid.Textgrid(), {"आशा": turns[::2], "Ravi": turns[1::2]}
    for name, entries in (tiers | {"notes": [(0, 1, "a door")]}).items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, edges[-1]))
    grid.save(path := tmp_path / "talk.TextGrid", form, True)
    path.write_text(content := path.read_text("utf-8"), encoding)

    assert "another folder" in align("en-gmm", tmp_path, "-o", tmp_path, "--language=mr").stderr
    assert path.read_text(encoding) == content
    assert (
        "Aligned 4 of 4"
        in align("en-gmm", tmp_path, "-o", tmp_path / "out", "--language=mr").stderr
    )
    found = textgrid.openTextgrid(tmp_path / "out/talk.TextGrid", False, "error")
    assert found.tierNames == tuple(f"{n} - {tier}" for n in tiers for tier in ("words", "phones"))
    for name, entries in tiers.items():
        words = found.getTier(f"{name} - words").entries
        for word, (start, end, text) in zip(words, entries, strict=True):
            assert word.label == text.split()[0]
            assert start <= word.start < word.end <= end


def test_a_damaged_textgrid_is_named_and_word_folders_keep_their_labels(word_folders, tmp_path):
    expected = read_corpus(word_folders)
    for take in expected:
        take.audio.with_suffix(".TextGrid").write_text("not one")
    assert read_corpus(word_folders) == expected
    with pytest.raises(kanosa.KanosaError, match=r"0\.TextGrid: is no TextGrid"):
        read_corpus(expected[0].audio)


@pytest.mark.parametrize("phones", ["S EH1 V AH0 N", "s ɛ v ə n", "s ɛ v ən", "s eh v ah n"])
def test_phones_come_back_as_the_lexicon_spelt_them(english, digits, tmp_path, phones):
    take = next(each for each in digits[1] if each.text == "seven")
    (lexicon := tmp_path / "words.txt").write_text(f"SEVEN\t{phones}\n", "utf-8")
    plain, found = english.align(take, "seven"), english.align(take, "A: Seven", lexicon=lexicon)
    assert [phone.label for phone in found.phones] == phones.split()
    starts = [phone.start for phone in plain.phones][: len(found.phones)]
    assert [phone.start for phone in found.phones] == pytest.approx(starts, abs=0.03)
    assert found.phones[-1].end == found.words[0].end


def test_labels_for_training_keep_their_brackets_and_colons(sample, tmp_path):
    labels = ["light (on)", "light (off)", "TV: on"]
    for number, label in enumerate(labels):
        soundfile.write(tmp_path / f"{number}.wav", *sample[1][number].read())
        (tmp_path / f"{number}.txt").write_text(label)
    assert [recording.text for recording in read_corpus(tmp_path)] == labels


def save_grid(path, tiers, seconds=1.0):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, seconds))
    grid.addTier(textgrid.PointTier("tones", [(0.2, "H*")], 0, seconds))
    grid.save(path, "long_textgrid", True, minimumIntervalLength=None)


def test_odd_times_labels_and_tier_names_are_read_as_praat_means_them(tmp_path, caplog):
    label, audio = 'see item [2] or "intervals [1]" ! 3', tmp_path / "a.wav"
    turn = [(6.25e-05, 0.5, label), (0.6, 0.9, "(yes)")]
    soundfile.write(audio, np.zeros(8000), 8000)
    save_grid(tmp_path / "a.TextGrid", dict.fromkeys(["Phone", "phone", "gloss@Ann"], turn))
    assert read_corpus(audio) == [
        Recording(audio, label, speaker, 6.25e-05, 0.5) for speaker in ("Phone", "phone (tier 2)")
    ]
    assert all(each in caplog.text for each in ("(yes)", "the tier gloss@Ann"))


def test_in_subfolders_only_textgrids_of_sentences_are_transcripts(word_folders):
    takes = read_corpus(word_folders)
    for text, expected in (("V", [t.text for t in takes]), ("two words", ["two words"] * 9)):
        for take in takes:
            save_grid(take.audio.with_suffix(".TextGrid"), {"words": [(0.1, 0.3, text)]})
        found = read_corpus(word_folders)
        assert [recording.text for recording in found] == expected
    assert [recording.speaker for recording in found] == [take.text for take in takes]


def test_a_stray_textgrid_leaves_a_kaldi_directorys_segments_alone(sample, tmp_path):
    (samples, rate), text = sample[1][0].read(), sample[1][0].text
    soundfile.write(tmp_path / "a.wav", np.tile(samples, 2), rate)
    (tmp_path / "a.TextGrid").write_bytes(b"ooBinaryFile")
    half = len(samples) / rate
    lines = {"wav.scp": "a a.wav", "segments": f"u a 0 {half}\nv a {half} {2 * half}"}
    for name, content in (lines | {"text": f"u {text}\nv {text}"}).items():
        (tmp_path / name).write_text(content, "utf-8")
    align("en-gmm", tmp_path, "-o", tmp_path / "out", "--language=mr")
    assert len(list((tmp_path / "out").glob("*.TextGrid"))) == 2


@pytest.mark.parametrize(
    ("phones", "units"),
    [("m ey k", "M EY K"), ("M Ey K", "M EY K"), ("spn", "<any>"), ("ˈ m eɪ k ˥", "M EY K")],  # noqa: RUF001
)
def test_a_lexicon_is_taken_for_the_ipa_only_if_it_is(english, tmp_path, phones, units):
    (lexicon := tmp_path / "words.txt").write_text(f"make\t{phones}\n", "utf-8")
    ways = UserLexicon(lexicon, english.model, ["make"]).pronunciations["make"]
    assert " ".join(ways[0].units) == units


@pytest.mark.parametrize("slip", ["E", "**e", "<b>e", "\u0435"])
def test_a_slip_in_a_lexicon_of_the_ipa_is_blamed_alone(english, tmp_path, slip):
    (lexicon := tmp_path / "words.txt").write_text(f"she\tʃ i\nthem\tð {slip} m\n", "utf-8")
    with pytest.raises(kanosa.KanosaError) as refusal:
        UserLexicon(lexicon, english.model, ["she", "them"])
    assert str(refusal.value).endswith(f"has no phone {slip}; mend the entry of them")
    assert "ʃ" not in str(refusal.value)


def test_a_slip_in_an_entry_that_is_not_used_does_no_harm(english, shared):
    """One entry of WikiPron's Marathi holds the remains of an HTML entity."""
    lexicon = UserLexicon(shared / "lexicons/marathi-wikipron.tsv", english.model, ["पाणी"])
    assert lexicon.pronunciations["पाणी"][0].units == ("P", "AA", "N", "IY")


def test_a_word_of_sounds_that_cannot_be_borrowed_is_named(english, tmp_path, caplog):
    (lexicon := tmp_path / "words.txt").write_text("she\tʃ i\nkiss\tʘ\n", "utf-8")
    assert list(UserLexicon(lexicon, english.model, ["she", "kiss"]).pronunciations) == ["she"]
    assert "go by spelling:\n  kiss" in caplog.text


def test_a_spreadsheet_with_its_phones_first_is_told_so(english, tmp_path):
    (lexicon := tmp_path / "words.csv").write_text("phones,word\nʃ i,she\nð ɛ m,them\n", "utf-8")
    with pytest.raises(kanosa.KanosaError, match="has phones in its first column"):
        UserLexicon(lexicon, english.model, ["she"])


def test_a_phone_that_the_model_lacks_is_named(english, sample, tmp_path):
    (lexicon := tmp_path / "words.txt").write_text("hoy HH QQ\n")
    with pytest.raises(kanosa.KanosaError, match=r"words\.txt: the model has no phone QQ"):
        english.align(sample[1][0], "hoy", lexicon=lexicon)
