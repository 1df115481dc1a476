"""Fit the default calibrations: python -m recipes.calibration [FAMILY]...

The trials of all the families take about an hour and a half of one core.
"""

import json
import logging
import sys
from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from kanosa.arrays import Array
from kanosa.confidence.defaults import (
    DEFAULTS_FILE,
    NO_TYPICAL_FRAMES,
    read_defaults,
)
from kanosa.model.calibration import Calibration, GarbageSettings
from kanosa.workers import Workers
from recipes.calibration.collecting import PENALTIES, jobs_for
from recipes.calibration.fitting import (
    examples_of,
    false_alarm_law,
    fit_calibrator,
    least_gain,
    phrases_and_lone_words,
    unused_features,
)
from recipes.calibration.trials import PRIORS, Trial, of_task
from recipes.calibration.typical import typical_frame_names, typical_frames_named


def fitted(family: str, trials: Sequence[Trial]) -> Calibration:
    """Fit a family's calibration. Its typical frames are stored apart, by front end."""
    calibrators = {
        task: fit_calibrator(examples_of(of_task(trials, task)), unused_features(family))
        for task in PRIORS
    }
    if family.endswith("encoder words"):  # Other families' held-out trials are no better for it.
        parts = phrases_and_lone_words(of_task(trials, "utterance"))
        calibrators["utterance"], calibrators["lone word"] = map(fit_calibrator, parts)
    hits = of_task(trials, "hit")
    law = false_alarm_law(hits, calibrators["hit"])
    garbage = GarbageSettings(*PENALTIES[family], least_gain(hits, calibrators["hit"], law))
    return Calibration(NO_TYPICAL_FRAMES, garbage, law, calibrators)


def store(calibrations: dict[str, Calibration], typical: dict[str, Array]) -> None:
    """Replace these families and typical frames in the package's file, and keep the others."""
    settings, arrays = read_defaults()
    arrays = arrays | typical
    for family, calibration in calibrations.items():
        settings[family], own = calibration.stored()
        arrays |= {f"{family}.{name}": array for name, array in own.items() if array.size}
    safetensors.numpy.save_file(arrays, DEFAULTS_FILE, {"settings": json.dumps(settings)})
    read_defaults.cache_clear()


def main(families: Sequence[str]) -> None:
    """Make the typical frames, and then collect and fit each family's trials."""
    logging.disable(logging.WARNING)
    are_small = {family.startswith("small ") for family in families}
    for name in (each for each in typical_frame_names() if each.startswith("small ") in are_small):
        frames = typical_frames_named(name)._asdict().items()
        store({}, {f"{name}.{part}": own.astype(np.float16) for part, own in frames})
    for family in families:
        groups = Workers().map(lambda job: job(), jobs_for(family))
        store({family: fitted(family, [trial for group in groups for trial in group])}, {})


if __name__ == "__main__":
    main(sys.argv[1:] or list(PENALTIES))
