"""Every command, on a small input and on one ten times its size, that nothing was tuned on."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile

import kanosa
from benchmarks.browser import large_story
from benchmarks.data import COMMANDS, SPEECHOCEAN
from benchmarks.measure import Figure, cpu_seconds, run_kanosa
from benchmarks.peers import Installed
from kanosa.corpus import Recording, read_corpus
from kanosa.language import english
from kanosa.story.twine import as_twee
from recipes.synthetic_speech import write_manifest

_RATE = 44_100


def tenfold(_: Installed) -> Iterator[Figure]:
    """whole commands on one core; at ten times the size, time may grow twelvefold"""
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (_commands(Path(scratch, str(size)), size) for size in (1, 10))
        for name in small:
            few, many = (cpu_seconds(partial(run_kanosa, *own[name]), 1) for own in (small, large))
            yield Figure(
                f"{name}: {few:.1f} s, and at ten times", many, "s", at_most=round(12 * few, 1)
            )


def _commands(folder: Path, size: int) -> dict[str, Sequence[object]]:
    folder.mkdir()
    takes, talk = read_corpus(COMMANDS / "test.csv"), read_corpus(SPEECHOCEAN / "test.csv")
    words = (
        np.random.default_rng(9)
        .permutation([w for w, _ in english.dictionary() if w.isalpha()])
        .tolist()
    )
    for number, take in enumerate(takes[::6][:100]):
        soundfile.write(folder / f"{number}.wav", *take.read().resampled(22_050))

    def listed(name: str, count: int, vocabulary: int) -> Path:
        rows = ((f"{n % 100}.wav", words[n % vocabulary], "") for n in range(count))
        return write_manifest(folder / f"{name}.csv", rows)

    def text(name: str, content: str) -> Path:
        (folder / name).write_text(content, "utf-8")
        return folder / name

    def sentences(name: str, recordings: Sequence[Recording]) -> Path:
        return write_manifest(folder / name, [(r.audio, r.text, r.speaker) for r in recordings])

    joined, model, wide = talk[: 20 * size], folder / "ten.kanosa", folder / "wide.kanosa"
    sound = np.concatenate([r.read().resampled(_RATE).samples for r in joined])
    soundfile.write(long := folder / "long.flac", np.column_stack((sound, sound)), _RATE)
    text("long.txt", " ".join(r.text for r in joined))
    kanosa.train(listed("ten", 100, 10), method="gmm").save(model)
    many, few, out = listed("many", 10_000 * size, 10), listed("few", 100, 100), folder / "out"
    prose = "\n".join(r.text for r in islice(cycle(talk), 20_000 * size))
    story = text("story.twee", as_twee(large_story(300 * size)))
    keywords = [part for word in words[: 20 * size] for part in ("-k", word)]
    loop = text("loop.txt", f"( < {' | '.join(words[: 2000 * size])} > )")
    return {
        "train, 200 words": (
            "train",
            listed("wide", 600 * size, 200 * size),
            "-o",
            wide,
            "--method",
            "gmm",
        ),
        "recognize among them": ("recognize", wide, few),
        "add to them": ("add", wide, listed("one", 3, 1), "-o", wide),
        "remove from them": ("remove", wide, words[1], "-o", wide),
        "check, 10,000 recordings": ("check", many),
        "train on those": ("train", many, "-o", out.with_suffix(".kanosa"), "--method", "gmm"),
        "recognize those": ("recognize", model, many),
        "evaluate those, with a report": (
            "evaluate",
            model,
            many,
            "--report",
            out.with_suffix(".html"),
        ),
        "recognize, a list of 2,000": (
            "recognize",
            "en-gmm",
            few,
            "--words",
            text("list.txt", "\n".join(words[: 2000 * size])),
        ),
        "recognize, a loop of 2,000": ("recognize", "en-gmm", joined[0].audio, "--grammar", loop),
        "recognize, a minute at 44.1 kHz": ("recognize", "en", long),
        "align it": ("align", "en-gmm", long, "-o", out),
        "spot in it": ("spot", "en-gmm", long, "-k", "dragon"),
        "spot 20 keywords": ("spot", "en", joined[0].audio, *keywords),
        "adapt, 20 sentences": (
            "adapt",
            "en-gmm",
            sentences("own.csv", joined),
            "-o",
            out.with_suffix(".kanosa"),
        ),
        "lm, 20,000 sentences": ("lm", text("prose.txt", prose), "-o", out.with_suffix(".arpa")),
        "story check, 300 nodes": ("story", "check", story),
        "story pack": ("story", "pack", story, "-o", out.with_suffix(".zip")),
    }
