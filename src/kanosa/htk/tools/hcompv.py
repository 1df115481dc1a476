"""Give every state of a model the variance, and perhaps the mean, of all the data."""

import numpy as np

from kanosa.htk.command import MODELS, Command, OptionTable
from kanosa.htk.errors import check
from kanosa.htk.model_reading import load_single
from kanosa.htk.observations import ObservationLoader
from kanosa.htk.single_model import SEGMENTS, save_single, segments
from kanosa.htk.system import System
from kanosa.htk.text import renamed, write_lines

NUMBER, ARGUMENTS = 2000, "hmm trainFiles..."
OPTIONS: OptionTable = {
    "f": ("f", "write vFloors, with this share of the variance"),
    "m": ("", "set the means too"),
    "o": ("s", "give the model this name"),
    "v": ("f", "the least variance"),
    **SEGMENTS,
    **MODELS,
}


def run(command: Command) -> None:
    """Give a model its flat start from the global mean and covariance, and write any floors."""
    (models, model), observations = load_single(command), ObservationLoader(command.config)
    check(not models.is_discrete, 2030, "a discrete model has no variances; start with HInit")
    system, size = System(models, [model]), sum(models.widths)
    count, sums, products = 0, np.zeros(size), np.zeros((size, size))
    for entry, data in segments(command, observations):
        frames = system.frames(entry, data, observations, 2050).astype(np.float64)
        count = count + len(frames)
        sums = sums + np.ones(len(frames)) @ frames
        products = products + frames.T @ frames
    check(count > 1, 2021, f"there are only {count} frames; give more files, or check -l")
    mean = sums / count
    covariance = products / count - np.outer(mean, mean)
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), command.get("v", 0.0)))
    check(
        covariance.diagonal().min() > 0,
        2021,
        "one of the values never varies; give a least variance with -v",
    )
    command.trace(f"{count} frames")

    floors, start = [], 0
    for stream, width in enumerate(models.widths):
        own, start = slice(start, start + width), start + width
        variances = covariance.diagonal()[own]
        for density in (state.streams[stream] for state in model.states):
            density.covariances[:] = (
                variances if density.covariances.ndim == 2 else covariance[own, own]
            )
            if command.has("m") or command.config.get("UPDATEMEANS", False):
                density.means[:] = mean[own]
        scaled = "".join(f" {value:e}" for value in command.get("f", 0.0) * variances)
        floors += [f"~v varFloor{stream + 1}", f"<Variance> {width}", scaled]
    save_single(command, models, model)
    if command.has("f"):
        write_lines(renamed("vFloors", command.get("M"), None), floors, 2011)
