"""python -m recipes.foreground: about half an hour on two cores. It needs PyTorch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import safetensors.numpy
import soxr
import torch
from torch import Tensor, nn

from benchmarks.data import COMMANDS
from kanosa.arrays import Floats
from kanosa.audio.augmentation import Augmentation
from kanosa.audio.foreground import BINS, REACHES, WEIGHTS_FILE, levels_of
from kanosa.audio.noises import clatter, colouring, steady_noise, unit_power
from kanosa.audio.spectra import powers_of, spectra_of
from kanosa.corpus import read_corpus
from recipes.encoder_basis.phrases import RATE, spoken_phrases

_WIDTH, _STEPS, _BATCH = 192, 14_000, 32
_TALKERS = (2, 3, 4, 4, 5, 6, 8, 12)
_COMMANDS_WEIGHT = 40  # As many speakers.


class Network(nn.Module):  # type: ignore[misc]
    """What `estimate_mask` computes, for a batch."""

    def __init__(self) -> None:
        super().__init__()
        self.changes, self.usual = nn.Linear(BINS, _WIDTH), nn.Linear(BINS, _WIDTH)
        self.layers = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in REACHES)
        self.out, self.own = nn.Linear(_WIDTH, BINS), nn.Parameter(torch.zeros(BINS))

    def forward(self, levels: Tensor) -> Tensor:
        usual, count = levels.mean(1, keepdim=True), levels.shape[1]
        hidden = self.changes(2 * (levels - usual)) + self.usual(usual)
        for reach, layer in zip(REACHES, self.layers, strict=True):
            padded = nn.functional.pad(_normal(hidden), (0, 0, reach, reach))
            context = [padded[:, start : start + count] for start in (0, reach, 2 * reach)]
            hidden = hidden + layer(torch.cat(context, 2)).relu()
        return torch.sigmoid(self.out(_normal(hidden)) + 4 * self.own * (levels - usual))


def _normal(values: Tensor) -> Tensor:
    return nn.functional.layer_norm(values, values.shape[-1:])


class Mixtures(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """Batches of a phrase amid noise: the levels heard, and the powers of all and of the phrase."""

    def __init__(self, voices: Sequence[Sequence[Floats]], recordings: Sequence[Floats]) -> None:
        random = self._random = np.random.default_rng(0)
        self._voices = voices
        self._talk = [unit_power(self._at_any_speed(_without_pauses(s))) for s in recordings]
        self._noises = [steady_noise(3 * RATE, random) for _ in range(300)]
        self._noises += [clatter(3 * RATE, RATE, random) for _ in range(300)]

    def __iter__(self) -> Iterator[list[Floats]]:
        while True:
            count = 256 * int(self._random.integers(42, 96))
            mixtures = (self._mixture(count) for _ in range(_BATCH))
            yield list(map(np.stack, zip(*mixtures, strict=True)))

    def _mixture(self, count: int) -> tuple[Floats, Floats, Floats]:
        random = self._random
        decibels = random.uniform(-3, 12) if random.random() < 0.88 else random.uniform(12, 40)
        microphone = colouring(BINS, 4, random)
        if random.random() < 0.55:
            microphone[random.integers(112, 129) :] = 0
        phrase, noise = (
            spectra_of(own, RATE) * (microphone * colouring(BINS, 1.5, random))
            for own in (self._phrase(count), self._noise(count) * 10 ** (-decibels / 20))
        )
        heard, wanted = powers_of(phrase + noise), powers_of(phrase)
        peak = wanted.sum(axis=1).max()
        return levels_of(heard), heard / peak, wanted / peak

    def _phrase(self, count: int) -> Floats:
        random = self._random
        takes = self._voices[int(random.integers(len(self._voices)))]
        said = self._at_any_speed(takes[int(random.integers(len(takes)))])[:count]
        said[:160] *= (fade := np.linspace(0, 1, 160))
        said[-160:] *= fade[::-1]
        start = int((count - len(said)) * random.beta(2, 2))
        samples = np.pad(said, (start, count - len(said) - start))
        if random.random() < 0.12:
            samples = Augmentation(RATE, []).in_a_room(samples, random)
        return samples / float(samples[start : start + len(said)].std())

    def _noise(self, count: int) -> Floats:
        random = self._random
        is_talk = random.random() < 0.8
        sources, total = self._talk if is_talk else self._noises, np.zeros(count, np.float32)
        for index in random.integers(len(sources), size=random.choice(_TALKERS) if is_talk else 1):
            start = random.integers(max(len(sources[index]) - count, 1))
            total += np.resize(sources[index][start : start + count], count)
        return unit_power(total)

    def _at_any_speed(self, samples: Floats) -> Floats:
        rate = RATE * np.exp(self._random.uniform(-0.26, 0.1))  # Most of the voices are high.
        return np.asarray(soxr.resample(samples, rate, RATE, "QQ"))


def _without_pauses(samples: Floats) -> Floats:
    blocks = samples[: len(samples) // 320 * 320].reshape(-1, 320)
    powers = blocks.var(axis=1)
    return blocks[np.convolve(powers > 2e-3 * powers.max(), np.ones(3), "same") > 0].ravel()


def _mixtures() -> Mixtures:
    (phrases, recordings), by_voice = spoken_phrases(), defaultdict(list)
    for take in (take for phrase in phrases for take in phrase):
        by_voice[take.voice].append(take.samples)
    clips = (r.clip(r.read(), RATE) for r in read_corpus(COMMANDS / "train.csv"))
    commands = [c.samples[int(c.speech.start * RATE) : int(c.speech.end * RATE)] for c in clips]
    voices = [own for own in by_voice.values() for _ in range(1 + min(len(own) // 300, 3))]
    return Mixtures([*voices, *[commands] * _COMMANDS_WEIGHT], recordings)


def learn(mixtures: Mixtures, steps: int = _STEPS) -> Network:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The other core mixes.
    network = Network()
    matrices = [p for name, p in network.named_parameters() if p.ndim == 2 and "out" not in name]
    others = [p for name, p in network.named_parameters() if p.ndim < 2 or "out" in name]
    optimisers = [
        torch.optim.Muon(matrices, 2e-3, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 1.5e-3),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(own, lambda n: min(n / 100, 1, 1.3 * (1 - n / steps)))
        for own in optimisers
    ]
    batches, losses = torch.utils.data.DataLoader(mixtures, None, num_workers=1), []
    for step, (levels, heard, wanted) in zip(range(1, steps + 1), batches, strict=False):
        with torch.autocast("cpu", torch.bfloat16):
            shares = network(levels)
        gaps = (shares**2 * heard + 1e-6).sqrt().sqrt() - (wanted + 1e-6).sqrt().sqrt()
        loss = 1e3 * (gaps**2 * (1 + (gaps < 0))).mean()  # Losing speech is the worse fault.
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        for part in (*optimisers, *schedules):
            part.step()
        losses.append(loss.item())
        if step % 1000 == 0:
            print(f"{step} of {steps}: loss {np.mean(losses[-1000:]):.3f}", flush=True)
    return network


if __name__ == "__main__":
    weights = learn(_mixtures()).half().state_dict()
    safetensors.numpy.save_file({name: own.numpy() for name, own in weights.items()}, WEIGHTS_FILE)
