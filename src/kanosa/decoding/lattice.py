"""The word sequences that came near the best, as a graph with times and scores."""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kanosa.hmm.backpointers import JOIN
from kanosa.hmm.graph import NONE
from kanosa.hmm.viterbi import SurvivingPaths
from kanosa.language.network import SILENCE, Tag
from kanosa.model.unit_network import WORD_END, SymbolTable

_Chain = tuple["Link", "_Chain"] | None


class Link(NamedTuple):
    """An arc of a lattice, from one node to a later one."""

    source: int
    target: int
    word: str | Tag | None
    """None for a pause, or for nothing."""
    score: float
    """The sound's log likelihood, with the weighted language score and the word penalty."""


class Lattice(NamedTuple):
    """A word lattice.

    Node 0 is the start and the last is the end. Links are sorted by target, and go forward.
    """

    frames: Sequence[int]
    """For each node, how many frames lie before it."""
    links: Sequence[Link]

    @classmethod
    def of(cls, survivors: SurvivingPaths, symbols: SymbolTable, frame_count: int) -> Lattice:
        """Make the lattice from the back-pointers that a search kept, with their rivals."""
        steps = survivors.backpointers.tolist()
        # For each step, the labelled steps that lead to it, and what each of those ways loses.
        arrivals: dict[int, dict[int, float]] = {NONE: {NONE: 0.0}}
        scores, into = {NONE: 0.0}, dict[int, list[Link]]()

        def links(previous: int, index: int, label: int, score: float) -> Iterator[Link]:
            for earlier, loss in arrivals[previous].items():
                gain = score - loss - scores[earlier]
                if label == WORD_END:
                    yield from (
                        Link(a.source, index, a.word, a.score + gain) for a in into[earlier]
                    )
                else:
                    word = None if label == NONE or symbols[label] == SILENCE else symbols[label]
                    yield Link(earlier, index, word, gain)

        for index, (label, previous, _, rival, score) in enumerate(steps):
            if label == JOIN:
                ways = arrivals[index] = dict(arrivals[previous])
                for earlier, loss in arrivals[rival].items():
                    ways[earlier] = min(ways.get(earlier, math.inf), loss + score)
            else:
                arrivals[index], scores[index] = {index: 0.0}, score
                into[index] = list(links(previous, index, label, score))
        end = len(steps)
        endings = zip(survivors.ends.tolist(), survivors.scores.tolist(), strict=True)
        into[end] = [link for last, score in endings for link in links(last, end, NONE, score)]

        wanted = {end}
        for index in reversed(into):
            if index in wanted:
                wanted.update(link.source for link in into[index])
        nodes = {step: node for node, step in enumerate(sorted(wanted))}
        frames = [0, *(steps[step][2] for step in list(nodes)[1:-1]), frame_count]
        best: dict[tuple[int, int, str | Tag | None], float] = {}
        for source, target, word, score in (a for step in list(nodes)[1:] for a in into[step]):
            key = nodes[source], nodes[target], word
            best[key] = max(score, best.get(key, score))
        return cls(frames, [Link(*key, score) for key, score in best.items()])

    def posteriors(self, scale: float) -> list[float]:
        """Return each link's share of all paths, with their scores multiplied by `scale`."""
        before, after = ([-math.inf] * len(self.frames) for _ in range(2))
        before[0] = after[-1] = 0.0
        for source, target, _, score in self.links:
            before[target] = _log_add(before[target], before[source] + scale * score)
        for source, target, _, score in reversed(self.links):
            after[source] = _log_add(after[source], after[target] + scale * score)
        return [
            math.exp(min(before[source] + scale * score + after[target] - after[0], 0))
            for source, target, _, score in self.links
        ]

    def sentences(self) -> Iterator[tuple[float, list[Link]]]:
        """Yield the N-best list: each word sequence's best score and path, the best first."""
        best = [0.0] + [-math.inf] * (len(self.frames) - 1)
        into = [list[Link]() for _ in self.frames]
        for link in self.links:
            best[link.target] = max(best[link.target], best[link.source] + link.score)
            into[link.target].append(link)

        # A* from the end. A path's words so far go by a number, so that comparing them is quick.
        endings: dict[tuple[str, int], int] = {}
        queue: list[tuple[float, int, int, _Chain]] = [(0.0, len(self.frames) - 1, 0, None)]
        least_loss: dict[tuple[int, int], float] = {}
        while queue:
            loss, node, ending, chain = heapq.heappop(queue)
            if loss > least_loss.get((node, ending), math.inf):
                continue
            if node == 0:
                yield best[-1] - loss, list(_unchained(chain))
            for link in into[node]:
                longer = ending
                if isinstance(link.word, str):
                    longer = endings.setdefault((link.word, ending), len(endings) + 1)
                total = loss + (best[node] - (best[link.source] + link.score))
                if total < least_loss.get((link.source, longer), math.inf):
                    least_loss[link.source, longer] = total
                    heapq.heappush(queue, (total, link.source, longer, (link, chain)))

    def confidences(self, path: Sequence[Link], scale: float) -> list[float]:
        """Return for each word of a path the share of all paths that have it about there."""
        words = [link for link in path if isinstance(link.word, str)]
        centres = [self.frames[link.source] + self.frames[link.target] for link in words]
        edges = 2 * np.take(self.frames, [link[:2] for link in self.links])
        shares = [0.0] * len(words)
        spans = np.searchsorted(centres, edges).tolist()
        for link, share, span in zip(self.links, self.posteriors(scale), spans, strict=True):
            for index in range(*span):
                shares[index] += share * (link.word == words[index].word)
        return [min(share, 1.0) for share in shares]


class TimedLattice(NamedTuple):
    """A lattice as users get it."""

    times: Sequence[float]
    """For each node, in seconds."""
    links: Sequence[Link]
    scale: float

    @property
    def posteriors(self) -> list[float]:
        """Each link's share of all the paths."""
        return Lattice(range(len(self.times)), self.links).posteriors(self.scale)

    def as_json(self) -> dict[str, Any]:
        """Return the form that `--json --lattice` prints."""
        links = [
            {"from": source, "to": target}
            | ({"tag": word.text} if isinstance(word, Tag) else {"word": word})
            | {"score": round(score, 3), "posterior": round(share, 6)}
            for (source, target, word, score), share in zip(
                self.links, self.posteriors, strict=True
            )
        ]
        return {"times": self.times, "links": links}

    def __repr__(self) -> str:
        return f"<lattice of {len(self.times)} nodes and {len(self.links)} links>"


def _log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


def _unchained(chain: _Chain) -> Iterator[Link]:
    while chain:
        link, chain = chain
        yield link
