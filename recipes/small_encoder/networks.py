"""The teacher and the student in PyTorch. Kanosa itself runs both on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

STACKED = 4
"""The mel frames in one step of the student, which so lasts 40 ms."""
SEEN = 8
"""The mel frames that the student's first layer sees at each step."""
LOWEST_CHANNEL = 2
"""The mel channels below this one hold an offset or mains hum, and no speech."""
LEVEL_STEPS = 50
"""Powers are taken relative to the loudest frame of so many steps."""
FLOOR = 1e-8
"""The least relative power."""
BOTTLENECK = 160
"""The size of a hybrid's last hidden layer."""

_CHANNELS, _HEAD_SIZE, _TAPPED = 80, 64, (8, 10)


class Outputs(NamedTuple):
    """What the two networks give for each 20 ms."""

    words: Tensor
    """The frames, of length 1, from which taught words are modelled."""
    states: Tensor
    """The logits of the states of the English model."""


class Teacher:
    """The large encoder, with its projection for words and its English network.

    `arrays` has the constants of its ONNX graph, and those of the basis and of the model `en`.
    """

    def __init__(self, arrays: Mapping[str, Tensor], dtype: torch.dtype) -> None:
        scaled = {
            name: own * arrays[name.replace("matrix", "scales")]
            for name, own in arrays.items()
            if own.dtype == torch.int8
        }
        self._arrays = {name: own.to(dtype) for name, own in {**arrays, **scaled}.items()}
        self._steps, self._dtype = arrays["en_steps"].tolist(), dtype

    def __call__(self, powers: Tensor) -> Outputs:
        """Return the outputs for (examples, frames, channels) mel powers."""
        own, layers = self._arrays, self._layers(powers)
        words = (layers - own["centre"]) @ own["projection"]
        hidden = functional.normalize((layers - own["en_centre"]) @ own["en_projection"], dim=2)
        for layer, step in enumerate(self._steps):
            outputs = _rms_norm(self._affine(_spliced(hidden, step), "en", layer).relu())
            hidden = hidden + outputs if hidden.shape == outputs.shape else outputs
        states = self._affine(hidden, "en", len(self._steps))
        return Outputs(functional.normalize(words.float(), dim=2), states)

    def _layers(self, powers: Tensor) -> Tensor:
        """Return the encoder's own frames, before any projection."""
        own = self._arrays
        values = whisper_input(powers).to(self._dtype)
        for name, stride in (("conv1", 1), ("conv2", 2)):
            weight, bias = own[f"{name}_weight"], own[f"{name}_bias"]
            values = functional.gelu(functional.conv1d(values, weight, bias, stride, 1))
        values, tapped = values.mT.contiguous() + own["positions"][: values.shape[2]], []
        for layer in range(max(_TAPPED)):
            values = values + self._attention(_standardised(values), layer)
            wide = functional.gelu(self._affine(_standardised(values), "up", layer))
            values = values + self._affine(wide, "down", layer)
            tapped += [_standardised(values)] * (layer + 1 in _TAPPED)
        return torch.cat(tapped, 2)

    def _affine(self, values: Tensor, name: str, layer: int) -> Tensor:
        matrix, bias = (self._arrays[f"{name}_{part}{layer}"] for part in ("matrix", "bias"))
        return functional.linear(values, matrix.T, bias)

    def _attention(self, values: Tensor, layer: int) -> Tensor:
        count, frames, _ = values.shape
        heads = self._affine(values, "in", layer).view(count, frames, -1, _HEAD_SIZE)
        queries, keys, contents = heads.transpose(1, 2).chunk(3, 1)
        kept_keys, kept_contents, log_counts = (
            self._arrays[f"kept_{name}{layer}"][None] for name in ("keys", "values", "log_counts")
        )
        mixed = functional.scaled_dot_product_attention(
            queries,
            torch.cat((kept_keys.expand(count, -1, -1, -1), keys), 2),
            torch.cat((kept_contents.expand(count, -1, -1, -1), contents), 2),
            functional.pad(log_counts, (0, frames)),
        )
        return self._affine(mixed.transpose(1, 2).flatten(2), "out", layer)


class Architecture(NamedTuple):
    """The student's sizes."""

    width: int = 256
    hidden: int = 768
    kernel: int = 7
    depth: int = 9
    looking_ahead: Sequence[int] = (0, 1, 3, 5)
    """The blocks that see one step ahead, and so delay the stream by it."""
    output: int = 384


