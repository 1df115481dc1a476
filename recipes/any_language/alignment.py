"""Forced alignment of a whole pool of speech at once, on the device that trains."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from recipes.small_encoder.examples import SENTENCES, SHIFT
from recipes.small_encoder.training import Batches

FRAME = 2 * SHIFT
"""The samples in a frame."""
UNKNOWN = -100
"""The state of a frame that has no transcript, or a doubtful one. PyTorch's losses ignore it."""

_WINDOWS_A_RUN, _RECORDINGS_A_RUN = 256, 2048
_MOST_FRAMES = 1000
_SKIP_PENALTY = 1.0
_WORST_SHARE = 0.04  # Some transcripts are of other words than were said.


def scores_of_pool(batches: Batches, score: Callable[[Tensor], Tensor]) -> Tensor:
    """Return the (frames, states) scores of all the speech. `score` takes rows of mel powers."""
    samples, window = batches.speech.samples, SENTENCES.frames * SHIFT
    parts = []
    for rows in samples[: len(samples) // window * window].view(-1, window).split(_WINDOWS_A_RUN):
        starts = (torch.arange(SENTENCES.frames) * SHIFT).expand(len(rows), -1)
        powers = batches.make.spectra(rows / 32768, starts) @ batches.arrays["mel_filters"]
        parts.append(score(powers).flatten(0, 1).half())
    return torch.cat(parts)


def aligned(batches: Batches, scores: Tensor, sequences: Sequence[Sequence[int]]) -> Tensor:
    """Return the state of each frame of the pool, given each recording's states in order."""
    pool = batches.speech
    firsts = pool.starts // FRAME
    counts = (pool.starts + pool.lengths) // FRAME - firsts
    lengths = counts.tolist()
    usable = [n for n, own in enumerate(sequences) if 0 < len(own) / 2 < lengths[n] < _MOST_FRAMES]
    usable.sort(key=lengths.__getitem__)
    states, found = torch.full((len(scores),), UNKNOWN), []
    for start in range(0, len(usable), _RECORDINGS_A_RUN):
        some = usable[start : start + _RECORDINGS_A_RUN]
        time = torch.arange(lengths[some[-1]])
        frames = (firsts[some, None] + time).clamp(max=len(scores) - 1)
        is_own = time < counts[some, None]
        paths = _viterbi(scores, frames, is_own, [sequences[number] for number in some])
        is_speech = is_own & (paths > 0)
        fit = (scores[frames, paths].float() * is_speech).sum(1) / is_speech.sum(1).clamp(min=1)
        found.append((frames, is_own, paths, fit))
    least = torch.cat([fit for *_, fit in found]).quantile(_WORST_SHARE)
    for frames, is_own, paths, fit in found:
        kept = is_own & (fit[:, None] >= least)
        states[frames[kept]] = paths[kept]
    states[0] = 0  # Pauses between excerpts have their origin there.
    return states


def _viterbi(
    scores: Tensor, frames: Tensor, is_own: Tensor, sequences: Sequence[Sequence[int]]
) -> Tensor:
    """Return the best states of chains in which any one state may be skipped, as a pause often is."""
    rows = [torch.tensor(own, device="cpu") for own in sequences]
    chains = pad_sequence(rows, batch_first=True).to(frames.device)
    best, moves = torch.full(chains.shape, -torch.inf), []
    best[:, 0] = 0
    for frame, is_going in zip(frames.T, is_own.T, strict=True):
        before = functional.pad(best, (2, 0), value=-torch.inf)
        top, move = torch.stack((best, before[:, 1:-1], before[:, :-2] - _SKIP_PENALTY)).max(0)
        best = torch.where(is_going[:, None], top + scores[frame[:, None], chains], best)
        moves.append((move * is_going[:, None]).byte())
    ends = torch.tensor(list(map(len, sequences)))[:, None] - torch.tensor([1, 2])
    place, places = ends.gather(1, best.gather(1, ends).argmax(1, keepdim=True)), []
    for move in reversed(moves):
        places.append(place)
        place = place - move.gather(1, place)
    return chains.gather(1, torch.cat(places[::-1], 1))
