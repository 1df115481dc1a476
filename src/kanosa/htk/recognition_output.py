"""What HVite writes of a path: labels for its words, models or states, and lattices."""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array
from kanosa.decoding.lattice import Lattice
from kanosa.hmm.graph import NONE, Graph
from kanosa.htk.command import Command
from kanosa.htk.labels import Label, bare
from kanosa.htk.model_set import HmmDefinition
from kanosa.htk.networks import NULL, SlfNetwork
from kanosa.htk.recognition import (
    ExpandedNetworks,
    NetworkDecoder,
    WordInstance,
    WordSegment,
    word_segments,
)


class _StateVisit(NamedTuple):
    """A path's entry into a state. Its score is the acoustic score so far."""

    frame: int
    score: float
    position: int
    opens: bool
    """Whether it is the first in its model."""


class _ModelVisit(NamedTuple):
    """A path's way through one model, with the frame and the acoustic score on entry."""

    model: str
    frame: int
    score: float
    visits: list[_StateVisit]


def word_labels(words: Sequence[WordSegment]) -> list[Label]:
    """Return a label for each word that has an output symbol. Times are in frames."""
    return [
        Label(word.definition.output, start, end, score)
        for word, start, end, score in words
        if word.definition.output
    ]


def detailed_labels(
    decoder: NetworkDecoder,
    expanded: ExpandedNetworks,
    graph: Graph,
    steps: Array,
    of_models: bool,
    of_states: bool,
) -> tuple[list[WordSegment], list[Label]]:
    """Return a path's words, and labels for its models, its states or both.

    `steps` come from a search of `labelled_by_arc(graph)`. Times are in frames.
    """
    arcs, frames, layout = steps["label"], steps["frame"], expanded.compiled.layout
    acoustic = steps["score"] - graph.fixed_weight[arcs].cumsum()
    labels, targets = graph.label[arcs], graph.target[arcs]
    labelled, entered = (labels != NONE).nonzero()[0], (targets < len(graph.column)).nonzero()[0]
    labels_and_frames = labels[labelled].tolist(), frames[labelled].tolist()
    words, acoustic_words = (
        word_segments(expanded, *labels_and_frames, own[labelled].tolist())
        for own in (steps["score"], acoustic)
    )

    origins = graph.origin[targets[entered]]
    opens = np.ones(len(origins), bool)
    opens[1:] = layout.model[origins[1:]] != layout.model[origins[:-1]]
    kept = slice(None) if of_states else opens
    columns = frames[entered], acoustic[entered], layout.position[origins], opens
    visits = list(
        map(_StateVisit._make, zip(*(own[kept].tolist() for own in columns), strict=True))
    )

    rows: list[Label] = []
    at, total = 0, 0.0
    for segment, acoustic_word, models in zip(
        words, acoustic_words, _models_of(decoder, words), strict=True
    ):
        runs, total = list[list[_StateVisit]](), total + acoustic_word.score
        while at < len(visits) and (visit := visits[at]).frame < segment.end:
            runs.append([visit]) if visit.opens or not runs else runs[-1].append(visit)
            at += 1
        model_visits = _model_visits(decoder, models, runs, segment.end, total)
        if own := list(_rows(model_visits, segment.end, total, of_models, of_states)):
            name, start, end, score, above = own[0]
            language = segment.score - acoustic_word.score - decoder.variant_weight(segment.word)
            word = str(segment.word), round(language, 6)
            rows += Label(name, start, end, score, (*above, word)), *own[1:]
    return words, rows


def _models_of(decoder: NetworkDecoder, words: Sequence[WordSegment]) -> list[list[HmmDefinition]]:
    phones = [segment.word.definition.phones for segment in words]
    if decoder.contexts.kind != "cross-word":
        return [decoder.contexts.models(own, "the result") for own in phones]
    models = iter(decoder.contexts.models(tuple(chain.from_iterable(phones)), "the result"))
    return [list(islice(models, len(own))) for own in phones]


def _model_visits(
    decoder: NetworkDecoder,
    models: Sequence[HmmDefinition],
    runs: list[list[_StateVisit]],
    end: int,
    total: float,
) -> list[_ModelVisit]:
    """Match a word's models with states, backwards: a skipped one starts where the next does."""
    entries = [decoder.log_entries(model.matrix) for model in models]
    model_visits, optional = [], len(runs) - [own[-1] for own in entries].count(-math.inf)
    for model, own in zip(reversed(models), reversed(entries), strict=True):
        if (may_skip := own[-1] > -math.inf) and optional <= 0:
            run, total = [], total - own[-1]
        else:
            run, optional = runs.pop(), optional - may_skip
            end, total = run[0].frame, run[0].score - own[run[0].position]
        model_visits.append(_ModelVisit(model.name, end, total, run))
    return model_visits[::-1]


