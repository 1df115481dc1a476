"""From any source to frames of the kind that the configuration asks for."""

import re
import sys
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from kanosa.arrays import Integers, Ragged
from kanosa.audio.files import read_sound
from kanosa.audio.sound import NO_SAMPLES
from kanosa.corpus.recording import AUDIO_SUFFIXES
from kanosa.errors import KanosaError
from kanosa.features import FrontEnd
from kanosa.features.kernels import with_deltas
from kanosa.htk.config import Config
from kanosa.htk.errors import HtkError, check, numbered
from kanosa.htk.kinds import ParameterKind
from kanosa.htk.parameter_files import ParameterData, unpacked
from kanosa.htk.text import file_name, read_bytes
from kanosa.htk.vq_tables import VqTable, read_vq_table

WAVEFORM, DISCRETE = ParameterKind("WAVEFORM"), ParameterKind("DISCRETE")

_ANALYSES = {"LPC": "lpc", "LPREFC": "reflection", "LPCEPSTRA": "lp-cepstra", "PLP": "plp"}
_ANALYSES |= {"MFCC": "mfcc", "FBANK": "fbank", "MELSPEC": "melspec"}
_FORMATS = ("HTK", "WAV", "WAVE", "NIST", "NOHEAD", "AIFF", "SUNAU8", "FLAC")
_EXTENDED_NAME = re.compile(r"(?:([^=]*)=)?(.*?)(?:\[(\d+),(\d+)\])?")
_NATIVE = "<" if sys.byteorder == "little" else ">"


def logical_name(entry: str) -> str:
    """Return the name of a script's entry, which is `name` in `name=file[first,last]`."""
    parts = _EXTENDED_NAME.fullmatch(entry)
    return (parts[1] or parts[2]) if parts else entry


