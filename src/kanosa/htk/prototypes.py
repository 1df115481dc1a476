"""The steps of a recipe that HTK leaves to a text editor: a prototype, and its copies."""

from collections.abc import Iterable

import numpy as np

from kanosa.htk.kinds import ParameterKind
from kanosa.htk.model_reading import ModelReader
from kanosa.htk.model_set import Density, HmmDefinition, ModelSet, State, TransitionMatrix
from kanosa.htk.model_writing import MacroWriter

_STAY = 0.6


def prototype(name: str, kind: ParameterKind, width: int, states: int, gaussians: int) -> bytes:
    """Return the file of a left-to-right model with `states` that emit, for training to fill."""
    kind.columns(width)
    matrix = _STAY * np.eye(states + 2) + (1 - _STAY) * np.eye(states + 2, k=1)
    matrix[0, :2], matrix[-1] = (0, 1), 0
    density = Density(
        np.full(gaussians, 1 / gaussians), np.zeros((gaussians, width)), np.ones((gaussians, width))
    )
    model = HmmDefinition(name, [State([density], (1.0,))] * states, TransitionMatrix(matrix), name)
    return MacroWriter(ModelSet(kind, [width], {name: model})).file([model])


def clones(file: str, names: Iterable[str], floors: list[str]) -> bytes:
    """Return one macro file with a copy of a prototype for each name, and the variance floors.

    If there are both sp and sil, then sp is a tee model that shares sil's middle state.
    """
    reader = ModelReader(floors)
    source = reader.single(file)
    models = reader.set.models = {name: source.cloned(name) for name in names}
    if "sp" in models and "sil" in models:
        (middle := models["sil"].states[len(source.states) // 2]).name = "silst"
        skippable = np.array([[0, 0.7, 0.3], [0, _STAY, 1 - _STAY], [0, 0, 0]])
        models["sp"] = HmmDefinition("sp", [middle], TransitionMatrix(skippable), file)
    return MacroWriter(reader.set).file(reader.set.physical, reader.set.variances)
