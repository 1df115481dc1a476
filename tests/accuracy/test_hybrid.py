import platform
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import quick

import kanosa
from kanosa.arrays import Ragged, unit_rows
from kanosa.corpus import read_corpus
from kanosa.emissions import Posteriors, Softmax
from kanosa.features.tdnn import through
from kanosa.training.hybrid.muon import Muon
from kanosa.training.hybrid.network import TrainableTdnn, cpu_has_bfloat16
from kanosa.training.recipes.hybrid import HYBRID_RECIPES


@pytest.mark.parametrize("features", ["fbank", "encoder"])
def test_numpy_runs_the_network_that_pytorch_trains(features):
    random = np.random.default_rng(0)
    frames = Ragged.of([random.normal(3, 2, (n, 10)).astype(np.float32) for n in (1, 4, 30)])
    recipe = replace(HYBRID_RECIPES[features], width=16, steps=(1, 3), bottleneck=8)
    network = TrainableTdnn(recipe, frames.values.mean(axis=0), 2.0, 7)
    with torch.no_grad():
        for bias in network.biases:
            bias += torch.tensor(random.normal(0, 0.3, bias.shape))
    logits = network.logits(network.working_copy(), frames.values, frames.lengths)
    expected = logits.detach().float().log_softmax(1).numpy()

    projection, layers, matrix, biases = network.exported()
    if recipe.projection:
        frames = frames.with_values(
            unit_rows((frames.values - frames.values.mean(axis=0)) @ projection)
        )
    found = Softmax(matrix, biases, biases).log_posteriors(through(layers, frames).values)
    assert found == pytest.approx(expected, abs=0.1)  # PyTorch may use 16 bits.


def test_a_softmaxs_statistics_are_its_gradient():
    random = np.random.default_rng(0)
    frames, matrix = (random.normal(size=shape).astype(np.float32) for shape in ((9, 3), (4, 3)))
    states, weights = random.integers(4, size=9), torch.tensor(matrix, requires_grad=True)
    logits = torch.tensor(frames) @ weights.T
    torch.nn.functional.cross_entropy(logits, torch.tensor(states), reduction="sum").backward()
    sums = Softmax(matrix, np.zeros(4), np.zeros(4)).accumulate(
        frames, Posteriors.from_alignment(states)
    )
    assert sums.sums[:, 1:] == pytest.approx(-weights.grad.numpy(), abs=1e-5)


@pytest.mark.parametrize("shape", [(24, 8), (8, 24)])
def test_muon_steps_as_pytorchs_does(shape):
    random = np.random.default_rng(0)
    start = random.normal(size=shape).astype(np.float32)
    ours, theirs = (torch.tensor(start, requires_grad=True) for _ in range(2))
    optimisers = (
        Muon([ours], 0.1, 0.05, torch.float32),
        torch.optim.Muon([theirs], 0.1, 0.05, 0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
    )
    for gradient in random.normal(size=(3, *shape)).astype(np.float32):
        ours.grad, theirs.grad = torch.tensor(gradient), torch.tensor(gradient)
        for optimiser in optimisers:
            optimiser.step()
    change, expected = (each.detach().numpy() - start for each in (ours, theirs))
    assert np.linalg.norm(change - expected) < 0.03 * np.linalg.norm(expected)  # It uses 16 bits.


@pytest.mark.parametrize("features", ["fbank", "encoder"])
def test_a_hybrid_hears_new_voices_after_saving(sentences, features, tmp_path):
    options = {"features": features, "encoder": quick(features)["encoder"]}
    model = kanosa.train(sentences[0], method="hybrid", **options, epochs=8, augment=0)
    model.save(tmp_path / "m.kanosa")
    loaded, test = kanosa.load(tmp_path / "m.kanosa"), read_corpus(sentences[1])
    assert loaded.recognize(test[0]) == model.recognize(test[0])
    assert kanosa.evaluate(loaded, test).word_errors.rate < 0.3


QUICK = {"features": "fbank", "epochs": 1, "augment": 1}


def test_neither_jobs_nor_row_order_changes_a_network(sentences):
    corpus = read_corpus(sentences[0])[:20]
    one = kanosa.train(corpus, jobs=1, **QUICK).model
    three = kanosa.train(corpus[::-1], jobs=3, **QUICK).model
    assert np.array_equal(one.acoustic.emissions.matrix, three.acoustic.emissions.matrix)


def test_an_interrupted_hybrid_keeps_its_gaussians_and_pytorchs_threads(sentences, tmp_path):
    corpus, stages = read_corpus(sentences[0])[:20], set()
    options = QUICK | {"checkpoint": tmp_path / "m.checkpoint"}

    def interrupt(stage, done, total):
        if torch.get_num_threads() == 1:
            raise KeyboardInterrupt

    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with pytest.raises(KeyboardInterrupt):
            kanosa.train(corpus, progress=interrupt, jobs=2, **options)
        assert torch.get_num_threads() == 3
        resumed = kanosa.train(corpus, progress=lambda stage, *_: stages.add(stage), **options)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    assert stages == {"Reading", "Listening", "Training the network"}
    resumed.save(tmp_path / "resumed.kanosa")
    kanosa.train(corpus, **QUICK).save(tmp_path / "whole.kanosa")
    assert (tmp_path / "resumed.kanosa").read_bytes() == (tmp_path / "whole.kanosa").read_bytes()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the capability is x86's")
def test_pytorch_still_says_whether_the_processor_has_bfloat16():
    assert cpu_has_bfloat16() == torch.cpu.get_capabilities()["avx512_bf16"]
