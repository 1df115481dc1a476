"""HHEd's commands."""

from collections.abc import Sequence

import numpy as np

from kanosa.htk.command import Command
from kanosa.htk.dictionaries import read_list
from kanosa.htk.errors import HtkError, check, warn
from kanosa.htk.item_lists import ItemKind, ItemList
from kanosa.htk.labels import bare
from kanosa.htk.model_set import (
    LEAST_WEIGHT,
    Density,
    HmmDefinition,
    ModelSet,
    State,
    TransitionMatrix,
)
from kanosa.htk.state_trees import Forest, Question, grow_tree, read_trees, tree_lines
from kanosa.htk.text import lines_of, strings, write_lines
from kanosa.training.decision_trees import TreeLimits

_SPLIT_DEVIATIONS = 0.2
_LEAST_TREE_VARIANCE = 1e-6


class ModelEditor:
    """A model set under HHEd, with the statistics, questions and trees that a script has made."""

    def __init__(self, models: ModelSet, command: Command) -> None:
        self.set, self._command = models, command
        self._occupancies: dict[State, float] = {}
        self._least_occupancy = 0.0
        self._questions: dict[str, Question] = {}
        self._answers: dict[Question, set[HmmDefinition]] = {}
        self._forest: Forest = {}

    def add_transition(self, source: int, target: int, probability: float, items: ItemList) -> None:
        """AT: Set a transition's probability, and scale the others from that state to make room."""
        for matrix in dict.fromkeys(
            item.model.matrix for item in _require_kind(items, "transP").items
        ):
            size = len(matrix.values)
            check(
                1 <= source < size and 1 < target <= size,
                2632,
                f"a model of {size} states has no transition {source} {target}",
            )
            row = matrix.values[source - 1]
            row[target - 1] = 0
            check(
                0 <= probability < 1 and row.any(),
                2632,
                "the probability must be below 1, and the state needs another way on",
            )
            row *= (1 - probability) / row.sum()
            row[target - 1] = probability

    def remove_transition(self, source: int, target: int, items: ItemList) -> None:
        """RT: Remove a transition, and scale up the others from that state."""
        self.add_transition(source, target, 0.0, items)

    def tie(self, name: str, items: ItemList) -> None:
        """TI: Tie the items under a macro's name, to the last matrix or to the broadest state."""
        if not _require_kind(items, "transP", "state").items:
            return
        if items.part == "transP":
            matrix = TransitionMatrix(items.items[-1].model.matrix.values.copy(), name)
            for model, *_ in items.items:
                check(
                    len(model.matrix.values) == len(matrix.values),
                    2630,
                    f"{model.name} has another number of states",
                )
                model.matrix = matrix
            self._require_new(name, [model.matrix for model in self.set.physical], matrix)
            return
        firsts = {
            model.states[index]: model.states[index].streams[0] for model, index, _ in items.items
        }

        def breadth(state: State) -> tuple[int, float]:
            alive = firsts[state].weights > LEAST_WEIGHT
            spread = 0.0 if self.set.is_discrete else float(firsts[state].constants[alive].sum())
            return -int((~alive).sum()), spread

        (typical := max(firsts, key=breadth).unshared()).name = name
        self._occupancies[typical] = sum(self._occupancies.get(state, 0) for state in firsts)
        for model, index, _ in items.items:
            model.states[index] = typical
        self._require_new(name, self.set.states, typical)

    def _require_new(
        self, name: str, parts: Sequence[State | TransitionMatrix], new: object
    ) -> None:
        check(
            all(part is new or part.name != name for part in parts),
            7036,
            f"the macro {name} exists; choose another name",
        )

    def untie(self, items: ItemList) -> None:
        """UT: Give each item a copy of its own."""
        for model, index, _ in _require_kind(items, "transP", "state").items:
            if items.part == "transP":
                model.matrix = model.matrix.unshared()
            else:
                model.states[index] = model.states[index].unshared()

    def mix_up(self, size: str, items: ItemList) -> None:
        """MU: Split Gaussians until each mixture has `size` of them, or for +n, n more."""
        check(not self.set.is_discrete, 2640, "a discrete model has no Gaussians to split")
        check(
            size.removeprefix("+").isdecimal() and 0 < int(size) <= 4096,
            2650,
            f"MU takes 1 to 4,096 Gaussians, not {size}",
        )
        alive = [
            own.constants[own.weights > LEAST_WEIGHT]
            for state in self.set.states
            for own in state.streams
        ]
        narrowest = np.concatenate(alive).mean() - 4 * np.concatenate(alive).std() - 1e-6
        for density in dict.fromkeys(
            model.states[index].streams[stream]
            for model, index, stream in _require_kind(items, "mix").items
        ):
            more = int((density.weights > LEAST_WEIGHT).sum()) * size.startswith("+")
            _split(density, int(size) + more, narrowest)

    def clone(self, name: str) -> None:
        """CL: Replace the models by those of a list, each copied from its namesake or monophone."""
        models, clones = self.set.models, dict[str, HmmDefinition]()
        names = read_list(name, 2610)
        for physical in dict.fromkeys(names.values()):
            source = models.get(physical) or models.get(bare(physical))
            if not source:
                raise HtkError(
                    2662,
                    f"{name}: lists {physical}, but there is no model {bare(physical)} to clone",
                )
            clones[physical] = source.cloned(physical)
        self._adopt({logical: clones[physical] for logical, physical in names.items()})

    def _adopt(self, models: dict[str, HmmDefinition]) -> None:
        self.set.models, self._answers = models, {}
        for model in models.values():
            if model.file not in self._command.all(
                "H"
            ):  # It came from a file of its own, and gets one.
                model.file = model.name
                self.set.files += [model.name] * (model.name not in self.set.files)

    def compact(self, name: str) -> None:
        """CO: Merge the models that share all their parts, and write the new HMM list."""
        firsts: dict[tuple[object, ...], HmmDefinition] = {}
        for logical, model in self.set.models.items():
            self.set.models[logical] = firsts.setdefault((model.matrix, *model.states), model)
        pairs = (dict.fromkeys((logical, model.name)) for logical, model in self.set.models.items())
        write_lines(name, (" ".join(map(self._command.written, pair)) for pair in pairs), 2611)

    def load_statistics(self, name: str) -> None:
        """LS: Read the states' occupancies from a file that HERest -s wrote."""
        by_name = self.set.models | {model.name: model for model in self.set.physical}
        for place, line in lines_of(name, 7210):
            try:
                _, model, _, *numbers = strings(line, place)
                self._occupancies.update(
                    zip(by_name[model].states, map(float, numbers), strict=True)
                )
            except ValueError, KeyError:
                raise HtkError(
                    7250, f"{place}: does not fit the models; write it again with HERest -s"
                ) from None

    def remove_outliers(self, least: float, name: str | None = None) -> None:
        """RO: Set the least occupancy of a tree's leaf, and perhaps load statistics."""
        self._least_occupancy = least
        if name:
            self.load_statistics(name)

    def question(self, name: str, items: ItemList) -> None:
        """QS: Define a question by patterns of names. One that no model matches is dropped."""
        check(name not in self._questions, 2661, f"the question {name} is defined twice")
        if items.items:
            question = self._questions[name] = Question(name, tuple(items.patterns))
            self._answers[question] = {item.model for item in items.items}

    def _models_for(self, question: Question) -> set[HmmDefinition]:
        if question not in self._answers:
            self._answers[question] = {
                model for name, model in self.set.models.items() if question(name)
            }
        return self._answers[question]

    def tree(self, least_gain: float, prefix: str, items: ItemList) -> None:
        """TB: Cluster states by a decision tree, and tie each leaf's under a name with `prefix`."""
        if not _require_kind(items, "state").items:
            return
        check(self._occupancies, 2672, "TB needs the states' occupancies; put RO or LS before it")
        states = [model.states[index] for model, index, _ in items.items]
        plain = all(
            len(state.streams) == 1 and state.streams[0].covariances.shape[:-1] == (1,)
            for state in states
        )
        check(
            plain and not self.set.is_discrete,
            2663,
            "TB needs single diagonal Gaussians in one stream; put MU after it",
        )
        means, variances = (
            np.concatenate([getattr(state.streams[0], name) for state in states])
            for name in ("means", "covariances")
        )
        counts = np.array([[self._occupancies.get(state, 0.0)] for state in states])
        sums = np.hstack((counts, counts * means, counts * (variances + means**2)))

        asked = {
            q: np.array([item.model in self._models_for(q) for item in items.items])
            for q in self._questions.values()
        }
        limits = TreeLimits(
            0,
            max(self._least_occupancy, 1e-9),
            least_gain,
            np.full(means.shape[1], _LEAST_TREE_VARIANCE),
        )
        tree, leaves = grow_tree(
            asked, sums, limits, prefix, self._command.config.get("TREEMERGE", True)
        )
        for name, rows in leaves.items():
            (tied := states[rows[0]].unshared()).name = name
            if count := counts[rows].sum():
                mean, square = np.split(sums[rows, 1:].sum(axis=0) / count, 2)
                tied.streams[0] = Density(
                    np.ones(1),
                    mean[None],
                    np.maximum(square - mean**2, self.set.floor(0, _LEAST_TREE_VARIANCE))[None],
                )
            self._occupancies[tied] = float(count)
            for row in rows:
                items.items[row].model.states[items.items[row].state] = tied
        self._forest[bare(items.items[0].model.name), items.items[0].state + 2] = tree

    def add_unseen(self, name: str) -> None:
        """AU: Replace the models by those of a list, making unseen triphones from the trees."""
        by_name = {state.name: state for state in self.set.states}
        kin = {bare(n): model for n, model in self.set.models.items()}

        def model_for(logical: str) -> HmmDefinition:
            if not (like := kin.get(phone := bare(logical))):
                raise HtkError(
                    2662,
                    f"{name}: lists {logical}, but no model of {phone} exists; "
                    "was it in the training data?",
                )
            try:
                states = [
                    by_name[self._forest[phone, n + 2].state_for(logical)]
                    for n in range(len(like.states))
                ]
            except KeyError:
                raise HtkError(
                    2662,
                    f"{name}: lists {logical}, but not every state of {phone} has a tree; "
                    "add TB for them",
                ) from None
            return HmmDefinition(
                logical,
                states,
                like.matrix if like.matrix.name else like.matrix.unshared(),
                like.file,
            )

        self._adopt(
            {
                logical: self.set.models.get(logical) or model_for(logical)
                for logical in read_list(name, 2610)
            }
        )

    def save_trees(self, name: str) -> None:
        """ST: Write the questions and the trees to a file."""
        write_lines(name, tree_lines(list(self._questions.values()), self._forest), 2611)

    def load_trees(self, name: str) -> None:
        """LT: Add the questions and the trees of a file."""
        questions, forest = read_trees(name)
        self._questions |= questions
        self._forest |= forest


