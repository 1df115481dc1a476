import numpy as np
import pytest
import torch

import kanosa
from kanosa.arrays import Ragged, unit_rows
from kanosa.corpus import read_corpus
from kanosa.emissions import Posteriors, Softmax
from kanosa.features.tdnn import through
from kanosa.training.hybrid.network import Network
from kanosa.training.hybrid.plan import PLANS


@pytest.mark.parametrize("masks_bands", [True, False])
def test_numpy_runs_the_network_that_pytorch_trains(masks_bands):
    random = np.random.default_rng(0)
    frames = Ragged.of([random.normal(3, 2, (n, 10)).astype(np.float32) for n in (1, 4, 30)])
    plan = PLANS["encoder"]._replace(width=16, steps=(1, 3), bottleneck=8, masks_bands=masks_bands)
    network = Network(plan, frames.values.mean(axis=0), 2.0, 7)
    with torch.no_grad():
        for bias in network.biases:
            bias += torch.tensor(random.normal(0, 0.3, bias.shape))
    logits = network.logits(network.working_copy(), frames.values, frames.lengths)
    expected = logits.detach().float().log_softmax(1).numpy()

    projection, layers, matrix, biases = network.trained()
    if not masks_bands:
        frames = frames.with_values(
            unit_rows((frames.values - frames.values.mean(axis=0)) @ projection)
        )
    found = Softmax(matrix, biases, biases).log_posteriors(through(layers, frames).values)
    assert found == pytest.approx(expected, abs=0.1)  # PyTorch may use 16 bits.


def test_a_softmaxs_statistics_are_its_gradient():
    random = np.random.default_rng(0)
    frames, matrix = (random.normal(size=shape).astype(np.float32) for shape in ((9, 3), (4, 3)))
    owners, weights = random.integers(4, size=9), torch.tensor(matrix, requires_grad=True)
    logits = torch.tensor(frames) @ weights.T
    torch.nn.functional.cross_entropy(logits, torch.tensor(owners), reduction="sum").backward()
    sums = Softmax(matrix, np.zeros(4), np.zeros(4)).accumulate(
        frames, Posteriors.from_alignment(owners)
    )
    assert sums.sums[:, 1:] == pytest.approx(-weights.grad.numpy(), abs=1e-5)


@pytest.mark.parametrize("features", ["fbank", "encoder"])
def test_a_hybrid_hears_new_voices_after_saving(sentences, features, tmp_path):
    model = kanosa.train(sentences[0], method="hybrid", features=features, epochs=8, augment=0)
    model.save(tmp_path / "m.kanosa")
    loaded, test = kanosa.load(tmp_path / "m.kanosa"), read_corpus(sentences[1])
    assert loaded.recognize(test[0]) == model.recognize(test[0])
    assert kanosa.evaluate(loaded, test).word_errors.rate < 0.3


def test_the_jobs_do_not_change_a_network(sentences):
    options = {"features": "fbank", "epochs": 1, "augment": 1}
    one, three = (
        kanosa.train(read_corpus(sentences[0])[:20], jobs=n, **options).model for n in (1, 3)
    )
    assert np.array_equal(one.acoustic.emissions.matrix, three.acoustic.emissions.matrix)
