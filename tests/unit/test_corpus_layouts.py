"""Transcripts, Kaldi's commands and folders, as other people's corpora have them."""

import shutil
from ntpath import isreserved
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import soundfile

import kanosa
from kanosa.audio.sound import Sound
from kanosa.corpus import read_corpus
from kanosa.corpus.collecting import folder_for_takes, save_take
from kanosa.errors import KanosaError

TONES = np.sin(np.arange(32_000)[:, None] * [0.1, 0.3]).astype(np.float32) / 2


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.txt", "6 7 0 0", "6 7 0 0"),
        ("a.lab", "1 2 3\n4 5 6", "1 2 3 4 5 6"),
        ("a.txt", "0 1000 dollars", "0 1000 dollars"),
        ("a.txt", "98220 98765 call me", "98220 98765 call me"),
        ("a.txt", "1.5 7.5 metres", "1.5 7.5 metres"),
        ("a.txt", "0.25 1.30 hello world", "hello world"),
        ("a.txt", "1,5\t2,0\tworld\n\\\t100.0\t3000.0\n0,25\t1,3\thello", "hello world"),
        ("a.txt", "1\t2\tyes", "yes"),
        ("a.lab", "0 2 hello", "hello"),
        ("a.txt", "0 9000 she had", "she had"),
        ("a.txt", "5000000 12000000 yes", "yes"),
        ("a.lab", "0 900000 n -1.000000 no\n900000 2000000 ow -2.000000", "no"),
        ("a.TXT", "0 32000 She had 2.", "She had 2."),
        ("a.txt", "0.100000\t1.500000\t6 7\n1.600000\t1.700000\t\n", "6 7"),
        ("a.lab", "0 5000000 one -812.500000\n5000000 9000000 2", "one 2"),
        ("a.lab", "3000000 9000000 one", "one"),
        ("a.lab", "0.0 1.5 one", "one"),
    ],
)
def test_numbers_are_times_only_where_they_can_be(tmp_path, name, content, words):
    soundfile.write(tmp_path / "a.wav", TONES, 16_000)
    (tmp_path / name).write_text(content)
    assert [each.text for each in read_corpus(tmp_path)] == [words]


@pytest.fixture
def kaldi(tmp_path):
    (folder := tmp_path / "recipe/data/train").mkdir(parents=True)
    soundfile.write(tmp_path / "recipe/my a.flac", TONES, 16_000)

    def read(source="my a.flac", text="a yes", **options):
        (folder / "wav.scp").write_text(f"a {source}\n")
        (folder / "text").write_text(text)
        for name in options.keys() & {"segments"}:
            (folder / name).write_text(options.pop(name))
        return read_corpus(folder, **options)

    return read


@pytest.mark.parametrize(
    ("command", "channel"),
    [
        ("flac -c -d -s 'my a.flac' |", None),
        ('/usr/bin/flac -cds "my a.flac"|', None),
        ("sox 'my a.flac' -t wav - |", None),
        ("sox -t flac 'my a.flac' -r 16000 -b 16 -c 1 -t wav - remix 2 |", 1),
        ("../../tools/sph2pipe -f wav -p -c 1 'my a.flac' |", 0),
        ("ffmpeg -v 8 -i 'my a.flac' -f wav -acodec pcm_s16le - |", None),
    ],
)
def test_a_command_that_only_decodes_is_read_without_being_run(kaldi, command, channel):
    (recording,) = kaldi(command)
    expected = TONES.mean(axis=1) if channel is None else TONES[:, channel]
    assert recording.read().samples == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "command",
    [
        "sox a.flac -t wav - speed 0.9 |",
        "sox a.flac b.flac -t wav - |",
        "sox -r 8000 a.flac -t wav - |",
        "sph2pipe -t 1:2 a.sph |",
        "flac -cds a.flac | sox - -t wav - vol 2 |",
        "flac 'a.flac |",
        "|",
    ],
)
def test_a_command_that_does_more_is_refused(kaldi, command):
    with pytest.raises(KanosaError, match=r"wav\.scp, line 1: .* never runs a command"):
        kaldi(command)


