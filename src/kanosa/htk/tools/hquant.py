"""Make a codebook for each stream, for discrete models."""

import numpy as np

from kanosa.emissions.quantisers import Metric, build_quantiser
from kanosa.htk.command import Command, OptionTable
from kanosa.htk.errors import check, numbered
from kanosa.htk.observations import DISCRETE, WAVEFORM, ObservationLoader
from kanosa.htk.single_model import SEGMENTS, segments
from kanosa.htk.vq_tables import VqTable, write_vq_table

NUMBER, ARGUMENTS = 2500, "codebook trainFiles..."
OPTIONS: OptionTable = {
    "n": ("ii", "give that stream so many entries (256)"),
    "s": ("i", "the number of streams (1)"),
    "w": ("ii", "give that stream so many values"),
    "t": ("", "make trees"),
    "d": ("", "scale distances by each entry's variances"),
    "f": ("", "or by its full covariance"),
    **SEGMENTS,
}


def run(command: Command) -> None:
    """Cluster each stream's frames, and write the codebooks to one file."""
    target = command.argument("the codebook to write")
    parts = [data for _, data in segments(command, ObservationLoader(command.config))]
    forms = {(data.kind, data.values.shape[1]) for data in parts}
    check(len(forms) == 1, 2531, "the files must give frames, all of one kind; check them and -l")
    (kind, width), count = forms.pop(), command.get("s", 1)
    check(
        kind not in (WAVEFORM, DISCRETE),
        2531,
        f"{kind} cannot be quantised; set TARGETKIND in a file given with -C",
    )
    sizes, widths = (dict(map(tuple, command.uses(letter))) for letter in "nw")
    check(
        all(1 <= n <= count for n in {1, *sizes, *widths}),
        2530,
        f"-n and -w must name streams from 1 to {count}",
    )
    check(
        all(1 <= size <= 32_767 for size in sizes.values()),
        2530,
        "a codebook has 1 to 32,767 entries",
    )
    fits = len(widths) == count and sum(widths.values()) == width and min(widths.values()) > 0
    check(fits or not widths, 2530, f"-w must give every stream its share of the {width} values")

    streams = (
        kind.stream_columns([widths[n] for n in sorted(widths)])
        if widths
        else kind.streams(width, count)
    )
    frames = np.concatenate([data.values for data in parts]).astype(np.float64)
    metric: Metric = "full" if command.has("f") else "diagonal" if command.has("d") else "euclidean"
    with numbered(7120):
        quantisers = [
            build_quantiser(frames[:, columns], sizes.get(number, 256), metric, command.has("t"))
            for number, columns in enumerate(streams, 1)
        ]
    write_vq_table(target, VqTable(kind.code, quantisers))
    command.trace(f"{' '.join(f'[{len(each.means)}]' for each in quantisers)} entries -> {target}")
