"""Warp factors for training with vocal tract length normalisation (VTLN)."""

from collections.abc import Sequence

from kanosa.adaptation.vtln import Vtln
from kanosa.arrays import Floats
from kanosa.audio.pieces import cut_up
from kanosa.corpus import Recording
from kanosa.model.model import Model
from kanosa.workers import Workers


def estimate_warps(
    recordings: Sequence[Recording], model: Model, workers: Workers
) -> dict[Recording, float]:
    """Return the likeliest warp of each recording's speaker, or its own if it names no speaker."""
    warps, rate = Vtln(model), model.acoustic.front_end.rate

    def warp_scores(recording: Recording) -> Floats:
        pieces = (piece for own, _ in cut_up(recording.blocks(), rate) for piece in own)
        return warps.log_likelihoods(next(pieces).samples)

    totals: dict[object, Floats] = {}
    all_scores = workers.map(warp_scores, recordings, "Warping")
    for recording, scores in zip(recordings, all_scores, strict=True):
        speaker = recording.speaker or recording
        totals[speaker] = totals.get(speaker, 0.0) + scores.astype(float)
    return {each: warps.factor(totals[each.speaker or each]) or 1.0 for each in recordings}
