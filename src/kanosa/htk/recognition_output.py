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
from kanosa.htk.model_set import Hmm
from kanosa.htk.networks import NULL, Network
from kanosa.htk.recognition import Prepared, Recognizer, Said, Stretch, stretches


class _Stay(NamedTuple):
    """Scores here are of the sound alone, so far."""

    frame: int
    score: float
    position: int
    opens: bool
    """Whether it is the first in its model."""


class _Pass(NamedTuple):
    """Through one model."""

    model: str
    frame: int
    score: float
    stays: list[_Stay]


def word_labels(words: Sequence[Stretch]) -> list[Label]:
    return [
        Label(word.definition.output, start, end, score)
        for word, start, end, score in words
        if word.definition.output
    ]


def detailed_labels(
    recognizer: Recognizer,
    prepared: Prepared,
    graph: Graph,
    steps: Array,
    of_models: bool,
    of_states: bool,
) -> tuple[list[Stretch], list[Label]]:
    """From steps that are labelled with their arcs' numbers. Times are in frames."""
    arcs, frames, layout = steps["label"], steps["frame"], prepared.compiled.layout
    sound = steps["score"] - graph.fixed_weight[arcs].cumsum()
    labels, targets = graph.label[arcs], graph.target[arcs]
    said, entered = (labels != NONE).nonzero()[0], (targets < len(graph.column)).nonzero()[0]
    marks = labels[said].tolist(), frames[said].tolist()
    words, heard = (
        stretches(prepared, *marks, own[said].tolist()) for own in (steps["score"], sound)
    )

    origins = graph.origin[targets[entered]]
    opens = np.ones(len(origins), bool)
    opens[1:] = layout.model[origins[1:]] != layout.model[origins[:-1]]
    kept = slice(None) if of_states else opens
    columns = frames[entered], sound[entered], layout.position[origins], opens
    stays = list(map(_Stay._make, zip(*(own[kept].tolist() for own in columns), strict=True)))

    rows: list[Label] = []
    at, total = 0, 0.0
    for stretch, own_sound, models in zip(words, heard, _models_of(recognizer, words), strict=True):
        runs, total = list[list[_Stay]](), total + own_sound.score
        while at < len(stays) and (stay := stays[at]).frame < stretch.end:
            runs.append([stay]) if stay.opens or not runs else runs[-1].append(stay)
            at += 1
        passes = _passes(recognizer, models, runs, stretch.end, total)
        if own := list(_rows(passes, stretch.end, total, of_models, of_states)):
            name, start, end, score, above = own[0]
            language = stretch.score - own_sound.score - recognizer.variant_weight(stretch.word)
            word = str(stretch.word), round(language, 6)
            rows += Label(name, start, end, score, (*above, word)), *own[1:]
    return words, rows


def _models_of(recognizer: Recognizer, words: Sequence[Stretch]) -> list[list[Hmm]]:
    phones = [stretch.word.definition.phones for stretch in words]
    if recognizer.contexts.kind != "cross-word":
        return [recognizer.contexts.models(own, "the result") for own in phones]
    models = iter(recognizer.contexts.models(tuple(chain.from_iterable(phones)), "the result"))
    return [list(islice(models, len(own))) for own in phones]


def _passes(
    recognizer: Recognizer, models: Sequence[Hmm], runs: list[list[_Stay]], end: int, total: float
) -> list[_Pass]:
    """Going back from a word's end, as a model that was skipped starts where the next does."""
    entries = [recognizer.log_entries(model.matrix) for model in models]
    passes, optional = [], len(runs) - [own[-1] for own in entries].count(-math.inf)
    for model, own in zip(reversed(models), reversed(entries), strict=True):
        if (may_skip := own[-1] > -math.inf) and optional <= 0:
            run, total = [], total - own[-1]
        else:
            run, optional = runs.pop(), optional - may_skip
            end, total = run[0].frame, run[0].score - own[run[0].position]
        passes.append(_Pass(model.name, end, total, run))
    return passes[::-1]


def _rows(
    passes: Sequence[_Pass], end: int, total: float, of_models: bool, of_states: bool
) -> Iterator[Label]:
    """Each runs up to the next that is written."""
    if not of_models:
        stays = [(each.model, stay) for each in passes for stay in each.stays]
        stops = [*(stay[:2] for _, stay in stays[1:]), (end, total)]
        for (model, stay), (stop, score) in zip(stays, stops, strict=False):
            yield Label(f"{model}[{stay.position + 2}]", stay.frame, stop, score - stay.score)
        return
    for (model, start, before, own), (_, stop, score, _) in pairwise(
        [*passes, _Pass("", end, total, [])]
    ):
        if not of_states:
            yield Label(model, start, stop, score - before)
            continue
        for stay, later in pairwise([*own, _Stay(stop, score, 0, True)]):
            above = ((model, score - before),) * (stay is own[0])
            yield Label(
                f"s{stay.position + 2}", stay.frame, later.frame, later.score - stay.score, above
            )


def formatted(
    labels: Sequence[Label], flags: str, period: float, has_word_level: bool, has_model_level: bool
) -> list[Label]:
    """From frames to times, and as the letters of -o say."""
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
    network: Network,
    recognizer: Recognizer,
    command: Command,
    name: str,
    period: float,
) -> Iterator[str]:
    """A node for each word's end, and a link for each way to it."""
    (start, end), leaving = network.ends, network.leaving()

    @cache
    def language_after(node: int | None) -> dict[int, float]:
        """The best weights to the nodes that can follow without a word between."""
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
    nodes: list[tuple[int, Said | None]] = [(0, None)]
    copies: dict[int, dict[int, int]] = {0: {0: 0}}
    rows = []
    for source, target, word, score in lattice.links:
        said = word if isinstance(word, Said) else None
        if id(said) not in copies.setdefault(target, {}):
            copies[target][id(said)] = len(nodes)
            nodes.append((lattice.frames[target], said))
        for before in copies[source].values():
            earlier = nodes[before][1]
            language = language_after(earlier.node if earlier is not None else None).get(
                said.node if said is not None else end, 0.0
            )
            fixed = recognizer.scale * language + (
                recognizer.penalty + recognizer.variant_weight(said) if said is not None else 0
            )
            rows.append(
                f"S={before:<4} E={copies[target][id(said)]:<4} "
                f"a={score - fixed:<9.2f} l={language:<7.3f} "
            )

    yield from (
        "VERSION=1.0",
        f"UTTERANCE={name}",
        f"lmscale={recognizer.scale:<6.2f} wdpenalty={recognizer.penalty:<6.2f}",
    )
    yield f"N={len(nodes):<4} L={len(rows):<5}"
    for number, (frame, said) in enumerate(nodes):
        about = (
            f"W={NULL:<19} "
            if said is None
            else f"W={command.written(said):<19} v={said.variant + 1:<2} "
        )
        yield f"I={number:<4} t={frame * period / 1e7:<5.2f} {about}"
    yield from (f"J={number:<5} {row}" for number, row in enumerate(rows))
