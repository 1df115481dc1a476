"""Models to and from HTK. Real HVite judges the exports too, where it is installed."""

import re
import shutil
import subprocess
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pytest
from click.testing import CliRunner

import kanosa
from kanosa.cli import cli
from kanosa.cli.demo import SAMPLE
from kanosa.corpus import read_corpus
from kanosa.htk.exporting import COMMAND
from kanosa.htk.running import run_tool
from kanosa.language.smoothing import estimate
from kanosa.language.word_errors import paired


def htk(*words):
    return CliRunner().invoke(cli, ["htk", *map(str, words)], catch_exceptions=False)


def words_in(mlf):
    entries = re.findall(r'(?ms)^".*?"\n(.*?)^\.$', mlf.read_text(encoding="utf-8"))
    return [" ".join(line.split()[2] for line in own.splitlines()) for own in entries]


@pytest.fixture
def common(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shared / "htk-reference" / "common"


def test_imported_words_are_heard_as_hvite_hears_them(common, shared):
    own, wav = common / "digits", common.parent / "audio/strings/george_036.wav"
    files = "-H", own / "mix2.mmf", "-C", own / "mfcc.cfg", own / "dict", own / "models"
    assert not htk("import", *files, "--rate", 8000, "-o", "m.kanosa").exit_code
    (expected,) = words_in(common.parent / "hvite-decode/expected/from_audio.mlf")
    said = " ".join(word for word in expected.split() if word.lower() != "sil")
    model = kanosa.load("m.kanosa")
    assert model.recognize(wav).text == said
    assert [word.label for word in model.align(wav, said).words] == said.split()


def test_imported_triphones_recognise_and_align(common, shared):
    own, recordings = common / "an4", read_corpus(shared / "corpora/an4/test.csv")[::3]
    files = "-H", own / "tri8.mmf", "-C", own / "mfcc.cfg", "-C", own / "wordinternal.cfg"
    lists = own / "dict", own / "tiedlist"
    assert not htk("import", *files, *lists, "--rate", 16000, "-o", "m.kanosa").exit_code
    model = kanosa.load("m.kanosa")
    heard = [model.recognize(each).text.split() for each in recordings]
    pairs = [
        pair
        for each, own in zip(recordings, heard, strict=True)
        for pair in paired(each.text.split(), own)
    ]
    assert sum(said != found for said, found in pairs) < 0.12 * len(pairs)
    yes = next(r for r in read_corpus(shared / "corpora/an4/train.csv") if r.text == "YES")
    assert [phone.label for phone in model.align(yes, "YES").phones] == ["y", "eh", "s"]
    with pytest.raises(kanosa.KanosaError, match="does not fit its transcript"):
        model.align(recordings[0], "YES")


def test_a_discrete_system_is_imported(common, shared):
    own, words = common / "digits", ["zero", "one", "seven"]
    sounds = {
        word: sorted((shared / "corpora/fsdd/audio").glob(f"{n}_theo_*"))[:12]
        for word, n in zip(words, "017", strict=True)
    }
    coding = (own / "mfcc.cfg").read_text()
    Path("quantising").write_text(coding + "\nVQTABLE = table\n")
    Path("coding").write_text(coding + "\nVQTABLE = table\nSAVEASVQ = T\n")
    assert not htk(
        "HQuant", "-C", own / "mfcc.cfg", "-n", 1, 32, "table", *chain(*sounds.values())
    ).exit_code
    state = "<NUMMIXES> 32 <DPROB> 8220*32"
    rows = "0 1 0 0 0  0 .6 .4 0 0  0 0 .6 .4 0  0 0 0 .6 .4  0 0 0 0 0"
    body = "".join(f"<STATE> {n} {state}\n" for n in (2, 3, 4)) + f"<TRANSP> 5 {rows} <ENDHMM>"
    for word in [*words, "sil"]:
        Path(word).write_text(f"~o <DISCRETE> <STREAMINFO> 1 1\n<BEGINHMM> <NUMSTATES> 5\n{body}")
    for word, files in sounds.items():
        coded = [f"{file.stem}.vq" for file in files]
        assert not htk("HCopy", "-C", "coding", *chain(*zip(files, coded, strict=True))).exit_code
        assert not htk("HInit", "-w", 1.0, word, *coded).exit_code
    Path("dict").write_text("".join(f"{word} {word}\n" for word in [*words, "sil"]))
    Path("list").write_text("\n".join([*words, "sil"]))
    assert not htk(
        "import", "-C", "quantising", "--rate", 8000, "dict", "list", "-o", "m.kanosa"
    ).exit_code
    model = kanosa.load("m.kanosa").expecting(rules="( zero | one | seven )")
    assert all(model.recognize(files[0]).text == word for word, files in sounds.items())


def test_an_import_names_what_it_lacks(common):
    own = common / "digits"
    refused = htk("import", "-H", own / "mix2.mmf", own / "dict", own / "models", "-o", "m.kanosa")
    assert "--rate" in refused.stderr


@pytest.fixture(params=["Kanosa's", "HTK's"])
def heard_after_export(request, tmp_path, monkeypatch):
    if request.param == "HTK's" and not shutil.which("HVite"):
        pytest.skip("HTK is not installed")

    def heard(model, corpus):
        model.save(tmp_path / "m.kanosa")
        assert not htk("export", tmp_path / "m.kanosa", corpus, "-o", tmp_path / "out").exit_code
        monkeypatch.chdir(tmp_path / "out")
        tool, *words = COMMAND.split()
        if request.param == "HTK's":
            subprocess.run([tool, *words], check=True)
        else:
            assert not run_tool(tool, words)
        return words_in(tmp_path / "out/heard.mlf")

    return heard


def test_exported_words_are_heard_alike(model, sample, heard_after_export):
    expected = [model.recognize(each).text.replace(" ", "_") for each in sample[1]]
    assert heard_after_export(model, SAMPLE / "test.csv") == expected


def test_exported_triphones_are_heard_alike(an4, shared, heard_after_export):
    corpus = shared / "corpora/an4/test.csv"
    bigram = estimate(
        [each.text.split() for each in read_corpus(corpus.with_name("train.csv"))[::3]], 2
    )
    plain = kanosa.Recognizer(replace(an4.model, ngram=bigram, durations={})).expecting(vtln="off")
    expected = [plain.recognize(each).text for each in read_corpus(corpus)]
    heard = heard_after_export(plain, corpus)
    # A network lets a path back off where the bigram has the pair.
    assert sum(a == b for a, b in zip(heard, expected, strict=True)) > 0.97 * len(expected)


def test_a_prototype_is_cloned_and_trained(common, tmp_path):
    own = common / "digits"
    (tmp_path / "list").write_text("\n".join(map(str, (own / "mfc").glob("*"))))
    (tmp_path / "names").write_text("one\nsil\nsp\n")
    (tmp_path / "hmm").mkdir()
    assert not htk("proto", "--states", 5, "-o", "proto").exit_code
    assert not htk(*["HCompV", "-f", "0.01", "-m", "-S", "list", "-M", "hmm", "proto"]).exit_code
    assert not htk("clone", "hmm/proto", "names", "-o", "all.mmf").exit_code
    text = (tmp_path / "all.mmf").read_text()
    assert re.findall(r'~h "(\w+)"\n<BEGINHMM>\n<NUMSTATES> (\d)', text) == [
        ("one", "7"), ("sil", "7"), ("sp", "3"),
    ]  # fmt: skip
    assert (text.count('~s "silst"'), text.count("varFloor1")) == (3, 1)
    assert "is kept" in htk("proto", "-o", "names").stderr
