"""The last stage of a hybrid: a neural network takes the place of a trained model's Gaussians.

The network gives P(state | frames). Divided by the prior P(state), that is a likelihood but for a
factor that all states share, so every graph works unchanged (Bourlard and Morgan, 1994).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from kanosa.arrays import Floats
from kanosa.corpus import Recording
from kanosa.emissions import Softmax
from kanosa.errors import require
from kanosa.features import Encoder
from kanosa.features.tdnn import TdnnLayer
from kanosa.hmm.initial import AlignedFrames
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.model.acoustic import AcousticModel
from kanosa.model.model import Model
from kanosa.training.front_ends import front_end_for
from kanosa.training.hybrid.examples import make_examples
from kanosa.training.options import TrainingOptions
from kanosa.training.recipes.hybrid import HYBRID_RECIPES
from kanosa.training.topology import PAUSE_MATRICES
from kanosa.workers import Workers

_SAMPLED_EXAMPLES, _SAMPLE_STRIDE = 300, 5  # Plenty for a mean and a standard deviation.


def require_pytorch() -> None:
    """Raise KanosaError, before any long work, if PyTorch is not installed."""
    require(
        find_spec("torch"),
        'training a hybrid needs PyTorch; in the clone, run: pip install ".[hybrid]"',
    )


def train_hybrid(
    gmm: Model, recordings: Sequence[Recording], options: TrainingOptions, workers: Workers
) -> Model:
    """Return a hybrid with the Gaussian model's states, trained on its alignment of recordings."""
    from kanosa.training.hybrid.network import TrainableTdnn
    from kanosa.training.hybrid.optimisation import train_network

    recipe = HYBRID_RECIPES[options.features or "encoder"]
    if options.augment is not None:
        recipe = replace(recipe, copies=options.augment)
    front_end = front_end_for(options, gmm.acoustic.front_end.rate)
    examples = make_examples(gmm, recordings, front_end, recipe, options.noise, workers)

    states = gmm.acoustic.emissions.state_count
    counts = np.bincount(np.concatenate([each.alignment for each in examples]), minlength=states)
    needed = min(recipe.least_frames_seen // int(counts.sum()), recipe.most_epochs)
    recipe = replace(recipe, epochs=options.epochs or max(recipe.epochs, needed))
    centre, spread = _centre_and_spread(examples)
    network = TrainableTdnn(recipe, centre, spread, states)
    train_network(network, examples, recipe, workers)

    projection, layers, matrix, biases = network.exported()
    if isinstance(front_end, Encoder):
        front_end = replace(front_end, centre=rounded(centre), projection=rounded(projection))
    log_priors = np.log((counts + 1) / (counts + 1).sum())
    acoustic = AcousticModel(
        front_end,
        _with_skips(gmm.acoustic.transitions),
        Softmax(rounded(matrix), rounded(biases), rounded(log_priors)),
        counts.astype(np.float32),
        tuple(TdnnLayer(rounded(own), rounded(bias), step) for own, bias, step in layers),
    )
    # Durations are logs of numbers of frames, and the new frames are longer.
    shift = math.log(gmm.acoustic.front_end.frame_seconds / front_end.frame_seconds)
    durations = {word: (max(mean + shift, 0), sd) for word, (mean, sd) in gmm.durations.items()}
    kind = gmm.kind._replace(method="hybrid")
    return replace(gmm, kind=kind, acoustic=acoustic, search=recipe.search, durations=durations)


def _centre_and_spread(examples: Sequence[AlignedFrames]) -> tuple[Floats, float]:
    some = examples[:: 1 + len(examples) // _SAMPLED_EXAMPLES]
    sample = np.concatenate([each.frames[::_SAMPLE_STRIDE] for each in some]).astype(np.float32)
    centre = sample.mean(axis=0)
    return centre, float((sample - centre).std())


def rounded(values: Floats) -> Floats:
    """Round to float16, as the model's file will, so that saving changes no result."""
    return values.astype(np.float16).astype(np.float32)


def _with_skips(transitions: Transitions) -> Transitions:
    """Let units skip a state. At half the frame rate, a quick phone has too few frames."""
    pauses = map(transitions.matrix, range(PAUSE_MATRICES))
    others = (left_to_right(size, skips=1) for size in transitions.sizes[PAUSE_MATRICES:])
    return Transitions.of([*pauses, *others], transitions.floor)
