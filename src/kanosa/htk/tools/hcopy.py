"""Code audio as features, or cut, join and convert files of either."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from kanosa.corpus.recording import AUDIO_SUFFIXES
from kanosa.htk.command import DATA, Command, OptionTable
from kanosa.htk.errors import check
from kanosa.htk.observations import DISCRETE, WAVEFORM, ObservationLoader
from kanosa.htk.parameter_files import ParameterData, packed, unpacked
from kanosa.htk.text import file_name, overwrite, read_bytes, write_bytes
from kanosa.workers import Workers, chunks

NUMBER, ARGUMENTS = 1000, "source [+ source]... target ..."
OPTIONS: OptionTable = {
    "s": ("f", "start at this time, in units of 100 ns"),
    "e": ("f", "end at this time; if it is negative, so long before the end"),
    "t": ("i", "the width of trace lines, which has no effect"),
    "O": ("s", "the format of the targets: HTK"),
    **DATA,
}

_Job = tuple[list[str], str]


def run(command: Command) -> None:
    """Convert each source, or each group joined by +, and write it to its target."""
    observations = ObservationLoader(command.config)
    form = command.get("O") or command.config.get("TARGETFORMAT", "HTK")
    check(form.upper() == "HTK", 6270, f"the target format {form} is not supported; use HTK")
    advice = "cannot be stored; code without _N, and give it when the files are loaded"
    check(not observations.target.has("N"), 1019, f"TARGETKIND = {observations.target} {advice}")
    jobs = list(_jobs(command.files("a source and a target")))
    for _, target in jobs:
        _require_no_recording(target)

    def copy(some: Sequence[_Job]) -> list[str]:
        loaded = iter(observations.load([source for sources, _ in some for source in sources]))
        for sources, target in some:
            data = _joined([_cut(part, command) for part in islice(loaded, len(sources))], sources)
            lack = f"{sources[0]}: is shorter than one window, or than -s and -e ask; remove it"
            check(len(data.values), 1014, lack)
            content = packed(_as_stored(data, command, observations), observations.write_order)
            (write_bytes if is_chained else overwrite)(target, content, 1014)
        return [f"{' + '.join(sources)} -> {target}" for sources, target in some]

    # One job's target may be a later one's source.
    is_chained = bool(
        {target for _, target in jobs} & {name for names, _ in jobs for name in names}
    )
    for lines in Workers(1 if is_chained else None).map(
        copy, chunks(jobs, 1 if is_chained else 16)
    ):
        command.trace("\n".join(lines))


def _jobs(names: Sequence[str]) -> Iterator[_Job]:
    sources: list[str] = []
    for before, name in zip(["", *names], names, strict=False):
        if name != "+" and (before == "+" or not sources):
            sources.append(name)
        elif name != "+":
            yield sources, name
            sources = []
    check(
        not sources, 1019, f"{' + '.join(sources)} has no target; each line of a script needs both"
    )


def _require_no_recording(target: str) -> None:
    """Refuse to overwrite audio, as a script that lists only sources would have it do."""
    if target.lower().endswith(AUDIO_SUFFIXES) and Path(file_name(target)).is_file():
        advice = "each line of a script needs a source and then a target"
        is_ours = unpacked(target, read_bytes(target, 1014))
        check(is_ours, 1014, f"{target}: is a recording, so it is kept; {advice}")


def _cut(data: ParameterData, command: Command) -> ParameterData:
    first, stop = (int(command.get(letter, 0.0) / data.period) for letter in "se")
    return data._replace(values=data.values[max(first, 0) : stop or None])


def _joined(parts: Sequence[ParameterData], names: Sequence[str]) -> ParameterData:
    forms = {(part.kind, part.period, part.values.shape[1]) for part in parts}
    check(
        len(forms) == 1,
        1032,
        f"{' + '.join(names)}: differ in kind or rate, so they cannot be joined",
    )
    return (
        parts[0]
        if len(parts) == 1
        else parts[0]._replace(values=np.concatenate([part.values for part in parts]))
    )


def _as_stored(
    data: ParameterData, command: Command, observations: ObservationLoader
) -> ParameterData:
    if data.kind == WAVEFORM:
        return data
    config, target = command.config, observations.target
    if config.get("SAVEASVQ", False) or target.base == "DISCRETE":
        data = ParameterData(DISCRETE, data.period, observations.symbols(data))
    compressed = (target.has("C") or config.get("SAVECOMPRESSED", False)) and data.kind != DISCRETE
    checked = target.has("K") or config.get("SAVEWITHCRC", True)
    return data._replace(kind=data.kind.plus("C" * compressed + "K" * checked))
