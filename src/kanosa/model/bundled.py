"""The models that come with Kanosa. `recipes/english` makes them."""

from pathlib import Path

from kanosa.files import PathLike

NAMES = ("en", "en-gmm")
FOLDER = Path(__file__).with_name("english")


def located(model: PathLike) -> Path:
    """Return the file of a bundled model's name, or else the path. A user's own file wins."""
    path = Path(model)
    return FOLDER / f"{path}.kanosa" if str(path) in NAMES and not path.is_file() else path
