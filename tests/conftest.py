import os
import shutil
from functools import cache

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, settings

import kanosa
from benchmarks.data import DATA
from kanosa.cli.demo import SAMPLE
from kanosa.corpus import read_corpus
from recipes.synthetic_speech import write_manifest

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    database=None,
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=1500, derandomize=False
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["KANOSA_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def needed(thing, lack):
    if not thing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(lack)
    return thing


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's corpora and reference files, named by KANOSA_DATA."""
    lack = f"no corpora in {DATA}; set KANOSA_DATA (see docs/benchmarks.md)"
    return needed((DATA / "corpora").is_dir() and DATA, lack)


@pytest.fixture(scope="session")
def espeak():
    return needed(shutil.which("espeak-ng"), "espeak-ng is not installed")


@pytest.fixture(scope="session")
def sclite():
    """Debian hides it behind the program sctk."""
    found = [own for own in (["sclite"], ["sctk", "sclite"]) if shutil.which(own[0])]
    return needed(found, "sclite (SCTK) is not installed")[0]


@pytest.fixture(scope="session")
def sample():
    """The bundled synthetic Marathi words: (train, test) recordings."""
    return read_corpus(SAMPLE / "train.csv"), read_corpus(SAMPLE / "test.csv")


def quick(method):
    """Return the options for a method, with the small encoder if it has one."""
    return {"method": method, "encoder": "small" if method == "encoder" else None}


@cache
def model_of_the_sample(method):
    """Pytest keeps only one parameter's value at a time, and would train again for each file."""
    takes = read_corpus(SAMPLE / "train.csv")
    return kanosa.train(takes, **quick(method))


@pytest.fixture(scope="session", params=["encoder", "gmm", "vq"])
def model(request):
    return model_of_the_sample(request.param)


@pytest.fixture(scope="session")
def taught(sample):
    """With the small encoder, from four takes a word."""
    return kanosa.train(sample[0][::4], encoder="small")


@pytest.fixture(scope="session")
def model_file(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "words.kanosa"
    kanosa.train(sample[0], method="gmm").save(path)
    return path


@pytest.fixture(scope="session")
def an4(shared):
    """Phones, from a third of AN4's training set."""
    folder = shared / "corpora" / "an4"
    return kanosa.train(read_corpus(folder / "train.csv")[::3], lexicon=folder / "an4.dic")


@pytest.fixture(scope="session")
def sentences(sample, tmp_path_factory):
    """Manifests of synthetic sentences, joined from the sample's takes: (train, test)."""
    folder, random = tmp_path_factory.mktemp("sentences"), np.random.default_rng(0)
    for name, takes, count in zip(("train", "test"), sample, (70, 12), strict=True):
        sounds, rows = {take: take.read() for take in takes}, []
        for number in range(count):
            speaker = takes[random.integers(len(takes))].speaker
            chosen = random.choice([take for take in takes if take.speaker == speaker], 3)
            samples = np.concatenate([sounds[take].samples for take in chosen])
            soundfile.write(folder / f"{name}{number}.wav", samples, sounds[takes[0]].rate)
            rows.append((f"{name}{number}.wav", " ".join(take.text for take in chosen), speaker))
        write_manifest(folder / f"{name}.csv", rows)
    return folder / "train.csv", folder / "test.csv"


@pytest.fixture(scope="session")
def phones_file(sentences):
    kanosa.train(sentences[0], units="phones").save(path := sentences[0].with_name("phones.kanosa"))
    return path


@pytest.fixture
def word_folders(sample, tmp_path):
    """Three words, three takes each, a folder a word."""
    folder = tmp_path / "words"
    for first in (0, 16, 32):
        for number, recording in enumerate(sample[0][first : first + 6 : 2]):
            (folder / recording.text).mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / recording.text / f"{number}.wav", *recording.read())
    return folder


@pytest.fixture(scope="session")
def digits(shared):
    return [read_corpus(shared / f"corpora/fsdd/{part}.csv") for part in ("train", "test")]


@pytest.fixture(scope="session")
def readings(shared):
    """Three Malayalam sentences, each with a real recording of it."""
    recordings = read_corpus(shared / "corpora/malayalam/train.csv")
    return {r.text: r for r in [r for r in recordings if 30 < len(r.text) < 45][:3]}
