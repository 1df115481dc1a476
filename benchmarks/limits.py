"""Start-up times, and what a small device must afford."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import kanosa
from benchmarks.data import DERIVED, FSDD, synthetic_marathi
from benchmarks.measure import Figure, cpu_seconds, run, run_kanosa, wall_seconds
from benchmarks.peers import Installed
from kanosa.corpus import read_corpus

# Run in a process of its own: a child's peak memory counts that of the parent it was forked from.
_LISTENER = """
import re, sys, pathlib, kanosa
model = kanosa.load(sys.argv[1])
for path in sys.argv[2:]:
    model.recognize(path)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def startup(_: Installed) -> Iterator[Figure]:
    """whole commands, in wall-clock time"""
    with tempfile.TemporaryDirectory() as scratch:
        model, word = Path(scratch, "digits.kanosa"), read_corpus(FSDD / "test.csv")[0].audio
        kanosa.train(FSDD / "train.csv", method="gmm").save(model)
        commands = {("--help",): 0.25, ("info", model): 0.25, ("recognize", model, word): 1.0}
        for command, limit in commands.items():
            seconds = wall_seconds(partial(run_kanosa, *command))
            yield Figure(f"kanosa {command[0]}", seconds, "s", at_most=limit)
        demo = partial(run_kanosa, "demo", cwd=Path(scratch), NUMBA_CACHE_DIR=f"{scratch}/cache")
        first, later = wall_seconds(demo, 1), wall_seconds(demo, 1)
        yield Figure("the one-time compile, in kanosa demo", first - later, "s", at_most=30)


def small_device(_: Installed) -> Iterator[Figure]:
    """50 synthetic words, recognised one file at a time"""
    train, test = (read_corpus(synthetic_marathi(part)) for part in ("train", "unheard-voices"))
    words = {recording.text for recording in train[:50]}
    train += read_corpus(synthetic_marathi("new-takes"))
    train, test = ([r for r in part if r.text in words] for part in (train, test))
    audio_seconds = sum(recording.read().seconds for recording in test)
    for method in ("vq", "gmm"):
        model, path = kanosa.train(train, method=method), DERIVED / f"device-{method}.kanosa"
        model.save(path)
        yield Figure(f"{method}: model file", path.stat().st_size / 1e6, "MB", at_most=2)
        seconds = cpu_seconds(lambda: list(map(model.recognize, test)))  # noqa: B023
        yield Figure(f"{method}: share of a core", 100 * seconds / audio_seconds, "%", at_most=2)
        if sys.platform == "linux":
            peak = run(sys.executable, "-c", _LISTENER, path, *(r.audio for r in test))
            yield Figure(f"{method}: peak memory", int(peak) * 1024 / 1e6, "MB", at_most=200)
