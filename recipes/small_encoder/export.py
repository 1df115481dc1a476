"""The trained student as an ONNX graph with 8-bit matrix products, which takes a stream in steps.

The scales of the activations are fixed here, and not found from each input. So the frames do not
depend on how many steps are given at once.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import onnx
import onnx.parser
import torch
from torch import Tensor, nn

from kanosa.arrays import Array
from kanosa.features.encoder.network import LARGEST_WEIGHT
from kanosa.features.encoder.spectrogram import CHANNELS
from recipes.small_encoder.networks import (
    FLOOR,
    LEVEL_STEPS,
    LOWEST_CHANNEL,
    SEEN,
    STACKED,
    Student,
)

_CLIPPED = 2e-5  # The share of a layer's inputs that may lie beyond its 8-bit range.

_GRAPH = """
<ir_version: 10, opset_import: ["" : 20, "com.microsoft" : 1]>
encoder (float[N, {channels}] powers, float[{size}] state)
    => (float[M, {output}] frames, float[{size}] next_state) {{
    flat_powers, past_peaks, flat_pasts = Split(state, state_parts)
    past_powers = Reshape(flat_powers, powers_shape)
    all_pasts = Reshape(flat_pasts, values_shape)
    {pasts} = Split(all_pasts, block_parts)

    wanted = Slice(powers, lowest, end, one)
    totals = ReduceSum<keepdims = 0>(wanted, one)
    totals_by_step = Reshape(totals, by_step)
    new_peaks = ReduceMax<keepdims = 0>(totals_by_step, one)
    count = Size(new_peaks)
    numbers = Range(first, count, unit)
    steps = Unsqueeze(numbers, one)
    peaks = Concat<axis = 0>(past_peaks, new_peaks)
    next_peaks = Slice(peaks, peaks_kept, end)
    level_rows = Add(steps, level_offsets)
    recent_peaks = Gather(peaks, level_rows)
    loudest = ReduceMax(recent_peaks, one)
    levels = Add(loudest, tiny)

    all_powers = Concat<axis = 0>(past_powers, wanted)
    next_powers = Slice(all_powers, powers_kept, end)
    starts = Mul(steps, stacked)
    window_rows = Add(starts, window_offsets)
    windows = Gather(all_powers, window_rows)
    flat_windows = Flatten(windows)
    relative = Div(flat_windows, levels)
    floored = Add(relative, floor)
    logs = Log(floored)
    scaled = Mul(logs, log_scale)
    mels = Add(scaled, log_offset)
    mel_bytes = QuantizeLinear(mels, stem_scale, middle)
    x0 = com.microsoft.QGemm(mel_bytes, stem_scale, middle, {stem})

    rows = Add(steps, tap_offsets)
    {blocks}

    normal = LayerNormalization(x{depth}, ones)
    normal_bytes = QuantizeLinear(normal, out_scale, middle)
    pairs = com.microsoft.QGemm(normal_bytes, out_scale, middle, {out})
    frames = Reshape(pairs, frames_shape)
    next_values = Concat<axis = 0>({nexts})
    next_flat_values = Reshape(next_values, flat)
    next_flat_powers = Reshape(next_powers, flat)
    next_state = Concat<axis = 0>(next_flat_powers, next_peaks, next_flat_values)
}}
"""
# Names that end in @ belong to one block. Rounding to unsigned bytes does the work of its ReLU.
_BLOCK = """
    all@ = Concat<axis = 0>(past@, x@)
    next@ = Slice(all@, values_kept, end)
    taken@ = Gather(all@, rows)
    weighted@ = Mul(taken@, taps@)
    mixed@ = ReduceSum<keepdims = 0>(weighted@, one)
    normal@ = LayerNormalization(mixed@, ones)
    bytes@ = QuantizeLinear(normal@, up@_scale, middle)
    wide@ = com.microsoft.QGemm(bytes@, up@_scale, middle, {up}, down@_scale, zero)
    change@ = com.microsoft.QGemm(wide@, down@_scale, zero, {down})
    {residual}
