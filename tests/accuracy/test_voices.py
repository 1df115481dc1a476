"""Vocal tract normalisation and adaptation."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from click.testing import CliRunner
from scipy.optimize import minimize
from scipy.stats import norm

import kanosa
from benchmarks.data import FSDD, take_number
from benchmarks.strings import DIGIT_LOOP
from kanosa.adaptation import methods as adaptation
from kanosa.arrays import Ragged
from kanosa.cli import cli
from kanosa.corpus import read_corpus
from kanosa.emissions import Gaussians
from kanosa.emissions.transforms import CmllrEstimator, applied, mean_transform
from kanosa.errors import KanosaError
from kanosa.features import FrontEnd
from kanosa.features.warping import unwarping, warped_by
from kanosa.training.personalising import personal_model
from kanosa.workers import Workers

FORMS = pytest.mark.parametrize("form", ["feature", "model"])


@pytest.fixture(scope="module")
def spoken(shared):
    return read_corpus(shared / "corpora/an4/test.csv")


def higher(recording, ratio):
    samples, rate = recording.read()
    return soxr.resample(samples, rate * ratio, rate), rate


def test_unwarping_cepstra_is_like_using_the_plain_filters(sample):
    front_end = FrontEnd(16_000, c0=True)
    takes = Ragged.of([r.read().samples for r in sample[1][::9]])
    plain, warped = front_end(takes).values, warped_by(front_end, 0.84)(takes).values
    before, after = (
        np.std(each - plain, axis=0) for each in (warped, warped @ unwarping(front_end, 0.84))
    )
    assert (after[:8] < 0.6 * before[:8]).all()
    assert unwarping(front_end, 1) == pytest.approx(np.eye(front_end.dimension), abs=1e-4)


@FORMS
def test_the_factor_follows_a_planted_change_of_throat(an4, spoken, form):
    listener = an4.expecting(vtln=form)
    usual, small = (
        np.array([listener.recognize(higher(r, ratio)).warp for r in spoken[::10]])
        for ratio in (1, 1.2)
    )
    assert np.median(usual) == pytest.approx(1, abs=0.05)
    assert np.median(small / usual) == pytest.approx(1 / 1.2, abs=0.06)


@FORMS
def test_warping_helps_real_children(an4, shared, form):
    children = read_corpus(shared / "corpora/speechocean/child-digits.csv")[::2]
    off, on = (
        kanosa.evaluate(an4.expecting(rules=DIGIT_LOOP, vtln=own), children).word_errors.errors
        for own in ("off", form)
    )
    assert on < 0.9 * off


@FORMS
@pytest.mark.parametrize("method", ["gmm", "vq"])
def test_single_words_can_be_warped_too(sample, method, form):
    model, test = kanosa.train(sample[0], method=method), sample[1][::2]

    def right(**options):
        listener = model.expecting(strictness=0, **options)
        return sum(listener.recognize(higher(r, 1.3)).text == r.text for r in test)

    assert right(vtln=form, warp=0.76) > right()


def test_a_warped_model_is_made_once_and_leaves_the_front_end(an4):
    decoder = an4.expecting(vtln="model").decoder
    assert decoder.at_warp(0.8) is decoder.at_warp(0.8)
    assert decoder.at_warp(0.8).model.acoustic.front_end is an4.model.acoustic.front_end


def test_a_speaker_gets_one_factor_and_a_stream_settles(an4, spoken):
    own = [r for r in spoken if r.speaker == spoken[0].speaker]
    (factor,) = {r.warp for r in an4.expecting(warp="speaker").recognize_all(own)}
    pause = np.random.default_rng(0).normal(0, own[0].read().samples[:1500].std(), 24_000)
    stream = an4.stream(16_000, pause=1.2)
    warps = [r.warp for r in stream.results(c for r in own for c in (r.read().samples, pause))]
    assert np.abs(np.array(warps[-5:]) - factor).max() < 0.041
    assert an4.expecting(warp=0.9).recognize(own[0]).as_json()["warp"] == 0.9


@pytest.mark.parametrize(
    "options", [{"vtln": "both"}, {"warp": 3}, {"warp": "x"}, {"vtln": "off", "warp": 0.9}]
)
def test_impossible_warps_are_refused(model_file, options):
    with pytest.raises(KanosaError):
        kanosa.load(model_file).expecting(**options)


def test_the_encoder_says_that_it_needs_no_warp(taught):
    with pytest.raises(KanosaError, match="encoder"):
        taught.expecting(vtln="feature")


@pytest.fixture(scope="module")
def toy():
    random = np.random.default_rng(0)
    emissions = Gaussians(random.normal(0, 3, (12, 2)), random.uniform(0.3, 2, (12, 2)))
    owners = random.integers(12, size=500)
    frames = emissions.sample(owners, random) @ [[1.2, 0.3], [-0.2, 0.8]] + [1, -2]
    return emissions, frames, owners


@pytest.mark.parametrize("constrained", [False, True])
def test_transforms_are_those_that_an_optimiser_finds(toy, constrained):
    emissions, frames, owners = toy
    means, spreads = emissions.means[owners], np.sqrt(emissions.covariances[owners])

    def loss(values):
        bias, matrix = values.reshape(2, 3)[:, 0], values.reshape(2, 3)[:, 1:]
        if not constrained:
            return -norm.logpdf(frames, means @ matrix.T + bias, spreads).sum()
        jacobian = len(frames) * np.linalg.slogdet(matrix).logabsdet
        return -norm.logpdf(frames @ matrix.T + bias, means, spreads).sum() - jacobian

    collector = CmllrEstimator(emissions) if constrained else emissions
    statistics = adaptation.AdaptationData(frames, owners).statistics(collector)
    if constrained:
        found = collector.transform(statistics, [2])
    else:
        found = mean_transform(emissions, statistics, np.ones(12, bool), [2])
    assert found.ravel() == pytest.approx(minimize(loss, np.eye(2, 3, 1).ravel()).x, abs=1e-3)


def test_the_prior_alone_changes_nothing(toy):
    constrained = CmllrEstimator(toy[0])
    unchanged = constrained.transform(constrained.expected_statistics(np.arange(1.0, 13)), [2])
    assert applied(unchanged, toy[1]) == pytest.approx(toy[1], abs=1e-6)


@pytest.fixture(scope="module")
def newcomer(shared):
    """Others' takes, three of each digit by one speaker, and more by the same."""
    digits = read_corpus(FSDD / "train.csv")
    own = [r for r in digits if r.speaker == "nicolas"]
    others = [r for r in digits if r.speaker in ("jackson", "theo") and take_number(r) < 15]
    return others, *(
        [r for r in own if low <= take_number(r) < high] for low, high in ((5, 8), (8, 20))
    )


