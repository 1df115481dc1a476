import struct

import numpy as np
import pytest

from kanosa.arrays import Ragged
from kanosa.audio.files import read_sound
from kanosa.errors import KanosaError
from kanosa.features import FrontEnd

BARE = {"energy": False, "delta_windows": (), "whole_period": True}
C0 = {"c0": True}
HTK_CASES = {
    "kinds/MFCC": {},
    "kinds/MFCC_E_D_A": {"energy": True, "delta_windows": (2, 2)},
    "kinds/MFCC_0_D_A_Z": C0 | {"delta_windows": (2, 2), "mean_removal": 1},
    "kinds/MFCC_0_D_A_T": C0 | {"delta_windows": (2, 2, 2)},
    "kinds/MFCC_E_Z": {"energy": True, "mean_removal": 1},
    "kinds/MFCC_E_0": C0 | {"energy": True},
    "kinds/FBANK": {"kind": "fbank"},
    "kinds/MELSPEC": {"kind": "melspec"},
    "options/band": C0 | {"low_hertz": 300, "high_hertz": 3400},
    "options/deltawindows": {"cepstra": 4, "delta_windows": (3, 1)},
    "options/simplediffs": {"cepstra": 4, "delta_windows": (2, 2), "simple_deltas": True},
    "options/doublefft": C0 | {"double_fft": True},
    "options/energy_scaled": {"energy": True, "energy_scale": 1.0, "silence_decibels": 20.0},
    "options/energy_unnormalised": {"energy": True, "normalise_energy": False},
    "options/energy_windowed": {"energy": True, "normalise_energy": False, "raw_energy": False},
    "options/plain": C0 | {"hamming": False, "preemphasis": 0.0, "lifter": 0},
    "options/usepower": C0 | {"power": True},
    "options/zmeansource": C0 | {"remove_dc": True},
}


def assert_matches_htk(audio, expected, settings):
    content = expected.read_bytes()
    (count,) = struct.unpack(">i", content[:4])
    sound = read_sound(audio)
    front_end = FrontEnd(sound.rate, **BARE | settings)
    frames = front_end(Ragged.of([sound.samples]))[0]
    reference = np.frombuffer(content, ">f4", offset=12).reshape(count, front_end.dimension)
    np.testing.assert_allclose(
        frames, reference, atol=1e-3, rtol=1e-4 * (front_end.kind == "melspec")
    )


@pytest.mark.parametrize("case", HTK_CASES)
@pytest.mark.parametrize(
    ("rate", "audio"), [("8k", "fsdd/7_jackson_0.wav"), ("16k", "an4/an251-fash-b.wav")]
)
def test_features_match_hcopy(shared, case, rate, audio):
    reference = shared / "htk-reference"
    folder, name = case.split("/")
    expected = reference / f"hcopy-{folder}" / "expected" / f"{name}.{rate}.htk"
    assert_matches_htk(reference / "audio" / audio, expected, HTK_CASES[case])


@pytest.mark.parametrize("rate", [11025, 22050, 44100, 48000])
@pytest.mark.parametrize(("name", "settings"), [("fbank", {"kind": "fbank"}), ("mfcc", C0)])
def test_features_match_hcopy_at_other_rates(shared, rate, name, settings):
    folder = shared / "htk-reference" / "hcopy-rates"
    assert_matches_htk(folder / f"{rate}.wav", folder / "expected" / f"{name}.{rate}.htk", settings)


@pytest.mark.parametrize("seed", range(5))
def test_a_recording_has_the_same_features_alone_and_in_a_batch(seed):
    random = np.random.default_rng(seed)
    lengths = random.permutation([0, 199, 200, 280, 360, *random.integers(500, 60_000, 4)])
    recordings = [random.normal(0, random.uniform(0.001, 0.3), length) for length in lengths]
    front_end = FrontEnd(8000, mean_removal=1)
    together = front_end(Ragged.of(recordings))
    assert together.lengths.tolist() == [max((length - 200) // 80 + 1, 0) for length in lengths]
    for samples, frames in zip(recordings, together, strict=True):
        np.testing.assert_allclose(front_end(Ragged.of([samples]))[0], frames, atol=1e-3)


def test_mean_and_variance_normalisation():
    noise = np.random.default_rng(0).normal(0, 0.1, 16_000)
    front_end = FrontEnd(16_000, c0=True, energy=False, mean_removal=1, normalise_variance=True)
    frames = front_end(Ragged.of([noise]))[0]
    assert frames.shape == (98, 39)
    np.testing.assert_allclose(frames[:, :13].mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(frames.std(axis=0), 1, atol=1e-4)


def test_digital_silence_gives_finite_features():
    front_end = FrontEnd(8000, mean_removal=1, normalise_variance=True)
    assert np.isfinite(front_end(Ragged.of([np.zeros(800)])).values).all()


@pytest.mark.parametrize(
    "settings", [{"shift_seconds": 0}, {"high_hertz": 5000}, {"cepstra": 40}, {"kind": "rasta"}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(KanosaError):
        FrontEnd(8000, **settings)
