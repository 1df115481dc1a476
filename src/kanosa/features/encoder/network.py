"""Whisper's encoder as an ONNX graph with 8-bit matrix products, made from its published weights.

Whisper has only ever heard 30 s at a time, and leans on the padding after a short sound: without
that, it makes three times the errors. But the padding hardly depends on the sound. So its keys and
values are computed once, from silence, and clustered into a few a layer: its *memory*.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx
import onnx.parser
from scipy.cluster.vq import vq

from kanosa.arrays import Array, Floats
from kanosa.features.encoder.runtime import session_for
from kanosa.features.encoder.spectrogram import CHANNELS, FLOOR

Weights = Mapping[str, Floats]

_HEAD_SIZE = 64
LARGEST_WEIGHT = 63  # With all 8 bits, products overflow on processors that lack VNNI.
_FIRST_PADDING, _SLOTS, _CLUSTERING_ROUNDS = 60, 32, 6

_GRAPH = """
<ir_version: 10, opset_import: ["" : 20, "com.microsoft" : 1]>
encoder (float[1, {channels}, N] mels) => ({outputs}) {{
    sharp = Conv<pads = [1, 1]>(mels, conv1_weight, conv1_bias)
    smooth = Gelu(sharp)
    halved = Conv<pads = [1, 1], strides = [2]>(smooth, conv2_weight, conv2_bias)
    bent = Gelu(halved)
    columns = Squeeze(bent, zero)
    sounds = Transpose(columns)
    count = Shape<end = 1>(sounds)
    places = Slice(positions, zero, count)
    x0 = Add(sounds, places)
    plain0 = LayerNormalization(x0, ones)
    after_slots = Concat<axis = 0>(zero, zero, zero, zero, zero, count)
    {layers}
    frames = Concat<axis = 1>({tapped})
}}
"""
# Names that end in @ belong to one layer. Each norm's gain and bias are part of the next matrix.
_LAYER = """
    projected@ = {product}(plain@, in_matrix@, in_scales@, , in_bias@)
    parted@ = Reshape(projected@, by_head)
    heads@ = Transpose<perm = [1, 0, 2]>(parted@)
    queries@, keys@, values@ = Split<num_outputs = 3>(heads@)
    all_keys@ = Concat<axis = 1>(kept_keys@, keys@)
    all_values@ = Concat<axis = 1>(kept_values@, values@)
    likeness@ = com.microsoft.FusedMatMul<transB = 1, alpha = 0.125>(queries@, all_keys@)
    favours@ = Pad(kept_log_counts@, after_slots)
    favoured@ = Add(likeness@, favours@)
    attention@ = Softmax(favoured@)
    mixed@ = MatMul(attention@, all_values@)
    by_frame@ = Transpose<perm = [1, 0, 2]>(mixed@)
    joined@ = Flatten(by_frame@)
    attended@ = {product}(joined@, out_matrix@, out_scales@, , out_bias@)
    middle@ = Add(x@, attended@)
    normal@ = LayerNormalization(middle@, ones)
    wide@ = {product}(normal@, up_matrix@, up_scales@, , up_bias@)
    active@ = Gelu(wide@)
    narrow@ = {product}(active@, down_matrix@, down_scales@, , down_bias@)
    x{next} = Add(middle@, narrow@)
    plain{next} = LayerNormalization(x{next}, ones)
