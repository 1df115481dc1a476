"""The choice between the two encoders. It is light to import, as the command line reads it."""

from typing import Literal, get_args

from kanosa.errors import require
from kanosa.files import PathLike

EncoderSize = Literal["small", "large"]

SMALL_NAME = "kanosa/small"
"""What a model's file calls the small encoder."""
DEFAULT_ENCODER: EncoderSize = "large"
"""The small one is more than a point less accurate, for taught and for typed words."""


def chosen_encoder(encoder: EncoderSize | None, weights: PathLike | None) -> EncoderSize:
    """Return the encoder that is named, or else the default. Weights imply the large one."""
    require(encoder in (*get_args(EncoderSize), None), "encoder must be small or large")
    require(not (weights and encoder == "small"), "weights go with the large encoder")
    return encoder or ("large" if weights else DEFAULT_ENCODER)


def size_named(name: str) -> EncoderSize:
    """Return the size of the encoder that a model's file names."""
    return "small" if name == SMALL_NAME else "large"


def require_encoder(wanted: EncoderSize | None, found: EncoderSize | None) -> None:
    """Raise KanosaError if an encoder is wanted, and a model has the other or none."""
    own = f"the {found}" if found else "no"
    require(
        wanted in (None, found),
        f"was trained with {own} encoder; train it again to have the {wanted} one",
    )
