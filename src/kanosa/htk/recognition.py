"""HTK's networks as graphs, and the search's paths as the words on them."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Ragged
from kanosa.decoding.lattice import Lattice
from kanosa.emissions import Scorer
from kanosa.hmm.backoff import BackoffAutomaton
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.viterbi import GraphDecoder
from kanosa.htk.command import Command
from kanosa.htk.contexts import ContextExpander
from kanosa.htk.dictionaries import Dictionary, DictionaryEntry
from kanosa.htk.errors import check, numbered
from kanosa.htk.model_set import TransitionMatrix
from kanosa.htk.networks import NEVER, NULL, SlfNetwork
from kanosa.htk.system import System
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import WordArc, WordNetwork
from kanosa.model.compiling import Compiled, compile_networks
from kanosa.model.unit_network import WORD_END

_STATES_A_MODEL = 3
_LATTICE_BEAM = 250.0


class WordInstance(str):
    """A word that knows which of its pronunciations it is, and at which node of its network."""

    definition: DictionaryEntry
    variant: int
    node: int


class WordSegment(NamedTuple):
    """A word on a path, from its first frame up to `end`."""

    word: WordInstance
    start: int
    end: int
    score: float
    """The acoustic score, with the weighted language score and the penalty."""


class SpeakerFrames(NamedTuple):
    """An utterance's frames, and the emissions for them, perhaps adapted to its speaker."""

    frames: Array
    emissions: Scorer


class ExpandedNetworks(NamedTuple):
    """Word networks that have been expanded into graphs of states."""

    compiled: Compiled
    words: list[WordInstance | None]
    """The word of each of the graphs' labels."""