class Block(nn.Module):  # type: ignore[misc]
    """A ConvNeXt block (Liu and others, 2022): a depthwise convolution in time, and then an MLP."""

    def __init__(self, sizes: Architecture, delay: int) -> None:
        super().__init__()
        self.delay = delay
        self.taps = nn.Parameter(0.25 * torch.randn(sizes.width, sizes.kernel))
        self.taps.data[:, -1 - delay] += 0.5
        self.up, self.down = (
            nn.Linear(sizes.width, sizes.hidden),
            nn.Linear(sizes.hidden, sizes.width),
        )

    def forward(self, values: Tensor) -> Tensor:
        """Map (examples, steps, width) values to the same shape, `delay` steps later."""
        reach = self.taps.shape[1] - 1
        padded = functional.pad(values, (0, 0, reach, 0))
        mixed = functional.conv2d(
            padded.mT[:, :, None], self.taps[:, None, None], groups=len(self.taps)
        )
        change = self.down(self.up(_standardised(mixed[:, :, 0].mT)).relu())
        return padded[:, reach - self.delay :][:, : values.shape[1]] + change


class Tdnn(nn.Module):  # type: ignore[misc]
    """A hybrid's projection and hidden layers, as `kanosa.features.tdnn` runs them."""

    def __init__(self, inputs: int, projection: int, steps: Sequence[int], width: int) -> None:
        super().__init__()
        self.steps = (*steps, 0)
        self.projection = nn.Linear(inputs, projection, bias=False)
        sizes = [projection, *[width] * len(steps), BOTTLENECK]
        self.layers = nn.ModuleList(
            nn.Linear(size * (3 if step else 1), output)
            for (size, output), step in zip(pairwise(sizes), self.steps, strict=True)
        )

    def forward(self, frames: Tensor) -> Tensor:
        """Map an encoder's (examples, frames, size) frames to those that the softmax reads."""
        values = functional.normalize(self.projection(frames).float(), dim=2)
        gain = values.shape[2] ** 0.5  # The first layer learns best from a mean square of 1.
        for layer, step in zip(self.layers, self.steps, strict=True):
            outputs = _rms_norm(layer(_spliced(gain * values, step)).float().relu())
            values, gain = values + outputs if values.shape == outputs.shape else outputs, 1
        return values


class Student(nn.Module):  # type: ignore[misc]
    """The small encoder, with the two heads that learn the teacher's two outputs."""

    def __init__(self, sizes: Architecture, dimension: int, states: int) -> None:
        super().__init__()
        self.delay = len(sizes.looking_ahead)
        self.stem = nn.Linear(SEEN * (_CHANNELS - LOWEST_CHANNEL), sizes.width)
        self.blocks = nn.ModuleList(
            Block(sizes, int(number in sizes.looking_ahead)) for number in range(sizes.depth)
        )
        self.out = nn.Linear(sizes.width, 2 * sizes.output)
        self.words = nn.Linear(sizes.output, dimension, bias=False)
        self.english = Tdnn(sizes.output, 256, (2,), 256)
        self.states = nn.Linear(BOTTLENECK, states)

    def frames(self, powers: Tensor) -> Tensor:
        """Map (examples, frames, channels) mel powers to a frame for each 20 ms.

        The last `delay` steps give none, as what follows them is unknown.
        """
        powers = powers[:, :, LOWEST_CHANNEL:]
        peaks = functional.pad(powers.sum(2), (STACKED * (LEVEL_STEPS - 1), 0))
        levels = functional.max_pool1d(peaks, STACKED * LEVEL_STEPS, STACKED)
        windows = functional.pad(powers, (0, 0, SEEN - STACKED, 0)).unfold(1, SEEN, STACKED)
        relative = windows.mT.flatten(2) / (levels[:, :, None] + 1e-20)
        values = self.stem((relative + FLOOR).log10() / 2 + 2).float()
        for block in self.blocks:
            values = block(values)
        pairs = self.out(_standardised(values[:, self.delay :]))
        return pairs.view(len(pairs), 2 * pairs.shape[1], -1)

    def forward(self, powers: Tensor) -> Outputs:
        """Return the outputs for (examples, frames, channels) mel powers."""
        frames = self.frames(powers)
        states = self.states(self.english(frames))
        return Outputs(functional.normalize(self.words(frames).float(), dim=2), states)


def whisper_input(powers: Tensor) -> Tensor:
    """Return the large encoder's (examples, channels, frames) input for rows of mel powers."""
    logs = (powers + 1e-20).log10() / 4
    return (logs + 1 - logs.amax((1, 2), keepdim=True)).clamp(min=-1).mT


def _standardised(values: Tensor) -> Tensor:
    return functional.layer_norm(values, values.shape[-1:])


def _rms_norm(values: Tensor) -> Tensor:
    return functional.rms_norm(values, values.shape[-1:], eps=1e-8)


def _spliced(values: Tensor, step: int) -> Tensor:
    """Put the frames t - step, t and t + step side by side, as `kanosa.features.tdnn` does."""
    if not step:
        return values
    before = torch.cat((values[:, :step], values[:, :-step]), 1)
    after = torch.cat((values[:, step:], values[:, -step:]), 1)
    return torch.cat((before, values, after), 2)
