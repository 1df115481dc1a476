"""Reading a model file of any format as the contents that the present format would have."""

from pathlib import Path

from kanosa.errors import KanosaError
from kanosa.model.container import DAMAGED, Contents, read_versioned


def read_model_contents(path: Path) -> Contents:
    """Read a model file, and take its contents through each migration that they need."""
    contents, version = read_versioned(path)
    try:
        for migrate in _MIGRATIONS[version - 1 :]:
            contents = migrate(contents)
    except (LookupError, TypeError, AttributeError) as error:
        raise KanosaError(f"{path}: {DAMAGED}") from error
    return contents


def _from_format_1(contents: Contents) -> Contents:
    """State the model's kind, which format 1 showed only by the parts that it held.

    Its thresholds and its background model belonged to a confidence that is gone. So the model has
    no calibration, and takes the default one for its kind when it is used.
    """
    description = dict(contents.description)
    has_phones, was_taught_words = "pronouncer" in description, description.pop("refusal", None)
    is_isolated = was_taught_words or (has_phones and "ngram" not in description)
    description["kind"] = {
        "method": description.pop("method"),
        "units": "phones" if has_phones else "words",
        "speech": "isolated" if is_isolated else "connected",
    }
    arrays = {
        name: own for name, own in contents.arrays.items() if not name.startswith("background.")
    }
    return Contents(description, arrays)


_MIGRATIONS = (_from_format_1,)
