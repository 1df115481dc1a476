"""Aligning transcripts, and the files that hold alignments."""

import re
from itertools import islice

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from praatio import textgrid

import kanosa
from benchmarks.strings import RATE, given_strings
from kanosa.cli import cli
from kanosa.corpus import read_corpus
from recipes.synthetic_speech import write_manifest


def align(*arguments):
    return CliRunner().invoke(cli, ["align", *map(str, arguments)], catch_exceptions=False)


def test_word_edges_lie_at_the_speech(shared):
    model, errors = kanosa.train(shared / "corpora/fsdd/train.csv", method="gmm"), []
    for samples, text, edges in islice(given_strings(), 60):
        errors += list(
            np.subtract([w[1:] for w in model.align((samples, RATE), text).words], edges)
        )
    assert np.mean(np.abs(errors) < 0.0501) >= 0.95


def test_phones_tile_their_words_and_states_their_phones(an4, shared):
    recordings = read_corpus(shared / "corpora/an4/test.csv")[::4]
    lexicon = an4.model.g2p.lexicon
    for recording, found in zip(recordings, an4.align_all(recordings), strict=True):
        assert [word.label for word in found.words] == recording.text.split()
        for upper, lower in ((found.words, found.phones), (found.phones, found.states)):
            for label, start, end in upper:
                inside = [each for each in lower if start <= each.start < end]
                assert [start, *(each.end for each in inside)] == [*(e.start for e in inside), end]
                assert all(each.start < each.end for each in inside)
                if upper is found.words:
                    assert tuple(each.label for each in inside) in dict(lexicon[label])


def test_a_long_recording_aligns_as_its_parts_do(an4, shared):
    recordings = read_corpus(shared / "corpora/an4/test.csv")
    sounds = [recording.read() for recording in recordings]
    offsets = np.cumsum([0, *(sound.seconds for sound in sounds)])
    parts = zip(an4.align_all(recordings), offsets, strict=False)
    expected = [word.start + offset for found, offset in parts for word in found.words]
    samples = np.concatenate([sound.samples for sound in sounds])
    whole = an4.align((samples, 16_000), ". ".join(r.text.lower() for r in recordings))
    assert np.mean(np.abs([word.start for word in whole.words] - np.array(expected)) < 0.05) > 0.9


def test_the_three_formats_agree_and_praatio_reads_one(phones_file, sentences, tmp_path):
    recording = read_corpus(sentences[1])[0]
    expected = kanosa.load(phones_file).align(recording, recording.text)
    for form in ("textgrid", "ctm", "mlf"):
        assert align(phones_file, sentences[1], "-o", tmp_path, "--format", form).exit_code == 0
    grid = textgrid.openTextgrid(tmp_path / "test0.TextGrid", False, reportingMode="error")
    for tier in ("words", "phones"):
        intervals = list(getattr(expected, tier))
        assert [(e.label, e.start, e.end) for e in grid.getTier(tier).entries] == intervals
        ctm = re.findall(
            r"(?m)^test0 1 (\S+) (\S+) (\S+)$", (tmp_path / f"{tier}.ctm").read_text("utf-8")
        )
        assert [(word, float(a), round(float(a) + float(n), 3)) for a, n, word in ctm] == intervals
        entry = (
            (tmp_path / f"{tier}.mlf")
            .read_text("utf-8")
            .split('"*/test0.lab"\n')[1]
            .split("\n.\n")[0]
        )
        rows = [
            (word, int(a) / 1e7, int(b) / 1e7) for a, b, word in map(str.split, entry.splitlines())
        ]
        assert [row for row in rows if row[0] != "sil"] == intervals
        assert [0, *(row[2] for row in rows)] == [*(row[1] for row in rows), expected.seconds]


def test_every_input_is_aligned_or_listed_with_its_reason(model_file, word_folders, tmp_path):
    soundfile.write(word_folders / "mute.wav", np.zeros(8000), 8000)
    takes = kanosa.check(word_folders).recordings
    good = [(take.audio, take.text, "") for take in takes if take.audio.name == "0.wav"]
    audio, word, _ = good[0]
    bad = [
        ("none.wav", word),
        ("words/mute.wav", word),
        (audio, "cat"),
        (audio, f"{word} " * 50),
        (audio, ""),
    ]
    result = align(
        model_file, write_manifest(tmp_path / "all.csv", good + bad), "-o", tmp_path / "out"
    )
    assert result.exit_code == 1
    assert "Aligned 4 of 8 recordings" in result.stderr
    assert len(list((tmp_path / "out").rglob("0.TextGrid"))) == 3  # Equal names stay apart.
    assert "was not said" in (tmp_path / "out/poor_fits.txt").read_text("utf-8")
    reasons = ["has no text", "cannot be opened", "is silent", "cat: is not a word"]
    lines = (tmp_path / "out" / "unaligned.txt").read_text("utf-8").splitlines()
    assert all(reason in line for reason, line in zip(reasons, lines, strict=True))


@pytest.mark.parametrize(
    "text", ["\ufeff{0}, {1}\r\n{2}।\r\n", "0 10 {0}\n10 20 sil\n20 30 {1}\n30 40 {2}\n"]
)
def test_a_transcript_may_lie_beside_its_recording_and_corrections_are_kept(
    phones_file, sentences, tmp_path, text
):
    recording = read_corpus(sentences[1])[0]
    soundfile.write(tmp_path / "talk.wav", *recording.read())
    (tmp_path / "talk.txt").write_text(text.format(*recording.text.split()), encoding="utf-8")
    (tmp_path / "talk.TextGrid").write_text("corrected by hand")
    for corpus in (tmp_path / "talk.wav", tmp_path):
        assert align(phones_file, corpus, "-o", tmp_path).exit_code == 0
    words = textgrid.openTextgrid(tmp_path / "talk.TextGrid", False).getTier("words").entries
    assert [word.label for word in words] == recording.text.split()
    assert [path.read_text() for path in tmp_path.glob("*~*")] == ["corrected by hand"]


def test_a_long_alignment_recovers_from_speech_that_the_transcript_lacks(an4, shared):
    recordings = read_corpus(shared / "corpora/an4/test.csv")
    sounds = [recording.read().samples for recording in recordings]
    kept = [index for index in range(len(recordings)) if not 40 <= index < 50]
    found = an4.align((np.concatenate(sounds), 16_000), " ".join(recordings[i].text for i in kept))
    ends = np.cumsum(list(map(len, sounds))) / 16_000
    owners = ends.searchsorted([(start + end) / 2 for _, start, end in found.words])
    assert np.mean(owners == [i for i in kept for _ in recordings[i].text.split()]) > 0.95