@pytest.mark.parametrize("method", ["encoder", "gmm", "vq"])
def test_three_takes_make_a_model_personal(newcomer, method, tmp_path):
    others, few, rest = newcomer
    model = kanosa.train(others[:: 3 if method == "encoder" else 1], method=method)
    (personal := model.adapt(few)).save(tmp_path / "m")
    assert personal.adaptation.steps[-1] == "map"
    missed = [
        len(rest) - kanosa.evaluate(each, rest).refusals.outcomes.right_and_accepted
        for each in (model, kanosa.load(tmp_path / "m"))
    ]
    # A codebook cannot move towards the speaker, and three takes say little of a state's table.
    assert missed[1] < (0.8 if method == "vq" else 0.6) * missed[0]


def test_a_folder_with_no_text_adapts_and_some_words_do_not_swallow_the_rest(newcomer, tmp_path):
    others, few, rest = newcomer
    model = kanosa.train(others, method="gmm")
    (tmp_path / "said").mkdir()
    for number, recording in enumerate(few):
        soundfile.write(tmp_path / "said" / f"{number}.wav", *recording.read())
    model.save(path := tmp_path / "m.kanosa")
    done = CliRunner().invoke(cli, ["adapt", str(path), str(tmp_path / "said"), "-o", str(path)])
    assert (done.exit_code, "cmllr" in done.stderr) == (0, True)
    partly = model.adapt(few[:12])
    assert set(partly.adaptation.steps) <= {"shift"}
    before, guessed, after = (
        kanosa.evaluate(m, rest).accuracy for m in (model, kanosa.load(path), partly)
    )
    assert min(guessed, after) > before - 0.03


def test_a_step_that_does_harm_is_dropped(newcomer, monkeypatch):
    def scrambled(model, _):
        emissions = model.acoustic.emissions
        return model.with_acoustic(emissions=emissions.replace(means=emissions.means[::-1]))

    monkeypatch.setitem(adaptation.METHODS, "map", scrambled)
    done = kanosa.train(newcomer[0], method="gmm").adapt(newcomer[1]).adaptation
    assert "map" not in done.steps
    assert done.held_out[2] <= done.held_out[1]


def test_adapt_keeps_a_given_warp_and_names_what_it_cannot_learn(an4, spoken):
    personal = an4.expecting(warp=0.92).adapt(spoken[:2])
    assert personal.adaptation.warp == personal.model.acoustic.front_end.warp == 0.92
    with pytest.raises(KanosaError, match="its own warp"):
        personal.expecting(warp=1)
    with pytest.raises(KanosaError, match="too short for its words"):
        an4.adapt([replace(spoken[0], text="seven " * 200)])


def test_a_harmful_warp_is_dropped(an4, spoken):
    decoder = an4.expecting(vtln="feature").decoder
    own_warp = decoder.warp_of  # Decoding still chooses each recording's own.
    decoder.warp_of = lambda some: 1.4 if len(some) > 1 else own_warp(some)
    model, done = personal_model(decoder, spoken[:3], "shift", Workers())
    assert (done.warp, done.steps, model.acoustic.front_end.warp) == (None, [], 1)


def test_a_second_pass_helps_and_needs_speakers(an4, spoken):
    first, second = (kanosa.evaluate(an4.expecting(adapt=on), spoken[::-1]) for on in (False, True))
    assert second.word_errors.errors < first.word_errors.errors
    with pytest.raises(KanosaError, match="speaker column"):
        an4.expecting(adapt=True).recognize_all([replace(r, speaker="") for r in spoken[:2]])


def test_warped_and_speaker_adaptive_training_survive_saving(sentences, tmp_path):
    options = {"units": "phones", "warp_training": True, "speaker_adaptive": True}
    (model := kanosa.train(sentences[0], **options)).save(tmp_path / "m")
    loaded = kanosa.load(tmp_path / "m")
    assert np.array_equal(
        loaded.model.acoustic.canonical.means, model.model.acoustic.canonical.means
    )
    assert (
        loaded.model.acoustic.canonical.covariances.mean()
        < loaded.model.acoustic.emissions.covariances.mean()
    )
    assert kanosa.evaluate(loaded.expecting(adapt=True), sentences[1]).word_errors.rate < 0.15
