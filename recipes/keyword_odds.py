"""python -m recipes.keyword_odds [KIND]...: fits how the clues for a keyword become its odds.

Every recording is from a training set, and none is one that its model was trained on.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax

import kanosa
from benchmarks.data import AN4
from kanosa.api.spot_streams import pace_of, step_of
from kanosa.api.spotting import Ears, Keywords
from kanosa.arrays import Floats
from kanosa.audio.clips import Clip
from kanosa.audio.endpoints import Span
from kanosa.audio.windows import Windower
from kanosa.corpus import Recording, read_corpus
from kanosa.decoding.choosing import ranked
from kanosa.decoding.clues import Clues
from kanosa.decoding.keyword_odds import CALIBRATION_FILE, LONGEST, SAID_AN_HOUR, Odds
from kanosa.decoding.keywords import Candidate
from kanosa.features.speech import Speech
from kanosa.language import english
from kanosa.training.augmentation import AugmentationSource
from kanosa.workers import Workers
from recipes.calibration import corpora, lessons
from recipes.english import RATE, split

KINDS = ("hybrid", "gmm", "encoder", "encoder words", "gmm words", "vq words")
_ABSENT, _PRESENT = 120, 5  # Keywords tried on a recording.
_BONUS_SHARE, _LOST_SHARE, _SLACK = 0.3, 0.02, 0.1
_FITTED_AN_HOUR = 100  # So that the genuine weigh enough in the fit.


Hours = dict[str, float]


class Sample(NamedTuple):
    samples: Floats
    text: str
    present: Sequence[str]


class Task(NamedTuple):
    model: kanosa.Recognizer
    keywords: Sequence[str]
    samples: Sequence[Sample]


class Trial(NamedTuple):
    keyword: str
    is_genuine: bool
    candidate: Candidate
    clues: Clues


def main() -> None:
    table = json.loads(CALIBRATION_FILE.read_text("utf-8"))
    for kind in sys.argv[1:] or KINDS:
        table[kind] = calibrated(list(tasks(kind)))._asdict()
        CALIBRATION_FILE.write_text(json.dumps(table, indent=1) + "\n", "utf-8")


def tasks(kind: str) -> Iterator[Task]:
    random = np.random.default_rng(0)
    if kind in ("hybrid", "gmm"):
        phrases = sorted(
            {phrase for sample in running_speech() for phrase in _phrases(sample.text)}
        )
        keywords = random.choice(phrases, _ABSENT * 10, replace=False).tolist()
        yield Task(kanosa.load("en" if kind == "hybrid" else "en-gmm"), keywords, running_speech())
    elif kind == "encoder":
        recordings = read_corpus(AN4 / "train.csv")
        unheard = sorted({r.speaker for r in recordings})[::5]
        taught = [r for r in recordings if r.speaker not in unheard]
        model = kanosa.train(taught, method="encoder", units="words")
        words = [word for word, count in model.takes.items() if count > 10 and len(word) > 1]
        tests = [r for r in recordings if r.speaker in unheard]
        own = [Sample(_samples(r), r.text, sorted(set(r.text.split()) & set(words))) for r in tests]
        yield Task(model, words, [*own, *_talk(random)])
    else:
        for corpus in corpora()[::2]:
            for lesson in list(lessons(corpus))[2:5]:
                model = kanosa.train(lesson, method=kind.split()[0])
                voices = {r.speaker for r in lesson}
                # Only the encoder carries over from one voice to others.
                is_for_others = kind == "encoder words" or len(voices) > 3
                rest = [
                    r for r in corpus if r not in lesson and (r.speaker in voices) != is_for_others
                ]
                takes = [rest[index] for index in random.permutation(len(rest))[:60]]
                yield Task(
                    model, model.words, [*(_amid_talk(r, random) for r in takes), *_talk(random)]
                )


@cache
def running_speech() -> list[Sample]:
    """A third of it is altered: by noise, a room and a microphone."""
    recordings, random = split()[1], np.random.default_rng(0)
    augment = AugmentationSource.of(recordings, RATE).augmentation
    found = []
    for number, recording in enumerate(recordings):
        samples, phrases = _samples(recording), _phrases(recording.text)
        if number % 3 == 0:
            samples = augment(Clip(samples, 0, Span(0, len(samples) / RATE)), random).samples
        found.append(
            Sample(samples, recording.text, random.permutation(phrases)[:_PRESENT].tolist())
        )
    return found


def _samples(recording: Recording) -> Floats:
    return recording.read().resampled(RATE).samples


def _phrases(text: str) -> list[str]:
    words = text.split()
    pairs = [" ".join(pair) for pair in pairwise(words)][::2]
    known = [p for p in (*words, *pairs) if all(w in english.dictionary() for w in p.split())]
    return sorted({phrase for phrase in known if len(_sound_of(phrase).split()) > 2})


def _talk(random: np.random.Generator) -> list[Sample]:
    chosen = random.permutation(len(running_speech()))[:60]
    return [running_speech()[index]._replace(present=()) for index in chosen]


def _amid_talk(take: Recording, random: np.random.Generator) -> Sample:
    word, _, (start, end) = take.clip(take.read(), RATE)
    if random.random() < 0.6:  # With no pause round it.
        word = word[int(start * RATE) : int(end * RATE)]
    talk = running_speech()[int(random.integers(len(running_speech())))]
    before, after = np.array_split(talk.samples[: 3 * RATE] * word.std() / talk.samples.std(), 2)
    parts = [before] * (random.random() < 0.5) + [word] + [after] * (random.random() < 0.5)
    return Sample(np.concatenate(parts), f"{talk.text} {take.text}", [take.text])


@cache
def _sound_of(text: str) -> str:
    said = (english.dictionary()[word] for word in text.split())
    return "".join(f" {phone} " for variants in said if variants for phone in variants[0].units)


def _heard(ears: Ears, sample: Sample) -> tuple[float | None, Speech | None]:
    rate = ears.model.acoustic.front_end.rate
    factor = ears.warping.factor(ears.warping.evidence(sample.samples))
    windows = Windower(RATE, rate, pace_of(ears.model)).feed(sample.samples, last=True)
    steps = [step_of(window, ears.at(factor).model) for window in windows if window.piece]
    return factor, Speech.joined(steps) if steps else None


def calibrated(own_tasks: Sequence[Task]) -> Odds:
    workers = Workers()
    work = [(task, sample, n) for task in own_tasks for n, sample in enumerate(task.samples)]
    heard = list(workers.map(lambda row: _heard(row[0].model.ears, row[1]), work))

    def tried(index: int, bonus: float, least_gain: float | None) -> tuple[list[Trial], Hours]:
        """And the hours for which keywords were absent. One within a longer word is neither."""
        (task, sample, number), (factor, speech) = work[index], heard[index]
        drawn = np.random.default_rng(number).permutation(task.keywords)[:_ABSENT].tolist()
        absent = [
            k for k in drawn if k not in sample.text and _sound_of(k) not in _sound_of(sample.text)
        ]
        if not (speech and (keywords := [*sample.present, *absent * (least_gain is not None)])):
            return [], {}
        search = Keywords(task.model.ears, keywords).at(factor)
        found = search.candidates(search.scores(speech.frames, bonus))
        trials = [
            Trial(keywords[candidate.keyword], is_genuine, candidate, clues)
            for candidate in found
            if (is_genuine := candidate.keyword < len(sample.present))
            or candidate.gain > (least_gain or 0)
            if (clues := search.clues(speech.frames, candidate))
        ]
        return trials, dict.fromkeys(absent, len(sample.samples) / RATE / 3600)

    def all_tried(bonus: float, least_gain: float | None = None) -> tuple[list[Trial], Hours]:
        trials, hours = zip(
            *workers.map(partial(tried, bonus=bonus, least_gain=least_gain), range(len(work))),
            strict=True,
        )
        total: Hours = defaultdict(float)
        for keyword, own in chain.from_iterable(each.items() for each in hours):
            total[keyword] += own
        return list(chain.from_iterable(trials)), total

    bonus = _BONUS_SHARE * float(
        np.median([c.gain / (c.stop - c.start) for *_, c, _ in all_tried(0)[0]])
    )
    gains = [candidate.gain for *_, candidate, _ in all_tried(bonus)[0]]
    least_gain = float(np.quantile(gains, _LOST_SHARE))
    if own_tasks[0].model.model.g2p:  # With so many states, a second look is dear.
        least_gain = max(least_gain, 0)
    else:
        least_gain = min(least_gain, -_SLACK * abs(float(np.median(gains))))
    odds = fitted(round(bonus, 2), round(least_gain, 1), *all_tried(bonus, least_gain))

    def choice(index: int) -> tuple[Floats, int] | None:
        """The log odds of up to four words, and which was said; -1 for none."""
        (task, sample, number), (factor, speech) = work[index], heard[index]
        random, said = np.random.default_rng(number), _single_words(sample)[: number % 3 > 0]
        others = (task.samples[other] for other in random.permutation(len(task.samples))[:12])
        absent = [w for other in others for w in _single_words(other)[:1] if w not in sample.text]
        if not (speech and sample.present and (names := list(dict.fromkeys(said + absent))[:4])):
            return None
        best = ranked(Keywords(task.model.ears, names).at(factor), odds, speech, names)
        levels = np.array([best[name][0] if name in best else -99 for name in names] + [0.0])
        return levels, 0 if said else -1

    choices = list(filter(None, workers.map(choice, range(len(work)))))
    return odds._replace(choosing=_choosing_bias(choices))


def _single_words(sample: Sample) -> list[str]:
    return [phrase for phrase in sample.present if " " not in phrase]


def _choosing_bias(choices: Sequence[tuple[Floats, int]]) -> float:
    def loss(bias: float) -> float:
        shifted = ((np.append(levels[:-1] + bias, 0), said) for levels, said in choices)
        return -sum(max(float(log_softmax(levels)[said]), -8) for levels, said in shifted)

    return min((tenths / 10 for tenths in range(100)), key=loss)


def fitted(bonus: float, least_gain: float, trials: Sequence[Trial], hours: Hours) -> Odds:
    genuine_count = sum(trial.is_genuine for trial in trials)
    trials = [trial for trial in trials if trial.candidate.gain > least_gain]
    is_genuine = np.array([t.is_genuine for t in trials])
    clues = np.array([t.clues for t in trials])
    centre, spread = clues.mean(axis=0), np.maximum(clues.std(axis=0), 0.05)
    terms = np.column_stack((np.ones(len(clues)), (clues - centre) / spread))
    weights = np.where(is_genuine, _FITTED_AN_HOUR / genuine_count, 1 / sum(hours.values()))
    signs = 2.0 * is_genuine - 1

    def loss(values: Floats) -> tuple[float, Floats]:
        margins = signs * (terms @ values)
        ridge = 0.01 * values
        return ridge @ values / 2 - weights @ log_expit(margins), ridge - (
            weights * signs * expit(-margins)
        ) @ terms

    values = minimize(loss, np.zeros(terms.shape[1]), jac=True).x
    if values[odd := 1 + Clues._fields.index("odd_pace")] > 0:  # It would favour any long drone.
        terms[:, odd] = 0
        values = minimize(loss, np.zeros(terms.shape[1]), jac=True).x
    values[0] += np.log(SAID_AN_HOUR / _FITTED_AN_HOUR)
    log_odds, slopes = terms @ values, values[1:] / spread
    bias = round(float(values[0] - slopes @ centre), 3)
    alarms = _alarm_law(
        [trial for trial in trials if not trial.is_genuine], log_odds[~is_genuine], hours
    )
    odds = Odds(bonus, least_gain, bias, slopes.round(5).tolist(), alarms)
    for rate in (0.1, 0.5, 2, 10):
        passed = log_odds > [odds.threshold(trial.clues, rate) for trial in trials]
        found = passed[is_genuine].sum() / genuine_count
        false = passed[~is_genuine].sum() / sum(hours.values())
        print(f"{rate} false alarms an hour asked for: {false:.2f} made, and {found:.1%} found")
    return odds


def _alarm_law(alarms: Sequence[Trial], log_odds: Floats, hours: Hours) -> list[float]:
    """A Poisson regression of each keyword's alarms above several thresholds."""
    lengths = {trial.keyword: min(trial.clues.log_phones, LONGEST) for trial in alarms}
    ranks = np.geomspace(0.1, 10, 8) * sum(hours.values()) + 3
    bars = np.sort(log_odds)[::-1][np.minimum(ranks, len(alarms) // 2).astype(int)]
    owners, rows = np.array([trial.keyword for trial in alarms]), []
    for bar in bars:
        counts = Counter(owners[log_odds > bar].tolist())
        rows += [
            (1, bar, lengths.get(k, LONGEST), own, counts[k], 1 / (counts.total() + 10))
            for k, own in hours.items()
        ]
    terms, (exposures, counts_above, weights) = np.array(rows)[:, :3], np.array(rows)[:, 3:].T

    def loss(values: Floats) -> float:
        return float(
            weights @ (exposures * np.exp(terms @ values) - counts_above * (terms @ values))
        )

    return list(minimize(loss, np.zeros(3)).x.round(3).tolist())


if __name__ == "__main__":
    main()
