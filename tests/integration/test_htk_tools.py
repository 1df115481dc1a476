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
from htk_comparison import sentences_of

from kanosa import KanosaError
from kanosa.htk import TOOLS
from kanosa.htk.config import SUPPORTED
from kanosa.htk.launchers import link
from kanosa.htk.running import run_tool

PROJECT = Path(__file__).parents[2]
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
        ("HVite -K transforms dict list", "", "-K is not supported"),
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


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("TC", "x x-a+sp a-sp+b sp-b+y y"),
        ("WB sp\nRC", "x a sp b+y y"),
        ("WB sp\nNB sp\nTC", "x x-a+b sp a-b+y y"),
        ("NB sp\nTC", "x x-a+b a-sp+b a-b+y y"),
        ("WB sp\nTC k m", "k-x+a x-a sp b+y b-y+m"),
    ],
)
def test_contexts_are_hled_s(folder, script, expected):
    Path("script").write_text(script.replace(" ", "\xa0"), encoding="utf-8")
    Path("in.mlf").write_text('#!MLF!#\n"*/एक.lab"\nx\na\nsp\nb\ny\n', encoding="utf-8")
    assert not run_tool("HLEd", ["-i", "out.mlf", "script", "in.mlf"])
    found = Path("out.mlf").read_text(encoding="utf-8").split()
    assert found == ["#!MLF!#", '"एक.lab"', *expected.split(), "."]


def test_pauses_and_capitals_are_hdman_s(folder):
    Path("source").write_text("ab a\nab b\nB c\n")
    Path("source.ded").write_text("UW")
    Path("global.ded").write_text("AS sp sil\nLW")
    assert not run_tool("HDMan", ["-i", "out", "source"])
    found = [" ".join(line.split()) for line in Path("out").read_text().splitlines()]
    assert found[:4] == ["ab [AB] a sp", "ab [AB] b sp", "ab [AB] b sil", "ab [AB] a sil"]


def test_baum_welch_takes_no_notice_of_stream_weights(folder):
    assert not run_tool("HCopy", ["-C", "config", "a.wav", "a.mfc"])
    gaussian = f"<MEAN> 13 {'0 ' * 13} <VARIANCE> 13 {'9 ' * 13}"
    streams = "".join(f"<STREAM> {number} {gaussian}" for number in (1, 2, 3))
    Path("a.lab").write_text("m\nm\nm\n")
    Path("list").write_text("m")
    found = []
    for weights in ("1 1 1", "1 0.7 0.1"):
        states = "".join(f"<STATE> {n} <SWEIGHTS> 3 {weights} {streams}" for n in (2, 3))
        options = "~o <STREAMINFO> 3 13 13 13 <VECSIZE> 39 <MFCC_0_D_A>"
        rows = "0 1 0 0  0 .5 .5 0  0 0 .5 .5  0 0 0 0"
        Path("m").write_text(
            f"{options} <BEGINHMM> <NUMSTATES> 4 {states} <TRANSP> 4 {rows} <ENDHMM>"
        )
        assert not run_tool("HERest", ["list", "a.mfc"])
        found.append(re.findall(r"<MEAN> 13\n(.*)", Path("m").read_text()))
    assert len(found[0]) == 6
    assert found[0] == found[1]


@posix
def test_open_files_of_the_caller_are_used(shell, folder):
    line = "(echo first; echo one | HBuild /dev/fd/3 /dev/stdout 3<&0; echo last) >>log"
    assert not shell(line).stderr
    assert re.fullmatch(r"(?s)first\n.*W=one.*last\n", Path("log").read_text())


def test_timit_labels_count_samples(folder):
    Path("a.phn").write_text("0 3050 h#\n3050 4559 sh\n")
    Path("script").touch()
    assert not run_tool("HLEd", ["-G", "TIMIT", "script", "a.phn"])
    assert Path("a.lab").read_text() == "0 1906250 h#\n1906250 2849375 sh\n"


def test_hparse_takes_a_loop_that_may_be_empty(folder):
    Path("grammar").write_text("( { [one] } two )")
    assert not run_tool("HParse", ["grammar", "network"])
    assert set(sentences_of(Path("network").read_text(), 3)) == {
        ("two",),
        ("one", "two"),
        ("one", "one", "two"),
    }