def _require_kind(items: ItemList, *parts: ItemKind) -> ItemList:
    wanted = " or ".join(f".{part}" for part in parts)
    check(items.part in parts, 2630, f"here only items that end in {wanted} are supported")
    if not items.items:
        warn(2631, f"no model has the items {' '.join(items.patterns)}")
    return items


def _split(density: Density, size: int, narrowest: float) -> None:
    """Halve the heaviest Gaussian until there are `size`, but none twice while others are whole."""
    splits = np.where(density.constants < narrowest, 5000.0, 0.0)
    while (alive := density.weights > LEAST_WEIGHT).sum() < size:
        heaviest = int(np.where(alive, density.weights - splits, -np.inf).argmax())
        if alive.all():
            density.weights, density.means, density.covariances, splits = (
                np.concatenate((each, each[:1] * 0))
                for each in (density.weights, density.means, density.covariances, splits)
            )
        free = int((density.weights > LEAST_WEIGHT).argmin())
        covariance = density.covariances[heaviest]
        step = _SPLIT_DEVIATIONS * np.sqrt(
            covariance if covariance.ndim == 1 else covariance.diagonal()
        )
        both = [heaviest, free]
        density.weights[both] = max(density.weights[heaviest] / 2, 1.01 * LEAST_WEIGHT)
        splits[both] = splits[heaviest] + 1
        density.means[both] = density.means[heaviest] + [step, -step]
        density.covariances[free] = covariance
