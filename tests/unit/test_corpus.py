import shutil
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

import kanosa
from kanosa.corpus import Recording, read_corpus, read_inputs
from kanosa.corpus.splits import folds
from kanosa.errors import KanosaError

CLEAN = "audio,text,speaker\na/1.wav,होय,asha\na/2.wav,café 2,ravi\n"


def read_manifest(folder, content, name="list.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_corpus(folder / name)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", ", ", " | ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", ",,\n", "\n\n", "\n,,\n")),
        "\ufeff" + CLEAN,
        "My words, January\n\n" + CLEAN,
        "Audio\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("audio,text", " Audio ,TEXT"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("café 2", '"café\u00a0 2\u200b"'),
        CLEAN.replace("asha\n", "asha\naudio,text,speaker\n"),
        unicodedata.normalize("NFD", CLEAN),
        'note,speaker,text,audio\n"two\nlines",asha,होय,a/1.wav\n,ravi,café 2,a/2.wav',
    ],
)
def test_manifests_as_people_save_them(tmp_path, content):
    assert read_manifest(tmp_path, content) == [
        Recording(tmp_path / "a/1.wav", "होय", "asha"),
        Recording(tmp_path / "a/2.wav", "café 2", "ravi"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column named audio"),
        ("file,word\na.wav,yes\n", "no column named audio"),
        ("audio,word\na.wav,yes\n", r"no column named text \(it has: audio, word\)"),
        ("audio,text,Text\na.wav,yes,no\n", "two columns named text"),
        ("audio,text\n", "holds no recordings"),
        ("audio,text\na.wav,yes\nb.wav,\n", "line 3: has no text for b.wav"),
        (
            "audio,text\n,yes\nb.wav,no, thanks\n",
            "(?s)2 entries.*line 2: names no audio.*line 3: has more",
        ),
        ('audio,text\na.wav,"yes\nb.wav,no\n', "line 2: opens a quote"),
        ("audio,text\na.wav,????\n", "a.wav: .*lost in saving"),
        ("audio,text\na.wav,<silence>\n", "a.wav: .*reserved"),
        ("audio,text\na.wav,\u200b\n", "a.wav: has a blank label"),
        (CLEAN.encode("utf-16"), "line 1: is not UTF-8"),
        ("audio,text\na.wav,café".encode("cp1252"), "line 2: is not UTF-8"),
    ],
)
def test_bad_manifests_are_named(tmp_path, content, message):
    with pytest.raises(KanosaError, match=message):
        read_manifest(tmp_path, content)


def test_labels_that_differ_only_in_capitals_are_one_word(tmp_path):
    labels = ["Yes", "yes", "yes", "YES", "taL", "tal", "दर्\u200dया", "दर्या"]
    recordings = read_manifest(tmp_path, "audio,text\n" + "".join(f"a.wav,{x}\n" for x in labels))
    assert [recording.text for recording in recordings] == ["yes"] * 4 + labels[4:]


def test_so_are_speakers(tmp_path):
    recordings = read_manifest(tmp_path, "audio,text,speaker\na.wav,x,asha\nb.wav,x,ASHA\n")
    assert {recording.speaker for recording in recordings} == {"asha"}


def test_word_folders(tmp_path):
    decomposed = unicodedata.normalize("NFD", "café 2")
    names = ["होय/1.WAV", "होय/._1.WAV", "होय/notes.txt", ".git/x.wav", f"{decomposed}/asha/1.flac"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "होय" / "loop").symlink_to(tmp_path / "होय")
    assert read_corpus(tmp_path) == [
        Recording(tmp_path / names[4], "café 2", "asha"),
        Recording(tmp_path / names[0], "होय"),
    ]
    assert len(read_inputs(tmp_path)) == 2
    (tmp_path / "stray.wav").touch()
    with pytest.raises(KanosaError, match=r"stray\.wav: lies outside any word's folder"):
        read_corpus(tmp_path)


def test_a_file_of_unknown_kind_is_not_passed_over(word_folders):
    (word_folders / "होय" / "0.wav").rename(word_folders / "होय" / "take")
    (word_folders / "होय" / "memo.mka").write_bytes(b"x" * 99)
    findings = kanosa.check(word_folders)
    assert len(findings.recordings) == 10
    assert [(p.kind, "memo.mka" in p.message) for p in findings.problems] == [("unreadable", True)]


def test_a_folder_whose_labels_are_in_a_manifest_is_not_taken_for_word_folders(word_folders):
    (word_folders / "list.csv").write_text("audio,text\nहोय/0.wav,होय\n", encoding="utf-8")
    assert len(read_corpus(word_folders)) == 9
    (word_folders / "list.csv").write_text("audio,text\nहोय/0.wav,yes\n", encoding="utf-8")
    with pytest.raises(KanosaError, match=r"give .*list\.csv"):
        read_corpus(word_folders)


