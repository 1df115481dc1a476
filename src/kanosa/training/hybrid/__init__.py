"""The `hybrid` method: a neural network takes the place of a trained model's Gaussians."""

import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording
from kanosa.emissions import Softmax
from kanosa.errors import require
from kanosa.features import Encoder
from kanosa.features.tdnn import TdnnLayer
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.model.acoustic import AcousticModel
from kanosa.model.model import Model
from kanosa.training.altering import Noises
from kanosa.training.front_ends import front_end_for
from kanosa.training.hybrid.examples import Example, Maker
from kanosa.training.hybrid.plan import PLANS
from kanosa.training.options import TrainingOptions
from kanosa.workers import Workers

_LEAST_FRAMES_SEEN = 1_000_000
_PAUSE_MATRICES = 2  # They come first.


def require_trainer() -> None:
    require(
        find_spec("torch"),
        'training a hybrid needs PyTorch; in the clone, run: pip install ".[hybrid]"',
    )


def train_hybrid(
    teacher: Model, recordings: Sequence[Recording], options: TrainingOptions, workers: Workers
) -> Model:
    from kanosa.training.hybrid.network import Network, train_network

    kind, front_end = (
        options.features or "encoder",
        front_end_for(options, teacher.acoustic.front_end.rate),
    )
    plan, augment = (
        PLANS[kind],
        Noises.of(recordings, options).augmentation(teacher.acoustic.front_end.rate),
    )
    if kind == "fbank" and not options.noise:  # A small network cannot afford to learn much noise.
        augment = replace(
            augment, noise=0.3, reverberation=0.15, band_limiting=0.15, decibels=(5, 30)
        )
    copies = plan.copies if options.augment is None else options.augment

    def analyser(samples: Floats) -> Floats:
        sound = Sound(samples, teacher.acoustic.front_end.rate).resampled(front_end.rate)
        if isinstance(front_end, Encoder):
            return front_end.layers(sound.samples)
        return front_end(Ragged.of([sound.samples]))[0]

    examples = Maker(teacher, analyser, front_end.frame_seconds, augment, copies)(
        recordings, workers
    )
    states = teacher.acoustic.emissions.state_count
    counts = np.bincount(np.concatenate([example.states for example in examples]), minlength=states)
    epochs = options.epochs or max(plan.epochs, min(_LEAST_FRAMES_SEEN // int(counts.sum()), 30))
    centre, spread = _centre_and_spread(examples)
    train_network(network := Network(plan, centre, spread, states), examples, epochs, workers)
    projection, layers, matrix, biases = network.trained()
    if isinstance(front_end, Encoder):
        front_end = replace(front_end, centre=_halved(centre), projection=_halved(projection))
    shift = math.log(teacher.acoustic.front_end.frame_seconds / front_end.frame_seconds)
    priors = np.log((counts + 1) / (counts + 1).sum())
    acoustic = AcousticModel(
        front_end,
        _hurried(teacher.acoustic.transitions),
        Softmax(*map(_halved, (matrix, biases, priors))),
        counts.astype(np.float32),
        tuple(TdnnLayer(_halved(m), _halved(b), step) for m, b, step in layers),
    )
    return replace(
        teacher,
        kind=teacher.kind._replace(method="hybrid"),
        acoustic=acoustic,
        search=plan.search,
        durations={w: (max(m + shift, 0), s) for w, (m, s) in teacher.durations.items()},
    )


def _centre_and_spread(examples: Sequence[Example]) -> tuple[Floats, float]:
    some = examples[:: 1 + len(examples) // 300]
    sample = np.concatenate([example.frames[::5] for example in some]).astype(np.float32)
    return (centre := sample.mean(axis=0)), float((sample - centre).std())


def _halved(values: Floats) -> Floats:
    """As its file will hold them."""
    return values.astype(np.float16).astype(np.float32)


def _hurried(transitions: Transitions) -> Transitions:
    """At half the frame rate, a quick phone has fewer frames than states."""
    pauses = map(transitions.matrix, range(_PAUSE_MATRICES))
    others = (left_to_right(size, skips=1) for size in transitions.sizes[_PAUSE_MATRICES:])
    return Transitions.of([*pauses, *others], transitions.floor)
