"""Cutting long recordings at their pauses, and manifests of segments."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import kanosa
from kanosa.cli import cli
from kanosa.corpus import Recording, read_corpus
from kanosa.corpus.manifest import manifest_of
from kanosa.decoding.results import Alignment, Interval
from kanosa.decoding.segmentation import cut_at_pauses


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def test_a_chapter_that_train_refuses_is_cut_as_its_error_says(shared, tmp_path):
    parts = read_corpus(shared / "corpora/librispeech/train.csv")[:12]
    sounds = [part.read().samples for part in parts]
    (folder := tmp_path / "book" / "asha").mkdir(parents=True)
    soundfile.write(folder / "1.wav", np.concatenate(sounds), 16_000)
    (folder / "1.txt").write_text("\n".join(part.text for part in parts))
    refusal = run("train", folder.parent, "-o", tmp_path / "m.kanosa", "--units=phones").stderr
    assert "kanosa align en CORPUS -o DIR --segments" in refusal

    assert run("align", "en-gmm", folder.parent, "-o", tmp_path, "--segments").exit_code == 0
    segments = read_corpus(manifest := tmp_path / "segments.csv")
    assert " ".join(s.text for s in segments) == " ".join(part.text for part in parts)
    assert all(s.speaker == "asha" and 1 < s.end - s.start <= 15 for s in segments)
    # A segment that held another's audio, or half a word, would not fit its own text.
    english = kanosa.load("en-gmm")
    assert all(own.fit > 0.85 and not own.problems for own in english.align_all(segments))
    assert run("adapt", "en-gmm", manifest, "-o", tmp_path / "a.kanosa").exit_code == 0
    options = "--units=phones", "--context=none", "--gaussians=1"
    assert run("train", manifest, "-o", tmp_path / "m.kanosa", *options).exit_code == 0


def test_speech_that_the_transcript_lacks_is_in_no_segment(shared, tmp_path):
    parts = read_corpus(shared / "corpora/librispeech/train.csv")[:3]
    sounds = [part.read().samples for part in parts]
    soundfile.write(tmp_path / "a.wav", np.concatenate(sounds), 16_000)
    (tmp_path / "a.txt").write_text(f"{parts[0].text} {parts[2].text}")
    run("align", "en-gmm", tmp_path / "a.wav", "-o", tmp_path, "--segment-seconds=100")
    start, end, _ = np.cumsum(list(map(len, sounds))) / 16_000
    segments = read_corpus(tmp_path / "segments.csv")
    assert " ".join(s.text for s in segments) == f"{parts[0].text} {parts[2].text}"
    assert all(s.end < start + 0.5 or s.start > end - 0.5 for s in segments)


def test_no_segment_reaches_across_words_that_were_left_out(shared):
    part, other = read_corpus(shared / "corpora/librispeech/train.csv")[:2]
    words = part.text.split()
    text = " ".join([*words[:10], other.text, *words[10:]])
    found = kanosa.load("en-gmm").align(part, text)
    segments = [own.recording.text for own in cut_at_pauses(part, found, 100)]
    assert "was not said" in found.problems[0]
    assert all(segment in text for segment in segments)


@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 30, 400, 1500]), st.integers(30, 2500)), min_size=1),
    st.integers(1, 10),
)
def test_every_word_lies_whole_in_one_short_segment(tmp_path_factory, milliseconds, longest):
    times = np.cumsum(milliseconds).reshape(-1, 2) / 1000
    words = tuple(Interval(f"w{n}", *own) for n, own in enumerate(times.tolist()))
    alignment = Alignment(words[-1].end, words, words, (), (1.0,) * len(words))
    whole = Recording(Path("a, b.wav").resolve(), "", "Ann", 7.0, channel=1)
    scored = cut_at_pauses(whole, alignment, longest)
    path = tmp_path_factory.mktemp("cut") / "segments.csv"
    path.write_text(manifest_of(scored, path.parent), "utf-8")

    segments = read_corpus(path)
    assert [word for s in segments for word in s.text.split()] == [word.label for word in words]
    assert all(one.end <= two.start for one, two in pairwise(segments))
    for s in segments:
        inside = [w.label for w in words if s.start - 1e-6 < 7 + w.start < 7 + w.end < s.end + 1e-6]
        assert inside == s.text.split()
        assert s.end - s.start < longest + 0.002 or len(inside) == 1
        assert (s.audio.resolve(), s.speaker, s.channel) == (whole.audio, "Ann", 1)


def test_a_manifests_times_are_read_as_typed(tmp_path):
    (path := tmp_path / "a.csv").write_text("audio;text;Start;End\na.wav;x;1,5;2\nb.wav;y;;\n")
    assert [(r.start, r.end) for r in read_corpus(path)] == [(1.5, 2), (0, None)]


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ("1:02,70", 'has "1:02" as its start; give seconds'),
        ("1,nan", 'has "nan" as its end'),
        ("-1,2", 'has "-1" as its start'),
        ("3,2", "ends at 2.0 s but starts at 3.0 s"),
        ("1,2,left", 'has the channel "left"'),
    ],
)
def test_a_faulty_segment_is_named_with_its_line(tmp_path, cells, fault):
    (path := tmp_path / "a.csv").write_text(f"audio,text,start,end,channel\na.wav,x,{cells}\n")
    with pytest.raises(kanosa.KanosaError, match=f"a.csv, line 2: {fault}"):
        read_corpus(path)
