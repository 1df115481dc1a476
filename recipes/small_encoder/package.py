"""Reading the teacher out of the package, and writing the student into it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from scipy.cluster.vq import kmeans2

from kanosa.arrays import Array, Floats, unit_rows
from kanosa.emissions import Softmax
from kanosa.encoder_sizes import EncoderSize
from kanosa.features.encoder import Basis, Encoder, bundled_basis, pretrained_of, small
from kanosa.features.encoder.spectrogram import MEL_FILTERS, RATE
from kanosa.features.encoder.weights import save_network
from kanosa.features.tdnn import TdnnLayer
from kanosa.model.bundled import located
from kanosa.model.storage import load_model, save_model
from kanosa.training import hybrid
from recipes.encoder_basis.__main__ import TYPICAL_PAUSES, TYPICAL_SPEECH, save_basis
from recipes.small_encoder.examples import Examples
from recipes.small_encoder.export import exported
from recipes.small_encoder.networks import Student, Tdnn

_BATCHES_FOR_SCALES = 4


def teacher_arrays() -> dict[str, Array]:
    """Return all that `Teacher` needs, and the mel filters."""
    with tempfile.TemporaryDirectory() as scratch:
        graph = onnx.load(save_network(Path(scratch), None)).graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    basis, english = bundled_basis("large"), load_model(located("en", "large")).acoustic
    assert isinstance(english.front_end, Encoder)
    assert isinstance(english.emissions, Softmax)
    arrays |= {"centre": basis.centre, "projection": basis.projection, "mel_filters": MEL_FILTERS}
    arrays |= {"en_centre": english.front_end.centre, "en_projection": english.front_end.projection}
    arrays["en_steps"] = np.array([layer.step for layer in english.layers])
    last = TdnnLayer(english.emissions.matrix.T, english.emissions.biases, 0)
    for number, (matrix, bias, _) in enumerate((*english.layers, last)):
        arrays |= {f"en_matrix{number}": matrix, f"en_bias{number}": bias}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def install(student: Student, examples: Sequence[Examples]) -> None:
    """Replace the package's small encoder, its basis and the model `en`."""
    assert student.delay == small.DELAY_STEPS
    inputs = [each.heard for each in examples[:_BATCHES_FOR_SCALES]]
    small.NETWORK_FILE.write_bytes(exported(student, inputs))
    small.digest.cache_clear()
    save_basis(_basis(student, examples), "small")
    _save_english(student)


def _basis(student: Student, examples: Sequence[Examples]) -> Basis:
    """Return the student's own projection, with its typical frames of speech and of pauses."""
    with torch.no_grad():
        frames = torch.cat([student(each.heard).words for each in examples]).cpu().numpy()
    weights = torch.cat([each.weights for each in examples]).cpu().numpy()[:, : frames.shape[1]]
    random = np.random.default_rng(0)

    def typical(chosen: Array, count: int) -> Floats:
        return unit_rows(kmeans2(frames[chosen], count, minit="points", rng=random)[0])

    return Basis(
        np.zeros(small.SIZE, np.float32),
        rounded(student.words.weight.T),
        typical(weights == 1, TYPICAL_SPEECH),
        typical((weights > 0) & (weights < 1), TYPICAL_PAUSES),
    )


def _save_english(student: Student) -> None:
    """Give the large English model's states and lexicon to the student's English head."""
    large = load_model(located("en", "large"))
    assert isinstance(large.acoustic.emissions, Softmax)
    front_end, layers = hybrid_parts(student.english, "small", np.zeros(small.SIZE, np.float32))
    matrix, biases = rounded(student.states.weight), rounded(student.states.bias)
    emissions = Softmax(matrix, biases, large.acoustic.emissions.log_priors)
    model = large.with_acoustic(front_end=front_end, layers=layers, emissions=emissions)
    save_model(model, located("en", "small"))


def hybrid_parts(
    network: Tdnn, size: EncoderSize, centre: Floats
) -> tuple[Encoder, tuple[TdnnLayer, ...]]:
    """Return a network that was trained over an encoder as a model's front end and layers."""
    projection = rounded(network.projection.weight.T)
    gains = [projection.shape[1] ** 0.5, *[1] * len(network.layers[1:])]
    layers = (
        TdnnLayer(rounded(gain * layer.weight.T), rounded(layer.bias), step)
        for layer, gain, step in zip(network.layers, gains, network.steps, strict=True)
    )
    return Encoder(RATE, pretrained_of(size), centre, projection), tuple(layers)


def rounded(values: torch.Tensor) -> Floats:
    """Round to float16, as the model's file will."""
    return hybrid.rounded(values.detach().cpu().contiguous().numpy())
