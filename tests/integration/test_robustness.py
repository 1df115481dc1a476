"""Stored models, files as people save them, and damaged files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

import kanosa
from kanosa.cli.demo import SAMPLE
from kanosa.corpus import Recording, read_corpus
from recipes.stored_models import FOLDER, KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_format_1_gives_its_results(kind):
    model = kanosa.load(FOLDER / f"{kind}.kanosa")
    for name, expected in json.loads((FOLDER / "expected.json").read_text("utf-8"))[kind].items():
        found = model.recognize(SAMPLE / "test" / name)
        assert found.text == expected["text"] is not None
        times = [word[edge] for word in expected["words"] for edge in ("start", "end")]
        assert [time for word in found.words for time in word[1:3]] == pytest.approx(
            times, abs=0.03
        )


def write_memo(path, codec, samples):
    options = {"movflags": "faststart"} if codec == "aac" else {}
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = 16_000, 0
        container.mux([*stream.encode(frame), *stream.encode()])


@pytest.mark.parametrize(("name", "codec"), [("Memo.M4A", "aac"), ("memo.webm", "libopus")])
def test_voice_memos_are_heard_like_the_clean_file(model_file, sample, tmp_path, name, codec):
    model, take = kanosa.load(model_file), sample[1][-1]
    write_memo(path := tmp_path / name, codec, np.pad(take.read().samples, (0, 48_000)))
    clean, memo = model.recognize(take), model.recognize(path)
    assert memo.text == clean.text
    assert memo.words[0][1:3] == pytest.approx(clean.words[0][1:3], abs=0.05)
    assert Recording(path, start=0.25, end=0.75).read().seconds == 0.5
    for suffix in (".3gpp", ".mp3", ".wav", ".au", ""):
        (renamed := tmp_path / f"renamed{suffix}").write_bytes(path.read_bytes())
        assert model.recognize(renamed) == memo

    for content in (
        path.read_bytes()[: path.stat().st_size // 2],
        b"ffconcat version 1.0\nfile a.wav\n",
    ):
        path.write_bytes(content)
        with pytest.raises(kanosa.KanosaError, match=r"truncated|damaged"):
            model.recognize(path)


@pytest.mark.parametrize("length", [b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_a_wav_file_whose_header_has_no_length_is_read_whole(sample, tmp_path, length):
    soundfile.write(path := tmp_path / "A.WAV", *sample[0][0].read())
    clean, content = Recording(path).read(), path.read_bytes()
    path.write_bytes(content[:4] + length + content[8:40] + length + content[44:])
    assert np.array_equal(Recording(path).read().samples, clean.samples)


def test_a_folder_from_a_mac_is_the_same_corpus(word_folders):
    clean = read_corpus(word_folders)
    for folder in (word_folders, *word_folders.iterdir()):
        for name in (".DS_Store", "._0.wav"):
            (folder / name).write_bytes(b"\0\5\26\7")
    assert read_corpus(word_folders) == clean


@pytest.mark.skipif(sys.platform != "linux", reason="it caps its memory")
def test_damaged_files_are_refused_and_nothing_worse(tmp_path):
    tests = Path(__file__).parents[1]
    done = subprocess.run(
        [sys.executable, tests / "fuzzing.py", tmp_path, "12"],
        env=os.environ | {"PYTHONPATH": str(tests.parent), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "0 faults\n", done.stderr[-300:]