class NetworkDecoder:
    """HVite's decoder: models and a dictionary, with the weights and beams of its options."""

    def __init__(self, command: Command, system: System, dictionary: Dictionary) -> None:
        self.system, self._dictionary = system, dictionary
        spellings = (definition.phones for own in dictionary.values() for definition in own)
        self.contexts = ContextExpander(system, spellings, command.config)
        self.scale = command.get("s", 1.0)
        self.penalty = command.get("p", 0.0)
        self._variant_scale = command.get("r", 1.0)
        check(command.get("u", 0) >= 0, 3219, "-u cannot be negative")
        most = _STATES_A_MODEL * command.get("u", 0) or Pruning().most_active
        self.prunings = [Pruning(each, most) for each in command.beams()]
        self._instances, self.log_entries = (
            cache(self._instances_at),
            cache(TransitionMatrix.log_entries),
        )

    def variant_weight(self, instance: WordInstance) -> float:
        """Return the log probability of a word's pronunciation, scaled by -r."""
        return float(self._variant_scale * math.log(instance.definition.probability))

    def _instances_at(
        self, word: str, node: int
    ) -> list[tuple[str, WordInstance, tuple[Pronunciation, ...]]]:
        """Return each pronunciation's name in the inventory, its instance and its units."""
        found: list[tuple[str, WordInstance, tuple[Pronunciation, ...]]] = []
        for variant, definition in enumerate(self._dictionary[word]):
            instance = WordInstance(word)
            instance.definition, instance.variant, instance.node = definition, variant, node
            weight = self.variant_weight(instance) + self.penalty
            found.append(
                (
                    f"{node} {variant} {word}",
                    instance,
                    (Pronunciation(self.contexts.units(definition.phones, word), weight),),
                )
            )
        return found

    def expand(
        self, networks: Sequence[SlfNetwork], place: str, by_node: bool = True
    ) -> ExpandedNetworks:
        """Compile word networks to graphs. `place` names their file in errors.

        Node n of a network becomes 2n + 1 before its word, and 2n + 2 after it. Unless `by_node`,
        instances of a word do not know their nodes, which only lattices need.
        """
        missing = sorted(
            {
                word
                for network in networks
                for word in network.words
                if word != NULL and word not in self._dictionary
            }
        )
        check(
            not missing, 8220, f"{place}: the dictionary lacks words; add {' '.join(missing[:20])}"
        )
        lexicon, instances, word_networks = {}, dict[object, WordInstance](), []
        for network in networks:
            start, end = network.ends
            ins = Counter([link.target for link in network.links])
            # A word with one way in needs no node of its own before it.
            sole = {
                link.target: link
                for link in network.links
                if ins[link.target] == 1 and link.weight > NEVER / 2
            }
            arcs = [
                WordArc(2 * a + 2, 2 * b + 1, None, self.scale * weight)
                for a, b, weight in network.links
                if b not in sole and weight > NEVER / 2
            ]
            for node, word in enumerate(network.words):
                source, weight = (0, 0.0) if node == start else (2 * node + 1, 0.0)
                if node in sole:
                    source, weight = 2 * sole[node].source + 2, self.scale * sole[node].weight
                variants = self._instances(word, node * by_node) if word != NULL else []
                if not variants or not all(units[0].units for *_, units in variants):
                    arcs.append(WordArc(source, 2 * node + 2, None, weight))
                for key, instance, units in variants:
                    if units[0].units:
                        lexicon[key], instances[key] = units, instance
                        arcs.append(WordArc(source, 2 * node + 2, key, weight))
            word_networks.append(WordNetwork(arcs, {2 * end + 2: 0.0}))
        check(lexicon, 8232, f"{place}: has no word with any phones")
        with numbered(8232):
            compiled = compile_networks(
                word_networks, self.contexts.inventory(lexicon), self.system.parameters.transitions
            )
        complete = all(
            graph.states.max(initial=0) < len(self.system.states) for graph in compiled.graphs
        )
        check(
            complete,
            8231,
            f"{place}: needs triphones across words that the HMM list lacks; "
            "make them with HHEd's AU",
        )
        return ExpandedNetworks(compiled, list(map(instances.get, compiled.symbols)))

    def steps(self, graph: Graph, speech: SpeakerFrames) -> tuple[Array, float] | None:
        """Return the best path's labelled arcs and score, or None if every beam loses it."""
        if not len(speech.frames):
            return None
        decoder = GraphDecoder(graph, self.prunings)
        scores, steps = decoder.best_paths(speech.emissions, Ragged.of([speech.frames]))
        return (steps.values, float(scores[0, 0])) if scores[0, 0] > -np.inf else None

    def unfinished_steps(self, graph: Graph, speech: SpeakerFrames) -> Array:
        """Return the labelled arcs of the best path wherever it stands, for FORCEOUT."""
        search = GraphDecoder(graph, self.prunings[-1:]).search(speech.emissions, speech.frames)
        survivors = search.survivors(finished=False)
        chain, at = [], survivors.ends[survivors.scores.argmax()] if len(survivors.ends) else NONE
        while at != NONE:
            chain.append(at)
            at = survivors.backpointers["previous"][at]
        return survivors.backpointers[chain[::-1]]

    def lattice(
        self, expanded: ExpandedNetworks, graph: Graph, speech: SpeakerFrames
    ) -> Lattice | None:
        """Return the word lattice, or None if no path reaches the end.

        Paths stay apart while their last words differ, as with HVite's several tokens.
        """
        numbers: dict[str | None, int] = {None: NONE}
        symbols = np.array([numbers.setdefault(word, len(numbers) - 1) for word in expanded.words])
        automaton = BackoffAutomaton.of_last_symbol(symbols)
        if not len(speech.frames):
            return None
        beams = [Pruning(beam, min(most, 20_000)) for beam, most, _ in self.prunings]
        decoder = GraphDecoder(graph, beams, automaton=automaton, lattice_beam=_LATTICE_BEAM)
        survivors = decoder.search(speech.emissions, speech.frames).survivors()
        return (
            Lattice.of(survivors, expanded.words, len(speech.frames))
            if len(survivors.ends)
            else None
        )


def labelled_by_arc(graph: Graph) -> Graph:
    """Make a path report, by number, all its arcs that change state or carry anything."""
    nodes, emitting = np.arange(len(graph.final)), len(graph.column)
    sources = nodes.repeat(graph.first_arc[1:] - graph.first_arc[:-1])
    noted = (graph.label != NONE) | (graph.fixed_weight != 0)
    noted |= (graph.target < emitting) & (graph.target != sources)
    return graph._replace(label=np.where(noted, np.arange(len(noted), dtype=np.int32), NONE))


def word_segments(
    expanded: ExpandedNetworks,
    labels: Sequence[int],
    frames: Sequence[int],
    scores: Sequence[float],
) -> list[WordSegment]:
    """Return the words of a path, from the label, frame and score of each labelled arc."""
    found: list[WordSegment] = []
    reached, total = 0, 0.0
    for label, frame, score in zip(labels, frames, scores, strict=True):
        if label == WORD_END:
            found[-1] = found[-1]._replace(end=frame, score=found[-1].score + score - total)
        elif (word := expanded.words[label]) is not None:
            found.append(WordSegment(word, reached, frame, score - total))
        reached, total = frame, score
    return found


def best_sentences(lattice: Lattice, count: int) -> list[list[WordSegment]]:
    """Return the N-best list of a lattice: its `count` best sentences, best first."""
    return [
        [
            WordSegment(word, lattice.frames[a], lattice.frames[b], score)
            for a, b, word, score in path
            if isinstance(word, WordInstance)
        ]
        for _, path in islice(lattice.sentences(), count)
    ]
