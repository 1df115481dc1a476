"""Kanosa's tools beside HTK's own, on the same files and command lines."""

import contextlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.data import CMU_DICTIONARY, DERIVED, FSDD, PROJECT, an4_manifest
from benchmarks.measure import Figure, cpu_seconds, one_core, ratios, run, wall_seconds
from benchmarks.peers import Installed
from benchmarks.peers.htk import definition
from benchmarks.peers.htk_phones import HtkPhones
from benchmarks.sentences import word_errors
from kanosa.corpus import read_corpus
from kanosa.htk.launchers import link
from kanosa.htk.running import run_tool
from kanosa.language.lexicon_files import read_lexicon


@contextlib.contextmanager
def as_kanosa(server: bool = True) -> Iterator[None]:
    """With Kanosa's launchers first on PATH, and a server that has yet to start."""
    link(folder := DERIVED / "bin")
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as runtime:
        os.environ["PATH"] = f"{folder}{os.pathsep}{before['PATH']}"
        os.environ |= {"XDG_RUNTIME_DIR": runtime, "KANOSA_HTK_SERVER": str(int(server))}
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _both(peers: Installed) -> dict[str, Callable[[], contextlib.AbstractContextManager[None]]]:
    return {"Kanosa": as_kanosa, **({"HTK": contextlib.nullcontext} if "HTK" in peers else {})}


def _timed(work: Callable[[], object]) -> float:
    """By the clock on the wall, as the server is no child whose time could be counted."""
    with one_core():
        return wall_seconds(work, 1)


def _compared(seconds: dict[str, float], errors: dict[str, float]) -> Iterator[Figure]:
    yield from (Figure(f"word error, {name}", error, "%") for name, error in errors.items())
    if len(errors) > 1:
        yield Figure(
            "the widest gap between those",
            max(errors.values()) - min(errors.values()),
            "points",
            at_most=0.5,
        )
    yield from ratios(seconds.pop("Kanosa"), seconds, "s", {"HTK": 1})


def example(peers: Installed) -> Iterator[Figure]:
    """examples/digits.sh, trained on FSDD's words and tested on its strings, on one core"""
    seconds, errors = {}, dict[str, float]()
    folders = {name: DERIVED / f"digits-{name}" for name in _both(peers)}

    def error(folder: Path) -> float:
        line = "HVite -H hmm/all.mmf -S test.scp -l * -i again.mlf -w network -p -80 dict models"
        run(*line.split(), cwd=folder)
        sheet = run("HResults", "-I", "test.mlf", "words", "again.mlf", cwd=folder)
        return 100 - float(re.findall(r"Acc=([-\d.]+)", sheet)[0])

    for name, tools in _both(peers).items():
        shutil.rmtree(folders[name], ignore_errors=True)
        with tools():
            script = PROJECT / "examples" / "digits.sh"
            seconds[name] = _timed(
                partial(run, "sh", script, FSDD / "train.csv", FSDD / "strings.csv", folders[name])
            )
    for name, tools in _both(peers).items():
        with tools():
            errors |= {f"{name} on {maker}'s files": error(own) for maker, own in folders.items()}
    yield from _compared(seconds, errors)


def recipe(peers: Installed) -> Iterator[Figure]:
    """the AN4 triphone recipe of S9, on one core"""
    train, test = (read_corpus(an4_manifest(part)) for part in ("train", "test"))
    seconds, errors, systems = {}, {}, {name: HtkPhones() for name in _both(peers)}
    for name, tools in _both(peers).items():
        with tools():
            seconds[name] = _timed(partial(systems[name].train, train))
            systems[name].prepare(test)
    for name, tools in _both(peers).items():
        with tools():
            for maker, system in systems.items():
                heard = system.decode(len(test), "out/all.mmf", "tied")
                errors[f"{name} on {maker}'s files"] = 100 * word_errors(test, heard).rate
    yield from _compared(seconds, errors)


class _InProcess(HtkPhones):
    def shell(self, line: str) -> str:
        if not line.startswith("H"):
            return super().shell(line)
        with contextlib.chdir(self.folder), contextlib.redirect_stderr(io.StringIO()):
            tool, *words = line.split()
            assert not run_tool(tool, words)
        return ""


def _tasks(repeats: int) -> dict[str, tuple[str, Callable[[HtkPhones], object]]]:
    count = 130 * repeats
    return {
        "HERest": ("train", HtkPhones.reestimate),
        "HVite decoding": ("test", lambda system: system.decode(count)),
        "HVite aligning": ("train", HtkPhones.align),
    }


