"""How long the default method keeps people waiting."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import kanosa
from benchmarks import encoders
from benchmarks.data import COMMANDS
from benchmarks.measure import Figure, cpu_seconds, ratios, run_kanosa, wall_seconds
from benchmarks.peers import Installed
from benchmarks.teaching import lesson_by
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording, read_corpus
from recipes.synthetic_speech import write_manifest


def one_word(_: Installed) -> Iterator[Figure]:
    """a one-second recording of one of ten commands, from samples, one call at a time"""
    model, test = encoders.train(COMMANDS / "train.csv"), read_corpus(COMMANDS / "test.csv")[::15]
    sounds, costs = [recording.read() for recording in test], {}
    ways: dict[str, Callable[[Sound], object]] = {"Kanosa": model.recognize}
    if find_spec("pocketsphinx"):
        ways["PocketSphinx"] = _pocketsphinx(model.words)
    for name, recognise in ways.items():
        costs[name] = cpu_seconds(lambda: list(map(recognise, sounds)), 3) * 1000 / len(test)  # noqa: B023
    yield from ratios(costs.pop("Kanosa"), costs, "ms a word", {"PocketSphinx": 5})


def _pocketsphinx(words: Sequence[str]) -> Callable[[Sound], object]:
    from pocketsphinx import Decoder

    beams = {"beam": 1e-80, "pbeam": 1e-80, "wbeam": 1e-60}
    decoder = Decoder(lm=None, remove_noise=False, bestpath=False, loglevel="FATAL", **beams)
    decoder.add_jsgf_string("one", f"#JSGF V1.0; grammar one; public <w> = {' | '.join(words)};")
    decoder.activate_search("one")

    def recognise(sound: Sound) -> object:
        decoder.start_utt()
        decoder.process_raw((sound.samples * 32_767).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
        return decoder.hyp()

    return recognise


def whole_commands(_: Installed) -> Iterator[Figure]:
    """40 Arabic words from three takes each, in wall-clock time"""
    with tempfile.TemporaryDirectory() as scratch:

        def manifest(name: str, recordings: Sequence[Recording]) -> Path:
            return write_manifest(Path(scratch, name), [(r.audio, r.text, "") for r in recordings])

        lesson = lesson_by("s01")
        (whole, less, more) = (Path(scratch, f"{n}.kanosa") for n in "abc")
        commands = {
            ("train", manifest("all.csv", lesson), "-o", whole): 15,
            ("remove", whole, lesson[0].text, "-o", less): None,
            ("add", less, manifest("one.csv", lesson[:3]), "-o", more): None,
            ("recognize", whole, lesson[0].audio): None,
        }
        for command, limit in commands.items():
            seconds = wall_seconds(partial(run_kanosa, *command), 2)
            yield Figure(f"kanosa {command[0]}", seconds, "s", at_most=limit)

        stream, (samples, rate) = kanosa.load(whole).stream(16_000), lesson[0].read()
        chunks = np.array_split(np.tile(np.pad(samples, (0, rate)), 20), 1600)
        waits = [wall_seconds(partial(stream.feed, chunk), 1) for chunk in chunks]
        yield Figure(
            "a stream's longest wait, once warm", 1000 * max(waits[160:]), "ms", at_most=300
        )
