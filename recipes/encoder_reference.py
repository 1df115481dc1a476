"""python -m recipes.encoder_reference: what the reference Whisper makes of one sample, for a test.

It needs `pip install torch transformers`, and takes nothing from Kanosa but the loudness.
"""

from pathlib import Path

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

from kanosa.cli.demo import SAMPLE
from kanosa.corpus import read_corpus
from kanosa.features.encoder.spectrogram import PEAK, RATE
from kanosa.features.encoder.weights import WHISPER

TARGET = Path(__file__).parents[1] / "tests" / "whisper_reference.npz"


def main() -> None:
    samples = read_corpus(SAMPLE / "test.csv")[0].read().resampled(RATE).samples
    mels = WhisperFeatureExtractor()(
        samples, sampling_rate=RATE, return_tensors="pt"
    ).input_features
    mels += PEAK - mels.max()
    encoder = WhisperModel.from_pretrained(WHISPER.name, revision=WHISPER.revision).encoder
    with torch.no_grad():
        states = encoder(mels, output_hidden_states=True).hidden_states
    count = len(samples) // 320
    layers = [torch.nn.functional.layer_norm(states[n][0, :count], (768,)) for n in WHISPER.layers]
    frames, mels = torch.cat(layers, 1).numpy(), mels[0, :, : 2 * count].T.numpy()
    np.savez(TARGET, mels=mels[:, ::4].astype(np.float16), frames=frames[:, ::8].astype(np.float16))


if __name__ == "__main__":
    main()
