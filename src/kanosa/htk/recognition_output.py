"""What HVite writes of a path: labels for its words, models or states, and lattices."""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from kanosa.arrays import Array
from kanosa.hmm.graph import NONE, Graph
from kanosa.htk.command import Command
from kanosa.htk.labels import Label, bare
from kanosa.htk.model_set import Hmm
from kanosa.htk.networks import NULL, Network
from kanosa.htk.recognition import Prepared, Recognizer, Said, Stretch, stretches
from kanosa.search.lattice import Lattice


class _Stay(NamedTuple):
    """Scores here are of the sound alone, so far."""

    frame: int
    score: float
    model: int
    position: int


class _Pass(NamedTuple):
    """Through one model."""

    model: Hmm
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
    labels = graph.label[arcs]
    targets = graph.target[arcs]
    said, entered = labels != NONE, targets < len(graph.column)
    words, heard = (
        stretches(prepared, labels[said].tolist(), frames[said].tolist(), own[said].tolist())
        for own in (steps["score"], sound)
    )
    origins = graph.origin[targets[entered]]
    columns = frames[entered], sound[entered], layout.model[origins], layout.position[origins]
    stays = list(map(_Stay, *(column.tolist() for column in columns)))

    phones = [word.definition.phones for word, *_ in words]
    if recognizer.contexts.kind == "cross-word":
        models = iter(
            recognizer.contexts.models([phone for own in phones for phone in own], "the result")
        )
        spelt = [[next(models) for _ in own] for own in phones]
    else:
        spelt = [recognizer.contexts.models(own, "the result") for own in phones]

    rows: list[Label] = []
    at, total = 0, 0.0
    for stretch, own_sound, own_models in zip(words, heard, spelt, strict=True):
        first, total = at, total + own_sound.score
        while at < len(stays) and stays[at].frame < stretch.end:
            at += 1
        passes = _passes(own_models, stays[first:at], stretch.end, total)
        own = list(_rows(passes, stretch.end, total, of_models, of_states))
        if own:
            language = round(stretch.score - own_sound.score, 6)
            own[0] = own[0]._replace(above=(*own[0].above, (str(stretch.word), language)))
        rows += own
    return words, rows


def _passes(models: Sequence[Hmm], stays: Sequence[_Stay], end: int, total: float) -> list[_Pass]:
    """Going back from a word's end, as a model that was skipped starts where the next does."""
    runs = [list(run) for _, run in groupby(stays, lambda stay: stay.model)]
    passes, solid = [], sum(not model.matrix.values[0, -1] for model in models)
    for model in reversed(models):
        entries = model.matrix.values[0] / model.matrix.values[0].sum()
        solid -= not entries[-1]
        if entries[-1] and len(runs) <= solid:
            run, total = [], total - math.log(entries[-1])
        else:
            run = runs.pop()
            end, total = run[0].frame, run[0].score - math.log(entries[run[0].position + 1] or 1)
        passes.append(_Pass(model, end, total, run))
    return passes[::-1]


def _rows(
    passes: Sequence[_Pass], end: int, total: float, of_models: bool, of_states: bool
) -> Iterator[Label]:
    """Each runs up to the next that is written."""
    if not of_models:
        named = [
            (f"{each.model.name}[{stay.position + 2}]", stay)
            for each in passes
            for stay in each.stays
        ]
        stops = [*(stay[:2] for _, stay in named[1:]), (end, total)]
        yield from (
            Label(name, stay.frame, stop, score - stay.score)
            for (name, stay), (stop, score) in zip(named, stops, strict=False)
        )
        return
    for each, (stop, score) in zip(
        passes, [*(later[1:3] for later in passes[1:]), (end, total)], strict=True
    ):
        whole = each.model.name, score - each.score
        if not of_states:
            yield Label(whole[0], each.frame, stop, whole[1])
            continue
        for stay, (frame, reached) in zip(
            each.stays, [*(later[:2] for later in each.stays[1:]), (stop, score)], strict=False
        ):
            yield Label(
                f"s{stay.position + 2}",
                stay.frame,
                frame,
                reached - stay.score,
                (whole,) * (stay is each.stays[0]),
            )


def formatted(
    labels: Sequence[Label], flags: str, period: float, has_word_level: bool, has_model_level: bool
) -> list[Label]:
    """From frames to times, and as the letters of -o say."""
    done = []
    for name, first, stop, score, above in labels:
        first, stop, half = first or 0, stop or 0, period / 2 * ("C" in flags)
        above = above[: int(has_model_level)] if has_word_level and "W" in flags else above
        above = above[1:] if has_model_level and "M" in flags else above
        if "X" in flags:
            name = bare(name)
            above = tuple(
                (bare(own), weight) if has_model_level and not level else (own, weight)
                for level, (own, weight) in enumerate(above)
            )
        if "S" in flags:
            score, above = 0.0, tuple((own, 0.0) for own, _ in above)
        elif "N" in flags:
            score /= max(stop - first, 1)
        times = (None, None) if "T" in flags else (first * period + half, stop * period - half)
        done.append(Label(name, times[0], times[1], score, above))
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
                recognizer.penalty + math.log(said.definition.probability) * command.get("r", 1.0)
                if said is not None
                else 0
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
