"""Any sound at all, as one more state of a model. Keywords are scored against it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions import Gaussians, Scorer, Softmax
from kanosa.errors import require
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.language.lexicon import Pronunciation
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.model import Model
from kanosa.model.monophones import Monophones
from kanosa.model.tying import LEAF

ANYTHING = "<anything>"

_BACKGROUND_GAUSSIANS = 128


class Background:
    def __init__(self, model: Model) -> None:
        self.model, emissions = model, model.acoustic.emissions
        self._any: Scorer | None = model.refusal.background if model.refusal else None
        if not (self._any or isinstance(emissions, Softmax)):
            require(
                isinstance(emissions, Gaussians) and not emissions.full,
                "models with several streams or full covariances cannot spot keywords",
            )
            assert isinstance(emissions, Gaussians)
            self._any = emissions._merged(model.acoustic.occupancy + 1.0, _BACKGROUND_GAUSSIANS)
        self.state = emissions.state_count

    def scores(self, frames: Array) -> Floats:
        if not self._any:
            return np.zeros(len(frames), np.float32)
        return self._any.log_scores(frames, np.zeros(1, np.int64))[:, 0]

    @cached_property
    def unit_states(self) -> list[Integers]:
        return Monophones(self.model.inventory, self.model.acoustic.emissions).of_units

    @cached_property
    def transitions(self) -> Transitions:
        old = self.model.acoustic.transitions
        return Transitions.of([*map(old.matrix, range(len(old.sizes))), left_to_right(1)])

    def added_to(self, inventory: Inventory) -> Inventory:
        """As one more word, unit and state."""
        root, tying = self.state, inventory.tying
        if tying:
            root, nodes = len(tying.nodes), np.vstack((tying.nodes, (LEAF, self.state, 0, 0)))
            questions = np.insert(tying.questions, len(inventory.units), False, axis=1)
            tying = replace(tying, nodes=nodes, questions=questions)
        units = {**inventory.units, ANYTHING: Unit((root,), len(self.transitions.sizes) - 1)}
        return Inventory(
            units, {**inventory.lexicon, ANYTHING: (Pronunciation((ANYTHING,)),)}, tying
        )