"""


class _Memory(NamedTuple):
    """The clustered attention keys and values of the padding, each (heads, slots, head size)."""

    keys: Floats
    values: Floats
    log_counts: Floats
    """The log of the number of frames that each slot stands for, shaped (heads, 1, slots)."""


def build_network(weights: Weights, layers: Sequence[int]) -> bytes:
    """Return the serialised ONNX model of the encoder, as far as the last of the `layers`.

    It maps (1, channels, 2n) log mels to n frames: the `layers`, normalised and side by side.
    """
    constants, depth = _constants(weights, max(layers)), max(layers)
    nothing = np.zeros((len(constants["ones"]) // _HEAD_SIZE, 0, _HEAD_SIZE), np.float32)
    blank = _Memory(nothing, nothing, nothing.mT[:, :1])
    names = [f"{part}{layer}" for layer in range(depth) for part in ("keys", "values")]
    silence = np.full((1, CHANNELS, 2 * len(constants["positions"])), FLOOR, np.float32)
    forgetful = session_for(_graph(constants, layers, [blank] * depth, names))
    padding = [each[:, _FIRST_PADDING:] for each in forgetful.run(names, {"mels": silence})]
    return _graph(
        constants, layers, list(map(_memory, padding[::2], padding[1::2], strict=True)), ["frames"]
    )


def _memory(keys: Floats, values: Floats) -> _Memory:
    """Cluster each head's keys by k-means, and average the values of each cluster.

    Taking every nth key would miss the few odd ones, which draw most of the attention.
    """

    def clustered(keys: Floats, values: Floats) -> tuple[Floats, ...]:
        centres = keys[np.linspace(0, len(keys) - 1, _SLOTS).astype(int)]
        for _ in range(_CLUSTERING_ROUNDS):
            members = np.eye(_SLOTS, dtype=np.float32)[:, vq(keys, centres)[0]]
            counts = members.sum(axis=1, keepdims=True) + 1e-20
            centres = members @ keys / counts
        return centres, members @ values / counts, np.log(counts.T)

    return _Memory(*map(np.array, zip(*map(clustered, keys, values, strict=True), strict=True)))


def _graph(
    constants: Mapping[str, Array],
    layers: Sequence[int],
    memories: Sequence[_Memory],
    outputs: Sequence[str],
) -> bytes:
    steps = (
        _LAYER.format(product="com.microsoft.DynamicQuantizeMatMul", next=n + 1).replace(
            "@", str(n)
        )
        for n in range(max(layers))
    )
    text = _GRAPH.format(
        channels=CHANNELS,
        outputs=", ".join(f"float[] {name}" for name in outputs),
        layers="".join(steps),
        tapped=", ".join(f"plain{layer}" for layer in layers),
    )
    arrays = dict(constants)
    for layer, memory in enumerate(memories):
        arrays |= {f"kept_{name}{layer}": array for name, array in memory._asdict().items()}
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(a, n) for n, a in arrays.items())
    return bytes(model.SerializeToString())


def _constants(weights: Weights, depth: int) -> dict[str, Array]:
    positions = weights["embed_positions.weight"]
    size = positions.shape[1]
    constants = {name.replace(".", "_"): a for name, a in weights.items() if name[:4] == "conv"}
    constants |= {"positions": positions, "ones": np.ones(size, np.float32), "zero": np.array([0])}
    constants["by_head"] = np.array([-1, 3 * size // _HEAD_SIZE, _HEAD_SIZE])
    for layer in range(depth):
        for name, parts, norm in (
            ("in", [f"self_attn.{each}_proj" for each in "qkv"], "self_attn_layer_norm"),
            ("out", ["self_attn.out_proj"], None),
            ("up", ["fc1"], "final_layer_norm"),
            ("down", ["fc2"], None),
        ):
            own = f"layers.{layer}."
            matrix = np.concatenate([weights[f"{own}{part}.weight"] for part in parts]).T
            none = np.zeros(size, np.float32)  # Keys have no bias.
            bias = np.concatenate([weights.get(f"{own}{part}.bias", none) for part in parts])
            if norm:
                bias += weights[f"{own}{norm}.bias"] @ matrix
                matrix = weights[f"{own}{norm}.weight"][:, None] * matrix
            scales = np.abs(matrix).max(axis=0) / LARGEST_WEIGHT + 1e-12
            constants[f"{name}_matrix{layer}"] = np.rint(matrix / scales).astype(np.int8)
            constants |= {f"{name}_scales{layer}": scales, f"{name}_bias{layer}": bias}
    return constants
