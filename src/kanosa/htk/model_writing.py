"""Writing macro files, as text or binary."""

import struct
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from kanosa.arrays import Floats
from kanosa.htk.command import Command
from kanosa.htk.model_set import (
    LEAST_WEIGHT,
    Density,
    HmmDefinition,
    ModelSet,
    State,
    TransitionMatrix,
)
from kanosa.htk.scanner import CODES, blank_mixture, to_dprob
from kanosa.htk.text import encoded, renamed, write_bytes, written


class MacroWriter:
    """It formats a set's models as one file or several, and defines each macro only once."""

    def __init__(self, models: ModelSet, binary: bool = False) -> None:
        self._set, self._binary, self._parts = models, binary, list[bytes]()
        self._defined: set[object] = set()

    def file(self, models: Sequence[HmmDefinition], macros: Iterable[object] = ()) -> bytes:
        """Return a file of the models, the `macros`, and any others that they are first to use."""
        self._options()
        used = [part for model in models for part in model.parts if part.name]
        for macro in sorted(
            dict.fromkeys([*macros, *used]), key=lambda each: isinstance(each, State)
        ):
            if macro not in self._defined:
                self._defined.add(macro)
                self._define(macro)
        for model in models:
            self._model(model)
        content, self._parts = b"".join(self._parts), []
        return content

    def _keyword(self, keyword: str, *integers: int, ending: str = "\n") -> None:
        if self._binary:
            self._parts.append(struct.pack(f">cB{len(integers)}h", b":", CODES[keyword], *integers))
        else:
            self._parts.append((" ".join([f"<{keyword}>", *map(str, integers)]) + ending).encode())

    def _floats(self, values: Floats) -> None:
        text = not self._binary
        self._parts.append(
            (b" %e" * len(values) + b"\n") % (*values.tolist(),)
            if text
            else values.astype(">f4").tobytes()
        )

    def _vector(self, keyword: str, values: Floats) -> None:
        self._keyword(keyword, len(values))
        self._floats(values)

    def _name(self, kind: str, name: str) -> None:
        self._parts.append(encoded(f"~{kind} {written(name, chr(34))}" + "\n" * (not self._binary)))

    def _options(self) -> None:
        models = self._set
        self._parts.append(b"~o\n")
        self._keyword("STREAMINFO", len(models.widths), *models.widths)
        self._keyword("VECSIZE", sum(models.widths), ending="")
        self._keyword("NULLD", ending="")
        is_full = models.physical[0].states[0].streams[0].covariances.ndim == 3
        covariance = "" if models.is_discrete else "<FULLC>" if is_full else "<DIAGC>"
        self._parts.append(f"<{models.kind}>{covariance}".encode() + b"\n" * (not self._binary))

    def _define(self, macro: object) -> None:
        if isinstance(macro, str):
            self._name("v", macro)
            self._vector("VARIANCE", self._set.variances[macro])
        elif isinstance(macro, State | TransitionMatrix):
            self._name("s" if isinstance(macro, State) else "t", str(macro.name))
            self._body(macro)

    def _model(self, model: HmmDefinition) -> None:
        self._name("h", model.name)
        self._keyword("BEGINHMM")
        self._keyword("NUMSTATES", len(model.states) + 2)
        for number, state in enumerate(model.states, 2):
            self._keyword("STATE", number)
            self._name("s", state.name) if state.name else self._body(state)
        self._name("t", model.matrix.name) if model.matrix.name else self._body(model.matrix)
        self._keyword("ENDHMM")

    def _body(self, part: State | TransitionMatrix) -> None:
        if isinstance(part, TransitionMatrix):
            self._keyword("TRANSP", len(part.values))
            for row in part.values:
                self._floats(row)
            return
        if max(sizes := [len(density.weights) for density in part.streams]) > 1:
            self._keyword("NUMMIXES", *sizes)
        if len(sizes) > 1:
            self._vector("SWEIGHTS", np.array(part.stream_weights))
        for stream, density in enumerate(part.streams, 1):
            if len(sizes) > 1:
                self._keyword("STREAM", stream)
            self._table(density) if self._set.is_discrete else self._mixture(density)

    def _mixture(self, density: Density) -> None:
        constants, size = density.constants, len(density.weights)
        is_usual = (
            size > 1 and density.covariances.ndim == 2 and density.weights.min() > LEAST_WEIGHT
        )
        if self._binary and is_usual:
            whole = blank_mixture(*density.means.shape).copy()
            whole["weight"], whole["mean"] = density.weights, density.means
            whole["variance"], whole["constant"] = density.covariances, constants
            self._parts.append(whole.tobytes())
            return
        for index in np.flatnonzero(density.weights > LEAST_WEIGHT).tolist():
            if size > 1:
                self._keyword("MIXTURE", index + 1, ending="")
                self._floats(density.weights[index : index + 1])
            self._vector("MEAN", density.means[index])
            if (covariance := density.covariances[index]).ndim == 1:
                self._vector("VARIANCE", covariance)
            else:
                self._keyword("INVCOVAR", len(covariance))
                for first, row in enumerate(np.linalg.inv(covariance)):
                    self._floats(row[first:])
            self._keyword("GCONST", ending="")
            self._floats(constants[index : index + 1])

    def _table(self, density: Density) -> None:
        self._keyword("DPROB")
        for code, run in groupby(to_dprob(density.weights).astype(int).tolist()):
            whole, rest = divmod(len(list(run)), 255)
            for times in filter(None, [255] * whole + [rest]):
                if self._binary:
                    self._parts.append(
                        struct.pack(">HB", code | 0x8000, times)
                        if times > 1
                        else struct.pack(">H", code)
                    )
                else:
                    self._parts.append(b" %d*%d" % (code, times) if times > 1 else b" %d" % code)
        self._parts.append(b"\n" * (not self._binary))


def save_models(models: ModelSet, command: Command, renames: dict[str, str] | None = None) -> None:
    """Write the models into the one file of -w, or each into a file like the one it came from."""
    writer = MacroWriter(models, command.has("B") or command.config.get("SAVEBINARY", False))
    if command.tool == "HHEd" and command.has("w"):
        content = writer.file(models.physical, models.variances)
        write_bytes(renamed(command.get("w"), command.get("M"), None), content, 7011)
        return
    used = {part for model in models.physical for part in model.parts if part.name}
    used_alone = used | set(models.variances)
    own_files = set(models.files) - set(command.all("H"))
    contents = {}
    for file in models.files:
        macros = [
            macro for macro, home in models.homes.items() if home == file and macro in used_alone
        ]
        if (
            own := [model for model in models.physical if model.file == file]
        ) or file not in own_files:
            extension = (
                command.get("o")
                if file in own_files and command.tool in ("HERest", "HHEd")
                else None
            )
            name = renamed((renames or {}).get(file, file), command.get("M"), extension)
            contents[name] = writer.file(own, macros)
    for name, content in contents.items():
        write_bytes(name, content, 7011)
