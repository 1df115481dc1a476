"""Typed words and keywords with the bundled English models, and hybrid models against Gaussians."""

import csv
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import kanosa
from benchmarks import encoders
from benchmarks.data import ARABIC, CMU_DICTIONARY, DATA, LIBRISPEECH, SPEECHOCEAN, take_number
from benchmarks.measure import Figure, cpu_seconds, ratios
from benchmarks.peers import Installed
from benchmarks.sentences import librispeech_trigram, word_error
from benchmarks.teaching import lesson_by
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording, read_corpus
from kanosa.language.borrowing import borrowed
from kanosa.language.lexicon_files import read_lexicon
from kanosa.language.spelling import spelt
from kanosa.language.word_errors import WordErrors, paired
from kanosa.training.options import Features
from kanosa.workers import Workers

WORDS500, WAKE = DATA / "corpora/words500", DATA / "corpora/wake/all.csv"
NUMBERS = DATA / "corpora/marathi/numbers.csv"
_ENGLISH = ("en", "en-gmm")
SIX_PHRASES = ("alexa", "computer", "jarvis", "smart mirror", "snow boy", "view glass")

# The corpus has English glosses only. These spellings are model-labelled.
_ARABIC = """
    zero صِفْر, one وَاحِد, two اِثْنَان, three ثَلَاثَة, four أَرْبَعَة, five خَمْسَة, six سِتَّة,
    seven سَبْعَة, eight ثَمَانِيَة, nine تِسْعَة, right يَمِين, left يَسَار, up أَعْلَى, down أَسْفَل,
    forward أَمَام, backward خَلْف, yes نَعَم, no لَا, start اِبْدَأ, stop تَوَقَّف, enable تَفْعِيل,
    disable تَعْطِيل, ok مُوَافِق, cancel إِلْغَاء, open فَتْح, close إِغْلَاق, zoom in تَكْبِير,
    zoom out تَصْغِير, previous السَّابِق, next التَّالِي, send إِرْسَال, receive اِسْتِقْبَال,
    move تَحْرِيك, rotate تَدْوِير, record تَسْجِيل, enter إِدْخَال, digit رَقَم, direction اِتِّجَاه,
    options خِيَارَات, undo تَرَاجُع
"""
ARABIC_WORDS = dict(entry.strip().rsplit(" ", 1) for entry in _ARABIC.split(","))


def hybrids(_: Installed) -> Iterator[Figure]:
    """LibriSpeech, a trigram of the training text that has the test words too; word error"""
    train = partial(encoders.train, LIBRISPEECH / "train.csv", lexicon=CMU_DICTIONARY)
    trigram, test = librispeech_trigram(), LIBRISPEECH / "test.csv"
    yield Figure("gmm", plain := word_error(train(method="gmm").expecting(lm=trigram), test), "%")
    targets: dict[Features, int] = {"fbank": 20, "encoder": 50}
    for features, target in targets.items():
        error = word_error(train(method="hybrid", features=features).expecting(lm=trigram), test)
        yield Figure(f"hybrid from {features}", error, "%")
        yield Figure("  fewer errors", 100 * (1 - error / plain), "%", at_least=target)


def typed_words(_: Installed) -> Iterator[Figure]:
    """500 British English words, typed and not recorded; right"""
    for name, target in zip(_ENGLISH, (93, 70), strict=True):
        model = encoders.load(name).expecting(words=WORDS500 / "words.txt")
        yield Figure(
            name, 100 * kanosa.evaluate(model, WORDS500 / "test.csv").accuracy, "%", target
        )


