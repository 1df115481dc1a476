"""No command destroys an input, a file of another kind, a file's permissions or another's work."""

import gzip
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

import kanosa
from kanosa.cli import cli
from kanosa.story.books import BUNDLED

WRITERS = {
    "o.kanosa": "train words --method gmm -o",
    "p.kanosa": "remove m.kanosa होय -o",
    "o.arpa.gz": "lm words -o",
    "o.html": "evaluate m.kanosa words --report",
    "o.zip": "story pack dragon -o",
    "o.mmf": "htk proto -o",
}


def run(line):
    return CliRunner().invoke(cli, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def desk(model_file, word_folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(model_file, "m.kanosa")


def assert_refused(line, kept):
    before, done = Path(kept).read_bytes(), run(line)
    assert (done.exit_code, "so it is kept" in done.stderr) == (1, True)
    assert Path(kept).read_bytes() == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_writer_replaces_its_own_kind_alone_and_keeps_the_permissions(name):
    line = f"{WRITERS[name]} {name}"
    for other in (b"<!doctype html><main>My diary", gzip.compress(b"notes"), b"PK\5\6" + bytes(18)):
        Path(name).write_bytes(other)
        assert_refused(line, name)
    Path(name).unlink()
    assert run(line).exit_code == 0
    Path(name).chmod(0o600)
    assert run(line).exit_code == 0
    assert Path(name).stat().st_mode & 0o777 == 0o600


def test_an_input_is_kept_even_if_it_is_of_the_same_kind():
    Path("t.txt.gz").write_bytes(gzip.compress(b"one two\n"))
    assert_refused("lm t.txt.gz -o t.txt.gz", "t.txt.gz")
    run("story pack dragon -o d.zip")
    Path("link.zip").symlink_to("d.zip")
    assert_refused("story pack d.zip -o link.zip", "d.zip")
    run("htk proto -o proto")
    Path("list").write_text("a\n")
    assert_refused("htk clone proto list -o proto", "proto")


def test_a_name_that_the_user_did_not_choose_destroys_nothing():
    shutil.copytree(BUNDLED / "dragon", "st")
    run("story pack st")
    (pack,) = Path().glob("*.zip")
    with zipfile.ZipFile(pack, "w") as photographs:
        photographs.writestr("beach.jpg", "sand")
    assert_refused("story pack st", pack)

    shutil.copy(next(Path("words").rglob("*.wav")), "unaligned.wav")
    Path("unaligned.txt").write_text("होय/a.b: ", "utf-8")
    assert_refused("align m.kanosa unaligned.wav -o .", "unaligned.txt")
    Path("mine").mkdir()
    for name in ("poor_fits.txt", "unaligned.txt"):
        Path("mine", name).write_text("Note: record these again")
        assert_refused("align m.kanosa words -o mine", f"mine/{name}")
    Path("mine/README").write_text("My own recipe")
    assert_refused("htk export m.kanosa -o mine", "mine/README")


def test_python_keeps_to_the_same_rule():
    with pytest.raises(kanosa.KanosaError, match="is no Kanosa model"):
        kanosa.load("m.kanosa").save(next(Path("words").rglob("*.wav")))
    with pytest.raises(kanosa.KanosaError, match="is no checkpoint"):
        kanosa.train("words", method="gmm", checkpoint="m.kanosa")


def test_runs_that_change_one_model_at_once_lose_no_word():
    before, runs = kanosa.load("m.kanosa").words, []
    for number, folder in enumerate(sorted(Path("words").iterdir())):
        shutil.copytree(folder, f"more{number}/new{number}")
        line = f"-m kanosa add m.kanosa more{number} -o m.kanosa"
        runs.append(subprocess.Popen([sys.executable, *line.split()]))
    assert [each.wait() for each in runs] == [0, 0, 0]
    assert set(kanosa.load("m.kanosa").words) == {*before, "new0", "new1", "new2"}


def test_cached_features_are_private_in_a_folder_that_is_not(sentences, monkeypatch):
    Path("cache").mkdir(0o755)
    Path("cache/old.cached").touch(0o644)
    monkeypatch.setenv("KANOSA_CACHE", "cache")
    kanosa.train(kanosa.corpus.read_corpus(sentences[0])[:12], method="gmm", speech="connected")
    modes = [path.stat().st_mode & 0o777 for path in Path("cache").iterdir()]
    assert len(modes) > 1
    assert set(modes) == {0o600}
