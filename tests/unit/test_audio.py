import struct

import numpy as np
import pytest
import soundfile

from kanosa.audio.clips import NotAWordError, clip_word
from kanosa.audio.endpoints import find_speech
from kanosa.audio.files import read_sound
from kanosa.audio.sound import Sound
from kanosa.errors import KanosaError

RATE = 16_000
FORMS = [
    *[("wav", "WAV", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
    *[("wav", "WAV", "ULAW"), ("wav", "WAV", "ALAW"), ("WAV", "WAVEX", "PCM_24")],
    *[("flac", "FLAC", "PCM_16"), ("ogg", "OGG", "VORBIS"), ("opus", "OGG", "OPUS")],
    *[("mp3", "MP3", None), ("sph", "NIST", "PCM_16"), ("sph", "NIST", "ULAW")],
    *[
        ("aiff", "AIFF", "PCM_16"),
        ("au", "AU", "PCM_16"),
        ("w64", "W64", None),
        ("rf64", "RF64", None),
    ],
]


def tone(seconds, hertz=440, rate=RATE):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(("suffix", "container", "codec"), FORMS)
def test_every_form_gives_the_same_samples(tmp_path, suffix, container, codec, channels):
    path, expected = tmp_path / f"शब्द.{suffix}", tone(1)
    written = expected if channels == 1 else np.outer(expected, [1.5, 0.5])
    soundfile.write(path, written, RATE, codec, format=container)
    samples, rate = read_sound(path)
    assert (rate, samples.dtype, samples.shape) == (RATE, np.float32, expected.shape)
    assert np.std(samples - expected) < (0.04 if container in ("OGG", "MP3") else 0.01)


@pytest.mark.parametrize(("suffix", "container", "codec"), FORMS)
def test_a_truncated_file_is_refused(tmp_path, suffix, container, codec):
    path = tmp_path / f"cut.{suffix}"
    soundfile.write(
        path, np.random.default_rng(0).normal(0, 0.1, 4 * RATE), RATE, codec, format=container
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(KanosaError, match=f"cut.{suffix}: is truncated"):
        read_sound(path)


@pytest.mark.parametrize("codec", ["VORBIS", "OPUS"])
def test_an_ogg_file_may_end_in_a_tag_but_not_within_a_page(tmp_path, codec):
    noise = np.random.default_rng(0).normal(0, 0.1, 4 * RATE)
    soundfile.write(path := tmp_path / "cut.ogg", noise, RATE, codec)
    content = path.read_bytes()
    path.write_bytes(content + b"TAG".ljust(128, b"\0"))
    assert len(read_sound(path).samples) == len(noise)
    for length in (len(content) - 1, *(content.rfind(b"OggS") + n for n in (10, 28))):
        path.write_bytes(content[:length])
        with pytest.raises(KanosaError, match="is truncated"):
            read_sound(path)


def test_an_ogg_file_whose_last_page_is_not_marked_is_whole(tmp_path):
    """Some recorders write such files. Here, a whole last page is taken off."""
    noise = np.random.default_rng(0).normal(0, 0.1, 4 * RATE)
    soundfile.write(path := tmp_path / "open.ogg", noise, RATE)
    path.write_bytes(path.read_bytes().rpartition(b"OggS")[0])
    assert read_sound(path).samples == pytest.approx(soundfile.read(path)[0])


def test_a_flac_file_that_does_not_know_its_length_is_whole(tmp_path):
    path = tmp_path / "piped.flac"
    soundfile.write(path, tone(20), RATE)
    content = bytearray(path.read_bytes())
    content[22:42] = bytes(20)  # The sample count and the checksum.
    path.write_bytes(content)
    np.testing.assert_allclose(read_sound(path).samples, tone(20), atol=1e-4)


@pytest.mark.parametrize("loud_first", [True, False])
@pytest.mark.parametrize("padding", [b"", bytes(50)], ids=["plain", "padded"])
def test_an_mp3_without_its_length_tag_is_whole(tmp_path, loud_first, padding):
    path = tmp_path / "piped.mp3"
    halves = [np.random.default_rng(0).normal(0, 0.2, 44_100), np.zeros(44_100)]
    soundfile.write(path, np.concatenate(halves if loud_first else halves[::-1]), 44_100)
    content = path.read_bytes()
    path.write_bytes(padding + content[content.index(content[:2], content.index(b"LAME") + 36) :])
    assert read_sound(path).seconds == pytest.approx(2, abs=0.1)


def test_channels_in_opposite_phase_do_not_cancel():
    np.testing.assert_allclose(
        Sound.of(np.outer(tone(1), [1, -1]), RATE).samples, tone(1), atol=1e-6
    )


def test_a_segment_past_the_end_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(1), RATE)
    assert read_sound(tmp_path / "a.wav", 0.5, 1.2).seconds == 0.5
    with pytest.raises(KanosaError, match="ends before its segment"):
        read_sound(tmp_path / "a.wav", 0, 50)


def test_real_wav_and_sphere_variants_agree(shared):
    reference = shared / "htk-reference"
    variants = reference / "hcopy-wav-variants"
    clean = read_sound(variants / "pcm16.wav").samples
    for name in (
        "alaw",
        "extensible",
        "float32",
        "fmt18",
        "list_chunk",
        "mulaw",
        "pcm24",
        "pcm32",
        "pcm8",
    ):
        np.testing.assert_allclose(read_sound(variants / f"{name}.wav").samples, clean, atol=0.02)
    clean = read_sound(reference / "audio" / "fsdd" / "7_jackson_0.wav").samples
    for name in ("le.sph", "be.sph"):
        assert np.array_equal(read_sound(reference / "hcopy-sources" / name).samples, clean)


@pytest.mark.parametrize("claimed", [0xFFFF_FFFF, 0x7FFF_F000])
def test_a_wav_written_to_a_pipe_is_whole(tmp_path, claimed):
    path = tmp_path / "piped.wav"
    soundfile.write(path, tone(1), RATE)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", claimed)
    path.write_bytes(content)
    assert read_sound(path).seconds == 1


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.au", "a.raw"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "is empty"), (b"words " * 900, "is not WAV")],
)
def test_what_is_not_audio_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(KanosaError, match=f"{name}: .*{cause}"):
        read_sound(tmp_path / name)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([0.1, np.nan], RATE, "NaN"),
        ([np.inf], RATE, "NaN"),
        ([], RATE, "no samples"),
        ([0.1] * 7201, 1, "2 hours"),
    ],
)
def test_unusable_samples_are_named(tmp_path, samples, rate, cause):
    soundfile.write(tmp_path / "bad.wav", samples, rate, "FLOAT")
    with pytest.raises(KanosaError, match=f"bad.wav: .*{cause}"):
        read_sound(tmp_path / "bad.wav")