def choices(_: Installed) -> Iterator[Figure]:
    """which of four words a sentence holds, if any"""
    with (SPEECHOCEAN / "choices.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for name in _ENGLISH:
        for group in ("children", "adults"):
            own = [row for row in rows if (int(row["age"]) <= 10) == (group == "children")]
            targets = (90, 90, 4) if (name, group) == ("en", "children") else (None,) * 3
            right, accepted, false = choice_rates(encoders.load(name), own)
            yield Figure(f"{name}, {group}: best guess right", right, "%", at_least=targets[0])
            yield Figure("  right and accepted", accepted, "%", at_least=targets[1])
            yield Figure("  false branches, with no answer", false, "%", at_most=targets[2])


def choice_rates(
    model: kanosa.Recognizer, rows: Sequence[dict[str, str]], folder: Path = SPEECHOCEAN
) -> list[float]:
    """Return the percentages of right guesses, of accepted ones, and of false branches."""

    def choose(row: dict[str, str]) -> kanosa.Result:
        return model.choose(folder / row["audio"], row["choices"].split("|"))

    pairs = list(zip((row["answer"] for row in rows), Workers().map(choose, rows), strict=True))
    shares = (
        [
            [guess.text for guess in found.alternatives[:1]] == [said]
            for said, found in pairs
            if said
        ],
        [found.text == said for said, found in pairs if said],
        [found.text is not None for said, found in pairs if not said],
    )
    return [100 * float(np.mean(each)) for each in shares]


def wake_words(_: Installed) -> Iterator[Figure]:
    """three wake words, typed, at the default threshold"""
    takes, talk = read_corpus(WAKE), read_corpus(LIBRISPEECH / "test.csv")
    phrases = sorted({take.text for take in takes})
    for name in _ENGLISH:
        heard = [
            [hit.keyword for hit in hits] if isinstance(hits, list) else []
            for hits in encoders.load(name).spot_all([*takes, *talk], phrases)
        ]
        missed = [take.text not in own for take, own in zip(takes, heard, strict=False)]
        alarms = sum(
            k not in r.text for r, own in zip(talk, heard[len(takes) :], strict=True) for k in own
        )
        yield Figure(
            f"{name}: missed",
            100 * float(np.mean(missed)),
            "%",
            at_most=2 if name == "en" else None,
        )
        yield Figure(
            "  false alarms in 45 minutes", alarms, "", at_most=2 if name == "en" else None
        )


def marathi_numbers(_: Installed) -> Iterator[Figure]:
    """the numbers 0 to 20, typed in Devanagari"""
    takes = read_corpus(NUMBERS)
    for name in _ENGLISH:
        model = encoders.load(name).expecting(words=[take.text for take in takes], language="mr")
        right = round(len(takes) * kanosa.evaluate(model, takes).accuracy)
        yield Figure(f"{name}: right, of {len(takes)}", right, "", 19 if name == "en" else None)
    wiktionary = read_lexicon(DATA / "lexicons/marathi-wikipron.tsv")
    words = sorted({word for word, _ in wiktionary})
    for language in ("mr", "mar-Deva"):
        pairs = [
            min(
                (
                    paired(borrowed(truth.units)[0].units, way.units)
                    for truth in wiktionary[word]
                    for way in borrowed(phones)
                ),
                key=lambda own: WordErrors.of(own).errors,
            )
            for word, phones in zip(words, spelt(words, language), strict=True)
            if borrowed(phones) and borrowed(wiktionary[word][0].units)
        ]
        errors = WordErrors.of([pair for own in pairs for pair in own])
        yield Figure(f"{language}: English phones unlike Wiktionary's", 100 * errors.rate, "%")


def typed_arabic(_: Installed) -> Iterator[Figure]:
    """Arabic with en: typed, three takes by s01, and both; right in take 4 of the others"""

    def written(recordings: Sequence[Recording]) -> list[Recording]:
        return [Recording(r.audio, ARABIC_WORDS[r.text]) for r in recordings]

    test = [
        r for r in read_corpus(ARABIC / "all.csv") if r.speaker != "s01" and take_number(r) == 4
    ]
    english, lesson = encoders.load("en"), written(lesson_by("s01"))
    models = {
        "typed": english.expecting(words=ARABIC_WORDS.values(), language="ar"),
        "recorded": english.add(lesson),
        "both": english.add(lesson, language="ar").expecting(language="ar"),
    }
    for name, model in models.items():
        yield Figure(name, 100 * kanosa.evaluate(model, written(test)).accuracy, "%")


def spotting_speed(_: Installed) -> Iterator[Figure]:
    """six phrases in running speech, from samples"""
    sounds = [recording.read() for recording in read_corpus(LIBRISPEECH / "test.csv")[::20]]
    talk = Sound(np.concatenate([sound.samples for sound in sounds]), sounds[0].rate)
    peer = {}
    if find_spec("pocketsphinx"):
        peer["PocketSphinx"] = cpu_seconds(partial(_pocketsphinx, talk), 1) / talk.seconds
    for name, vtln, target in (("en-gmm", "off", 5.0), ("en-gmm", None, None), ("en", None, 0.5)):
        model = encoders.load(name).expecting(vtln=vtln)
        cost = cpu_seconds(partial(model.spot, talk, SIX_PHRASES), 2) / talk.seconds
        task = f"{name}{', with VTLN' * (target is None)}: "
        yield from ratios(
            cost, peer, "of real time", {"PocketSphinx": target} if target else {}, task
        )
    stream = model.spot_stream(SIX_PHRASES)
    yield Figure(
        "changing the six", 1000 * cpu_seconds(partial(stream.listen_for, SIX_PHRASES[::-1])), "ms"
    )


def _pocketsphinx(talk: Sound) -> None:
    from pocketsphinx import Decoder

    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "phrases")).write_text(
            "".join(f"{p} /1e-20/\n" for p in SIX_PHRASES)
        )
        decoder = Decoder(kws=str(path), remove_noise=False, loglevel="FATAL")
    decoder.start_utt()
    decoder.process_raw((talk.samples * 32_767).astype(np.int16).tobytes())
    decoder.end_utt()
