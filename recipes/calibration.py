"""python -m recipes.calibration: fits how evidence becomes a probability, for each method.

It uses no recording that a benchmark tests on, apart from FSDD's, and takes about three minutes.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from benchmarks.data import ARABIC, COMMANDS, DATA, FSDD, take_number
from kanosa.arrays import Array, Floats, Ragged
from kanosa.audio.augmentation import Augmentation
from kanosa.audio.clips import Clip
from kanosa.audio.noises import clatter, excerpt, steady_noise
from kanosa.corpus import Recording, read_corpus
from kanosa.decoding.isolated import WordSearch
from kanosa.features import FeatureExtractor
from kanosa.model.refusal import Evidence
from kanosa.training.isolated_words import read_words, train_word_models
from kanosa.training.options import TrainingOptions
from kanosa.training.thresholds import (
    CALIBRATION_FILE,
    Calibration,
    rehearsed,
    traits_of,
    with_background,
)
from kanosa.workers import Workers, chunks

_TAUGHT_SHARE, _OWN_VOICE_SHARE = 0.86, 0.25
_VOCABULARIES = (1, 2, 4, 7, 12, 20, 32)
_IN_COMPANY_SHARE = 0.25  # Of the untaught trials: a taught word, with another beside it.
_ALTERED_EVERY, _NOISES, _PAIRS, _TRIALS = 7, 120, 200, 300
_RIDGE = 1e-5
_HANDICAPS = (0.25, 0.5, 1, 2, 4, 6, 8, 12, 16)


class Trials(NamedTuple):
    evidence: Floats
    traits: Floats
    is_right: Array
    is_taught: Array
    is_own: Array
    weights: Floats


def main() -> None:
    fitted = {}
    for method in ("encoder", "gmm", "vq"):
        trials = [each for corpus in corpora() for each in trials_on(corpus, method)]
        fitted[method] = fit(Trials(*map(np.concatenate, zip(*trials, strict=True))), method)
    table = {method: calibration._asdict() for method, calibration in fitted.items()}
    CALIBRATION_FILE.write_text(json.dumps(table, indent=2) + "\n", "utf-8")


@cache
def corpora() -> list[list[Recording]]:
    arabic, digits = read_corpus(ARABIC / "all.csv"), read_corpus(FSDD / "train.csv")
    return [
        [r for r in arabic if "s05" <= r.speaker <= "s12" and take_number(r) != 4],
        [r for r in digits if take_number(r) < 15],
        read_corpus(COMMANDS / "train.csv"),
    ]


def lessons(corpus: Sequence[Recording]) -> Iterator[list[Recording]]:
    """Three takes from one voice, and all from two thirds of the voices."""
    speakers, words = sorted({r.speaker for r in corpus}), sorted({r.text for r in corpus})
    for speaker in speakers[:4]:
        nearest_first = sorted(corpus, key=lambda r: (r.speaker < speaker, r.speaker))
        yield [r for word in words for r in [r for r in nearest_first if r.text == word][:3]]
    for fold in range(3):
        yield [r for r in corpus if r.speaker not in speakers[fold::3]]


def trials_on(corpus: Sequence[Recording], method: str) -> Iterator[Trials]:
    options = TrainingOptions(method, "words", "isolated")  # type: ignore[arg-type]
    random, workers, frames = np.random.default_rng(0), Workers(), None
    texts = np.array([*(r.text for r in corpus), *[""] * (_NOISES + _PAIRS)])
    voices = np.array([*(r.speaker for r in corpus), *[""] * (_NOISES + _PAIRS)])
    pairs = random.integers(len(corpus), size=(_PAIRS, 2))
    for lesson in lessons(corpus):
        dataset = read_words(lesson, options, workers)
        frames = frames or _test_frames(corpus, pairs, dataset.front_end, random)
        is_fresh = np.append([r not in lesson for r in corpus], [True] * (_NOISES + _PAIRS))
        is_own = np.isin(voices, [r.speaker for r in lesson])
        sizes = [size for size in _VOCABULARIES if size < len(dataset.words)]
        for size in sizes:
            few = dataset.only(random.permutation(list(dataset.words))[:size].tolist())
            model, some = with_background(train_word_models(few, options)), few.words
            rehearsal = rehearsed(model, few)
            traits = {w: traits_of(model, w, some[w], rehearsal[w].evidence) for w in some}
            is_taught = np.isin(texts, list(some))
            chances = np.zeros(len(texts))
            in_company = np.pad(is_taught[pairs].any(axis=1), (len(texts) - _PAIRS, 0))
            chances += (1 - _TAUGHT_SHARE) * _IN_COMPANY_SHARE * in_company / in_company.sum()
            rest = ~is_taught & ~in_company, (1 - _TAUGHT_SHARE) * (1 - _IN_COMPANY_SHARE)
            for group, share in ((is_taught, _TAUGHT_SHARE), rest):
                own, other = group & is_fresh & is_own, group & is_fresh & ~is_own
                chances += share * _OWN_VOICE_SHARE * own / max(own.sum(), 1)
                chances += share * (1 - _OWN_VOICE_SHARE * own.any()) * other / other.sum()
            drawn = random.choice(len(texts), _TRIALS, p=chances / chances.sum())
            ranking = WordSearch(model, list(some)).ranked(
                model.acoustic.transformed(frames.picked(drawn))
            )
            winners = [words[0] for words in ranking.words]
            yield Trials(
                np.column_stack(ranking.evidence),
                np.array([traits[word] for word in winners]),
                texts[drawn] == winners,
                is_taught[drawn],
                is_own[drawn],
                np.full(_TRIALS, np.sqrt(size) / np.sqrt(sizes).sum()),
            )


def _test_frames(
    corpus: Sequence[Recording],
    pairs: Array,
    front_end: FeatureExtractor,
    random: np.random.Generator,
) -> Ragged:
    """Of the corpus, some of it in noise, then of noises alone, and then of the pairs of words."""
    rate, files = front_end.rate, ("bike.opus", "dishes.opus", "tap.opus")
    noises = [Recording(DATA / "corpora/noise" / f).read().resampled(rate).samples for f in files]
    clips: list[Clip] = [r.clip(r.read(), rate) for r in corpus]
    alter = Augmentation(rate, [], noises, speed=0, noise=1, decibels=(8, 25))
    clips[::_ALTERED_EVERY] = [alter(clip, random) for clip in clips[::_ALTERED_EVERY]]
    sounds = [clip.samples for clip in clips]
    for number, count in enumerate(random.integers(rate // 3, rate, _NOISES).tolist()):
        kinds = [excerpt(noises[number % 3], count, random), steady_noise(count, random)]
        kinds.append(clatter(count, rate, random) + 0.01 * kinds[1])
        sounds.append(0.05 * kinds[number // 3 % 3])
    sounds += [np.append(clips[one].samples, clips[other].samples) for one, other in pairs]
    return Ragged.joined(list(Workers().map(lambda s: front_end(Ragged.of(s)), chunks(sounds))))


def fit(trials: Trials, method: str) -> Calibration:
    signs, weights = 2.0 * trials.is_right - 1, trials.weights / trials.weights.sum()

    def regression(handicap: float) -> tuple[float, Calibration]:
        terms, traits = Evidence(*trials.evidence.T).terms(handicap), trials.traits
        # Only the encoder's scores are on one scale for every corpus; and it knows noise itself.
        unused = "aimlessness" if method == "encoder" else "background"
        terms[:, Evidence._fields.index(unused)] = 0
        cuts = terms.shape[1], terms.shape[1] + traits.shape[1]

        def loss(values: Floats) -> float:
            evidence, scale, threshold = np.split(values, cuts)
            log_odds = np.exp(traits @ scale) * (terms @ evidence) - traits @ threshold
            return float(_RIDGE * values @ values - weights @ log_expit(signs * log_odds))

        best = minimize(loss, np.zeros(cuts[1] + traits.shape[1]))
        parts = (part.tolist() for part in np.split(best.x.round(4), cuts))
        return best.fun, Calibration(handicap, *parts)

    return min(map(regression, _HANDICAPS))[1]


if __name__ == "__main__":
    main()