@pytest.mark.parametrize(
    "samples",
    [
        np.int16([0, 16384]),
        np.int32([0, 2**30]),
        np.uint8([128, 192]),
        [0, 16384],
        [[0, 0], [1.0, 0]],
    ],
)
def test_arrays_are_scaled_by_their_type(samples):
    assert Sound.of(samples, RATE).samples.tolist() == [0, 0.5]


@pytest.mark.parametrize("rate", [8_000, 11_025, 44_100, 96_000])
def test_resampling_keeps_a_tone(rate):
    resampled = Sound.of(tone(1, rate=rate), rate).resampled(RATE)
    np.testing.assert_allclose(resampled.samples[200:-200], tone(1)[200:-200], atol=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_endpoints_of_a_real_word_among_noise_hum_and_a_click(shared, seed):
    random = np.random.default_rng(seed)
    word, rate = read_sound(
        shared / "corpora/fsdd/audio" / f"{random.choice([0, 1, 9])}_jackson_{seed}.wav"
    )
    before, after = random.integers(rate, 3 * rate, 2)
    samples = np.pad(word, (before, after)) + random.normal(
        0, word.std() / 30, before + len(word) + after
    )
    samples += 0.2 + word.std() / 2 * tone(len(samples) / rate, 50, rate)
    samples[rate // 4] = 1
    start, end = find_speech(Sound.of(samples * random.uniform(0.1, 1), rate))
    assert start == pytest.approx(before / rate, abs=0.1)
    assert end == pytest.approx((before + len(word)) / rate, abs=0.15)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(RATE), "silent"),
        (np.full(RATE, 0.3), "silent"),
        (np.random.default_rng(0).normal(0, 0.002, RATE), "silent"),
        (tone(0.05), "too short"),
    ],
)
def test_recordings_without_a_word(samples, reason):
    with pytest.raises(NotAWordError, match=reason):
        clip_word(Sound.of(samples, RATE), RATE)
