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


@pytest.fixture(scope="module")
def large(sample):
    return kanosa.train(sample[0][:48:6])


def test_frames_match_the_reference_implementation_on_30_padded_seconds(sample):
    reference = np.load(Path(__file__).with_name("whisper_reference.npz"))
    samples = sample[1][0].read().samples
    mels = reference["mels"][:-1]  # The last window reaches into the padding.
    assert log_mels(samples)[: len(mels), ::4] == pytest.approx(mels, abs=2e-3)
    theirs, ours = reference["frames"].astype(float), encoded(samples, "large")[:, ::8]
    cosines = np.vecdot(*(unit_rows(each - theirs.mean(axis=0)) for each in (theirs, ours)))
    assert cosines.mean() > 0.87  # The memory and the 8 bits each take a little.


def test_words_are_taught_to_the_encoder_by_default_and_saved_whole(large, sample, tmp_path):
    large.save(tmp_path / "m.kanosa")
    loaded = kanosa.load(tmp_path / "m.kanosa")
    assert (loaded.model.kind.method, loaded.model.acoustic.front_end.size) == ("encoder", "large")
    assert list(loaded.recognize_all(sample[1][::9])) == list(map(large.recognize, sample[1][::9]))


def test_loudness_does_not_matter(large, sample):
    samples, rate = sample[1][0].read()
    loud, quiet = (large.recognize((gain * samples, rate)) for gain in (1, 1 / 32))
    assert quiet.text == loud.text
    assert quiet.confidence == pytest.approx(loud.confidence, abs=0.02)


def test_weights_come_from_a_folder_and_others_are_refused(large, sample, tmp_path):
    large.save(path := tmp_path / "m.kanosa")
    real = Path(hf_hub_download(WHISPER.name, "model.safetensors", revision=WHISPER.revision))
    word = sample[1][0]
    assert kanosa.load(path, weights=real.parent).recognize(word) == large.recognize(word)
    with pytest.raises(KanosaError, match="does not exist; the folder should hold the model"):
        kanosa.load(path, weights=tmp_path).recognize(word)
    other = {"model.encoder.conv1.bias": np.ones(768, np.float32)}
    safetensors.numpy.save_file(other, tmp_path / "model.safetensors")
    with pytest.raises(KanosaError, match="holds other weights"):
        kanosa.load(path, weights=tmp_path).recognize(word)


def test_a_model_file_cannot_choose_what_is_downloaded(large, sample):
    front_end = replace(
        large.model.acoustic.front_end, pretrained=WHISPER._replace(name="some/other")
    )
    with pytest.raises(KanosaError, match="needs other weights of some/other"):
        kanosa.Recognizer(large.model.with_acoustic(front_end=front_end)).recognize(sample[1][0])


def test_offline_all_works_but_the_large_encoder_until_it_is_carried_there(
    word_folders, large, tmp_path
):
    def run(*arguments, home=tmp_path / "hub"):
        offline = {"HF_HOME": str(home), "HF_HUB_OFFLINE": "1"} if home else {}
        command, variables = (
            [sys.executable, "-m", "kanosa", *map(str, arguments)],
            os.environ | offline,
        )
        return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)

    take = next(word_folders.glob("*/0.wav"))
    assert run("train", word_folders, "-o", "m.kanosa", "--encoder=small").returncode == 0
    assert take.parent.name in run("recognize", "m.kanosa", take).stdout
    assert run("spot", "en", take, "-k", "dragon", "--encoder=small").returncode == 0
    assert not (tmp_path / "hub").exists()

    large.save(tmp_path / "large.kanosa")
    failed = run("recognize", "large.kanosa", take)
    assert failed.returncode == 1
    assert "kanosa weights" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert run("weights", "stick", home=None).returncode == 0
    (carried,) = (tmp_path / "stick").iterdir()
    assert carried.stat().st_size < 90e6
    assert take.parent.name in run("recognize", "large.kanosa", take, "--weights", "stick").stdout
    with carried.open("r+b") as file:
        file.seek(40_000_000)
        file.write(b"a few wrong bytes")
    assert "damaged" in run("recognize", "large.kanosa", take, "--weights", "stick").stderr


def test_a_model_keeps_its_encoder_and_the_bundled_one_has_both(taught, large, tmp_path):
    def size(*arguments, **options):
        return kanosa.load(*arguments, **options).model.acoustic.front_end.size

    assert size("en", encoder="small") == "small"
    assert size("en") == size("en", tmp_path) == "large"
    taught.save(small := tmp_path / "small.kanosa")
    large.save(tmp_path / "large.kanosa")
    assert (size(small, tmp_path), size(tmp_path / "large.kanosa")) == ("small", "large")
    with pytest.raises(KanosaError, match=r"small\.kanosa: was trained with the small encoder"):
        size(small, encoder="large")
    with pytest.raises(KanosaError, match="was trained with no encoder"):
        size("en-gmm", encoder="small")
    with pytest.raises(KanosaError, match="weights go with the large encoder"):
        size("en", tmp_path, encoder="small")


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
    model = kanosa.train(sentences[0], encoder="small")
    assert (model.model.kind.method, bool(model.model.ngram)) == ("encoder", True)
    assert kanosa.evaluate(model, sentences[1]).word_errors.rate < 0.1
