"""The bundled model `any`, on real and on synthetic speech, and teaching it a language."""

import csv
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import kanosa
from benchmarks.keywords import choice_rates
from benchmarks.languages import story_keywords_missed, without_malayalam
from kanosa.audio.espeak import read_aloud
from kanosa.cli import cli
from kanosa.corpus import read_corpus
from kanosa.errors import KanosaError
from kanosa.story.books import BUNDLED, opened
from kanosa.story.models import StoryModels
from recipes.synthetic_speech import write_manifest


@pytest.fixture(scope="module")
def small():
    return kanosa.load("any", encoder="small")


@pytest.fixture(scope="module")
def malayalam(shared):
    return read_corpus(shared / "corpora/malayalam/train.csv")


def test_real_marathi_numbers_are_heard_from_their_spelling(shared):
    takes = read_corpus(shared / "corpora/marathi/numbers.csv")
    model = kanosa.load("any").expecting(words=[take.text for take in takes], language="mr")
    assert kanosa.evaluate(model, takes).accuracy >= 19 / 21


@pytest.fixture(scope="module")
def missed():
    return story_keywords_missed(kanosa.load("any"), ["linda"])


def test_the_marathi_story_takes_no_wrong_branch(missed):
    assert not any(missed.values())
    assert len(missed) <= 3


@pytest.mark.xfail(strict=True, reason="the short keyword for jumping is heard in other words too")
def test_the_marathi_story_hears_each_keyword_alone_and_in_a_sentence(missed):
    assert not missed


@pytest.mark.xfail(strict=True, reason="a synthetic dental is mostly taken for the retroflex")
def test_dentals_and_retroflexes_are_mostly_told_apart():
    words = ["टाल", "ताल", "डाल", "दाल"]
    model = kanosa.load("any").expecting(words=words, language="hi").lenient()
    takes = [(word, voice) for word in words for voice in ("m3", "linda", "Denis", "f3")]
    right = [model.recognize(read_aloud(word, "hi", voice)).text == word for word, voice in takes]
    assert np.mean(right) > 0.7  # English phones could get only half.


def test_a_grammar_a_stream_and_a_cluster_agree(small):
    rules = "#JSGF V1.0; grammar g; public <a> = (दिवा | पंखा) (चालू | बंद) करा;"
    model, sound = small.expecting(rules=rules, language="mr"), read_aloud("पंखा बंद करा", "mr")
    stream = model.stream(sound.rate, pause=np.inf)
    heard = [model.recognize(sound), *stream.feed(sound.samples), *stream.finish()]
    heard.append(pickle.loads(pickle.dumps(model)).recognize(sound))
    assert [result.text for result in heard] == ["पंखा बंद करा"] * 3


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("recognize any {audio}", "--words"),
        ("recognize any {audio} --words {words}", "--language"),
        ("spot any {audio} -k होय", "--language"),
        ("spot any {audio} -k होय --language xx", "does not know xx"),
        ("align any {corpus} -o {out}", "--language"),
        ("adapt any {corpus} -o {out}", "--language"),
        ("adapt any {corpus} -o {out} --language mr", "at least 30 s"),
        ("adapt any {corpus} -o {out} --language ml", "not in the script of ml"),
        ("recognize any {audio} --lm {arpa}", "--language"),
        ("adapt any {audio} -o {out} --language mr", "no text"),
    ],
)
def test_what_is_lacking_is_named(command, advice, sample, tmp_path):
    (words := tmp_path / "words.txt").write_text("होय\nनाही", "utf-8")
    corpus = write_manifest(tmp_path / "c.csv", [(r.audio, r.text, "") for r in sample[1][:4]])
    kanosa.lm(corpus, arpa := tmp_path / "l.arpa")
    line = command.format(
        arpa=arpa, audio=sample[1][0].audio, words=words, corpus=corpus, out=tmp_path / "o"
    )
    done = CliRunner().invoke(cli, [*line.split(), "--encoder", "small"])
    assert done.exit_code == 1
    assert advice in done.output


