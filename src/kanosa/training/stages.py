"""Running a recipe's stages, with checkpoints from which an interrupted run can go on."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from kanosa.blas import single_threaded_blas
from kanosa.errors import KanosaError
from kanosa.model.container import read_contents, write_contents
from kanosa.model.model import Model
from kanosa.model.storage import contents_of, model_of
from kanosa.training.cache import digest
from kanosa.training.dataset import Dataset
from kanosa.training.trainer import Trainer

_log = logging.getLogger(__name__)


class Stage(NamedTuple):
    """One step of a recipe, with the name under which progress shows it."""

    name: str
    run: Callable[[Trainer, Model], Model]
    """It may learn of earlier stages only through the model, as a checkpoint holds no more."""


class Recipe(Protocol):
    """A frozen configuration, whose `repr` shows all that it can change in a model."""

    @property
    def checkpoint_seconds(self) -> float:
        """A checkpoint is written after a stage only if it saves at least this much work."""

    def stages(self, dataset: Dataset) -> list[Stage]:
        """Return the stages that lead from the initial model to the trained one."""


def run_recipe(
    recipe: Recipe,
    trainer: Trainer,
    initial: Model,
    checkpoint: Path | None = None,
    then: Sequence[Stage] = (),
) -> Model:
    """Run the recipe's stages, and `then` some more. A run that is resumed gives the same model."""
    stages, workers = [*recipe.stages(trainer.dataset), *then], trainer.dataset.workers
    file = _Checkpoint(checkpoint, recipe, trainer.dataset, initial) if checkpoint else None
    model, done = initial, 0
    if file and (saved := file.load()):
        model, done = saved
        _log.warning("Resuming from %s, after stage %d of %d.", checkpoint, done, len(stages))

    saved_at = time.monotonic()
    for number, stage in enumerate(stages[done:], done + 1):
        workers.progress(stage.name, number - 1, len(stages))
        with single_threaded_blas:
            model = stage.run(trainer, model)
        is_worth_saving = time.monotonic() - saved_at >= recipe.checkpoint_seconds
        if file and is_worth_saving and number < len(stages):
            file.save(model, number)
            saved_at = time.monotonic()
    return model


class _Checkpoint:
    """A model file that also says how many stages are done, and of which training."""

    def __init__(self, path: Path, recipe: Recipe, dataset: Dataset, initial: Model) -> None:
        self._path, self._recipe, self._dataset, self._initial = path, recipe, dataset, initial

    @cached_property
    def _fingerprint(self) -> str:
        shards = [shard.key for shard in self._dataset.shards]
        settings, lexicon = self._dataset.features.settings_key, self._initial.inventory.lexicon
        return digest(self._recipe, shards, settings, lexicon)

    def load(self) -> tuple[Model, int] | None:
        """Return the model and its number of stages, if the file is whole and is this run's."""
        with suppress(KanosaError):
            contents = read_contents(self._path)
            fingerprint, done = contents.description.get("checkpoint", (None, 0))
            if fingerprint == self._fingerprint:
                # A file does not say where the user keeps the encoder's weights.
                front_end = self._initial.acoustic.front_end
                return model_of(contents).with_acoustic(front_end=front_end), done
        return None

    def save(self, model: Model, done: int) -> None:
        """Replace the file, or leave it as it was."""
        contents = contents_of(model)
        contents.description["checkpoint"] = [self._fingerprint, done]
        write_contents(self._path, contents)
