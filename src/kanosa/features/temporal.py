"""Temporal decomposition (Atal, 1983; Bimbot and Atal, 1991).

A spectral path y is approximated by a few *targets* a_k, one for each acoustic event:

    y(t) = sum_k a_k phi_k(t)

Each interpolation *function* phi_k is one compact bump. Adaptive windowing finds the bumps. From
then on only neighbours overlap, and they add up to 1, which keeps each a single bump.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kanosa.arrays import Floats, Integers, unit_rows
from kanosa.errors import require

MOST_FRAMES = 500

_FIRST_REACH, _MOST_WINDOW, _WINDOW_STEP, _RECTANGLE = 6, 40, 2, 2  # Frames.
_RANKS, _RANK_ENERGY = (2, 5), 0.995
_LOBE_CUT, _ALIKE = 0.05, 0.85
_ROUNDS, _ANCHOR = 5, 0.3


class Decomposition(NamedTuple):
    """The events of a spectral path, whose frames are about `functions.T @ targets`."""

    targets: Floats
    """The (events, dimension) target vectors, in the order of time."""
    functions: Floats
    """The (events, frames) interpolation functions, which lie between 0 and 1."""
    peaks: Integers
    """The frame of each event."""
    error: float
    """The share of the frames' variance that it leaves unexplained."""


def decompose(frames: ArrayLike, threshold: float = 0, count: int | None = None) -> Decomposition:
    """Decompose (frames, dimension) features into events.

    It keeps the events that each lower the squared error by `threshold`, or else the best `count`.
    """
    path = np.asarray(frames, float)
    is_sound = path.ndim == 2 and 1 <= len(path) <= MOST_FRAMES and np.isfinite(path).all()
    require(
        is_sound, f"frames must be finite, shaped (frames, dimension), and {MOST_FRAMES} at most"
    )
    require(threshold >= 0 and (count is None or count >= 1), "the threshold or count is too low")
    variance = np.square(path - path.mean(axis=0)).sum() + 1e-12
    peaks = _candidates(path)
    peaks, targets = _refine(path, peaks, path[peaks], rounds=1)
    while len(peaks) > (count or 1):
        losses = [_loss(path, peaks, targets, index) for index in range(len(peaks))]
        if count is None and min(losses) >= threshold:
            break
        kept = np.arange(len(peaks)) != np.argmin(losses)
        peaks, targets = _refine(path, peaks[kept], targets[kept], rounds=1)
    peaks, targets = _refine(path, peaks, targets, _ROUNDS)
    error = _error(path, peaks, targets) / variance
    return Decomposition(targets, _functions(path, peaks, targets), peaks, float(error))


def _candidates(path: Floats) -> Integers:
    """Return the peaks of the distinct bumps. Neighbouring frames tend to find the same one."""
    bumps = np.array([_bump_near(path, centre) for centre in range(len(path))])
    units, firsts = unit_rows(bumps), [0]
    for index in range(1, len(bumps)):
        if units[index] @ units[firsts[-1]] < _ALIKE:
            firsts.append(index)
    return np.unique(np.add.reduceat(bumps, firsts).argmax(axis=1))


def _bump_near(path: Floats, centre: int) -> Floats:
    """Find a bump by adaptive windowing: widen a side that it touches, and trim side lobes."""
    window = (max(centre - _FIRST_REACH, 0), min(centre + _FIRST_REACH + 1, len(path)))
    tried = set()
    while window not in tried and window[1] - window[0] <= _MOST_WINDOW:
        tried.add(window)
        start, stop = window
        shape = _most_concentrated(path[start:stop], centre - start)
        first, end = _main_lobe(shape, centre - start)
        bump = np.zeros(len(path))
        bump[start + first : start + end] = shape[first:end]
        left, right = (
            -_WINDOW_STEP * int(np.abs(side).max() > 2 * _LOBE_CUT) if len(side) else _WINDOW_STEP
            for side in (shape[:first], shape[end:])
        )
        window = (
            max(min(start - left, centre - _RECTANGLE - 1), 0),
            min(max(stop + right, centre + _RECTANGLE + 2), len(path)),
        )
    return bump


def _most_concentrated(window: Floats, centre: int) -> Floats:
    """Return the blend of the main singular vectors with the most energy round the centre."""
    energies, eigenvectors = np.linalg.eigh(window @ window.T)
    shares = energies[::-1].cumsum() / (energies.sum() + 1e-300)
    basis = eigenvectors[:, ::-1][:, : np.clip(shares.searchsorted(_RANK_ENERGY) + 1, *_RANKS)]
    inside = slice(max(centre - _RECTANGLE, 0), centre + _RECTANGLE + 1)
    shape = basis @ np.linalg.eigh(basis[inside].T @ basis[inside])[1][:, -1]
    scaled: Floats = shape / shape[inside][np.abs(shape[inside]).argmax()]
    return scaled


def _main_lobe(shape: Floats, centre: int) -> tuple[int, int]:
    near = max(centre - _RECTANGLE, 0)
    peak = near + int(shape[near : centre + _RECTANGLE + 1].argmax())
    low: Integers = np.flatnonzero(shape < _LOBE_CUT)
    return int(low[low < peak].max(initial=-1)) + 1, int(low[low > peak].min(initial=len(shape)))


def _functions(path: Floats, peaks: Integers, targets: Floats) -> Floats:
    """Interpolate each frame between the targets on either side of it, never going back."""
    before = (peaks.searchsorted(np.arange(len(path)), side="right") - 1).clip(0)
    steps = targets[np.minimum(before + 1, len(peaks) - 1)] - targets[before]
    along = np.vecdot(path - targets[before], steps) / (np.vecdot(steps, steps) + 1e-12)
    places = before + along.clip(0, 1)
    places[peaks], places[: peaks[0]] = np.arange(len(peaks)), 0
    places = (np.maximum.accumulate(places) + np.minimum.accumulate(places[::-1])[::-1]) / 2
    return np.asarray(1 - np.abs(places - np.arange(len(peaks))[:, None])).clip(0)


def _error(path: Floats, peaks: Integers, targets: Floats) -> float:
    return float(np.square(path - _functions(path, peaks, targets).T @ targets).sum())


def _loss(path: Floats, peaks: Integers, targets: Floats, dropped: int) -> float:
    """Return how much the error rises without one event. Only frames near it would change."""
    near = np.arange(max(dropped - 1, 0), min(dropped + 2, len(peaks)))
    start = peaks[near[0]] if dropped else 0
    frames = path[start : peaks[near[-1]] + 1 if near[-1] > dropped else None]
    without, whole = (
        _error(frames, peaks[own] - start, targets[own]) for own in (near[near != dropped], near)
    )
    return without - whole


def _refine(path: Floats, peaks: Integers, targets: Floats, rounds: int) -> tuple[Integers, Floats]:
    """Estimate functions and targets in turn, and return the new peaks and targets.

    A target stays near a real frame, and its peak follows it.
    """
    for _ in range(rounds):
        functions = _functions(path, peaks, targets)
        gram = functions @ functions.T + _ANCHOR * np.eye(len(peaks))
        targets = np.linalg.solve(gram, functions @ path + _ANCHOR * path[peaks])
        distances = np.square(path).sum(axis=1) - 2 * targets @ path.T
        peaks = np.where(functions > 0.5, distances, np.inf).argmin(axis=1)
    return peaks, targets