def test_takes_are_added_with_no_language(small, sample):
    model = small.add(sample[0][::4])
    assert kanosa.evaluate(model, sample[1][::4]).accuracy > 0.9


def test_some_minutes_of_a_language_help_other_voices_with_no_pytorch(malayalam, shared, tmp_path):
    rows = [(r.audio, r.text, r.speaker) for r in malayalam[::3]]
    rows[0] = (rows[0][0], max((r.text for r in malayalam), key=len) * 3, rows[0][2])
    corpus, path = write_manifest(tmp_path / "c.csv", rows), tmp_path / "ml.kanosa"
    program = "import sys; sys.modules['torch'] = None; from kanosa.cli import main; main()"
    arguments = ["adapt", without_malayalam("small"), corpus, "--language", "ml", "-o", path]
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert rows[0][0].name in done.stderr  # Its transcript is wrong, and it is not dropped unsaid.

    with (shared / "corpora/malayalam/choices.csv").open(encoding="utf-8") as file:
        trials = list(csv.DictReader(file))[::2]
    plain = kanosa.load(without_malayalam("small")).expecting(language="ml")
    before, after = (
        choice_rates(model, trials, shared / "corpora/malayalam")
        for model in (plain, kanosa.load(path))
    )
    assert after[0] > before[0]
    assert after[1] > before[1] + 10


def test_transcripts_of_other_recordings_teach_nothing(small, malayalam):
    some = malayalam[:40]
    shuffled = [replace(own, text=other.text) for own, other in zip(some, some[::-1], strict=True)]
    with pytest.raises(KanosaError, match="check their transcripts"):
        small.adapt(shuffled, language="ml")


def test_wrong_transcripts_are_flagged_and_right_ones_are_not(malayalam):
    model, right = kanosa.load(without_malayalam("small")), malayalam[:24]
    wrong = [replace(own, text=other.text) for own, other in zip(right, right[::-1], strict=True)]
    passed = [
        sum(not getattr(own, "problems", True) for own in model.align_all(some, language="ml"))
        for some in (right, wrong)
    ]
    assert passed[0] >= 23
    assert passed[1] <= 3


def test_repeated_rows_count_once(small, malayalam):
    with pytest.raises(KanosaError, match="at least 30 s"):
        small.adapt(malayalam[1:2] * 30, language="ml")


def test_added_words_keep_their_language(small, sample):
    model = small.add(sample[0][:6], language="mr").expecting(words=["जंगल", "नदी"])
    assert model.lenient().recognize(read_aloud("जंगल", "mr")).text == "जंगल"


def test_a_story_names_its_model_and_packs_it(small, tmp_path):
    models, folder = StoryModels(encoder="small"), tmp_path / "story"
    for name, is_universal in (("dragon", False), ("mango", True)):
        with opened(name) as book:
            assert models.for_book(book).model.is_universal == is_universal

    shutil.copytree(BUNDLED / "mango", folder)
    text = (folder / "story.twee").read_text("utf-8")
    own = replace(small.model, g2p=small.model.g2p.speaking("mr", ()))
    kanosa.Recognizer(own).save(tmp_path / "mr.kanosa")
    for name in ("../mr.kanosa", str(tmp_path / "mr.kanosa"), "mr.kanosa"):
        (folder / "story.twee").write_text(
            text.replace("language: mr", f"language: mr\nmodel: {name}"), "utf-8"
        )
        with opened(folder) as book, pytest.raises(KanosaError, match="is missing"):
            models.for_book(book)
    shutil.move(tmp_path / "mr.kanosa", folder)
    with opened(folder) as book:
        (tmp_path / "pack.zip").write_bytes(book.packed())
    with opened(tmp_path / "pack.zip") as book:
        assert models.for_book(book).model.g2p.language == "mr"
    assert CliRunner().invoke(cli, ["story", "check", str(tmp_path / "pack.zip")]).exit_code == 0
