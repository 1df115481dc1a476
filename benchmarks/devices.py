"""What the default method asks of a small device: its size, and the cost of always listening."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import kanosa
from benchmarks import encoders
from benchmarks.data import LIBRISPEECH, PROJECT
from benchmarks.keywords import WAKE
from benchmarks.measure import Figure, cpu_seconds, ratios, run, run_kanosa, wall_seconds
from benchmarks.peers import Installed
from benchmarks.peers.wake_words import RATE, LocalWake, open_wake_word
from benchmarks.teaching import lesson_by
from kanosa.arrays import Floats
from kanosa.corpus import read_corpus
from kanosa.features.encoder.small import NETWORK_FILE
from recipes.synthetic_speech import write_manifest

_BLOCK = 1280
_PHRASE = "jarvis"


def sizes(_: Installed) -> Iterator[Figure]:
    """the small encoder's file, and the wheel"""
    yield Figure("the encoder", NETWORK_FILE.stat().st_size / 1e6, "MB", at_most=10)
    with tempfile.TemporaryDirectory() as scratch:
        run("uv", "build", "--wheel", "--out-dir", scratch, PROJECT)
        (wheel,) = Path(scratch).glob("*.whl")
        yield Figure("the wheel", wheel.stat().st_size / 1e6, "MB", at_most=40)


def always_listening(_: Installed) -> Iterator[Figure]:
    """one phrase in running speech, fed in blocks of 80 ms; share of a core"""
    talk = np.concatenate([r.read().samples for r in read_corpus(LIBRISPEECH / "test.csv")[::40]])
    blocks = list(talk[: len(talk) // _BLOCK * _BLOCK].reshape(-1, _BLOCK))
    takes = [take for take in read_corpus(WAKE) if take.text == _PHRASE][:3]

    def percent(listen: Callable[[Sequence[Floats]], object]) -> float:
        return 100 * cpu_seconds(partial(listen, blocks), 3) * RATE / len(talk)

    def spot(model: kanosa.Recognizer, blocks: Sequence[Floats]) -> object:
        return list(model.spot_stream([_PHRASE], RATE).hits(blocks))

    peers = {}
    if find_spec("pyopen_wakeword"):
        peers["openWakeWord"] = percent(open_wake_word())
    if find_spec("lwake"):
        peers["local-wake"] = percent(LocalWake(takes).listen)
    for name, model in (("taught", encoders.train(takes)), ("typed", encoders.load("en"))):
        own = percent(partial(spot, model))
        yield from ratios(own, peers, "%", {"openWakeWord": 5}, f"{name}: ")


def teaching(_: Installed) -> Iterator[Figure]:
    """kanosa train on 40 Arabic words from three takes each, on two cores, in wall-clock time"""
    with tempfile.TemporaryDirectory() as scratch:
        rows = [(take.audio, take.text, "") for take in lesson_by("s01")]
        manifest, output = write_manifest(Path(scratch, "all.csv"), rows), Path(scratch, "a.kanosa")
        small, large = (
            wall_seconds(partial(run_kanosa, "train", manifest, "-o", output, "--encoder", size), 3)
            for size in ("small", "large")
        )
    yield from ratios(small, {"the large encoder": large}, "s", {"the large encoder": 2})
