"""Choosing sentences to read aloud, and keeping their readings."""

import random

import numpy as np
import pytest
from click.testing import CliRunner

from kanosa.audio.sound import Sound
from kanosa.cli import cli
from kanosa.corpus import read_corpus
from kanosa.corpus.collecting import save_take
from kanosa.corpus.prompting import ReadingSession, reading_fault
from kanosa.errors import KanosaError
from kanosa.language.prompts import PromptPool, sentence_key
from kanosa.language.texts import punctuated_sentences

MARATHI = [
    "माकडाने झाडावरून उडी मारली.",
    "तुला पिकलेला आंबा हवा आहे का?",
    "हत्ती नदीकडे हळूहळू चालत गेला.",
    "पोपट पिंजऱ्यात बसून गाणे गातो.",
]
TEN_SECONDS = Sound(np.zeros(80_000, np.float32), 8_000)


@pytest.fixture(scope="module")
def pool():
    return PromptPool.of(MARATHI, "mr")


def test_sentences_keep_their_marks_and_wrapped_prose_is_rejoined():
    prose = [
        "Chapter One",
        "Dr. Rao went down to the river. Was it cold and",
        'deep? "It was!" So he went home again, and sat by',
        "the fire.",
    ]
    assert punctuated_sentences(prose) == [
        "Chapter One",
        "Dr. Rao went down to the river.",
        "Was it cold and deep?",
        '"It was!"',
        "So he went home again, and sat by the fire.",
    ]
    listed = ["a list has one sentence on each of its lines", "and it needs no marks at their ends"]
    assert punctuated_sentences(listed) == listed


def test_every_sentence_that_is_left_out_is_counted():
    unfit = ["त्याने १९८४ साली घर बांधले.", "आज आम्ही cricket खेळायला गेलो.", "हो.", "आंबा गोड " * 20]
    found = PromptPool.of([*MARATHI, MARATHI[0].replace(".", "!"), *unfit], "mr")
    assert [prompt.text for prompt in found.prompts.values()] == MARATHI
    assert list(found.left_out.values()) == [1] * 5


@pytest.mark.parametrize(
    ("lines", "language"), [([], "mr"), (MARATHI, "en"), (["The river is very cold today."], "mr")]
)
def test_a_text_in_another_language_is_refused(lines, language):
    with pytest.raises(KanosaError, match="has no sentence to read aloud"):
        PromptPool.of(lines, language)


def test_the_choice_covers_more_than_chance(shared):
    found = PromptPool.of(
        [r.text for r in read_corpus(shared / "corpora/malayalam/train.csv")], "ml"
    )
    chosen = []
    for _ in range(20):
        chosen.append(found.best([prompt.text for prompt in chosen], []))
    greedy, length = found.coverage(p.text for p in chosen), sum(len(p.units) for p in chosen)
    for seed in range(10):
        drawn = random.Random(seed).sample(list(found.prompts.values()), 60)
        count = np.searchsorted(np.cumsum([len(p.units) for p in drawn]), length) + 1
        chance = found.coverage(p.text for p in drawn[:count])
        assert greedy.units >= chance.units and greedy.diphones > 1.15 * chance.diphones


def read_all(session):
    while prompt := session.progress().prompt:
        session.save(TEN_SECONDS, prompt)
    return [r.text for r in session.progress().recordings]


def test_speakers_share_sentences_only_when_they_must_and_sessions_resume(pool, tmp_path):
    first = read_all(ReadingSession(tmp_path, "आशा", pool, 1 / 6))
    second = read_all(ReadingSession(tmp_path, "con", pool, 2 / 6))
    assert (len(first), len({*first, *second})) == (1, 3)
    resumed = ReadingSession(tmp_path, "आशा", pool, 5)
    texts = read_all(resumed)
    assert sorted(texts) == sorted(MARATHI) and not resumed.progress().is_complete
    corpus = {(r.speaker, r.audio.name): r.text for r in read_corpus(tmp_path)}
    assert corpus["आशा", "1.wav"] == first[0] and corpus["आशा", "2.wav"] not in second
    assert {speaker for speaker, _ in corpus} == {"आशा", "con"}

    (tmp_path / "आशा/1.wav").unlink()
    assert resumed.progress().prompt.text == first[0]
    assert resumed.progress(skipped=(first[0],)).prompt is None


def test_a_transcript_is_never_overwritten(tmp_path):
    (tmp_path / "1.txt").write_text("mine")
    assert save_take(TEN_SECONDS, tmp_path, "new").name == "2.wav"
    assert [(tmp_path / f"{n}.txt").read_text() for n in (1, 2)] == ["mine", "new\n"]


def test_a_scrap_of_a_sentence_is_no_reading(shared):
    said = read_corpus(shared / "corpora/malayalam/train.csv")[0]
    prompt, sound = PromptPool.of([said.text], "ml").prompts[sentence_key(said.text)], said.read()
    assert reading_fault(sound, prompt) is None
    scrap = Sound(sound.samples[: len(sound.samples) // 3], sound.rate)
    assert "too short" in reading_fault(scrap, prompt)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new", "Give the words"),
        ("new yes --minutes 2", "give --text"),
        ("new yes --text mr.txt", "give no words"),
        ("new --text mr.txt --language mr", "--speaker"),
        ("new --text none.txt --language mr --speaker a", "none.txt: cannot be opened"),
        ("new --text wide.txt --language mr --speaker a", "not UTF-8"),
        ("new --text mr.txt --language qqq --speaker a", "does not know qqq"),
        ("new --text mr.txt --language mr --speaker ../a", "cannot name a folder"),
        ("words --text mr.txt --language mr --speaker a", "a folder of their own"),
    ],
)
def test_bad_input_is_refused_before_anything_is_recorded(
    arguments, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, encoding in (("mr.txt", "utf-8"), ("wide.txt", "utf-16")):
        (tmp_path / name).write_text("\n".join(MARATHI), encoding)
    save_take(TEN_SECONDS, tmp_path / "words/yes")
    done = CliRunner().invoke(cli, ["record", *arguments.split()])
    assert done.exit_code and message in done.output and not (tmp_path / "new").exists()
