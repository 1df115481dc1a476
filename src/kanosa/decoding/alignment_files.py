"""Alignments as Praat TextGrids, NIST's CTM and HTK's MLF, and the reports that go with them."""

import json
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from kanosa.corpus import Recording
from kanosa.corpus.manifest import ScoredSegment, manifest_of
from kanosa.corpus.recording import Listing
from kanosa.corpus.transcribed import transcript_beside
from kanosa.decoding.results import Alignment, Interval
from kanosa.decoding.segmentation import cut_at_pauses
from kanosa.decoding.textgrid_files import TIERS, textgrid_by_speaker, textgrid_of, tiled
from kanosa.errors import KanosaError, require
from kanosa.files import write_text
from kanosa.outputs import FAULT_LIST, FIT_LIST, POOR_FIT_LIST, require_replaceable

SEGMENTS = "segments.csv"
_UNALIGNED, _POOR_FITS, _FITS = "unaligned.txt", "poor_fits.txt", "fits.jsonl"
_log = logging.getLogger(__name__)


class AlignmentReport(NamedTuple):
    """What needs the user's attention, as one line for each recording."""

    unaligned: list[str]
    poor_fits: list[str]


def write_alignments(
    listing: Listing,
    outcomes: Iterable[Alignment | KanosaError],
    folder: Path,
    form: str,
    segment_seconds: float | None = None,
) -> AlignmentReport:
    """Write the alignments and their fits, and list those that failed or that fit poorly.

    An audio file whose segments came from a TextGrid gets one TextGrid for them all.
    With `segment_seconds`, a manifest lists the recordings cut into segments no longer than that.
    """
    recordings = listing.recordings
    require(folder.is_dir() or not folder.exists(), f"{folder}: is a file; give a folder")
    folder.mkdir(parents=True, exist_ok=True)
    transcripts = [path for r in recordings if (path := transcript_beside(r.audio))]
    for name, kind in ((_UNALIGNED, FAULT_LIST), (_POOR_FITS, POOR_FIT_LIST), (_FITS, FIT_LIST)):
        require_replaceable(folder / name, kind, transcripts)
    faults, output = list(listing.faults), _Folder(folder)
    texts: dict[str, list[tuple[str, float, str]]] = {tier: [] for tier in TIERS}
    files, poor_fits, fits = _file_names(recordings), list[str](), list[str]()
    grids = listing.textgrids if form == "textgrid" else {}
    for audio, (grid, _) in grids.items():
        written = folder / f"{files[audio]}.TextGrid"
        require(
            not (written.exists() and written.samefile(grid)),
            f"{grid}: is a transcript, and would be written over; give -o another folder",
        )
    utterances = defaultdict[Path, list[tuple[Recording, Alignment]]](list)
    segments = list[ScoredSegment]()
    for index, (recording, name, outcome) in enumerate(
        zip(recordings, distinct_names(recordings), outcomes, strict=True)
    ):
        if isinstance(outcome, KanosaError):
            faults.append(str(outcome))
            continue
        fits.append(_fits(recording, outcome))
        if segment_seconds:
            segments += cut_at_pauses(recording, outcome, segment_seconds)
        if outcome.problems:
            poor_fits.append(
                f"{recording.name}: fit {outcome.fit:.2f}; {'; '.join(outcome.problems)}"
            )
        if recording.audio in grids:
            utterances[recording.audio].append((recording, outcome))
        elif form == "textgrid":
            output.write(f"{name}.TextGrid", textgrid_of(outcome))
        else:
            for tier, parts in texts.items():
                intervals = getattr(outcome, tier)
                if form == "ctm":
                    key = files[recording.audio]
                    parts.append((key, recording.start, _ctm(key, recording, intervals)))
                else:
                    parts.append(("", index, _mlf(name, intervals, outcome.seconds)))
    for audio, own in utterances.items():
        seconds = max(grids[audio].end, *(r.end or 0 for r, _ in own))
        output.write(f"{files[audio]}.TextGrid", textgrid_by_speaker(own, seconds))
    for tier, parts in texts.items() if form != "textgrid" else ():
        header = "#!MLF!#\n" * (form == "mlf")
        output.write(f"{tier}.{form}", header + "".join(text for *_, text in sorted(parts)))
    if segment_seconds:
        output.write(SEGMENTS, manifest_of(segments, folder))

    for name, lines in ((_UNALIGNED, faults), (_POOR_FITS, poor_fits), (_FITS, fits)):
        if lines:
            write_text(folder / name, "".join(f"{line}\n" for line in lines))
        else:
            (folder / name).unlink(missing_ok=True)
    if output.kept:
        _log.warning("Kept %d older files that differ, with ~1, ~2… in their names.", output.kept)
    return AlignmentReport(faults, poor_fits)


