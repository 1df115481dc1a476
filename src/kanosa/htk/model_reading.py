"""Reading prototypes, macro files and HMM lists."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kanosa.arrays import Floats
from kanosa.htk.command import Command
from kanosa.htk.dictionaries import read_list
from kanosa.htk.errors import HtkError, check
from kanosa.htk.kinds import BASES, ParameterKind
from kanosa.htk.model_set import Density, HmmDefinition, ModelSet, State, TransitionMatrix
from kanosa.htk.scanner import Scanner
from kanosa.htk.text import base_name, read_bytes, renamed
from kanosa.htk.vq_tables import symmetric


class ModelReader:
    """A parser of HMM definitions, which starts by reading the given macro files."""

    def __init__(self, files: list[str]) -> None:
        self.set = ModelSet()
        self._macros: dict[tuple[str, str], Any] = {}
        for file in files:
            self.read(file)

    def listed(
        self, name: str, folder: str | None = None, extension: str | None = None
    ) -> ModelSet:
        """Return the models of a list. Those that no macro file holds are in files of their own."""
        names = read_list(name, 7010)
        check(names, 7036, f"{name}: lists no models")
        for logical, physical in names.items():
            if ("~h", physical) not in self._macros:
                file = renamed(f"{physical}.{extension}" if extension else physical, folder, None)
                try:
                    self.read(file, physical)
                except HtkError as error:
                    lack = (
                        f"{name}: lists {physical}, which no macro file defines; "
                        "add it, or give its file with -H"
                    )
                    raise HtkError(7035, lack) if error.number == 7010 else error from None
            self.set.models[logical] = self._macros["~h", physical]
        return self.set

    def single(self, file: str) -> HmmDefinition:
        """Return the model of that file's name. The set then holds it and any others read."""
        if ("~h", name := base_name(file)) not in self._macros:
            self.read(file, name)
        self.set.models = {key: own for (kind, key), own in self._macros.items() if kind == "~h"}
        return self.set.models[name]

    def read(self, file: str, only_model: str | None = None) -> None:
        """Add a file's macros. If `only_model` is not among them, its one model takes that name."""
        scanner = self._scanner = Scanner(file, read_bytes(file, 7010))
        self.set.files.append(file)
        scanner.advance()
        readers: dict[str, Callable[[], object]] = {
            "~s": self._state, "~t": self._matrix, "~v": self._covariance, "~u": self._mean,
            "~i": self._covariance, "~m": self._gaussian, "~w": self._stream_weights,
        }  # fmt: skip
        models = []
        while kind := scanner.keyword:
            if kind == "~o":
                scanner.advance()
                self._options()
                continue
            if kind not in (*readers, "~h", "BEGINHMM"):
                raise scanner.fault(
                    f"{kind} is not supported here; ~o ~h ~s ~t ~v ~u ~i ~m ~w are", 7037
                )
            name = only_model or base_name(file)
            if kind != "BEGINHMM":
                name = scanner.name()
                scanner.advance()
            kind = "~h" if kind == "BEGINHMM" else kind
            if (kind, name) in self._macros:
                raise scanner.fault(f"{kind} {name} is defined twice; remove one", 7036)
            value = self._macros[kind, name] = (
                readers[kind]() if kind != "~h" else self._model(name)
            )
            if isinstance(value, State | TransitionMatrix):
                value.name, self.set.homes[value] = name, file
            elif isinstance(value, HmmDefinition):
                models.append(value)
            elif kind == "~v":
                self.set.variances[name], self.set.homes[name] = np.asarray(value), file
        if only_model and ("~h", only_model) not in self._macros:
            check(len(models) == 1, 7035, f"{file}: defines no model named {only_model}")
            models[0].name, self._macros["~h", only_model] = (
                only_model,
                self._macros.pop(("~h", models[0].name)),
            )

    def _options(self) -> None:
        scanner, models, size = self._scanner, self.set, 0
        while True:
            if scanner.keyword == "STREAMINFO":
                widths = [scanner.integer() for _ in range(scanner.integer())]
                self._agree(models.widths in ([], widths) or (size and not self._macros), "streams")
                models.widths = widths
            elif scanner.keyword == "VECSIZE":
                size = scanner.integer()
                models.widths = models.widths or [size]
            elif scanner.keyword.partition("_")[0] in BASES:
                kind = ParameterKind.named(scanner.keyword).minus("CK")
                self._agree(models.kind in (None, kind), "parameter kind")
                models.kind = kind
            elif scanner.keyword == "HMMSETID":
                scanner.name()
            elif scanner.keyword not in ("NULLD", "DIAGC", "FULLC"):
                self._agree(size in (0, sum(models.widths)), "vector size")
                return
            scanner.advance()

    def _agree(self, condition: object, what: str) -> None:
        if not condition:
            raise self._scanner.fault(
                f"disagrees with an earlier definition about the {what}", 7032
            )

    def _shared(self, *kinds: str) -> Any:
        """Return the macro that is named here, if one of these kinds is."""
        if (kind := self._scanner.keyword) not in kinds:
            return None
        if (kind, name := self._scanner.name()) not in self._macros:
            raise self._scanner.fault(
                f"{kind} {name} is not defined; load its file earlier, with -H", 7035
            )
        if kind not in ("~s", "~t", "~w"):
            self.set.copied_macro = f"{kind} {name}"
        self._scanner.advance()
        return self._macros[kind, name]

    def _number(self, keyword: str) -> int:
        self._scanner.expect(keyword)
        number = self._scanner.integer()
        self._scanner.advance()
        return number

    def _vector(self, keyword: str, count: Callable[[int], int] = int) -> Floats:
        self._scanner.expect(keyword)
        values = np.array(self._scanner.floats(count(self._scanner.integer())))
        self._scanner.advance()
        return values

    def _model(self, name: str) -> HmmDefinition:
        scanner = self._scanner
        scanner.expect("BEGINHMM")
        scanner.advance()
        self._options()
        size, states = self._number("NUMSTATES"), {}
        self._options()
        if not (self.set.kind and self.set.widths):
            raise scanner.fault(
                "start the file with its options, such as ~o <VECSIZE> 39 <MFCC_0_D_A>", 7032
            )
        while scanner.keyword == "STATE":
            number = self._number("STATE")
            states[number] = self._shared("~s") or self._state()
        matrix = self._shared("~t") or self._matrix()
        scanner.expect("ENDHMM")
        if size < 3 or sorted(states) != list(range(2, size)) or len(matrix.values) != size:
            raise scanner.fault(
                f"{name} has {size} states, so it needs states 2 to {size - 1} and <TRANSP> {size}",
                7030,
            )
        scanner.advance()
        return HmmDefinition(
            name, [states[number] for number in range(2, size)], matrix, scanner.file
        )

    def _matrix(self) -> TransitionMatrix:
        values = self._vector("TRANSP", lambda size: size * size)
        values = values.reshape(-1, round(len(values) ** 0.5))
        for row, total in enumerate(values[:-1].sum(axis=1), 1):
            if abs(total - 1) > 0.01 or values[row - 1].min() < 0 or values[row - 1, 0]:
                cause = f"row {row} of the <TRANSP> before this sums to {total:.4g}"
                raise self._scanner.fault(
                    f"{cause}; it must be probabilities that sum to 1, the first 0", 7031
                )
        return TransitionMatrix(values)

    def _stream_weights(self) -> tuple[float, ...]:
        return self._shared("~w") or tuple(self._vector("SWEIGHTS").tolist())

    def _state(self) -> State:
        scanner, widths = self._scanner, self.set.widths
        sizes, weights, streams = [1] * len(widths), (1.0,) * len(widths), []
        if scanner.keyword == "NUMMIXES":
            sizes = [scanner.integer() for _ in widths]
            scanner.advance()
        if scanner.keyword in ("SWEIGHTS", "~w"):
            weights = self._stream_weights()
        for stream, (size, width) in enumerate(zip(sizes, widths, strict=True), 1):
            if scanner.keyword == "STREAM" and self._number("STREAM") != stream:
                raise scanner.fault(f"stream {stream} should come next")
            streams.append(
                self._table(size) if self.set.is_discrete else self._mixture(size, width)
            )
            if (
                abs((total := streams[-1].weights.sum()) - 1) > 0.01
                or streams[-1].weights.min() < 0
            ):
                raise scanner.fault(
                    f"the weights of the state before this sum to {total:.4g}, not 1", 7031
                )
        if not streams or len(weights) != len(streams):
            raise scanner.fault(
                "a state needs ~o <VECSIZE> before it, and one weight for each stream", 7032
            )
        return State(streams, weights)

    def _table(self, size: int) -> Density:
        self._scanner.expect("DPROB")
        probabilities = self._scanner.discrete_probabilities(size)
        self._scanner.advance()
        return Density(probabilities, np.empty((size, 0)), np.empty((size, 0)))

    def _mixture(self, size: int, width: int) -> Density:
        scanner, parts = self._scanner, dict[int, tuple[float, Floats, Floats]]()
        if (whole := scanner.mixture(size, width)) is not None:
            return Density(*(whole[key].astype(float) for key in ("weight", "mean", "variance")))
        while scanner.keyword == "MIXTURE" or not parts:
            number, weight = 1, 1.0
            if scanner.keyword == "MIXTURE":
                number, weight = scanner.integer(), scanner.floats(1)[0]
                scanner.advance()
            mean, covariance = self._shared("~m") or self._gaussian()
            if not len(mean) == len(covariance) == width or number > size:
                raise scanner.fault(
                    f"the state before this should have {size} Gaussians of {width} values", 7030
                )
            parts[number] = weight, mean, covariance
        defunct = 0.0, *parts[number][1:]  # Files leave those out.
        weights, means, covariances = zip(
            *(parts.get(n + 1, defunct) for n in range(size)), strict=True
        )
        if len({own.ndim for own in covariances}) > 1:
            raise scanner.fault("a mixture of full and diagonal covariances is not supported")
        return Density(np.array(weights), np.array(means), np.array(covariances))

    def _gaussian(self) -> tuple[Floats, Floats]:
        gaussian = self._mean(), self._covariance()
        if self._scanner.keyword == "GCONST":
            self._scanner.floats(1)
            self._scanner.advance()
        return gaussian

    def _mean(self) -> Floats:
        return (
            self._vector("MEAN") if (shared := self._shared("~u")) is None else np.asarray(shared)
        )

    def _covariance(self) -> Floats:
        if (shared := self._shared("~v", "~i")) is not None:
            return np.asarray(shared)
        if self._scanner.keyword != "INVCOVAR":
            if (variances := self._vector("VARIANCE")).min() > 0:
                return variances
        else:
            triangle = self._vector("INVCOVAR", lambda size: size * (size + 1) // 2)
            if (
                np.linalg.eigvalsh(
                    inverse := symmetric(triangle, int((2 * len(triangle)) ** 0.5))
                ).min()
                > 0
            ):
                return np.linalg.inv(inverse)
        raise self._scanner.fault(
            "the variances before this must be above 0; train with a floor", 7031
        )


def load_models(command: Command, changing: bool = True) -> ModelSet:
    """Load the HMM list that is the next argument, as -H, -d and -x say.

    A tool that is `changing` the models refuses ties of less than a whole state.
    """
    models = ModelReader(command.all("H")).listed(
        command.argument("an HMM list"), command.get("d"), command.get("x")
    )
    return _require_changeable(models) if changing else models


def load_single(command: Command) -> tuple[ModelSet, HmmDefinition]:
    """Load the model whose file is the next argument, and return its set and itself."""
    reader = ModelReader(command.all("H"))
    model = reader.single(command.argument("an HMM's file"))
    return _require_changeable(reader.set), model


def _require_changeable(models: ModelSet) -> ModelSet:
    advice = "ties less than a state, which only HVite supports; tie whole states"
    check(not models.copied_macro, 7037, f"{models.copied_macro} {advice}")
    return models
