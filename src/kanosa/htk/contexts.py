"""HVite's context expansion: finding monophones or triphones for a dictionary's phones."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from kanosa.arrays import Integers
from kanosa.htk.config import Config
from kanosa.htk.errors import HtkError, check
from kanosa.htk.labels import bare, in_context
from kanosa.htk.model_set import HmmDefinition
from kanosa.htk.system import System
from kanosa.model.inventory import Inventory, Unit, Variants
from kanosa.model.tying import LEAF, Tying

_EDGE = "<edge>"


class ContextExpander:
    """It finds the models of pronunciations, by HTK's rules for expanding contexts.

    The HMM list, the dictionary, FORCECXTEXP, ALLOWCXTEXP and ALLOWXWRDEXP decide its `kind`: none,
    word-internal or cross-word. `models(phones, word)` returns one model for each phone.
    """

    def __init__(self, system: System, spellings: Iterable[Sequence[str]], config: Config) -> None:
        self._system = system
        self._models = system.set.models
        spellings = set(map(tuple, spellings))
        self._modelled = set(map(bare, self._models))
        phones = {phone for own in spellings for phone in own}
        self._phones = sorted(phones & self._modelled)  # The network may not need the others.
        self._forced = config.get("FORCECXTEXP", False)
        dependent = {name for name in self._models if bare(name) != name}
        self._dependent = set(map(bare, dependent))
        lefts = {name.partition("-")[0] for name in dependent if "-" in name}
        rights = {name.partition("+")[2] for name in dependent if "+" in name}
        self._has_lefts, self._has_rights = bool(lefts), bool(rights)
        self._free = set(self._phones) - self._dependent - lefts - rights

        self.kind: Literal["none", "word-internal", "cross-word"] = "word-internal"
        closed = all(phone in self._models for phone in phones)
        if not config.get("ALLOWCXTEXP", True) or not dependent or (closed and not self._forced):
            self.kind = "none"
        elif config.get("ALLOWXWRDEXP", False):
            inside = all(all(self._find_models(own)) for own in spellings)
            self.kind = "word-internal" if inside and not self._forced else "cross-word"
        self.models = lru_cache(1 << 16)(self._models_for)
        self._trees = self._trees_by_name() if self.kind == "cross-word" else None

    def _model(self, left: str | None, phone: str, right: str | None) -> HmmDefinition | None:
        if self.kind == "none" or phone not in self._dependent:
            return self._models.get(phone)
        name = in_context(
            left if self._has_lefts else None, phone, right if self._has_rights else None
        )
        return self._models.get(name) or (None if self._forced else self._models.get(phone))

    def _find_models(self, phones: Sequence[str]) -> list[HmmDefinition | None]:
        """Return each phone's model in its context, or None where the list has none.

        A phone that is never a context parts its neighbours within words, but not across words.
        """

        def neighbour(others: Iterable[str]) -> str | None:
            name = next(
                (each for each in others if self.kind != "cross-word" or each not in self._free),
                None,
            )
            return None if name in self._free else name

        return [
            self._model(
                neighbour(phones[at] for at in range(index - 1, -1, -1)),
                phone,
                neighbour(phones[at] for at in range(index + 1, len(phones))),
            )
            for index, phone in enumerate(phones)
        ]

    def _models_for(self, phones: tuple[str, ...], word: str) -> list[HmmDefinition]:
        found = self._find_models(phones)
        for phone, model in zip(phones, found, strict=True):
            if not model:
                where = (
                    ""
                    if self.kind == "none"
                    else " in its context there; make it with HHEd's AU, or set ALLOWXWRDEXP"
                )
                raise HtkError(
                    8231,
                    f"{word} has the phone {phone}, for which the HMM list has no model{where}",
                )
        return list(filter(None, found))

    def units(self, phones: Sequence[str], word: str) -> tuple[str, ...]:
        """Return the units that stand for a word's phones in the `inventory`."""
        if self._trees and self._modelled.issuperset(phones):
            return tuple(phones)
        return tuple(model.name for model in self.models(tuple(phones), word))

    def inventory(self, lexicon: Variants) -> Inventory:
        """Return an inventory of these words, with trees if contexts cross words.

        There, a context that has no model gets the state after the last.
        """
        return (
            Inventory(self._trees[0], lexicon, self._trees[1])
            if self._trees
            else Inventory(self._system.units, lexicon)
        )

    def _trees_by_name(self) -> tuple[dict[str, Unit], Tying]:
        names = [_EDGE, *self._phones]
        sides = [None, *self._phones]
        trees = _TreeBuilder()
        units = {}
        for phone in self._phones:
            found = [[self._model(left, phone, right) for right in sides] for left in sides]
            known = {
                model.name: self._system.units[model.name]
                for row in found
                for model in row
                if model
            }
            check(
                known,
                8231,
                f"the dictionary has the phone {phone}, for which the HMM list has no model",
            )
            matrices = {unit.matrix for unit in known.values()}
            check(
                len(matrices) == 1,
                8231,
                f"across words, the models of {phone} must share transitions; tie them with TI",
            )
            none = (len(self._system.states),) * len(next(iter(known.values())).states)
            table = np.array(
                [[known[model.name].states if model else none for model in row] for row in found]
            )
            everyone = np.arange(len(sides))
            units[phone] = Unit(
                tuple(trees.add(own, everyone, everyone) for own in table.transpose(2, 0, 1)),
                matrices.pop(),
            )
        questions = np.zeros((len(trees.questions) + 1, max(len(names), 4)), bool)
        for members, number in trees.questions.items():
            questions[number, list(members)] = True
        free = tuple(names.index(phone) for phone in sorted(self._free))
        return {_EDGE: units[self._phones[0]], **units}, Tying(
            np.array(trees.nodes, np.int32), questions, True, 0, free
        )


class _TreeBuilder:
    """It builds trees that answer as tables of states by left and right neighbour do."""

    def __init__(self) -> None:
        self.nodes: list[list[int]] = []
        self.questions: dict[tuple[int, ...], int] = {}

    def add(self, table: Integers, lefts: Integers, rights: Integers) -> int:
        own, node = table[np.ix_(lefts, rights)], len(self.nodes)
        self.nodes.append([LEAF, int(own[0, 0]), 0, 0])
        if not (alike := (own == own[0]).all(axis=1)).all():
            field, members = 0, lefts[alike]
            children = self.add(table, members, rights), self.add(table, lefts[~alike], rights)
        elif not (alike := own[0] == own[0, 0]).all():
            field, members = 1, rights[alike]
            children = self.add(table, lefts, members), self.add(table, lefts, rights[~alike])
        else:
            return node
        self.nodes[node] = [
            field,
            self.questions.setdefault(tuple(members.tolist()), len(self.questions)),
            *children,
        ]
        return node