def test_check_goes_on_past_a_bad_row(tmp_path):
    (tmp_path / "list.csv").write_text("audio,text\na.wav,\nb.wav,yes\n")
    kinds = [problem.kind for problem in kanosa.check(tmp_path / "list.csv").problems]
    assert kinds == ["bad entry", "unreadable", "few takes"]


def kaldi_directory(folder, **tables):
    folder.mkdir(parents=True)
    for name, content in tables.items():
        (folder / name.replace("_", ".")).write_text(content, encoding="utf-8")
    return folder


def test_kaldi_directory_with_segments(tmp_path):
    samples = np.arange(16_000) / 32_768
    soundfile.write(tmp_path / "long one.wav", samples, 8_000, "FLOAT")
    folder = kaldi_directory(
        tmp_path / "data" / "train",
        wav_scp="r1 long one.wav\n",
        segments="u1 r1 0.5 1.0\nu2 r1 1.5 -1\n",
        text="u1 होय\n\nu2\tturn  on\n",
        utt2spk="u1 asha\nu2 ravi\n",
    )
    first, second = read_corpus(folder)
    assert [(r.text, r.speaker) for r in (first, second)] == [("होय", "asha"), ("turn on", "ravi")]
    assert np.array_equal(first.read().samples, samples[4_000:8_000])
    assert np.array_equal(second.read().samples, samples[12_000:])
    assert second.name.endswith("long one.wav[1.5s-]")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"wav_scp": "u1 touch ran |\n"}, "line 1: must name an audio file.*never runs"),
        ({"wav_scp": "u1 a.wav\nu2 b.wav\n"}, "no words for u2"),
        ({"wav_scp": "u1 a.wav\nu1 b.wav\n"}, "line 2: u1 is listed twice"),
        ({"text": "u1 yes\nu3 no\n"}, "line 2: u3 has no audio"),
        ({"segments": "u1 u1 2 1\n"}, "the end after it"),
        ({"segments": "u1 u1 soon\n"}, "expected: utterance recording start end"),
        ({"segments": "u1 r9 0 1\n"}, "no recording r9"),
    ],
)
def test_bad_kaldi_directories_are_named(tmp_path, monkeypatch, tables, message):
    monkeypatch.chdir(tmp_path)
    folder = kaldi_directory(
        tmp_path / "data", **{"wav_scp": "u1 a.wav", "text": "u1 yes"} | tables
    )
    with pytest.raises(KanosaError, match=message):
        read_corpus(folder)
    assert not Path("ran").exists()


def test_check_lists_every_problem_at_once(word_folders):
    assert kanosa.check(word_folders).problems == []
    word = word_folders / "होय"
    samples, rate = soundfile.read(word / "0.wav")
    (word / "text.wav").write_text("not audio")
    soundfile.write(word / "silent.wav", np.zeros(rate), rate)
    soundfile.write(word / "short.wav", samples[5_000:5_400], rate)
    soundfile.write(word / "loud.wav", (8 * samples).clip(-1, 1), rate)
    soundfile.write(word / "turned-down.wav", (8 * samples).clip(-1, 1) / 2, rate)
    soundfile.write(word / "story.wav", np.tile(samples, 60), rate)
    soundfile.write(word / "same.flac", samples, rate)
    shutil.move(word_folders / "पाणी" / "2.wav", word / "moved.wav")

    found = {
        (p.kind, Path(p.message.split(":")[0]).name) for p in kanosa.check(word_folders).problems
    }
    assert found == {
        ("unreadable", "text.wav"),
        ("silent", "silent.wav"),
        ("too short", "short.wav"),
        ("clipped", "loud.wav"),
        ("clipped", "turned-down.wav"),
        ("too long", "story.wav"),
        ("duplicate", "same.flac"),
        ("few takes", "पाणी"),
    }


def test_check_finds_nothing_that_stops_training_in_real_recordings(shared):
    findings = kanosa.check(shared / "corpora/fsdd/train.csv")
    assert [problem for problem in findings.problems if problem.stops_training] == []
    assert len(findings.problems) < 27


TAKES = [Recording(Path(f"{w}{s}{n}"), w, s) for w in "abc" for s in "pqrstuvxyz" for n in range(2)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("split", "count"), [("random", 1), ("speakers", 1), ("each-speaker", 10)])
def test_splits_part_the_corpus(split, count, seed):
    parts = folds(TAKES, split, seed)
    assert len(parts) == count
    for train, test in parts:
        assert Counter(train + test) == Counter(TAKES)
        assert Counter(r.text for r in test) == dict.fromkeys("abc", 6 if count == 1 else 2)
        assert split == "random" or not {r.speaker for r in train} & {r.speaker for r in test}


def test_duplicates_stay_on_one_side_of_a_random_split():
    originals = dict(zip(TAKES[1::2], TAKES[::2], strict=True))
    ((_, test),) = folds(TAKES, "random", originals=originals)
    assert test[::2] == [originals[copy] for copy in test[1::2]] != []


def test_a_split_by_speaker_needs_speakers():
    with pytest.raises(KanosaError, match="speaker column"):
        folds([*TAKES, Recording(Path("x"), "a")], "each-speaker")
