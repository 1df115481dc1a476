"""The pretrained front end, its weights, and its emissions."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import hf_hub_download
from scipy.stats import vonmises_fisher

import kanosa
from kanosa.arrays import unit_rows
from kanosa.emissions import Posteriors, VonMisesFisher
from kanosa.errors import KanosaError
from kanosa.features.encoder import encoded
from kanosa.features.encoder.spectrogram import log_mels
from kanosa.features.encoder.weights import WHISPER


def test_frames_match_the_reference_implementation_on_30_padded_seconds(sample):
    reference = np.load(Path(__file__).with_name("whisper_reference.npz"))
    samples = sample[1][0].read().samples
    mels = reference["mels"][:-1]  # The last window reaches into the padding.
    assert log_mels(samples)[: len(mels), ::4] == pytest.approx(mels, abs=2e-3)
    theirs, ours = reference["frames"].astype(float), encoded(samples, WHISPER)[:, ::8]
    cosines = np.vecdot(*(unit_rows(each - theirs.mean(axis=0)) for each in (theirs, ours)))
    assert cosines.mean() > 0.87  # The memory and the 8 bits each take a little.


def test_words_are_taught_to_the_encoder_by_default_and_saved_whole(taught, sample, tmp_path):
    taught.save(tmp_path / "m.kanosa")
    loaded = kanosa.load(tmp_path / "m.kanosa")
    assert (loaded.model.kind.method, loaded.model.acoustic.front_end.pretrained) == (
        "encoder",
        WHISPER,
    )
    assert list(loaded.recognize_all(sample[1][::9])) == list(map(taught.recognize, sample[1][::9]))


def test_loudness_does_not_matter(taught, sample):
    samples, rate = sample[1][0].read()
    loud, quiet = (taught.recognize((gain * samples, rate)) for gain in (1, 1 / 32))
    assert quiet.text == loud.text
    assert quiet.confidence == pytest.approx(loud.confidence, abs=0.02)


def test_weights_come_from_a_folder_and_others_are_refused(taught, sample, tmp_path):
    taught.save(path := tmp_path / "m.kanosa")
    real = Path(hf_hub_download(WHISPER.name, "model.safetensors", revision=WHISPER.revision))
    word = sample[1][0]
    assert kanosa.load(path, weights=real.parent).recognize(word) == taught.recognize(word)
    with pytest.raises(KanosaError, match="does not exist; it should be the model"):
        kanosa.load(path, weights=tmp_path).recognize(word)
    other = {"model.encoder.conv1.bias": np.ones(768, np.float32)}
    safetensors.numpy.save_file(other, tmp_path / "model.safetensors")
    with pytest.raises(KanosaError, match="holds other weights"):
        kanosa.load(path, weights=tmp_path).recognize(word)


def test_a_model_file_cannot_choose_what_is_downloaded(taught, sample):
    front_end = replace(
        taught.model.acoustic.front_end, pretrained=WHISPER._replace(name="some/other")
    )
    with pytest.raises(KanosaError, match="needs some/other"):
        kanosa.Recognizer(taught.model.with_acoustic(front_end=front_end)).recognize(sample[1][0])


def test_offline_the_error_names_gmm_and_the_demo_still_runs(word_folders, tmp_path):
    def run(*arguments):
        variables = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
        command = [sys.executable, "-m", "kanosa", *map(str, arguments)]
        return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)

    failed = run("train", word_folders, "-o", "m.kanosa")
    assert failed.returncode == 1
    assert "--method gmm" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert run("demo").returncode == 0


def test_the_runtime_is_told_not_to_report_before_it_loads():
    """The program stops at that import, so that a failure could send nothing."""
    program = (
        "import os, sys\n"
        "class Finder:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'onnxruntime':\n"
        "            sys.exit(os.environ.get('ORT_DISABLE_TELEMETRY') != '1')\n"
        "os.environ.pop('ORT_DISABLE_TELEMETRY', None); sys.meta_path.insert(0, Finder())\n"
        "import kanosa.features.encoder.network; sys.exit(2)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_directions_score_and_learn_as_von_mises_fisher_densities_do():
    random = np.random.default_rng(0)
    means = unit_rows(random.normal(size=(3, 5)))
    frames = vonmises_fisher(means[0], 9).rvs(400, random_state=random).astype(np.float32)
    emissions = VonMisesFisher(means, [1, 2], 9)
    densities = np.array(
        [vonmises_fisher(mean, 9).logpdf(unit_rows(frames.astype(float))) for mean in means]
    )
    gaps = emissions.log_scores(frames, np.arange(2)).T - [densities[0], densities[1:].max(axis=0)]
    assert np.ptp(gaps) < 1e-4

    statistics = np.zeros(emissions.statistics_shape)
    own = emissions.accumulate(frames, Posteriors.from_alignment(np.zeros(400, int)))
    statistics[own.rows] = own.sums
    expected = [vonmises_fisher.fit(unit_rows(frames.astype(float)))[0], *means[1:]]
    assert emissions.updated(statistics).means == pytest.approx(np.array(expected), abs=1e-5)


def test_connected_words_train_on_the_encoder(sentences):
    model = kanosa.train(sentences[0])
    assert (model.model.kind.method, bool(model.model.ngram)) == ("encoder", True)
    assert kanosa.evaluate(model, sentences[1]).word_errors.rate < 0.1