def in_process(peers: Installed) -> Iterator[Figure]:
    """S6, S7 and S8 on HTK's own triphones, from files to files"""
    for (task, (part, work)), target in zip(_tasks(1).items(), (5, 10, 3), strict=True):
        recordings, seconds, heard = read_corpus(an4_manifest(part)), {}, {}
        for name, kind in {
            "Kanosa": _InProcess,
            **({"HTK": HtkPhones} if "HTK" in peers else {}),
        }.items():
            (system := kind()).prepare(recordings)
            system.align()
            heard[name], seconds[name] = work(system), cpu_seconds(partial(work, system))
        if isinstance(heard["Kanosa"], list):
            counts = {name: word_errors(recordings, own).errors for name, own in heard.items()}  # type: ignore[arg-type]
            yield Figure(
                f"{task}: Kanosa; the target is HTK's",
                counts["Kanosa"],
                "errors",
                at_most=counts.get("HTK"),
            )
        yield from ratios(seconds.pop("Kanosa"), seconds, "s", {"HTK": target}, f"{task}: ")


def commands(peers: Installed) -> Iterator[Figure]:
    """whole commands on AN4's lists repeated ten times, with no server"""
    parts = {part: read_corpus(an4_manifest(part)) * 10 for part in ("train", "test")}
    parts["all"] = parts["train"] + parts["test"]
    tasks = {"HCopy": ("all", lambda system: system.analyse(parts["all"])), **_tasks(10)}
    for task, (part, work) in tasks.items():
        with as_kanosa():
            (system := HtkPhones()).prepare(parts[part])
            if task == "HERest":
                system.align()
        with as_kanosa(server=False):
            own = cpu_seconds(partial(work, system), 2)
        others = {"HTK": cpu_seconds(partial(work, system), 1)} if "HTK" in peers else {}
        yield from ratios(own, others, "s", {"HTK": 4}, f"{task}: ")


_OTHERS = (
    "HCompV -C plain -f 0.01 -m -S features.scp -M out proto",
    "HInit -i 5 -C plain -S short.scp -M out chain",
    "HRest -i 5 -C plain -S short.scp -M . out/chain",
    "HQuant -n 1 64 -C plain -S short.scp codebook",
    "HList -C plain -S short.scp",
    "HHEd -H tri8.mmf -w more.mmf split.hed tiedlist",
    "HLEd -d dict -i phones.mlf expand.led many.mlf",
    "HResults -e ??? SILENCE -I many.mlf list heard.mlf",
    "HLStats -b bigram -o list many.mlf",
    "HDMan -m -g contexts.ded -n needed contexts large",
    "HBuild vocabulary loop",
    "HParse grammar network",
    "HSGen -n 5000 bigram.slf dict",
)


def others(peers: Installed) -> Iterator[Figure]:
    """the other tools as whole commands with no server: 95,000 sentences, 20,000 words"""
    recordings = read_corpus(an4_manifest("train"))
    (system := HtkPhones()).prepare(recordings * 10)
    options, gaussian = system.flat_start()
    entries = [(w, own.units) for w, own in read_lexicon(CMU_DICTIONARY) if w.isalpha()]
    words = sorted({word for word, _ in entries})[::5][:20_000]

    def labels(extension: str, shift: int) -> list[str]:
        texts = ("\n".join(r.text.split()[shift:] or ["A"]) for r in recordings * 100)
        return ["#!MLF!#", *(f'"*/u{n}.{extension}"\n{text}\n.' for n, text in enumerate(texts))]

    for name, lines in {
        "chain": [options.split("\n")[0], definition("chain", 8, gaussian)],
        "short.scp": [f"u{number}.mfc" for number in range(300)],
        "split.hed": ["MU 32 {*.state[2-4].mix}"],
        "expand.led": ["EX", "WB sp", "TC"],
        "contexts.ded": ["TC"],
        "many.mlf": labels("lab", 0),
        "heard.mlf": labels("rec", 1),
        "list": sorted({word for r in recordings for word in r.text.split()}),
        "large": sorted(f"{word} {' '.join(units)}" for word, units in entries),
        "vocabulary": words,
        "grammar": [f"( start ( {' | '.join(words)} ) end )"],
    }.items():
        system.write(name, lines)
    system.shell("mkdir -p out")
    for line in _OTHERS:
        work = partial(run, *line.split(), cwd=system.folder)
        with as_kanosa(server=False):
            own = cpu_seconds(work, 2)
        theirs = {"HTK": cpu_seconds(work, 1)} if "HTK" in peers else {}
        yield from ratios(own, theirs, "s", {}, f"{line.split()[0]}: ")
