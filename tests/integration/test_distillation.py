"""The recipe of the small encoder, on a tiny student and the bundled sample."""

import numpy as np
import pytest
import safetensors.numpy
import torch

from kanosa.audio.noises import clatter
from kanosa.features.encoder.runtime import session_for
from kanosa.features.encoder.spectrogram import MEL_FILTERS, mel_powers
from recipes.small_encoder import training
from recipes.small_encoder.__main__ import end_to_end
from recipes.small_encoder.examples import WORDS, ExampleMaker
from recipes.small_encoder.export import exported
from recipes.small_encoder.networks import Architecture, Outputs, Student
from recipes.small_encoder.pools import Pool
from recipes.small_encoder.real_speech import Speech

TINY = Architecture(width=32, hidden=64, depth=3, looking_ahead=(0, 2), output=24)


@pytest.fixture(scope="module")
def folder(sample, tmp_path_factory):
    (speech := tmp_path_factory.mktemp("distillation") / "speech").mkdir()
    takes, random = [take.read().samples for take in sample[0][::8]], np.random.default_rng(0)
    sources = dict.fromkeys([*training.SPEECH_SHARES, "held-out"], takes)
    sources |= dict.fromkeys(training.NOISE_SHARES, (clatter(99_000, 16_000, random),))
    for name, sounds in sources.items():
        safetensors.numpy.save_file(end_to_end(map(Speech, sounds)), speech / f"{name}.safetensors")
    filters = {"mel_filters": np.ascontiguousarray(MEL_FILTERS)}
    safetensors.numpy.save_file(filters, speech.parent / "teacher.safetensors")
    return speech.parent


def test_the_exported_network_computes_what_the_student_did(sample):
    torch.manual_seed(0)
    student, powers = Student(TINY, 8, 5), mel_powers(sample[1][0].read().samples)[:48]
    session = session_for(exported(student, [torch.tensor(powers[None])]))
    state = np.zeros(session.get_inputs()[1].shape, np.float32)
    frames = session.run(None, {"powers": powers, "state": state})[0][2 * student.delay :]
    expected = student.frames(torch.tensor(powers[None]))[0].detach().numpy()
    assert np.linalg.norm(frames - expected) < 0.05 * np.linalg.norm(expected)


def test_teacher_and_student_hear_the_same_moments(folder):
    torch.manual_seed(0)
    pools = (Pool(folder / "speech", {name: 1}) for name in ("an4", "clatter"))
    clean, heard, _, _ = ExampleMaker(*pools, torch.tensor(MEL_FILTERS))(24, WORDS)
    clean, heard = (own.sum(2).sqrt() / own.sum((1, 2)).sqrt()[:, None] for own in (clean, heard))
    likeness = [float((clean * heard.roll(lag, 1)).sum()) for lag in range(-3, 4)]
    assert np.argmax(likeness) == 3


def test_training_learns_and_goes_on_from_its_checkpoint(folder, monkeypatch, capsys):
    def teacher(powers):
        """Any function of the clean sound will do."""
        logs = (powers[:, ::2, ::10] / powers.amax((1, 2), keepdim=True) + 1e-6).log()
        return Outputs(torch.nn.functional.normalize(logs + 10, dim=2), logs[:, :, :5])

    monkeypatch.setattr(training, "Teacher", lambda *_: teacher)
    monkeypatch.setattr(training, "_WARM_UP", 1)
    trained = training.train(folder, TINY, steps=4, rows=2).state_dict()
    restored = training.train(folder, TINY, steps=4, rows=2).state_dict()
    assert all(torch.equal(trained[name], restored[name]) for name in trained)
    training.train(folder, TINY, steps=14, rows=2)
    first, second = capsys.readouterr().out.splitlines()
    assert (first[:6], second[:8]) == ("4 of 4", "14 of 14")
    assert float(second.split()[-2]) < float(first.split()[-2])