"""
_RESIDUALS = (
    "x{next} = Add(x@, change@)",
    "late@ = Slice(all@, last_of_past, flat) x{next} = Add(late@, change@)",
)


def exported(student: Student, inputs: Iterable[Tensor]) -> bytes:
    """Return the serialised ONNX model. `inputs` are typical batches of mel powers.

    It maps (4n, channels) powers and a state, which starts as zeros, to 2n frames and a new state.
    """
    layers = {"stem": student.stem, "out": student.out}
    for number, block in enumerate(student.blocks):
        layers |= {f"up{number}": block.up, f"down{number}": block.down}
    constants = _shapes_and_numbers(student)
    for name, largest in _largest_inputs(student, layers, inputs).items():
        scale = largest / (255 if name.startswith("down") else 127)
        constants |= _quantised(name, layers[name], scale)

    def weights(name: str) -> str:
        return f"{name}_matrix, {name}_scales, {name}_zeros, {name}_bias"

    numbers = range(len(student.blocks))
    blocks = (
        _BLOCK.format(
            up=weights("up@"),
            down=weights("down@"),
            residual=_RESIDUALS[student.blocks[n].delay].format(next=n + 1),
        ).replace("@", str(n))
        for n in numbers
    )
    text = _GRAPH.format(
        channels=CHANNELS,
        size=constants["state_parts"].sum(),
        output=student.words.in_features,
        pasts=", ".join(f"past{n}" for n in numbers),
        nexts=", ".join(f"next{n}" for n in numbers),
        stem=weights("stem"),
        out=weights("out"),
        blocks="".join(blocks),
        depth=len(numbers),
    )
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(a, n) for n, a in constants.items())
    onnx.helper.set_model_props(model, {"delay_steps": str(student.delay)})
    return bytes(model.SerializeToString())


def _largest_inputs(
    student: Student, layers: dict[str, nn.Linear], inputs: Iterable[Tensor]
) -> dict[str, float]:
    """Return the size that nearly all of each layer's inputs stay within."""
    names, sizes = {layer: name for name, layer in layers.items()}, defaultdict(list)

    def note(layer: nn.Linear, given: tuple[Tensor]) -> None:
        sizes[names[layer]].append(np.quantile(given[0].abs().cpu().numpy(), 1 - _CLIPPED))

    hooks = [layer.register_forward_pre_hook(note) for layer in names]
    with torch.no_grad():
        for powers in inputs:
            student.frames(powers)
    for hook in hooks:
        hook.remove()
    return {name: float(max(own)) for name, own in sizes.items()}


def _quantised(name: str, layer: nn.Linear, input_scale: float) -> dict[str, Array]:
    matrix, bias = (own.detach().cpu().numpy() for own in (layer.weight.T, layer.bias))
    scales = np.abs(matrix).max(axis=0) / LARGEST_WEIGHT + 1e-7
    return {
        f"{name}_scale": np.array(input_scale, np.float32),
        f"{name}_matrix": np.rint(matrix / scales).astype(np.int8),
        f"{name}_scales": scales,
        f"{name}_zeros": np.zeros(len(scales), np.int8),
        f"{name}_bias": np.rint(bias / scales / input_scale).astype(np.int32),
    }


def _shapes_and_numbers(student: Student) -> dict[str, Array]:
    (width, kernel), depth = student.blocks[0].taps.shape, len(student.blocks)
    channels = CHANNELS - LOWEST_CHANNEL
    integers = {
        "state_parts": [(SEEN - STACKED) * channels, LEVEL_STEPS - 1, depth * (kernel - 1) * width],
        "block_parts": [kernel - 1] * depth,
        "powers_shape": [-1, channels],
        "values_shape": [-1, width],
        "frames_shape": [-1, student.words.in_features],
        "by_step": [-1, STACKED],
        "flat": [-1],
        "powers_kept": [STACKED - SEEN],
        "peaks_kept": [1 - LEVEL_STEPS],
        "values_kept": [1 - kernel],
        "last_of_past": [kernel - 2],
        "level_offsets": range(LEVEL_STEPS),
        "window_offsets": range(SEEN),
        "tap_offsets": range(kernel),
        "lowest": [LOWEST_CHANNEL],
        "end": [2**31],
        "one": [1],
        "first": 0,
        "unit": 1,
        "stacked": STACKED,
    }
    floats = {"tiny": 1e-20, "floor": FLOOR, "log_scale": 0.5 / np.log(10), "log_offset": 2}
    floats["ones"] = np.ones(width)
    floats |= {
        f"taps{n}": own.taps.detach().cpu().numpy().T for n, own in enumerate(student.blocks)
    }
    return {
        **{name: np.array(own, np.int64) for name, own in integers.items()},
        **{name: np.array(own, np.float32) for name, own in floats.items()},
        "zero": np.array(0, np.uint8),
        "middle": np.array(128, np.uint8),
    }
