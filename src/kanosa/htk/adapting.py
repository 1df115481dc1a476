"""HERest's adaptation: an MLLR or CMLLR transform for each speaker, or MAP."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kanosa.emissions import Accumulator, Emissions
from kanosa.emissions.transforms import CmllrEstimator, mean_transform
from kanosa.htk.command import Command
from kanosa.htk.errors import check, note
from kanosa.htk.observations import logical_name
from kanosa.htk.system import System
from kanosa.htk.text import renamed, write_lines
from kanosa.htk.transforms import KINDS, SpeakerTransform, base_classes, gaussians_of, speaker_of

Gather = Callable[[Emissions, Sequence[str]], Accumulator]


def with_prior(command: Command, system: System, statistics: Accumulator) -> Accumulator:
    """Add MAP's prior to the statistics: MAPTAU frames from each Gaussian as it stands."""
    emissions, weight = gaussians_of(system), command.config.get("MAPTAU", 20.0)
    check(weight >= 0, 2320, "MAPTAU cannot be negative")
    prior = emissions.expected_statistics(np.full(len(emissions.means), weight))
    return replace(statistics, sums=statistics.sums + prior)


def write_transforms(
    command: Command, system: System, files: Sequence[str], gather: Gather
) -> None:
    """Estimate and write each speaker's transform. `gather` runs an E-step on some files."""
    emissions, config = gaussians_of(system), command.config
    kind, bias = config.get("TRANSKIND", "MLLRMEAN").upper(), config.get("USEBIAS", True)
    check(kind in KINDS, 2320, f"TRANSKIND = {kind} is not supported; use {' or '.join(KINDS)}")
    check(
        config.get("ADAPTKIND", "BASE").upper() == "BASE",
        2320,
        "only ADAPTKIND = BASE is supported",
    )
    blocks = list(map(int, re.findall(r"\d{1,5}", config.get("BLOCKSIZE", ""))))[1:] or [
        emissions.dimension
    ]
    check(
        sum(blocks) == emissions.dimension, 2320, f"BLOCKSIZE must add up to {emissions.dimension}"
    )
    classes = base_classes(command, system, base_class := config.get("BASECLASS", "global"))
    check(kind == "MLLRMEAN" or len(classes) == 1, 2320, "CMLLR is supported with one class only")
    least = config.get("SPLITTHRESH", 1000.0)

    speakers = defaultdict(list)
    for entry in files:
        speakers[speaker_of(command, logical_name(entry))].append(entry)
    for speaker, entries in speakers.items():
        constrained = CmllrEstimator(emissions)
        statistics = gather(constrained if kind == "CMLLR" else emissions, entries)
        table = statistics.sums
        counts = [statistics.frames] if kind == "CMLLR" else classes @ emissions.occupancy(table)
        has_enough_frames = np.greater(counts, max(least, 0))
        if not has_enough_frames.all():
            note(
                f"{speaker}: no transform for {(~has_enough_frames).sum()} of the classes, "
                f"with under {least:g} frames (SPLITTHRESH)"
            )
        matrices = [
            constrained.transform(table, blocks, bias)
            if kind == "CMLLR"
            else mean_transform(emissions, table, own, blocks, bias)
            for own in classes[has_enough_frames]
        ]
        transform = SpeakerTransform(
            kind,
            base_class,
            blocks,
            matrices,
            (has_enough_frames.cumsum() * has_enough_frames).tolist(),
        )
        folder, *extension = (command.uses("K") or [[None]])[-1]
        name = ".".join([speaker, *extension])
        write_lines(renamed(name, folder, None), transform.lines(name, bias), 7011)
