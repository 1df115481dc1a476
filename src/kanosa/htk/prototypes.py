"""The steps of a recipe that HTK leaves to a text editor: a prototype, and its copies."""

from collections.abc import Iterable

import numpy as np

from kanosa.htk.kinds import Kind
from kanosa.htk.model_reading import ModelReader
from kanosa.htk.model_set import Density, Hmm, Matrix, ModelSet, State
from kanosa.htk.model_writing import MacroWriter

_STAY = 0.6


def prototype(name: str, kind: Kind, width: int, states: int, gaussians: int) -> bytes:
    """Left to right, with `states` that emit."""
    kind.columns(width)
    matrix = _STAY * np.eye(states + 2) + (1 - _STAY) * np.eye(states + 2, k=1)
    matrix[0, :2], matrix[-1] = (0, 1), 0
    density = Density(
        np.full(gaussians, 1 / gaussians), np.zeros((gaussians, width)), np.ones((gaussians, width))
    )
    model = Hmm(name, [State([density], (1.0,))] * states, Matrix(matrix), name)
    return MacroWriter(ModelSet(kind, [width], {name: model})).file([model])


def clones(file: str, names: Iterable[str], floors: list[str]) -> bytes:
    """One macro file, with the floors. sp can be skipped, and shares sil's middle state."""
    reader = ModelReader(floors)
    source = reader.single(file)
    models = reader.set.models = {name: source.cloned(name) for name in names}
    if "sp" in models and "sil" in models:
        (middle := models["sil"].states[len(source.states) // 2]).name = "silst"
        skippable = np.array([[0, 0.7, 0.3], [0, _STAY, 1 - _STAY], [0, 0, 0]])
        models["sp"] = Hmm("sp", [middle], Matrix(skippable), file)
    return MacroWriter(reader.set).file(reader.set.physical, reader.set.variances)
