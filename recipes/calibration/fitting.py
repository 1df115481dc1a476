"""Fitting a calibration to trials, by weighted maximum likelihood."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from kanosa.arrays import Array, Floats
from kanosa.confidence.features import FEATURE_NAMES, are_lone_words
from kanosa.model.calibration import Calibrator, FalseAlarmLaw
from recipes.calibration.trials import PRIORS, RUNNING_SPEECH, Trial

_FACTORS = 4
_STARTS = 2
# Taught words are sought in English talk, where those of other languages, or of synthetic voices,
# seldom raise an alarm. Counting their hours would promise too few.
_UNLIKE_THE_TALK = ("arabic", "synthetic")
_OUTLIERS = 0.005  # The share of each feature's values that is clipped, at each end.
_RIDGE = 3.0  # Over the number of right trials, so that more of them may fit more closely.
_NEAR_MISSES = ("one word changed", "more said", "less said")
_SIZE_EDGES = (1.5, 4, 10)  # They part the vocabularies into groups, by their number of words.
_LEAST_TRIALS = 4
_COMMAND_SECONDS = 1.2  # In a phrase no longer than this, every word is taken to matter.
_FALSE_ALARM_RATES = (0.2, 0.5, 1, 2, 5, 10)  # An hour. The trials are too few for lower ones.

FINER_FEATURES = FEATURE_NAMES[FEATURE_NAMES.index("is filtered") + 1 :]
"""These are made from the others. They help only with the utterances of taught encoder models."""


class Examples(NamedTuple):
    """Trials as arrays."""

    features: Floats
    is_right: Array
    weights: Floats


def examples_of(trials: Sequence[Trial]) -> Examples:
    """Weigh one task's trials so that each kind has its prior, whatever their numbers.

    Within a kind, a corpus counts by the square root of its number of trials.
    """
    priors, counts = PRIORS[trials[0].task], Counter((t.kind, t.source) for t in trials)
    roots = Counter[str]()
    for (kind, _), count in counts.items():
        roots[kind] += np.sqrt(count)
    hours = sum(trial.hours for trial in trials)

    def weight(trial: Trial) -> float:
        if trial.kind == RUNNING_SPEECH:
            return 1 / hours
        share = 1 / roots[trial.kind] / np.sqrt(counts[trial.kind, trial.source])
        return float(priors[trial.kind] * share * _gravity(trial))

    found = [trial for trial in trials if trial.features is not None]
    return Examples(
        np.array([trial.features for trial in found]),
        np.array([trial.is_right for trial in found]),
        np.array(list(map(weight, found))),
    )


def phrases_and_lone_words(trials: Sequence[Trial]) -> tuple[Examples, Examples]:
    """Part the utterances of taught models, and give each size of vocabulary the same priors.

    Cutting a model down turns most of its trials into something else. Left so, they would teach the
    calibrator that a model of few words is seldom spoken to. Those of one word are left so.
    """
    features, is_right, weights = examples_of(trials)
    found = [trial for trial in trials if trial.features is not None]
    is_lone = are_lone_words([trial.text for trial in found], features)
    kinds = np.array([trial.kind for trial in found])
    sizes = np.digitize(np.exp(features[:, FEATURE_NAMES.index("log choices")]), _SIZE_EDGES)
    balanced = weights.copy()
    for part, kind, size in product((is_lone, ~is_lone), set(kinds), groups := set(sizes) - {0}):
        of_kind = part & (kinds == kind) & (sizes > 0)
        if (cell := of_kind & (sizes == size)).sum() >= _LEAST_TRIALS:
            balanced[cell] *= weights[of_kind].sum() / weights[cell].sum() / len(groups)
    phrases, lone_words = (
        Examples(features[part], is_right[part], balanced[part]) for part in (~is_lone, is_lone)
    )
    return phrases, lone_words


def _gravity(trial: Trial) -> float:
    """Discount a near miss of a long sentence, most of whose words can change without harm."""
    if trial.task != "utterance" or trial.kind not in _NEAR_MISSES or trial.features is None:
        return 1.0
    seconds = np.exp(trial.features[FEATURE_NAMES.index("log seconds")])
    return float(min(_COMMAND_SECONDS / seconds, 1))


def fit_calibrator(examples: Examples, unused: Sequence[str] = ()) -> Calibrator:
    """Fit a product of logistic factors. The `unused` features get no weight."""
    features, is_right, weights = examples
    bounds = np.quantile(features, (_OUTLIERS, 1 - _OUTLIERS), axis=0)
    bounds[0, FEATURE_NAMES.index("inverse root of takes")] = 0  # Its trend does go on.
    features = features.clip(*bounds)
    weights, ridge = weights / weights[is_right].sum(), _RIDGE / is_right.sum()
    centre, spread = features[is_right].mean(axis=0), features[is_right].std(axis=0)
    is_used = (spread > 1e-6) & ~np.isin(FEATURE_NAMES, unused)
    scale = is_used / np.maximum(spread, 1e-6)
    inputs = np.column_stack(((features - centre) * scale, np.ones(len(features))))

    def loss(flat: Floats) -> tuple[float, Floats]:
        matrix = flat.reshape(-1, _FACTORS)
        scores = inputs @ matrix
        log_p = np.minimum(log_expit(scores).sum(axis=1), -1e-12)
        not_p = -np.expm1(log_p)
        total = -weights @ np.where(is_right, log_p, np.log(not_p))
        slopes = weights * np.where(is_right, -1, np.exp(log_p) / not_p)
        gradient = inputs.T @ (slopes[:, None] * expit(-scores))
        gradient[:-1] += 2 * ridge * matrix[:-1]
        return total + ridge * np.square(matrix[:-1]).sum(), gradient.ravel()

    random, fits = np.random.default_rng(0), []
    for _ in range(_STARTS):
        start = random.normal(0, 0.2, (inputs.shape[1], _FACTORS))
        start[-1] = 2
        fits.append(
            minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 300})
        )
    matrix = min(fits, key=lambda fit: fit.fun).x.reshape(-1, _FACTORS)
    scaled = matrix[:-1] * scale[:, None]
    return Calibrator(scaled, matrix[-1] - centre @ scaled, bounds)


def false_alarm_law(hits: Sequence[Trial], calibrator: Calibrator) -> FalseAlarmLaw:
    """Fit a line to the log of the rate of false alarms in running speech, by their log odds."""
    talk = [trial for trial in hits if trial.kind == RUNNING_SPEECH]
    talk = [trial for trial in talk if not trial.source.startswith(_UNLIKE_THE_TALK)]
    hours = sum(trial.hours for trial in talk)
    features = np.array([trial.features for trial in talk if trial.features is not None])
    log_odds = np.sort(calibrator.log_odds(features))[::-1]
    ranks = np.ceil(np.array(_FALSE_ALARM_RATES) * hours).astype(int)
    slope, intercept = np.polyfit(np.log(ranks / hours), log_odds[ranks - 1], 1)
    return FalseAlarmLaw(float(-intercept / slope), float(1 / slope))


def least_gain(hits: Sequence[Trial], calibrator: Calibrator, law: FalseAlarmLaw) -> float:
    """Return a gain that nearly all true hits reach, of those that pass a lenient threshold."""
    right = [trial for trial in hits if trial.is_right and trial.features is not None]
    log_odds = calibrator.log_odds(np.array([trial.features for trial in right]))
    passed = log_odds > law.threshold(max(_FALSE_ALARM_RATES))
    return float(np.quantile(np.array([trial.gain for trial in right])[passed], 0.002))


def unused_features(family: str) -> list[str]:
    """Name the features that would not carry over from the trials to users' own models."""
    # Only the encoder's cosines mean the same in every model.
    return [*FINER_FEATURES, *["garbage score"] * (not family.endswith("encoder words"))]
