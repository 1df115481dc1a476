"""Print the header and the values of files of audio or features."""

from collections.abc import Iterator, Sequence

from kanosa.htk.command import DATA, Command, OptionTable
from kanosa.htk.observations import DISCRETE, WAVEFORM, ObservationLoader
from kanosa.htk.parameter_files import ParameterData

NUMBER, ARGUMENTS = 1100, "files..."
OPTIONS: OptionTable = {
    "s": ("i", "the first sample or frame"),
    "e": ("i", "the last"),
    "h": ("", "print the source's header"),
    "t": ("", "print the header after conversion"),
    "o": ("", "print what each value of a frame is"),
    "i": ("i", "values on a line (10)"),
    "r": ("", "print bare values, a frame on each line"),
    "z": ("", "print no values"),
    "d": ("", "print the symbols of the codebook VQTABLE"),
    **DATA,
}

_ORDERS = ("", "Del", "Acc", "Thi")


def run(command: Command) -> None:
    """List each file, as it is stored and as the configuration converts it."""
    observations = ObservationLoader(command.config)
    for entry in command.files("a file"):
        source = observations.source(entry)
        (target,) = observations.converted([entry], [source])
        if command.has("d") and target.kind != WAVEFORM:
            target = ParameterData(DISCRETE, target.period, observations.symbols(target))
        for line in _listing(command, entry, observations.format, source, target):
            print(line)


def _listing(
    command: Command, entry: str, form: str, source: ParameterData, target: ParameterData
) -> Iterator[str]:
    count, is_wave = max(command.get("i", 10), 1), target.kind == WAVEFORM

    def rule(title: str) -> str:
        dashes = (7 if is_wave else 8) * (count + 1) - len(title) - 2
        return f"{'-' * (dashes // 2)} {title} {'-' * (dashes - dashes // 2)}"

    if command.has("h"):
        yield from (rule(f"Source: {entry}"), *_header(source, form))
    if command.has("t"):
        yield from (rule("Target"), *_header(target, "HTK"))
    if command.has("o") and target.kind not in (WAVEFORM, DISCRETE):
        yield rule("Observation Structure")
        yield from _wrapped("x:", [f"{name:>8}" for name in _names(target)], count)

    first, last = max(command.get("s", 0), 0), command.get("e", -1)
    if last >= 0 and not (command.has("r") or command.has("z")) and is_wave:
        last = min(
            last + 1, len(target.values) - 1
        )  # HTK prints one sample more than it is asked for.
    rows = (
        [] if command.has("z") else target.values[first : last + 1 if last >= 0 else None].tolist()
    )
    if command.has("r"):
        pattern = "{:.0f} " if target.kind in (WAVEFORM, DISCRETE) else "{:e} "
        yield from ("".join(map(pattern.format, row)) for row in rows)
        return
    if not command.has("z"):
        yield rule(f"Samples: {first}->{last}")
    if is_wave:
        for start in range(0, len(rows), count):
            yield f"{first + start:5d}: " + "".join(
                f"{int(row[0]):7d}" for row in rows[start : start + count]
            )
    for index, row in enumerate([] if is_wave else rows, first):
        if target.kind == DISCRETE:
            yield f"{f'{index}:':<7}" + "".join(
                f"VQ[{stream}]={symbol} " for stream, symbol in enumerate(row, 1)
            )
        else:
            yield from _wrapped(f"{index}:", [f"{value:8.3f}" for value in row], count)
    yield rule("END")


def _header(data: ParameterData, form: str) -> list[str]:
    count, width = data.values.shape
    size = width * (2 if data.kind.has("C") or data.kind.base in ("WAVEFORM", "DISCRETE") else 4)
    return [
        f"  Sample Bytes:  {size:<8} Sample Kind:   {data.kind}",
        f"  Num Comps:     {width:<8} Sample Period: {data.period / 10:.1f} us",
        f"  Num Samples:   {count:<8} File Format:   {form if data.kind == WAVEFORM else 'HTK'}",
    ]


def _names(data: ParameterData) -> Iterator[str]:
    for order, name in data.kind.columns(data.values.shape[1]):
        if isinstance(name, int):
            yield f"{_ORDERS[order] or data.kind.base[:4]}-{name}"
        else:
            yield _ORDERS[order] + ("C0" if name == "0" else "E")


def _wrapped(head: str, cells: Sequence[str], count: int) -> Iterator[str]:
    for start in range(0, len(cells), count):
        yield f"{'' if start else head:<6}" + "".join(cells[start : start + count])
