"""The models that come with Kanosa. `recipes/english` and `recipes/small_encoder` make them."""

from pathlib import Path

from kanosa.encoder_sizes import EncoderSize
from kanosa.files import PathLike

NAMES = ("en", "en-gmm")
FOLDER = Path(__file__).with_name("english")


def located(model: PathLike, encoder: EncoderSize) -> Path:
    """Return the file of a bundled model's name, or else the path. A user's own file wins."""
    path = Path(model)
    if str(path) not in NAMES or path.is_file():
        return path
    return FOLDER / (f"en-{encoder}.kanosa" if str(path) == "en" else f"{path}.kanosa")
