"""Every example in the manual is run, in order, in a folder that has the files that it names."""

import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import kanosa
from kanosa.audio.espeak import read_aloud
from kanosa.cli import cli
from kanosa.corpus import read_corpus
from recipes.synthetic_speech import write_manifest

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(set(PROJECT.glob("docs/*.md")) - {PROJECT / "docs/hmm.md"})]
# These wait for a device or a client, or take minutes. Only their options are checked here.
ONLY_PARSED = re.compile(
    r"--mic|--cluster|--method hybrid| - |^(record|serve|studio|htk)|^story play(?!.*--answers)"
    r"|^adapt any"
)


@pytest.fixture(scope="module")
def desk(tmp_path_factory, sample, sentences, phones_file, taught, espeak):
    folder = tmp_path_factory.mktemp("manual")
    for name, takes in (
        ("my-words", sample[0][::6]),
        ("more-words", sample[1][:3]),
        ("asha", sample[1][::8]),
    ):
        for take in takes:
            (folder / name / take.text).mkdir(parents=True, exist_ok=True)
            shutil.copy(take.audio, folder / name / take.text)
    few = read_corpus(sentences[0])[:12]
    for name, rows in (
        ("train", few),
        ("sentences", few),
        ("children", few[:2]),
        ("test", sample[1][:3]),
        ("all", sample[0][:32:2]),
    ):
        write_manifest(
            folder / f"{name}.csv",
            [(r.audio, r.text, r.speaker if name != "all" else r.speaker < "f4") for r in rows],
        )
    for name in ("hello", "new", "order", "child", "cane"):
        soundfile.write(folder / f"{name}.wav", *sample[1][0].read())
    for name, text in (
        ("talk", "the dragon woke up"),
        ("one", "the river"),
        ("two", "the flower"),
        ("three", "fly home"),
    ):
        soundfile.write(folder / f"{name}.wav", *read_aloud(text, "en-us", "m3"))
    (folder / "interviews").mkdir()
    shutil.copy(folder / "new.wav", folder / "interviews")
    (folder / "interviews/new.txt").write_text(f"ASHA: {sample[1][0].text}", "utf-8")
    (folder / "chapters").mkdir()
    chapter = np.concatenate([recording.read().samples for recording in few[:6]])
    soundfile.write(folder / "chapters/1.wav", chapter, few[0].read().rate)
    (folder / "chapters/1.txt").write_text("\n".join(r.text for r in few[:6]), "utf-8")
    grammar = "#JSGF V1.0; grammar g; public <a> = होय | नाही;"
    lexicon = "".join(f"{word}\t{' '.join(word)}\n" for word in taught.words)
    texts = {
        "orders.jsgf": grammar,
        "lights.jsgf": grammar,
        "lexicon.txt": lexicon,
        "stories.txt": "होय नाही",
        "words.txt": "होय h o j\nनाही n aː h i",  # noqa: RUF001
        "list.txt": "होय\nनाही",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    taught.save(folder / "words.kanosa")
    universal = kanosa.load("any", encoder="small").model
    marathi = replace(universal, g2p=universal.g2p.speaking("mr", ()))
    kanosa.Recognizer(marathi).save(folder / "marathi.kanosa")
    shutil.copy(phones_file, folder / "phones.kanosa")
    shutil.copy(folder / "words.kanosa", folder / "model.kanosa")
    return folder


def run_command(line):
    words = shlex.split(line, comments=True)
    if not ONLY_PARSED.search(" ".join(words)):
        done = CliRunner().invoke(cli, words)
        assert done.exit_code == 0, f"{line}\n{done.output}"
        return
    command = cli
    while isinstance(command, click.Group) and words[0] in command.commands:
        command = command.commands[words.pop(0)]
    command.make_context("kanosa", words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, desk, tmp_path, monkeypatch, sample):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8")) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ], anchor

    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk"))
    chunks = np.array_split(sample[1][0].read().resampled(48_000).samples, 3)
    names = {"kanosa": kanosa, "model": kanosa.load("phones.kanosa"), "chunks": chunks}
    names |= {"paths": ["new.wav"], "recordings": read_corpus("test.csv")}
    for kind, block in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text):
        if kind == "python":
            exec(block, names)
        for line in re.findall(r"(?m)(?:^|\| )kanosa (.*)", block) if kind == "sh" else ():
            run_command(line)
