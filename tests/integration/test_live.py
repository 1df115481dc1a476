"""Endless streams, pipes, and a real virtual microphone."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from click.testing import CliRunner
from conftest import needed

import kanosa
from kanosa.audio.noises import excerpt
from kanosa.audio.sound import Sound
from kanosa.cli import cli
from kanosa.corpus import Recording, read_corpus
from kanosa.corpus.collecting import attempts, folder_for_takes, save_take
from kanosa.errors import KanosaError

RATE = 16_000
KANOSA = [sys.executable, "-m", "kanosa"]


def spaced(takes, gap=1.5):
    """The takes with faint hiss between them, and the middle of each."""
    parts = [np.pad(take.read().samples, (int(gap * RATE), 0)) for take in takes]
    samples = np.pad(np.concatenate(parts), (0, RATE))
    middles = np.cumsum(list(map(len, parts))) / RATE - [t.read().seconds / 2 for t in takes]
    return samples + np.random.default_rng(0).normal(0, 2e-3, len(samples)), middles


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_a_stream_is_cut_into_its_words_whatever_the_chunks(taught, sample, rate):
    takes = sample[1][::11]
    samples, middles = spaced(takes)
    samples, random = soxr.resample(samples, RATE, rate), np.random.default_rng(rate)
    chunks = np.split(samples, np.sort(random.integers(0, len(samples), 900)))
    results = list(taught.stream(rate).results(chunks))
    assert results == list(taught.stream(rate).results([samples]))
    assert [result.text for result in results] == [take.text for take in takes]
    assert [(r.words[0].start + r.words[0].end) / 2 for r in results] == pytest.approx(
        middles, abs=0.2
    )


def test_each_answer_comes_when_its_pause_has_passed(taught, sample):
    samples, stream, delays = spaced(sample[1][::20])[0], taught.stream(RATE, pause=0.4), []
    for start in range(0, len(samples), 160):
        delays += [start / RATE - r.words[0].end for r in stream.feed(samples[start : start + 160])]
    assert len(delays) == len(sample[1][::20])
    assert delays == pytest.approx([0.4] * len(delays), abs=0.2)
    assert stream.finish() == []


@pytest.mark.parametrize("noise", ["bike", "tap", "babble"])
def test_words_are_found_in_real_noise(taught, sample, shared, noise):
    takes, background = sample[1][::11], Recording(shared / f"corpora/noise/{noise}.opus").read()
    samples = spaced(takes, gap=3)[0]
    level = np.median([take.read().samples.std() for take in takes]) / 5
    samples += level * excerpt(background.samples, len(samples), np.random.default_rng(0))
    accepted = [result.text for result in taught.stream(RATE).results([samples]) if result.text]
    assert set(accepted) <= {take.text for take in takes}
    assert len(accepted) >= len(takes) - 2


def test_sentences_end_at_longer_pauses(taught, sample):
    own = {take.text: take for take in sample[1]}
    orders = [
        spaced([own[word] for word in text.split()], 0.1)[0] for text in ("दिवा चालू", "पंखा बंद")
    ]
    stream = taught.expecting(rules="( (दिवा | पंखा) (चालू | बंद) )").stream(RATE)
    first, second = stream.results(np.array_split(np.concatenate(orders), 50))
    assert (first.text, second.text) == ("दिवा चालू", "पंखा बंद")
    assert second.words[0].start > len(orders[0]) / RATE


@pytest.mark.parametrize("warble", [0, 1], ids=["hiss", "unending sound"])
def test_memory_does_not_grow(model_file, warble):
    stream, seconds = kanosa.load(model_file).stream(RATE), np.arange(RATE) / RATE
    second = np.random.default_rng(0).normal(0, 0.01, RATE) * (
        1 + 20 * warble * (seconds % 0.5 < 0.3)
    )
    peaks = []
    tracemalloc.start()
    for _ in range(3):
        for _ in range(62):
            stream.feed(second)
        peaks.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert peaks[2] < peaks[0] + 1_000_000


def test_raw_samples_are_answered_while_the_pipe_is_open(model_file, sample):
    command = [*KANOSA, "recognize", model_file, "-", "--rate", "16000", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        for take in sample[1][:20:10]:
            program.stdin.write((spaced([take])[0] * 32_767).astype("<i2").tobytes())
            program.stdin.flush()
            assert json.loads(program.stdout.readline())["alternatives"][0]["text"] == take.text
        program.stdin.close()
        assert (program.stdout.read(), program.wait()) == (b"", 0)


@pytest.mark.parametrize(
    "arguments", [[], ["a.wav", "--mic"], ["a.wav", "--rate", "8000"], ["a.wav", "--pause", "1"]]
)
def test_live_options_that_make_no_sense_are_refused(model_file, arguments):
    assert CliRunner().invoke(cli, ["recognize", str(model_file), *arguments]).exit_code == 2


def test_bad_takes_are_named(sample):
    word, quiet = sample[1][0].read().samples, np.zeros(7 * RATE, np.float32)
    samples = np.concatenate([quiet, (20 * word).clip(-1, 1), quiet[:RATE], word, quiet[:RATE]])
    silent, clipped, good = attempts(np.array_split(samples, 400), RATE, 0.6)
    assert (silent.fault[:6], clipped.fault[:7], good.fault) == ("silent", "clipped", None)
    assert good.sound.samples @ good.sound.samples > 0.99 * (word @ word)
    assert good.sound.seconds < len(word) / RATE + 0.65


def test_a_take_is_never_overwritten(tmp_path):
    (tmp_path / "2.wav").write_text("mine")
    names = [save_take(Sound(np.zeros(9, np.float32), RATE), tmp_path).name for _ in range(2)]
    assert (names, (tmp_path / "2.wav").read_text()) == (["1.wav", "3.wav"], "mine")


@pytest.mark.parametrize("word", ["../up", "on/off", "..", ".hidden", " ", "what?", "क" * 90])
def test_a_word_cannot_leave_the_corpus_or_hide_in_it(tmp_path, word):
    for names in ((word, None), ("yes", word)):
        with pytest.raises(KanosaError, match="cannot name a folder"):
            folder_for_takes(tmp_path, *names)


def test_without_portaudio_or_a_microphone_it_says_what_to_install(tmp_path):
    (tmp_path / "alsa.conf").write_text("pcm.default { type hw card 31 }")
    command, variables = [*KANOSA, "record", tmp_path / "words", "yes"], dict(os.environ)
    if sys.platform == "linux":
        variables["ALSA_CONFIG_PATH"] = str(tmp_path / "alsa.conf")
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert (done.returncode, "apt install" in done.stderr) == (1, True)
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    variables["PYTHONPATH"] = str(tmp_path)
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.returncode, "libportaudio2" in done.stderr) == (1, True)
    assert not (tmp_path / "words").exists()


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """A PulseAudio server of our own: its environment, and a way to speak into it."""
    needed(shutil.which("pulseaudio") and shutil.which("paplay"), "PulseAudio is not installed")
    folder = tmp_path_factory.mktemp("pulse")
    (folder / "alsa.conf").write_text(
        'pcm.default { type asym playback.pcm { type pulse device "room" } '
        'capture.pcm { type pulse device "room.monitor" } }'
    )
    variables = os.environ | {
        "PULSE_SERVER": f"unix:{folder}/socket",
        "PULSE_RUNTIME_PATH": str(folder),
        "PULSE_STATE_PATH": str(folder),
        "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
    }
    modules = (
        "module-null-sink sink_name=room norewinds=1",
        f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
    )
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", *(f"--load={each}" for each in modules)]

    def play(samples):
        soundfile.write(folder / "said.wav", np.pad(samples, RATE // 4), RATE)
        subprocess.run(["paplay", folder / "said.wav"], env=variables, check=True, timeout=30)

    with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as server:
        while not (folder / "socket").exists() and server.poll() is None:
            time.sleep(0.05)
        yield variables, play
        server.terminate()


def started(room, *arguments):
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "encoding": "utf-8",
    }
    return subprocess.Popen(
        ["timeout", "--foreground", "90", *KANOSA, *arguments], env=room[0], **pipes
    )


def test_recording_through_a_virtual_microphone(room, taught, sample, tmp_path):
    takes = [sample[1][0], sample[1][-1]]
    said = [(20 * takes[0].read().samples).clip(-1, 1), *(take.read().samples for take in takes)]
    words, notes = [take.text for take in takes], []
    with started(room, "record", tmp_path, *words, "--takes", "1", "--speaker", "asha") as program:
        for line in program.stderr:
            notes.append(line)
            if line.startswith("Take"):
                room[1](said.pop(0))
    assert (program.returncode, said) == (0, []), notes
    assert sum("clipped" in line for line in notes) == 1
    assert [taught.recognize(tmp_path / word / "asha/1.wav").text for word in words] == words


def test_sentences_are_prompted_for_and_a_stopped_session_resumes(room, readings, tmp_path):
    (text := tmp_path / "text.txt").write_text("\n".join(readings), "utf-8")
    corpus, asked = tmp_path / "corpus", []
    options = "--text", text, "--language", "ml", "--speaker", "asha"
    for minutes, silences in (("0.01", 0), ("5", 2)):
        with started(room, "record", corpus, *options, "--minutes", minutes) as program:
            for line in program.stderr:
                if sentence := line.partition("Read:")[2].strip():
                    asked.append(sentence)
                    if (silences := silences - 1) < 0:
                        room[1](readings[sentence].read().samples)
        assert program.returncode == 0, line
    assert "kanosa adapt any" in line
    first, skipped, again, last = asked
    assert skipped == again and len({first, skipped, last}) == 3
    assert [(r.speaker, r.text) for r in read_corpus(corpus)] == [("asha", first), ("asha", last)]


def test_listening_to_a_virtual_microphone(room, taught, sample, tmp_path):
    taught.save(tmp_path / "m.kanosa")
    with started(room, "recognize", tmp_path / "m.kanosa", "--mic", "--json") as program:
        assert any("Listening" in line for line in program.stderr)
        for take in sample[1][:30:10]:
            room[1](take.read().samples)
            assert json.loads(program.stdout.readline())["text"] == take.text
        program.send_signal(signal.SIGINT)
        assert "Traceback" not in program.stderr.read()


@pytest.fixture
def wake_word(shared):
    return read_corpus(shared / "corpora/wake/all.csv")[0]


def test_spotting_through_a_virtual_microphone(room, wake_word):
    with started(room, "spot", "en", "--mic", "-k", "dragon", "-k", wake_word.text) as program:
        assert any("Listening" in line for line in program.stderr)
        room[1](wake_word.read().samples)
        assert program.stdout.readline().split("\t")[3] == wake_word.text
        program.send_signal(signal.SIGINT)


def test_a_toy_that_hears_its_own_speaker_waits_for_the_child(room, wake_word, espeak, tmp_path):
    (tmp_path / "story.twee").write_text(
        f":: Start\nMountain.\n[[Mountain]]\n[[{wake_word.text}->Next]]\n"
        ":: Mountain\n:: Next\n[[Mountain]]\n[[Home]]\n:: Home\n"
    )

    def node():
        return json.loads(program.stdout.readline())["node"]

    with started(room, "story", "play", tmp_path, "--json") as program:
        assert node() == "Start"
        while not select.select([program.stdout], [], [], 3)[0]:  # It is deaf while it speaks.
            room[1](wake_word.read().samples)
        assert node() == "Next"
        print(2, file=program.stdin, flush=True)
        assert (node(), program.wait()) == ("Home", 0)
