"""Training in stages, which an interrupted run can take up again."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from kanosa.errors import KanosaError
from kanosa.model.container import read_contents, write_contents
from kanosa.model.model import Model
from kanosa.model.storage import contents_of, model_of
from kanosa.workers import Progress

Stage = tuple[str, Callable[[Model], Model]]
"""It must depend on nothing but the model that it is given, and the corpus."""

_log = logging.getLogger(__name__)


def run_stages(
    model: Model, stages: Sequence[Stage], path: Path | None, fingerprint: str, progress: Progress
) -> Model:
    """A checkpoint counts only if it has the same fingerprint of data and options."""
    done = 0
    if path and path.exists():
        with suppress(KanosaError):
            contents = read_contents(path)
            if (saved := contents.description.get("checkpoint")) and saved[0] == fingerprint:
                model, done = model_of(contents), saved[1]
                _log.warning("Resuming from %s, after stage %d of %d.", path, done, len(stages))
    for number, (name, stage) in enumerate(stages[done:], done + 1):
        progress(name, number - 1, len(stages))
        model = stage(model)
        if path and number < len(stages):
            contents = contents_of(model)
            contents.description["checkpoint"] = [fingerprint, number]
            write_contents(path, contents)
    return model