def test_segments_may_name_a_channel_and_a_transcript_may_be_empty(kaldi, caplog):
    tables = {"text": "x yes\ny\n", "segments": "x a 0 1 1\ny a 1 2 0\n"}
    (kept,) = kaldi(**tables)
    assert kept.read().samples == pytest.approx(TONES[:16_000, 1], abs=1e-4)
    assert "text, line 2: y" in caplog.text
    assert [each.text for each in kaldi(**tables, blanks=True)] == ["yes", ""]
    with pytest.raises(KanosaError, match="has only 2 channels"):
        kaldi(text="x yes", segments="x a 0 1 2")[0].read()


def test_the_current_folder_hides_no_file_of_the_directory(kaldi, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    soundfile.write("my a.flac", TONES[:100], 16_000)
    assert kaldi()[0].read().seconds == 2
    assert "and not my a.flac" in caplog.text


def lay_out(recordings, folder, pattern):
    for number, each in enumerate(recordings):
        path = folder / pattern.format(word=each.text, speaker=each.speaker, n=number)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(each.audio, path.with_suffix(each.audio.suffix))
    return folder


@pytest.mark.parametrize("pattern", ["{speaker}/{word}/{n}", "{speaker}/{word}_{speaker}_{n}"])
def test_speakers_are_not_trained_as_words(sample, tmp_path, pattern):
    with pytest.raises(KanosaError, match=r"sound like speakers.*kanosa-layout\.txt"):
        read_corpus(lay_out(sample[0], tmp_path, pattern))
    (tmp_path / "kanosa-layout.txt").write_text("Speaker\\Word\n")
    found, expected = (
        sorted((each.text, each.speaker) for each in own)
        for own in (read_corpus(tmp_path), sample[0])
    )
    assert found == expected


def test_real_speakers_are_noticed_and_real_words_raise_no_doubt(digits, tmp_path, caplog):
    assert len(read_corpus(lay_out(digits[1], tmp_path / "a", "{word}/{speaker}/{n}"))) == 300
    assert not caplog.messages
    problems = kanosa.check(lay_out(digits[1], tmp_path / "b", "{speaker}/{word}/{n}")).problems
    assert ["sound like speakers" in own.message for own in problems if own.stops_training] == [
        True
    ]


def test_any_word_gets_a_folder_that_windows_and_macos_can_hold(tmp_path):
    names = [
        (word, speaker)
        for word in ("nul", "Con", "aux.1", "taL", "tal")
        for speaker in ("prn", "x")
    ]
    for word, speaker in names * 2:
        save_take(Sound(TONES[:, 0], 16_000), folder_for_takes(tmp_path, word, speaker))
    assert sorted((r.text, r.speaker) for r in read_corpus(tmp_path)) == sorted(names * 2)
    paths = [path.relative_to(tmp_path) for path in tmp_path.rglob("*")]
    assert len(set(map(PureWindowsPath, paths))) == len(paths)
    assert not any(map(isreserved, paths))


def test_one_narrow_take_is_named_before_it_narrows_the_model(word_folders, caplog):
    narrow = sorted(Path(word_folders).rglob("*.wav"))[4]
    soundfile.write(narrow, *Sound(*soundfile.read(narrow, dtype="float32")).resampled(8_000))
    (problem,) = kanosa.check(word_folders).problems
    assert (problem.kind, str(narrow) in problem.message) == ("low rate", True)
    assert kanosa.train(word_folders, method="gmm").rate == 8_000
    assert f"{narrow} (8,000 Hz)" in caplog.text


def test_opposed_channels_with_an_offset_do_not_cancel():
    tone = TONES[:, 0] / 5
    mono = Sound.of(np.column_stack((0.3 + tone, 0.3 - tone)), 16_000).samples
    assert mono == pytest.approx(tone, abs=1e-6)
