"""The models that come with Kanosa.

`recipes/english`, `recipes/small_encoder` and `recipes/any_language` make them.
"""

from pathlib import Path

from kanosa.encoder_sizes import EncoderSize
from kanosa.files import PathLike

NAMES = ("en", "any", "en-gmm")
FOLDER = Path(__file__).with_name("files")


def bundled_file(name: str, encoder: EncoderSize) -> Path:
    """Return the file of one of the NAMES. All but `en-gmm` have one for each encoder."""
    return FOLDER / (f"{name}.kanosa" if name == "en-gmm" else f"{name}-{encoder}.kanosa")


def located(model: PathLike, encoder: EncoderSize) -> Path:
    """Return the file of a bundled model's name, or else the path. A user's own file wins."""
    path = Path(model)
    return bundled_file(str(path), encoder) if str(path) in NAMES and not path.is_file() else path