def _fits(recording: Recording, alignment: Alignment) -> str:
    words = [
        {"word": label, "start": start, "end": end, "fit": fit}
        for (label, start, end), fit in zip(alignment.words, alignment.word_fits, strict=True)
    ]
    about = {"audio": recording.name, "fit": alignment.fit, "problems": alignment.problems}
    about |= {"speaker": recording.speaker} if recording.speaker else {}
    return json.dumps(about | {"words": words}, ensure_ascii=False)


class _Folder:
    """An older file may have been corrected by hand, so none is overwritten."""

    def __init__(self, path: Path) -> None:
        self._path, self.kept = path, 0

    def write(self, name: str, text: str) -> None:
        path = self._path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and path.read_bytes() != text.encode(errors="replace"):
            spares = (path.with_name(f"{path.stem}~{number}{path.suffix}") for number in count(1))
            path.rename(next(spare for spare in spares if not spare.exists()))
            self.kept += 1
        write_text(path, text)


def _file_names(recordings: Sequence[Recording]) -> dict[Path, str]:
    """Name files without extensions, and with only the folders that tell them apart."""
    files = {r.audio: Path(os.path.normpath(r.audio.absolute())) for r in recordings}
    names = {path: path.stem for path in files.values()}
    if len({name.casefold() for name in names.values()}) < len(names):
        top = os.path.commonpath([path.parent for path in names])
        names = {path: path.relative_to(top).with_suffix("").as_posix() for path in names}
    unique = dict(zip(names, _unique(names.values()), strict=True))
    return {audio: unique[path] for audio, path in files.items()}


def distinct_names(recordings: Sequence[Recording]) -> list[str]:
    """Return a different name for each recording, for the files that are made from them."""
    files = _file_names(recordings)
    parts = (f"_{r.start:.2f}" * bool(r.start or r.end) for r in recordings)
    return _unique(files[r.audio] + part for r, part in zip(recordings, parts, strict=True))


def _unique(names: Iterable[str]) -> list[str]:
    """Number the names that repeat, whatever their capitals: some file systems ignore those."""
    seen, unique = Counter[str](), []
    for name in names:
        while seen[key := name.casefold()]:
            seen[key] += 1
            name = f"{name}-{seen[key]}"
        seen[key] = 1
        unique.append(name)
    return unique


def _ctm(name: str, recording: Recording, intervals: Sequence[Interval]) -> str:
    file = re.sub(r"[\s/]|^;", "_", name)
    channel, offset = 1 + (recording.channel or 0), recording.start
    return "".join(
        f"{file} {channel} {offset + start:.3f} {end - start:.3f} {label.replace(' ', '_')}\n"
        for label, start, end in intervals
    )


def _mlf(name: str, intervals: Sequence[Interval], seconds: float) -> str:
    lines = (
        f"{round(start * 1e7)} {round(end * 1e7)} {_for_htk(label)}\n"
        for label, start, end in tiled(intervals, seconds, "sil")
    )
    return f"{_quoted(f'*/{name}.lab')}\n{''.join(lines)}.\n"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _for_htk(label: str) -> str:
    """HTK would take a bare number for a score, and an opening quote for a string's."""
    return _quoted(label) if re.search(r"""^[-+.\d'"]|[ \\]""", label) else label
