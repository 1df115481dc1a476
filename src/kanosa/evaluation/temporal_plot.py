"""A word's temporal decomposition, and its picture."""

import io
from pathlib import Path

import numpy as np

from kanosa.api.recognizer import Audio, source_of
from kanosa.arrays import Ragged
from kanosa.audio.clips import Clip
from kanosa.corpus.analysis import clip_of
from kanosa.errors import KanosaError, require
from kanosa.features import FrontEnd, temporal
from kanosa.files import PathLike, write_atomically
from kanosa.outputs import PLOT, require_replaceable

_RATE = 16_000
_THRESHOLDS = {"log-area": 18.0, "cepstra": 60.0}  # These give one or two targets a phone.
_PICTURES = (".png", ".svg", ".pdf")


def decompose(
    audio: Audio,
    threshold: float | None = None,
    parameters: str = "log-area",
    plot: PathLike | None = None,
) -> temporal.Decomposition:
    """Decompose the word in a file or in `(samples, rate)` into targets and their functions.

    Frames last 10 ms. `parameters` is log-area (LPC log-area ratios) or cepstra. `plot` names a
    picture to write.
    """
    require(parameters in _THRESHOLDS, "parameters must be log-area or cepstra")
    clip = clip_of(source_of(audio), _RATE)
    kind = "reflection" if parameters == "log-area" else "mfcc"
    front_end = FrontEnd(_RATE, kind, 0.03, lifter=0, energy=False, delta_windows=())  # type: ignore[arg-type]
    start, end = (round(seconds * _RATE) for seconds in clip.speech)
    frames = front_end(Ragged.of([clip.samples[start : end + front_end.window_samples]]))[0]
    require(len(frames) <= temporal.MOST_FRAMES, "the word passes the limit of 5 s; cut it up")
    if parameters == "log-area":
        frames = 2 * np.arctanh(frames.clip(-0.9999, 0.9999))
    found = temporal.decompose(frames, _THRESHOLDS[parameters] if threshold is None else threshold)
    if plot:
        _draw(clip, found, front_end, Path(plot))
    return found


def _draw(clip: Clip, found: temporal.Decomposition, front_end: FrontEnd, path: Path) -> None:
    require(path.suffix.lower() in _PICTURES, f"{path}: must end in {', '.join(_PICTURES)}")
    require_replaceable(path, PLOT)
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise KanosaError("the plot needs Matplotlib: pip install matplotlib") from error
    figure = Figure(figsize=(8, 6), layout="constrained")
    signal, spectrum, events = figure.subplots(3, sharex=True, height_ratios=(2, 3, 2))
    seconds = clip.start + np.arange(len(clip.samples)) / _RATE
    signal.plot(seconds, clip.samples, color="#1d2433", linewidth=0.5)
    signal.set(
        ylabel="signal",
        title=f"{len(found.targets)} targets, leaving {found.error:.0%} unexplained",
    )
    emphasised, extent = np.diff(clip.samples) + 1e-9, (seconds[0], seconds[-1])
    with np.errstate(divide="ignore"):
        image = spectrum.specgram(
            emphasised, NFFT=128, Fs=_RATE, noverlap=112, xextent=extent, cmap="Greys"
        )[-1]
    image.set_clim(image.get_clim()[1] - 60)
    spectrum.set(ylabel="hertz")
    times = clip.start + clip.speech.start + front_end.window_seconds / 2
    events.plot(
        times + np.arange(found.functions.shape[1]) * front_end.frame_seconds, found.functions.T
    )
    events.set(ylabel="functions", xlabel="seconds", xlim=extent)
    figure.savefig(content := io.BytesIO(), format=path.suffix[1:].lower())
    write_atomically(path, content.getvalue())
