"""Launchers, the server, the example, and what the tools refuse."""

import os
import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import needed

from kanosa import KanosaError
from kanosa.htk import TOOLS
from kanosa.htk.config import SUPPORTED
from kanosa.htk.launchers import launchers, link
from kanosa.htk.running import run_tool

PROJECT = Path(__file__).parents[1]
CODING = "SOURCEFORMAT = WAV\nTARGETKIND = MFCC_0_D_A\nTARGETRATE = 100000\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs a Unix shell")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("a.wav", 0), ("b.wav", 1)):
        soundfile.write(name, np.random.default_rng(seed).uniform(-0.3, 0.3, 4000), 8000)
    Path("config").write_text(CODING)
    return tmp_path


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    link(programs := tmp_path_factory.mktemp("bin"))
    own = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "XDG_RUNTIME_DIR": str(programs)}

    def run(line, **more):
        environment = os.environ | own | more
        return subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)

    return run


@posix
@pytest.mark.parametrize("server", "01")
def test_launchers_pass_on_folder_output_and_status(shell, folder, server):
    line = "mkdir in && cd in && HCopy.exe -C ../config ../a.wav a.mfc && HList -h -z a.mfc | cat"
    done = shell(line, KANOSA_HTK_SERVER=server)
    assert re.search(r"Num Samples: +48 ", done.stdout), done.stderr
    failed = shell("HList absent", KANOSA_HTK_SERVER=server)
    assert (failed.returncode, failed.stdout) == (6310 % 256, "")
    assert "[+6310]  absent" in failed.stderr


@posix
def test_calls_at_the_same_time_all_finish(shell, folder):
    shell("for n in 1 2 3; do HCopy -C config a.wav $n.mfc & done; wait")
    assert len({(folder / f"{n}.mfc").read_bytes() for n in (1, 2, 3)}) == 1


@posix
def test_the_example_recognises_digits(shell, shared, folder):
    corpus = shared / "corpora" / "fsdd"
    needed(shutil.which("sox"), "sox is not installed")
    for name, step in (("train", 4), ("strings", 5)):
        header, *rows = (corpus / f"{name}.csv").read_text().splitlines()
        Path(f"{name}.csv").write_text(
            "\n".join([header, *(f"{corpus}/{r}" for r in rows[::step])])
        )
    done = shell(f"sh {PROJECT}/examples/digits.sh train.csv strings.csv work")
    assert not done.returncode, done.stderr
    assert float(re.findall(r"Acc=([\d.]+)", done.stdout)[0]) > 95


def test_link_keeps_other_programs(tmp_path):
    link(tmp_path)
    link(tmp_path)
    (other := min(tmp_path.glob("HVite*"))).write_text("the real one")
    with pytest.raises(KanosaError, match="is not Kanosa's"):
        link(tmp_path)
    assert other.read_text() == "the real one"


def test_windows_launchers_name_their_tool():
    assert launchers(windows=True)["HCopy.exe.cmd"].endswith("-m kanosa htk HCopy %*\r\n")


def test_a_sheet_from_windows_gives_the_same_features(folder):
    Path("data").mkdir()
    Path("windows").write_bytes(b"\xef\xbb\xbf" + CODING.lower().replace("\n", "\r\n").encode())
    Path("script").write_bytes(b".\\a.wav\tdata\\a.mfc\r\n\r\n")
    assert not run_tool("HCopy", ["-C", "windows", "-S", "script"])
    assert not run_tool("HCopy", ["-C", "config", "a.wav", "a.mfc"])
    assert Path("data/a.mfc").read_bytes() == Path("a.mfc").read_bytes()


def test_a_script_without_targets_destroys_no_recording(folder, capsys):
    before = Path("b.wav").read_bytes()
    assert run_tool("HCopy", ["-C", "config", "a.wav", "b.wav"])
    assert "b.wav: is a recording" in capsys.readouterr().err
    assert Path("b.wav").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "setting", "named"),
    [
        ("HVite -J transforms dict list", "", "-J is not supported"),
        ("HERest -t wide list", "", "-t must be followed by a number"),
        ("HCopy -C config a.wav a.mfc", "ADDDITHER = 1", "line 4: ADDDITHER = 1 is not supported"),
        ("HCopy -C config a.wav a.mfc", "CMEANDIR = means", "CMEANDIR"),
        ("HCopy -C config a.wav a.mfc", "NUMCHANS = many", "line 4: NUMCHANS must be a whole"),
        ("HCopy -C config a.wav", "", "a.wav has no target"),
    ],
)
def test_refusals_name_their_cause(folder, capsys, line, setting, named):
    Path("config").write_text(CODING + setting)
    tool, *words = line.split()
    assert run_tool(tool, words)
    assert named in capsys.readouterr().err
    assert not Path("a.mfc").exists()


@pytest.mark.parametrize("name", ["digits/mix1.mmf", "an4/tri8.mmf"])
def test_damaged_models_give_errors_and_no_tracebacks(shared, folder, name):
    source, random = shared / "htk-reference/common" / name, np.random.default_rng(0)
    names = source.with_name("models" if "digits" in name else "tiedlist")
    Path("script").touch()
    for cut in random.integers(100, len(content := source.read_bytes()) - 100, 12):
        Path("cut").write_bytes(content[:cut])
        assert run_tool("HHEd", ["-H", "cut", "-w", "out", "script", str(names)])
    assert not Path("out").exists()


def test_the_manual_lists_what_is_supported():
    manual = (PROJECT / "docs" / "htk.md").read_text(encoding="utf-8")
    for tool in TOOLS:
        module = import_module(f"kanosa.htk.tools.{tool.lower()}")
        (row,) = re.findall(rf"(?m)^\| {tool} \|(.*)", manual)
        listed = set(re.findall(r"\w+", row))
        assert listed == {*module.OPTIONS, *getattr(module, "COMMANDS", ())}, tool
    assert re.findall(r"Settings:\*\* `([^`]*)", manual)[0].split() == SUPPORTED
