import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from kanosa.cli import cli
from kanosa.cli.demo import SAMPLE


@pytest.fixture
def kanosa(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)


def test_demo(kanosa, tmp_path):
    result = kanosa("demo")
    assert result.exit_code == 0
    assert all(part in result.stdout for part in ("synthetic", "of 96", "kanosa train"))
    assert "नमस्कार" in (tmp_path / "kanosa-demo.html").read_text(encoding="utf-8")
    assert sum(path.stat().st_size for path in SAMPLE.rglob("*.*")) < 2e6


def test_from_a_folder_to_a_report(kanosa, word_folders, tmp_path):
    assert "No problems" in kanosa("check", word_folders).stdout
    trained = kanosa("train", word_folders, "-o", "m.kanosa", "--method", "vq", "--codewords", 16)
    assert (trained.exit_code, trained.stdout) == (0, "")
    about = json.loads(kanosa("info", "m.kanosa", "--json").stdout)
    assert (about["codewords"], about["states"], about["takes"]["होय"]) == (16, 16, 3)
    assert "\tहोय\t" in kanosa("recognize", "m.kanosa", word_folders / "होय").stdout
    scores = json.loads(
        kanosa("evaluate", "m.kanosa", word_folders, "--json", "--report", "r.html").stdout
    )
    assert (scores["right"], scores["total"]) == (9, 9)
    assert (tmp_path / "r.html").exists()
    assert "of 3;" in kanosa("crossvalidate", word_folders).stdout


def test_recognize_goes_on_past_a_bad_file(kanosa, model_file, sample, tmp_path):
    good = sample[1][0]
    (tmp_path / "list.csv").write_text(f"audio\nnone.wav\n{good.audio}\n")
    result = kanosa("recognize", model_file, "list.csv", "--json")
    failed, heard = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, list(failed), failed["audio"]) == (1, ["audio", "error"], "none.wav")
    assert list(heard) == ["audio", "text", "confidence", "words", "alternatives"]
    assert list(heard["words"][0]) == ["word", "start", "end", "confidence"]
    assert heard["alternatives"][0] == {"text": good.text, "confidence": heard["confidence"]}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train nowhere -o old.kanosa", "nowhere: there is no such file"),
        ("train columns.csv -o old.kanosa", "no column named audio"),
        ("train missing.csv -o old.kanosa", "none.wav: cannot be opened"),
        ("train words -o missing.csv", "is no Kanosa model"),
        ("train words -o no/m.kanosa", "does not exist"),
        ("train words -o words", "is a folder"),
        ("recognize old.kanosa words", "old.kanosa: is damaged"),
        ("info none.kanosa", "no such model"),
        ("crossvalidate words --split speakers", "speaker"),
        ("crossvalidate words --report missing.csv", "is no report"),
    ],
)
def test_bad_input_gives_one_line_and_changes_nothing(
    kanosa, word_folders, tmp_path, command, cause
):
    files = {
        "old.kanosa": '12345678{"__metadata__":{"kanosa":"cut short',
        "columns.csv": "a,b\n1,2",
        "missing.csv": "audio,text\nnone.wav,x",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    result = kanosa(*command.split())
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr.splitlines()[-1]
    assert len(result.stderr.splitlines()) == 1
    assert {path.name: path.read_text() for path in tmp_path.glob("*.*")} == files


def test_recognize_goes_on_past_a_bad_manifest_and_reads_standard_input(model_file, word_folders):
    line = [sys.executable, "-m", "kanosa", "recognize", model_file, "none.csv", "-", "--json"]
    done = subprocess.run(
        line, input=(word_folders / "होय/0.wav").read_bytes(), capture_output=True
    )
    failed, heard = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, failed["audio"], heard["text"]) == (1, "none.csv", "होय")


def test_check_fails_only_for_what_stops_training(kanosa, word_folders):
    (word_folders / "होय" / "0.wav").unlink()
    assert kanosa("check", word_folders).exit_code == 0
    (word_folders / "होय" / "0.wav").touch()
    assert kanosa("check", word_folders).exit_code == 1


def test_help_and_info_do_not_import_numba(model_file):
    for command in (["--help"], ["train", "--help"], ["info", model_file]):
        line = [sys.executable, "-X", "importtime", "-m", "kanosa", *command]
        imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr
        assert "click" in imports
        assert "numba" not in imports


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_in_training_leaves_nothing(tmp_path):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from kanosa.cli import main, terminal; terminal._LOG_EVERY_SECONDS = 0; main()"
    )
    line = [
        sys.executable,
        "-c",
        program,
        "train",
        SAMPLE / "train.csv",
        "-o",
        "m",
        "--gaussians",
        "256",
    ]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        next(note for note in process.stderr if "Training" in note)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("Interrupted.\n")
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def test_draw_adds_its_pictures_to_the_report_of_words(kanosa, model_file, word_folders, tmp_path):
    name = str(next(word_folders.rglob("*.wav")))
    kanosa("evaluate", model_file, word_folders, "--report", "r.html", "--draw", name)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert ("By word" in page, page.count('alt="Spectrogram"')) == (True, 1)


def test_crossvalidation_gives_each_warning_once(kanosa, sample, tmp_path, caplog):
    takes = [take for take in sample[0] if take.text in ("होय", "नाही")]
    rows = [
        f"{take.audio},{take.text}{'!x' * (number % 2)},{take.speaker}\n"
        for number, take in enumerate(takes)
    ]
    (tmp_path / "m.csv").write_text("".join(["audio,text,speaker\n", *rows]), "utf-8")
    kanosa("crossvalidate", "m.csv", "--split", "each-speaker", "--method", "gmm")
    lines = [line for message in caplog.messages for line in message.splitlines()[1:]]
    assert len(lines) == len(set(lines)) > 0


def test_a_word_that_was_added_to_a_bundled_model_can_be_removed(kanosa, word_folders):
    kanosa("add", "en-gmm", word_folders, "-o", "m.kanosa")
    gone, *kept = sorted(folder.name for folder in word_folders.iterdir())
    assert kanosa("remove", "m.kanosa", gone, "-o", "m.kanosa").exit_code == 0
    heard = kanosa("recognize", "m.kanosa", word_folders, "--json").stdout.splitlines()
    guesses = {own["text"] for line in heard for own in json.loads(line)["alternatives"]}
    assert guesses == set(kept)
