"""The front end that each kind of model is trained with."""

from pathlib import Path

from kanosa.encoder_sizes import chosen_encoder
from kanosa.features import Encoder, FeatureExtractor, FrontEnd
from kanosa.features.encoder import bundled_basis, pretrained_of
from kanosa.training.options import TrainingOptions

_WIDE_FROM = 11_000  # Hertz. Below this rate, the encoder hears only the telephone's band.


def front_end_for(options: TrainingOptions, rate: int) -> FeatureExtractor:
    """Return the front end for options whose method is chosen, and recordings at this rate."""
    if options.uses_encoder:
        size = chosen_encoder(options.encoder, options.weights)
        basis, folder = bundled_basis(size), Path(options.weights) if options.weights else None
        rate = 16_000 if rate >= _WIDE_FROM else 8_000
        return Encoder(
            rate, pretrained_of(size), basis.centre, basis.projection, options.denoise, folder
        )
    if options.method == "hybrid":
        # A network learns its own cepstra and deltas, and half the frame rate halves its work.
        return FrontEnd(
            rate,
            "fbank",
            window_seconds=0.032,
            shift_seconds=0.02,
            denoise=options.denoise,
            low_hertz=60,
            channels=min(rate // 250, 48),
            energy=False,
            mean_removal=1,
            delta_windows=(),
        )
    if options.is_for_single_words:
        # These carry a word over to other voices, microphones and rooms.
        return FrontEnd(
            rate,
            denoise=options.denoise,
            low_hertz=60,
            range_decibels=45,
            silence_decibels=30,
            mean_removal=0.35,
            mean_of_speech=True,
            delta_windows=(3, 2),
        )
    # Deltas are left to the model's transform.
    return FrontEnd(
        rate,
        denoise=options.denoise,
        low_hertz=60,
        c0=True,
        energy=False,
        mean_removal=0.9,
        delta_windows=(),
    )
