"""Typed words in other languages than English, with the model `any`, beside `en`."""

import csv
import time
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

import kanosa
from benchmarks import encoders
from benchmarks.data import DATA
from benchmarks.keywords import NUMBERS, choice_rates
from benchmarks.measure import Figure
from benchmarks.peers import Installed
from kanosa.audio.espeak import read_aloud
from kanosa.corpus import Recording, read_corpus
from kanosa.encoder_sizes import DEFAULT_ENCODER, EncoderSize
from kanosa.language.labels import normalised, words_of
from kanosa.story.books import opened
from kanosa.story.engine import Engine
from kanosa.story.listener import Listener

TYPED, MALAYALAM = DATA / "corpora/typed/all.csv", DATA / "corpora/malayalam"
_MODELS = ("any", "en")
# Neither the training nor the calibration has heard these voices.
_STORY_VOICES = ("belinda", "linda", "steph", "Denis", "Hugo")
_ANSWERS = ("{}", "मला वाटतं {} बरं होईल")


def without_malayalam(size: EncoderSize) -> Path:
    """Return the file of a model that was trained as `any` was, but on no Malayalam."""
    return Path(__file__).with_name("models") / f"any-{size}-without-ml.kanosa"


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _results(model: kanosa.Recognizer, takes: Sequence[Recording]) -> list[kanosa.Result]:
    found = model.recognize_all(takes)
    return [each if isinstance(each, kanosa.Result) else kanosa.Result(None) for each in found]


def unheard_languages(_: Installed) -> Iterator[Figure]:
    """each language's words as a list, with neither language trained on"""
    for name in _MODELS:
        for language, target in (("ar", 80), ("pt-br", 97)):
            rows = [row for row in _rows(TYPED) if row["language"].lower()[:2] == language[:2]]
            # Results come in one Unicode form, and Arabic's marks can be typed in several.
            takes = [Recording(TYPED.parent / r["audio"], normalised(r["text"])) for r in rows]
            model = encoders.load(name).expecting(words=[t.text for t in takes], language=language)
            found = list(zip(takes, _results(model, takes), strict=True))
            right = [[each.text for each in own.alternatives[:1]] == [t.text] for t, own in found]
            wrong = [own.text not in (None, take.text) for take, own in found]
            accepted = [own.text == take.text for take, own in found]
            least, most = (target, 5) if name == "any" else (None, None)
            yield Figure(f"{name}, {language}: right", 100 * float(np.mean(right)), "%", least)
            yield Figure("  right and accepted", 100 * float(np.mean(accepted)), "%")
            yield Figure("  wrong but accepted", 100 * float(np.mean(wrong)), "%", at_most=most)


def _choices(
    label: str,
    model: kanosa.Recognizer,
    least: float | None = None,
    rows: Sequence[dict[str, str]] | None = None,
) -> Iterator[Figure]:
    rows = rows or _rows(MALAYALAM / "choices.csv")
    right, accepted, false = choice_rates(model.expecting(language="ml"), rows, MALAYALAM)
    yield Figure(f"{label}: best guess right", right, "%")
    yield Figure("  right and accepted", accepted, "%", at_least=least)
    yield Figure("  false branches, with no answer", false, "%", at_most=least and 5)


def malayalam_choices(_: Installed) -> Iterator[Figure]:
    """which of four Malayalam words a sentence holds, if any"""
    for name in _MODELS:
        yield from _choices(name, encoders.load(name), 90 if name == "any" else None)


def marathi_numbers(_: Installed) -> Iterator[Figure]:
    """the Marathi numbers 0 to 20, typed: right; and refused when left off the list"""
    takes = read_corpus(NUMBERS)
    for name in _MODELS:
        model, texts = encoders.load(name), [take.text for take in takes]
        accuracy = kanosa.evaluate(model.expecting(words=texts, language="mr"), takes).accuracy
        refused = sum(
            model.expecting(words=[text for text in texts if text != take.text], language="mr")
            .recognize(take)
            .text
            is None
            for take in takes
        )
        targets = (20, 18) if name == "any" else (None, None)
        yield Figure(
            f"{name}: right, of {len(takes)}", round(len(takes) * accuracy), "", targets[0]
        )
        yield Figure("  refused when it is not listed", refused, "", targets[1])


def new_language(_: Installed) -> Iterator[Figure]:
    """L2 by a model that never learnt Malayalam, and after adapting it to more and more speech"""
    model = kanosa.load(without_malayalam(encoders.size or DEFAULT_ENCODER))
    yield from _choices("with no Malayalam", model, 80)
    sentences = read_corpus(MALAYALAM / "train.csv")
    for stride in (8, 3, 1):
        started = time.perf_counter()
        adapted = model.adapt(sentences[::stride], language="ml")
        seconds = time.perf_counter() - started
        assert adapted.adaptation
        label = f"after {adapted.adaptation.seconds / 60:.1f} minutes"
        yield from _choices(label, adapted, 90 if stride == 1 else None)
        yield Figure("  time to adapt", seconds, "s")
    heard = {word for sentence in sentences for word in words_of(sentence.text)}
    unheard = [row for row in _rows(MALAYALAM / "choices.csv") if row["answer"] not in heard]
    count = sum(bool(row["answer"]) for row in unheard)
    yield from _choices(f"the {count} answers that it never heard", adapted, rows=unheard)


def story_keywords(_: Installed) -> Iterator[Figure]:
    """each keyword of the Marathi story, alone and in a sentence, in five synthetic voices"""
    for name in _MODELS:
        missed = story_keywords_missed(encoders.load(name), _STORY_VOICES)
        yield Figure(f"{name}: missed", len(missed), "", at_most=0 if name == "any" else None)
        yield Figure("  wrong branches", sum(map(bool, missed.values())), "")


def story_keywords_missed(model: kanosa.Recognizer, voices: Sequence[str]) -> dict[str, str | None]:
    """Return each answer that does not take its keyword's branch, with what it takes instead."""
    missed = {}
    with opened("mango") as book:
        listener, nodes = Listener(model, book), {n.branches: n for n in book.story.nodes}
        for branches, node in nodes.items():
            segment = Engine(book.story, node.name).segment
            for (number, branch), voice, frame in product(enumerate(branches), voices, _ANSWERS):
                for text in (frame.format(keyword.text) for keyword in node.keywords_of(branch)):
                    sound = read_aloud(text, "mr", voice)
                    assert sound
                    if (taken := listener.result(segment, sound).text) != str(number):
                        missed[f"{text} ({voice})"] = taken
    return missed