class ObservationLoader:
    """It reads audio or parameter files, and converts them to TARGETKIND."""

    def __init__(self, config: Config) -> None:
        self._config, self.format = config, config.get("SOURCEFORMAT", "HTK").upper()
        check(self.format in _FORMATS, 6270, f"the format {self.format} is not supported; use WAV")
        live = config.get("SOURCEKIND", "").upper() == "HAUDIO"
        check(not live, 6270, "SOURCEKIND = HAUDIO is not supported; record to a file first")
        self.target = ParameterKind.named(config.get("TARGETKIND", "ANON"))
        orders = "".join(letter for letter in "DAT" if self.target.has(letter))
        suppressible = self.target.has("D") and (self.target.has("E") or self.target.has("0"))
        check(
            "DAT".startswith(orders) and (suppressible or not self.target.has("N")),
            6322,
            f"TARGETKIND = {self.target} is impossible: _A needs _D, and _N needs _D and _E or _0",
        )
        names = ("DELTAWINDOW", "ACCWINDOW", "THIRDWINDOW")
        self._windows = tuple(config.get(name, 2) for name in names)
        check(
            all(1 <= each <= 100 for each in self._windows), 6322, "delta windows must be 1 to 100"
        )
        self._read_order = _NATIVE if config.get("NATURALREADORDER", False) else ">"
        self.write_order = _NATIVE if config.get("NATURALWRITEORDER", False) else ">"
        self._channel = {"LEFT": 0, "RIGHT": 1}.get(config.get("STEREOMODE", "").upper())
        self.front_end = cache(self._front_end)

    def source(self, entry: str) -> ParameterData:
        """Read a script's entry as it is stored, cut to any [first,last] that it gives."""
        parts = _EXTENDED_NAME.fullmatch(entry)
        name, first, last = parts.groups()[1:] if parts else (entry, None, None)
        data = self._read(name)
        if first is not None and last is not None:
            size = f"{entry}: the part must lie between 0 and {len(data.values) - 1}"
            check(int(first) <= int(last) < len(data.values), 6313, size)
            data = data._replace(values=data.values[int(first) : int(last) + 1])
        return data

    def _read(self, name: str) -> ParameterData:
        if self.format == "NOHEAD":
            period = self._config.get("SOURCERATE", 0.0)
            check(
                period > 0, 6230, "SOURCEFORMAT = NOHEAD needs a SOURCERATE, such as 625 for 16 kHz"
            )
            order = {"": _NATIVE, "VAX": "<"}.get(self._config.get("BYTEORDER", "").upper(), ">")
            content = read_bytes(name, 6210)[self._config.get("HEADERSIZE", 0) :]
            samples = np.frombuffer(content, f"{order}i2", len(content) // 2)
            return ParameterData(WAVEFORM, period, samples.astype(np.float32)[:, None])
        if self.format == "HTK" or not name.lower().endswith(AUDIO_SUFFIXES):
            content = read_bytes(name, 6310)
            if content[:4] not in (b"RIFF", b"NIST") and (
                data := unpacked(name, content, self._read_order)
            ):
                return data
        try:
            samples, rate = read_sound(Path(file_name(name)), channel=self._channel)
        except KanosaError as error:
            raise HtkError(1014 if str(error).endswith(NO_SAMPLES) else 6210, str(error)) from None
        return ParameterData(WAVEFORM, 1e7 / rate, (samples * 32_768)[:, None])

    def load(self, entries: Sequence[str]) -> list[ParameterData]:
        """Read some entries, and convert them to the target kind."""
        return self.converted(entries, list(map(self.source, entries)))

    def converted(
        self, names: Sequence[str], sources: Sequence[ParameterData]
    ) -> list[ParameterData]:
        """Convert sources to the target kind. Neighbours of one kind are converted together."""
        done: list[ParameterData] = []
        for _, run in groupby(sources, lambda each: (each.kind, each.period, each.values.shape[1])):
            try:
                done += self._convert_alike(list(run))
            except HtkError as error:
                raise HtkError(error.number, f"{names[len(done)]}: {error}") from None
        return done

    def _convert_alike(self, sources: Sequence[ParameterData]) -> list[ParameterData]:
        (kind, period, _), target = sources[0], self.target.minus("CKV")
        kind, frames = kind.minus("CK"), Ragged.of([each.values for each in sources])
        if target.base in ("ANON", "DISCRETE"):
            target = ParameterKind(kind.base, target.qualifiers or kind.qualifiers)
        if kind == WAVEFORM and target != WAVEFORM:
            front_end = self.front_end(period, target)
            frames = front_end(frames.with_values(frames.values[:, 0] / np.float32(32_768)))
            kind, period = target.minus("N"), self._config.get("TARGETRATE", 0.0)
        if kind != target:
            frames = self._with_qualifiers(frames, kind, target)
        return [ParameterData(target, period, values) for values in frames]

    def _with_qualifiers(
        self, frames: Ragged, kind: ParameterKind, target: ParameterKind
    ) -> Ragged:
        possible = target.base == kind.base != "WAVEFORM" and not kind.has("N")
        possible &= all(kind.has(letter) for letter in "E0" if target.has(letter))
        possible &= target.has("Z") or not kind.has("Z")
        check(
            possible, 6322, f"holds {kind}, which cannot become {target}; code it again with HCopy"
        )
        values, columns = frames.values, kind.columns(frames.values.shape[1])
        size = len(columns) // kind.orders
        if target.has("Z") and not kind.has("Z"):
            values = values.copy()
            for own in Ragged(values[:, : size - kind.has("E")], np.unique(frames.offsets)):
                own -= np.full(len(own), 1 / len(own), np.float32) @ own
        if target.orders > kind.orders:
            windows = np.array(self._windows[kind.orders - 1 : target.orders - 1])
            last = np.ascontiguousarray(values[:, -size:])
            simple = self._config.get("SIMPLEDIFFS", False)
            added = with_deltas(last, frames.offsets, windows, simple)
            values = np.hstack((values[:, :-size], added)) if kind.orders > 1 else added
            columns = [
                (order, name) for order in range(target.orders) for _, name in columns[:size]
            ]
        kept = size - sum(kind.has(letter) and not target.has(letter) for letter in "E0")
        wanted = target.columns(kept * target.orders - target.has("N"))
        if wanted != columns:
            values = values.take([columns.index(column) for column in wanted], axis=1)
        return frames.with_values(values)

    def _front_end(self, period: float, kind: ParameterKind) -> FrontEnd:
        get, rate = self._config.get, round(1e7 / period)
        check(kind.base in _ANALYSES, 6321, f"audio cannot be coded as {kind}")
        check(get("TARGETRATE", 0.0) > 0, 6321, "coding audio needs a TARGETRATE, such as 100000")
        check(kind.base in ("MFCC", "PLP") or not kind.has("0"), 6321, "only MFCC and PLP have _0")
        with numbered(6321):
            return FrontEnd(
                rate,
                _ANALYSES[kind.base],  # type: ignore[arg-type]
                window_seconds=get("WINDOWSIZE", 256_000.0) / period / rate,
                shift_seconds=get("TARGETRATE", 0.0) / period / rate,
                remove_dc=get("ZMEANSOURCE", False),
                preemphasis=get("PREEMCOEF", 0.97),
                hamming=get("USEHAMMING", True),
                double_fft=get("DOUBLEFFT", False),
                power=get("USEPOWER", False),
                channels=get("NUMCHANS", 20),
                low_hertz=max(get("LOFREQ", 0.0), 0.0),
                high_hertz=get("HIFREQ", 0.0) if get("HIFREQ", 0.0) > 0 else None,
                whole_period=True,
                warp=get("WARPFREQ", 1.0),
                warp_low_hertz=get("WARPLCUTOFF", 0.0),
                warp_high_hertz=get("WARPUCUTOFF", 0.0),
                poles=get("LPCORDER", 12),
                compression=get("COMPRESSFACT", 0.33),
                cepstra=get("NUMCEPS", 12),
                lifter=get("CEPLIFTER", 22.0),
                c0=kind.has("0"),
                energy=kind.has("E"),
                raw_energy=get("RAWENERGY", True),
                normalise_energy=get("ENORMALISE", True),
                energy_scale=get("ESCALE", 0.1),
                silence_decibels=get("SILFLOOR", 50.0),
                mean_removal=float(kind.has("Z")),
                delta_windows=self._windows[: kind.orders - 1],
                simple_deltas=get("SIMPLEDIFFS", False),
            )

    @cached_property
    def vq_table(self) -> VqTable:
        """The codebooks that VQTABLE names, which are read on first use."""
        name = self._config.get("VQTABLE", "")
        check(name, 6321, "quantising needs the setting VQTABLE; make one with HQuant")
        return read_vq_table(name)

    def symbols(self, data: ParameterData) -> Integers:
        """Return the (frames, streams) VQ symbols, counting from 1, quantising if need be."""
        return data.values if data.kind == DISCRETE else self.vq_table(data.kind, data.values)
