import os
import shutil

import pytest
import soundfile

import kanosa
from benchmarks.data import DATA
from kanosa.cli.demo import SAMPLE
from kanosa.corpus import read_corpus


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


@pytest.fixture(scope="session", params=["gmm", "vq"])
def model(request, sample):
    return kanosa.train(sample[0], method=request.param)


@pytest.fixture(scope="session")
def model_file(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "words.kanosa"
    kanosa.train(sample[0], method="gmm").save(path)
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