def _rows(
    model_visits: Sequence[_ModelVisit], end: int, total: float, of_models: bool, of_states: bool
) -> Iterator[Label]:
    """Yield the labels of one word, each of which runs up to the next that is written."""
    if not of_models:
        visits = [(each.model, visit) for each in model_visits for visit in each.visits]
        stops = [*(visit[:2] for _, visit in visits[1:]), (end, total)]
        for (model, visit), (stop, score) in zip(visits, stops, strict=False):
            yield Label(f"{model}[{visit.position + 2}]", visit.frame, stop, score - visit.score)
        return
    for (model, start, before, own), (_, stop, score, _) in pairwise(
        [*model_visits, _ModelVisit("", end, total, [])]
    ):
        if not of_states:
            yield Label(model, start, stop, score - before)
            continue
        for visit, later in pairwise([*own, _StateVisit(stop, score, 0, True)]):
            above = ((model, score - before),) * (visit is own[0])
            yield Label(
                f"s{visit.position + 2}", visit.frame, later.frame, later.score - visit.score, above
            )


def formatted(
    labels: Sequence[Label], flags: str, period: float, has_word_level: bool, has_model_level: bool
) -> list[Label]:
    """Turn the labels' frames into times, and apply the letters of -o."""
    first_level = int(has_model_level and "M" in flags)
    levels = slice(first_level, int(has_model_level) if has_word_level and "W" in flags else None)
    done, half = [], period / 2 * ("C" in flags)
    timed, scored, plain = ("T" not in flags), ("S" not in flags), ("X" in flags)
    for name, first, stop, score, above in labels:
        first, stop, above = first or 0, stop or 0, above[levels]
        if plain:
            name = bare(name)
            if above and has_model_level and not first_level:
                above = (bare(above[0][0]), above[0][1]), *above[1:]
        if not scored:
            score, above = 0.0, above and tuple((own, 0.0) for own, _ in above)
        elif "N" in flags:
            score = score / (stop - first) if stop > first else 0.0
        start, end = (first * period + half, stop * period - half) if timed else (None, None)
        done.append(Label(name, start, end, score, above))
    return done


def lattice_lines(
    lattice: Lattice,
    network: SlfNetwork,
    decoder: NetworkDecoder,
    command: Command,
    name: str,
    period: float,
) -> Iterator[str]:
    """Yield a lattice in SLF, with a node for each word's end and a link for each way to it."""
    (start, end), leaving = network.ends, network.leaving()

    @cache
    def language_after(node: int | None) -> dict[int, float]:
        """Return the best weights to the nodes that can follow without a word between."""
        best = dict[int, float]()
        queue = (
            [(0.0, start)]
            if node is None
            else [(-link.weight, link.target) for link in leaving[node]]
        )
        heapq.heapify(queue)
        while queue:
            cost, at = heapq.heappop(queue)
            if -cost > best.get(at, -math.inf):
                best[at] = -cost
                for link in leaving[at] if network.words[at] == NULL else ():
                    heapq.heappush(queue, (cost - link.weight, link.target))
        return best

    # Words that share their last model may end at one node; here each needs its own.
    nodes: list[tuple[int, WordInstance | None]] = [(0, None)]
    copies: dict[int, dict[int, int]] = {0: {0: 0}}
    rows = []
    for source, target, word, score in lattice.links:
        instance = word if isinstance(word, WordInstance) else None
        if id(instance) not in copies.setdefault(target, {}):
            copies[target][id(instance)] = len(nodes)
            nodes.append((lattice.frames[target], instance))
        for before in copies[source].values():
            earlier = nodes[before][1]
            language = language_after(earlier.node if earlier is not None else None).get(
                instance.node if instance is not None else end, 0.0
            )
            fixed = decoder.scale * language + (
                decoder.penalty + decoder.variant_weight(instance) if instance is not None else 0
            )
            rows.append(
                f"S={before:<4} E={copies[target][id(instance)]:<4} "
                f"a={score - fixed:<9.2f} l={language:<7.3f} "
            )

    yield from (
        "VERSION=1.0",
        f"UTTERANCE={name}",
        f"lmscale={decoder.scale:<6.2f} wdpenalty={decoder.penalty:<6.2f}",
    )
    yield f"N={len(nodes):<4} L={len(rows):<5}"
    for number, (frame, instance) in enumerate(nodes):
        about = (
            f"W={NULL:<19} "
            if instance is None
            else f"W={command.written(instance):<19} v={instance.variant + 1:<2} "
        )
        yield f"I={number:<4} t={frame * period / 1e7:<5.2f} {about}"
    yield from (f"J={number:<5} {row}" for number, row in enumerate(rows))
